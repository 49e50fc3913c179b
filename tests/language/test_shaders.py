"""The whole WGSL of a few kernels, for a fixed device. Students read it, so a change should be seen."""

import pytest

from cubenb.compiler import compile_program
from cubenb.compiler.signature import Signature, Target
from cubenb.compiler.wgsl import write_shader
from tests.language.support import kernel_of

KERNELS = {
    "axpy": """
        def kernel(a: f32, x: Tensor[f32], y: Tensor[f32]):
            i = ABSOLUTE_POS
            if i < len(y):
                y[i] += a * x[i]
    """,
    "reduction": """
        def kernel(x: Tensor[Vector[f32, 4]], out: Tensor[f32]):
            tile = shared_array(CUBE_DIM, f32)
            tile[UNIT_POS] = sum(x[ABSOLUTE_POS]) if ABSOLUTE_POS < len(x) else 0
            stride = CUBE_DIM // 2
            while stride > 0:
                sync_cube()
                if UNIT_POS < stride:
                    tile[UNIT_POS] += tile[UNIT_POS + stride]
                stride //= 2
            if UNIT_POS == 0:
                atomic_add(out, 0, tile[0])
    """,
    "search": """
        def find(row, wanted):
            for place, pixel in enumerate(row):
                if pixel == wanted:
                    return place
            return -1

        def kernel(image: Tensor[u8, 2], wanted: int, out: Tensor[i32]):
            if ABSOLUTE_POS >= len(image):
                return
            out[ABSOLUTE_POS] = find(image[ABSOLUTE_POS], wanted)
    """,
}


@pytest.mark.parametrize("name", KERNELS)
def test_shader(name, snapshot):
    kernel = kernel_of(KERNELS[name])
    signature = Signature(kernel.annotated_specs(), (64, 1, 1), Target(immediate_bytes=128))
    assert write_shader(compile_program(kernel, signature)).text == snapshot
