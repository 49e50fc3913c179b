import pickle

import numpy as np
import pytest

import cubenb as cb
from cubenb.runtime.declarations import read_declarations

DOUBLE = """\
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(3) var<storage, read_write> y: array<f32>;
@compute @workgroup_size(8) fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&y) { y[id.x] = 2.0 * x[id.x] + f32(arrayLength(&x)); }
}
"""


def root_of(source, *tensors):
    source[1, 8](*tensors)
    error = tensors[-1].failure(seen=True)
    assert error.is_refusal
    return error.root


@pytest.mark.parametrize("text", [DOUBLE, DOUBLE.replace("\n", "\r\n"), "// größe; {\n/* /* */ */" + DOUBLE])
def test_text_launches_like_any_kernel(device, text):
    double = pickle.loads(pickle.dumps(cb.Source(text)))
    x, y, array = cb.tensor(np.arange(256, dtype="f4")), cb.zeros(10), np.zeros(6, "f4")
    double.over(10)(x[64:74], y)
    assert y.read().tolist() == [2 * n + 10 for n in range(64, 74)]
    double[1, 8](np.broadcast_to(np.float32(1), 3), y=array[::2])
    assert array.tolist() == [5, 0, 5, 0, 5, 0]


def test_uniform_bindings_and_a_count_in_a_tensor(device):
    text = """struct Settings { scale: f32, unused: u32 }
        @group(0) @binding(0) var<uniform> settings: Settings;
        @group(0) @binding(1) var<storage, read_write> out: array<f32>;
        @compute @workgroup_size(1)
        fn fill(@builtin(workgroup_id) id: vec3u) { out[id.x] = settings.scale; }"""
    out = cb.zeros(3)
    cb.Source(text, entry_point="fill")[cb.tensor([2, 1, 1], "u4"), 1](cb.tensor([7.0, 0.0]), out)
    assert out.read().tolist() == [7, 7, 0]


@pytest.mark.parametrize(
    ("launch", "kind", "message"),
    [
        (lambda k, t: k[1, 4](t, t), ValueError, "cube_dim is 4.*workgroup size of 8"),
        (lambda k, t: k[1, 8](t), TypeError, r"takes 2 tensors.*\(x, y\)"),
        (
            lambda k, t: k[1, 8](cb.zeros(4, "i4"), t),
            TypeError,
            "declares x with f32, but its tensor holds i32",
        ),
        (lambda k, t: k[1, 8](t, t), ValueError, "x and y are in the same memory"),
        (lambda k, t: k[1, 8](cb.zeros(0), t), ValueError, "x is empty"),
        (lambda k, t: k[1, 8](cb.zeros(8)[::2], t), ValueError, "knows no strides"),
        (lambda k, t: k[1, 8](cb.zeros(8)[1:], t), ValueError, "multiple of"),
        (lambda k, t: k[1, 8](1.0, t), TypeError, "x takes a tensor"),
    ],
)
def test_wrong_arguments_raise_at_once(device, launch, kind, message):
    with pytest.raises(kind, match=message):
        launch(cb.Source(DOUBLE), cb.zeros(4))


@pytest.mark.parametrize("mistake", ["missing * x[id.x]", "2u * x[id.x]"])
def test_the_devices_message_points_at_the_cells_line(device, mistake):
    source = cb.Source(DOUBLE.replace("2.0 * x[id.x]", mistake), first_line=2)
    span = root_of(source, cb.zeros(4), cb.zeros(4)).span
    assert span.line == 5 and span.text[span.column :].startswith(mistake)


def test_shared_memory_is_checked_on_the_host(device):
    words = device.limits.max_shared_bytes // 4 + 1
    text = DOUBLE.replace("2.0", "tile[0]") + f"var<workgroup> tile: array<f32, {words}>;"
    root = root_of(cb.Source(text), cb.zeros(4), cb.zeros(4))
    assert (root.resource, root.requested) == ("max_shared_bytes", words * 4)


def test_a_binding_smaller_than_its_type_loses_no_earlier_work(device):
    earlier = cb.zeros(1)
    for _ in range(3):
        cb.Source(DOUBLE)[1, 8](cb.tensor([1.0]), earlier)
    fixed = DOUBLE.replace("x: array<f32>", "x: array<f32, 99>").replace("arrayLength(&x)", "0")
    assert "396" in root_of(cb.Source(fixed), cb.zeros(4), cb.zeros(4)).reason
    assert earlier.item() == 3


def test_other_refusals(device):
    for source, message in [
        (cb.Source(DOUBLE, entry_point="go"), "no @compute function called go"),
        (cb.Source(DOUBLE, lang="cuda"), "cuda.*wgsl"),
        (cb.Source(DOUBLE.replace("@group(0) @binding(3)", "@group(1) @binding(3)")), "y is in group 1"),
        (cb.Source(DOUBLE[:-3]), "parsing error"),
    ]:
        with pytest.raises(cb.CompilationError, match=message):
            raise root_of(source, cb.zeros(4), cb.zeros(4))


def test_the_simulator_refuses_text():
    with cb.use(cb.client("simulator")):
        assert "simulator" in root_of(cb.Source(DOUBLE), cb.zeros(4), cb.zeros(4)).reason


@pytest.mark.parametrize(
    ("declared", "nbytes"),
    [
        ("array<vec3<f32>,N>", 16 * 6),
        ("array<array<atomic<u32>, (N >> 1u)>, max(M, 2) * 0x2u>", 4 * 3 * 14),
        ("array<Particle, 2>", 2 * 48),
        ("Tile", 2 * 48),
        ("array<f16, -7 / 2 + 5>", 4),
    ],
)
def test_shared_sizes_follow_wgsls_layout(declared, nbytes):
    text = f"""enable f16; const N = 2u * 3u; override M: i32 = N + 1; alias Tile = array<mat3x3f, 2>;
        struct Particle {{ mass: f32, at: vec3f, @size(8) id: u32, }};
        var<workgroup> used: {declared}; var<workgroup> unused: array<f32, 100>;
        fn helper() {{ _ = &used; }}
        @workgroup_size(N, 2) @compute fn main() {{ helper(); }}"""
    assert read_declarations(text, "main") == ([], (6, 2, 1), nbytes)


def test_a_rejection_gives_each_of_the_devices_labels_and_a_fix(device):
    text = "@group(0) @binding(0) var<storage, read_write> o: array<f32>;\n"
    out = cb.zeros(4)
    cb.Source(text + "@compute @workgroup_size(4) fn main() { o[0] = 1u; }")[1, 4](out)
    root = out.failure(seen=True).root
    assert root.reason.splitlines()[1:] == [
        "this expression has type u32",
        "a value with elements of type f32 is required here",
    ]
    assert "clear_failure()" in root.fix
