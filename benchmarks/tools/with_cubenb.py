"""cubenb, with its checks on, as they always are."""

import cubenb as cb
from benchmarks.problems import BINS, PASSES, SOFTENING, scalars
from benchmarks.tools import Trial, cells
from cubenb import ops
from cubenb.lang import *

AXPY_CELL = """%%cube
def axpy(a: f32, x: Tensor[f32], y: Tensor[f32], out: Tensor[f32]):
    i = ABSOLUTE_POS
    if i < len(out):
        out[i] = GAIN * (a * x[i] + y[i])
axpy[len(x) // 256, 256](2.0, x, y, out)
result = out.read()
"""
MATMUL_CELL = """%%cube
def matmul(a: Tensor[f32, 2], b: Tensor[f32, 2], out: Tensor[f32, 2]):
    left, right = shared_array((16, 16), f32), shared_array((16, 16), f32)
    row, column, y, x = ABSOLUTE_POS_Y, ABSOLUTE_POS_X, UNIT_POS_Y, UNIT_POS_X
    total = 0.0
    for first in range(0, a.shape[1], 16):
        left[y, x] = a[row, first + x]
        right[y, x] = b[first + y, column]
        sync_cube()
        for k in range(16):
            total += left[y, k] * right[k, x]
        sync_cube()
    out[row, column] = GAIN * total
matmul[(4, 4), (16, 16)](a, b, out)
result = out.read()
"""


def describe():
    info = cb.client().info
    return f"cubenb {cb.__version__} on {info.name} ({info.api}, {info.driver})"


def sync():
    cb.client().sync()


def _edits(cell, **arrays):
    cells.shell().extension_manager.load_extension("cubenb")
    return cells.edits(cell, **{name: cb.tensor(array) for name, array in arrays.items()})


def edit_axpy(x, y):
    return _edits(AXPY_CELL, x=x, y=y, out=0 * x)


def edit_matmul(a, b):
    return _edits(MATMUL_CELL, a=a, b=b, out=0 * a)


@cube
def axpy(a, x, y):
    i = ABSOLUTE_POS
    if i < len(y):
        y[i] += a * x[i]


def launch(x, y):
    x, y, gains = cb.tensor(x), cb.tensor(y), scalars()

    def run():
        for a in gains:
            axpy[1, 256](a, x, y)
            axpy[1, 256](-a, y, x)

    return Trial(run, lambda _: y.read())


def launch_over(x, y):
    x, y, gains = cb.tensor(x), cb.tensor(y), scalars()

    def run():
        for a in gains:
            axpy.over(256)(a, x, y)
            axpy.over(256)(-a, y, x)

    return Trial(run, lambda _: y.read())


def replay(x, y):
    u, v = cb.tensor(x), cb.tensor(y)
    with cb.client().capture() as captured:
        for a in scalars():
            axpy[1, 256](a, u, v)
            axpy[1, 256](-a, v, u)
    u.write(x)
    v.write(y)
    return Trial(captured.replay, lambda _: v.read())


def round_trip(x, y):
    x, y = cb.tensor(x), cb.tensor(y)

    def run():
        axpy[1, 256](2.0, x, y)
        return y.read()

    return Trial(run, lambda result: result)


def upload(data):
    return Trial(lambda: (cb.tensor(data), sync())[0], cb.Tensor.read)


def read(data):
    return Trial(cb.tensor(data).read, lambda result: result)


def _launches(launcher, *args):
    """The last argument holds the result."""
    return Trial(lambda: launcher(*args), lambda _: args[-1].read())


def plain_axpy(x, y):
    return _launches(axpy.over(len(x)), 2.0, cb.tensor(x), cb.tensor(y))


@cube
def stencil(x, out):
    i, j = ABSOLUTE_POS_Y, ABSOLUTE_POS_X
    if 0 < i < x.shape[0] - 1 and 0 < j < x.shape[1] - 1:
        out[i, j] = 0.25 * (x[i - 1, j] + x[i + 1, j] + x[i, j - 1] + x[i, j + 1])


def plain_stencil(x):
    return _launches(stencil[(len(x) // 32, len(x) // 8), (32, 8)], cb.tensor(x), cb.zeros(x.shape))


@cube
def tiled_matmul(a, b, out):
    left, right = shared_array((16, 16), f32), shared_array((16, 16), f32)
    row, column, y, x = ABSOLUTE_POS_Y, ABSOLUTE_POS_X, UNIT_POS_Y, UNIT_POS_X
    total = 0.0
    for first in range(0, a.shape[1], 16):
        left[y, x] = a[row, first + x]
        right[y, x] = b[first + y, column]
        sync_cube()
        for k in range(16):
            total += left[y, k] * right[k, x]
        sync_cube()
    out[row, column] = total


def plain_tiled_matmul(a, b):
    launcher = tiled_matmul[(len(a) // 16,) * 2, (16, 16)]
    return _launches(launcher, cb.tensor(a), cb.tensor(b), cb.zeros(a.shape))


@cube
def reduction(x, out):
    sums, t = shared_array(256, f32), UNIT_POS
    sums[t] = x[ABSOLUTE_POS] if ABSOLUTE_POS < len(x) else 0.0
    sync_cube()
    stride = 128
    while stride > 0:
        if t < stride:
            sums[t] += sums[t + stride]
        sync_cube()
        stride //= 2
    if t == 0:
        out[CUBE_POS] = sums[0]


def plain_reduction(x):
    return _launches(reduction.over(len(x), 256), cb.tensor(x), cb.zeros(len(x) // 256))


@cube
def mandelbrot(step, most, out):
    i, j = ABSOLUTE_POS_Y, ABSOLUTE_POS_X
    if i < out.shape[0] and j < out.shape[1]:
        real, imaginary = j * step - 2.0, i * step - 1.5
        x, y, passes = 0.0, 0.0, 0
        while passes < most and x * x + y * y <= 4.0:
            x, y = x * x - y * y + real, 2.0 * x * y + imaginary
            passes += 1
        out[i, j] = passes


def plain_mandelbrot(side):
    return _launches(mandelbrot[(side // 16,) * 2, (16, 16)], 3 / side, PASSES, cb.zeros((side, side), "i4"))


@cube
def count(x, out):
    own = shared_array(BINS, i32)
    own[UNIT_POS] = 0
    sync_cube()
    for i in range(ABSOLUTE_POS, len(x), CUBE_COUNT * CUBE_DIM):
        atomic_add(own, x[i], 1)
    sync_cube()
    atomic_add(out, UNIT_POS, own[UNIT_POS])


def plain_histogram(x):
    return _launches(count[2048, BINS], cb.tensor(x), cb.zeros(BINS, "i4"))


@cube
def gravity(bodies, inverse_root, out):
    i = ABSOLUTE_POS
    if i < len(bodies):
        x, y, z = bodies[i, 0], bodies[i, 1], bodies[i, 2]
        ax, ay, az = 0.0, 0.0, 0.0
        for j in range(len(bodies)):
            dx, dy, dz = bodies[j, 0] - x, bodies[j, 1] - y, bodies[j, 2] - z
            inverse = inverse_root(dx * dx + dy * dy + dz * dz + SOFTENING)
            pull = bodies[j, 3] * inverse * inverse * inverse
            ax, ay, az = ax + dx * pull, ay + dy * pull, az + dz * pull
        out[i, 0], out[i, 1], out[i, 2] = ax, ay, az


@cube
def one_over_root(x):
    return 1.0 / sqrt(x)


def plain_n_body(bodies, inverse_root=one_over_root):
    launcher = gravity[len(bodies) // 256, 256]
    return _launches(launcher, cb.tensor(bodies), inverse_root, cb.zeros((len(bodies), 3)))


def rough_n_body(bodies):
    return plain_n_body(bodies, rsqrt)


def vector_axpy(x, y):
    x, y = cb.tensor(x), cb.tensor(y)
    return Trial(
        _launches(axpy.over(len(x) // 4), 2.0, x.vectorized(4), y.vectorized(4)).run, lambda _: y.read()
    )


def _operation(function):
    def trial(*arrays):
        tensors = [cb.tensor(array) for array in arrays]
        return Trial(lambda: function(*tensors), cb.Tensor.read)

    return trial


total, largest, cumsum, softmax = map(_operation, (ops.sum, ops.max, ops.cumsum, ops.softmax))
transpose, matmul = _operation(ops.transpose), _operation(ops.matmul)
histogram = _operation(lambda x: ops.histogram(x, BINS, (0, 1))[0])
column_sums, row_cumsums = _operation(lambda x: ops.sum(x, 0)), _operation(lambda x: ops.cumsum(x, 1))
