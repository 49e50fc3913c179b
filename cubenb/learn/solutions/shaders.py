"""Solutions for lesson 4."""

from cubenb.lang import *
from cubenb.runtime.source import Source


@cube
def mystery(x: Tensor[i32], out: Tensor[i32]) -> None:
    # It counts the steps of the Collatz sequence.
    i = ABSOLUTE_POS
    if i < len(x):
        n, steps = x[i], 0
        while n != 1:
            n = n // 2 if n % 2 == 0 else 3 * n + 1
            steps += 1
        out[i] = steps


lengths = Source(
    """\
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read> y: array<f32>;
@group(0) @binding(2) var<storage, read_write> out: array<f32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    if i < arrayLength(&out) {
        out[i] = sqrt(x[i] * x[i] + y[i] * y[i]);
    }
}
""",
    name="lengths",
)

thirds = Source(
    """\
@group(0) @binding(0) var<storage, read> x: array<i32>;
@group(0) @binding(1) var<storage, read_write> out: array<i32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    if i < arrayLength(&out) {
        let quotient = x[i] / 3;
        out[i] = select(quotient, quotient - 1, quotient * 3 > x[i]);
    }
}
""",
    name="thirds",
)
