"""What must hold of the polyfills' text, whichever device the tests have."""

import re
from pathlib import Path

import pytest

import cubenb
from cubenb.compiler import source
from cubenb.compiler.wgsl.module import Module, _polyfill
from cubenb.dtypes import F16, F32, F64, I32, I64, U32
from tests.operations.harness import rows_for


def text_for(dtype):
    module = Module(None)
    for row in rows_for(dtype):
        if (form := row.form(dtype, row.result or dtype)).startswith("@"):
            module.polyfill(form[1:], (dtype,) * row.arity, row.result or dtype)
    return "\n".join(module.support.values())


@pytest.mark.parametrize("dtype", [F16, F32, I32, U32], ids=str)
def test_narrow_types_need_no_wide_ones(dtype):
    assert not re.search(r"[fiu]64|\dl[fiu]\b", text_for(dtype))


@pytest.mark.parametrize("dtype", [F32, F64], ids=str)
def test_floats_spend_no_loop_passes(dtype):
    assert not re.search(r"\b(loop|for|while)\b", text_for(dtype))


@pytest.mark.parametrize("dtype", [I32, I64], ids=str)
def test_no_remainder_is_signed(dtype):
    """NVIDIA computes one as if unsigned. The polyfills that use `%` convert first."""
    users = re.findall(r"fn cb_(\w+)_[iu]\d+\((?:(?!\nfn ).)* % ", text_for(dtype), re.DOTALL)
    assert users == ["gcd"]


def test_helpers_are_inlined_when_cubenb_is_installed(monkeypatch):
    monkeypatch.setattr(source, "_LIBRARIES", (*source._LIBRARIES, str(Path(cubenb.__file__).parent)))
    assert "cb_log_f32" in _polyfill.__wrapped__("log", (F32,), F32)
