"""A notebook with each view in it, by name."""

CELLS = {
    "device": "%load_ext cubenb\nimport numpy as np, cubenb as cb\ncb.client()",
    "shader": """%%cube
def axpy(a: f32, x: Tensor[f32], y: Tensor[f32]):
    i = ABSOLUTE_POS
    if i < len(y):
        y[i] += a * x[i]""",
    "plot": """x = cb.tensor(np.sin(np.linspace(0, 20, 1000, dtype="f4")))
y = cb.tensor(np.linspace(0, 8, 1000, dtype="f4"))
axpy[4, 256](2.0, x, y)
y""",
    "table": """expected = np.outer(np.arange(1, 6), np.arange(1, 9)).astype("f4") / 2
got = expected.copy()
got[1, 5], got[3, 2], got[4, 7] = 0, np.nan, np.inf
cb.show(cb.tensor(got), expected=expected)""",
    "volume": """k, i, j = np.ogrid[:6, :240, :420]
waves = (np.sin(np.hypot(i - 120, j - 70 * k - 90) / 9) + np.sin(np.hypot(i - 80, j - 300) / 12)).astype("f4")
waves[0, 200, 380] = np.nan
cb.tensor(waves)""",
    "inspect": "axpy[4, 256].inspect(2.0, x, y)",
    "refusal": """z, total = cb.zeros(1000), cb.zeros(1000)
axpy[1, 4096](2.0, x, z)
axpy[4, 256](1.0, z, total)
total""",
    "fault": """%%cube -q
def difference(x: Tensor[f32], out: Tensor[f32]):
    i = ABSOLUTE_POS
    if i < len(out):
        out[i] = x[i] - x[i - 1]

difference[4, 256](x, cb.zeros(1000))""",
    "trace": """%%cube -q
def block_sum(x: Tensor[i32], out: Tensor[i32]):
    tile = shared_array(CUBE_DIM, i32)
    i = UNIT_POS
    tile[i] = x[ABSOLUTE_POS]
    sync_cube()
    half = CUBE_DIM // 2
    while half > 0:
        if i < half:
            tile[i] += tile[i + half]
        sync_cube()
        half //= 2
    if i == 0:
        out[CUBE_POS] = tile[0]

block_sum[2, 16].trace(np.arange(32, dtype="i4") % 7, np.zeros(2, "i4"))""",
    "race": """%%cube -q
def smooth(x: Tensor[i32]):
    tile = shared_array(CUBE_DIM, i32)
    i = UNIT_POS
    tile[i] = x[i]
    if i > 0:
        x[i] = tile[i] + tile[i - 1]

smooth[1, 12].trace(np.arange(1, 13, dtype="i4"))""",
    "tiles": """%%cube -q
def transpose(x: Tensor[i32, 2], out: Tensor[i32, 2]):
    tile = shared_array((4, 4), i32)
    row, col = UNIT_POS_Y, UNIT_POS_X
    tile[row, col] = x[ABSOLUTE_POS_Y, ABSOLUTE_POS_X]
    sync_cube()
    out[4 * CUBE_POS_X + row, 4 * CUBE_POS_Y + col] = tile[col, row]

transpose[(2, 2), (4, 4)].trace(np.arange(64, dtype="i4").reshape(8, 8), np.zeros((8, 8), "i4"))""",
    "geometry": "cb.widgets.GeometryExplorer((100, 60), (16, 8))",
    "limits": "cb.widgets.LimitExplorer()",
    "benchmark": """n = 2**16
big_x, big_y = cb.zeros(n), cb.zeros(n)
%cube_time --flops 2*n axpy.over(n)(2.0, big_x, big_y)""",
    "tuning": """@cb.autotune(cube_dim=[4, 16, 64, 256, 4096])
def add(x, y, cube_dim):
    axpy.over(len(y), cube_dim)(1.0, x, y)

add(big_x, big_y)""",
    "exercise": """%%cube -q
from cubenb import learn

def relu(x: Tensor[f32], out: Tensor[f32]):
    i = ABSOLUTE_POS
    if i < len(x) and x[i] > 0:
        out[i] = x[i]

learn.check(relu)""",
    "source-error": """%%cube
def first_two(x: Tensor[f32]):
    if UNIT_POS < 2:
        sync_cube()
        x[UNIT_POS] = 1""",
}
NUMBER = {name: number for number, name in enumerate(CELLS)}
