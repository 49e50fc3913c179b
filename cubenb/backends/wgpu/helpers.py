"""The small shaders that the back end runs for itself."""

from __future__ import annotations

import struct

from cubenb.backends.base import CountInBuffer
from cubenb.backends.region import Region
from cubenb.compiler import report

PROBE_PASSES = 70_000
PROBE = """
@group(0) @binding(0) var<storage, read_write> answers: array<u32>;

@compute @workgroup_size(128)
fn main(@builtin(local_invocation_index) unit: u32, PLANE_PARAMETER) {
    if unit == 0u {
        let passes = answers[0];
        var count = 0u;
        var stirred = passes;
        for (; count < passes; count++) { stirred = stirred * stirred + 1u; }
        answers[0] = count;
        answers[1] = PLANE_SIZE;
        answers[2] = stirred;
    }
}
"""

MAX_RUNS = 32
COPY_UNITS = 256
COPY_INPUT_BYTES = 32 + 16 * MAX_RUNS
_COPY = f"""
struct Inputs {{
    first: u32, count: u32, offset: u32, axes: u32, bits: u32,
    runs: array<vec4<u32>, {MAX_RUNS}>,
}}
@group(0) @binding(0) var<storage, read_write> strided: array<atomic<u32>>;
@group(0) @binding(1) var<storage, read_write> dense: array<u32>;
@group(0) @binding(2) var<uniform> inputs: Inputs;

// Where an item is in the strided buffer. Negative strides work by wrapping.
fn place(item: u32) -> u32 {{
    var rest = inputs.first + item;
    var found = inputs.offset;
    for (var axis = 0u; axis < inputs.axes; axis++) {{
        let run = inputs.runs[axis];
        found += (rest % run.x) * run.y;
        rest /= run.x;
    }}
    return found;
}}

// Each unit moves the items of one dense word.
@compute @workgroup_size({COPY_UNITS})
fn main(@builtin(global_invocation_id) id: vec3<u32>) {{
    let per_word = 32u / inputs.bits;
    let mask = 0xffffffffu >> (32u - inputs.bits);
    var gathered = 0u;
    for (var lane = 0u; lane < per_word && id.x * per_word + lane < inputs.count; lane++) {{
        let at = place(id.x * per_word + lane);
        let word = at / per_word;
        let shift = (at % per_word) * inputs.bits;
        MOVE
    }}
}}
"""
GATHER = _COPY.replace(
    "MOVE",
    """gathered |= ((atomicLoad(&strided[word]) >> shift) & mask) << (lane * inputs.bits);
        dense[id.x] = gathered;""",
)
SCATTER = _COPY.replace(
    "MOVE",
    """atomicAnd(&strided[word], ~(mask << shift));
        atomicOr(&strided[word], ((dense[id.x] >> (lane * inputs.bits)) & mask) << shift);""",
)


def copy_inputs(region: Region, start: int, nbytes: int) -> bytes:
    """The inputs that gather or scatter some bytes of a region's dense form. An item is at most a word."""
    item = min(region.dtype.itemsize, 4)
    split = region.dtype.itemsize // item
    runs = [(split, 1), *((extent, stride * split) for extent, stride in reversed(region.runs()))]
    words = [start // item, nbytes // item, region.offset * split, len(runs), item * 8, 0, 0, 0]
    for extent, stride in runs:
        words += extent, stride % 2**32, 0, 0
    return struct.pack(f"<{len(words)}I", *words).ljust(COPY_INPUT_BYTES, b"\0")


REFUSED_SITE = 0xFFFFFFFF
"""In a fault record's site: the cube count was refused."""
COUNT_WORDS = 8
"""For each record: the count to dispatch, then from word 4 the count that was asked for."""
COUNT_INPUT_BYTES = 32
CHECK_COUNT = f"""
struct Inputs {{ most: vec3<u32>, most_in_all: u32, offset: u32, stride: u32, slot: u32, record: u32 }}
@group(0) @binding(0) var<storage, read> asked: array<u32>;
@group(0) @binding(1) var<storage, read_write> counts: array<u32>;
@group(0) @binding(2) var<storage, read_write> report: array<u32>;
@group(0) @binding(3) var<uniform> inputs: Inputs;

@compute @workgroup_size(1)
fn main() {{
    let at = inputs.offset;
    let count = vec3(asked[at], asked[at + inputs.stride], asked[at + 2u * inputs.stride]);
    let nothing = any(count == vec3(0u));
    let some = max(count, vec3(1u));
    let fits = all(count <= inputs.most) && some.x <= inputs.most_in_all / some.y / some.z;
    for (var axis = 0u; axis < 3u; axis++) {{
        counts[inputs.slot + axis] = select(0u, count[axis], fits);
        counts[inputs.slot + 4u + axis] = count[axis];
    }}
    if !fits && !nothing {{
        report[{report.ANY_FAULT}] = 1u;
        report[inputs.record + {report.SITE}u] = {REFUSED_SITE}u;
    }}
}}
"""


def count_inputs(count: CountInBuffer, record: int) -> bytes:
    place = count.region.offset, count.region.strides[0] % 2**32
    return struct.pack(
        "<8I", *count.most, count.most_in_all, *place, record * COUNT_WORDS, report.record_start(record)
    )
