"""What the language tests share."""

import contextlib
import itertools
import linecache
import textwrap
from types import SimpleNamespace

import numpy as np
import pytest

import cubenb as cb

_PRELUDE = {}
exec(
    "import dataclasses, enum, functools, itertools, math, operator\n"
    "import numpy as np, cubenb as cb\n"
    "from dataclasses import dataclass\n"
    "from typing import NamedTuple\n"
    "from cubenb.lang import *",
    _PRELUDE,
)
_numbers = itertools.count()
_FEATURES = {"float16": "f16", "float64": "f64", "int64": "i64", "uint64": "i64"}


def run_cell(source, names=None):
    """Run source as a notebook would, and give the namespace. The vocabulary needs no import."""
    names = _PRELUDE | {"__name__": "__main__"} if names is None else names
    source, file = textwrap.dedent(source).lstrip("\n"), f"<cell {next(_numbers)}>"
    linecache.cache[file] = len(source), None, source.splitlines(keepends=True), file
    exec(compile(source, file, "exec"), names)
    return names


def define(source):
    return SimpleNamespace(**run_cell(source))


def kernel_of(source):
    """The function called `kernel` in some source, as a cube function."""
    return cb.cube(run_cell(source)["kernel"])


def launched(kernel, *args, size=1, dtype="i4", units=1, cubes=1):
    """What a kernel writes to its last argument, which starts as zeros, as a list."""
    out = np.zeros(size, dtype)
    kernel[cubes, units](*args, out)
    return out.tolist()


@contextlib.contextmanager
def needing(client, *needs):
    """A block that runs if the device has some features or dtypes, and has to be refused if it doesn't."""
    features = {need if isinstance(need, str) else _FEATURES.get(np.dtype(need).name) for need in needs}
    if features - {None} <= client.target.features:
        yield
        return
    with pytest.raises(cb.CompilationError, match="which this device doesn't have") as caught:
        yield
    assert caught.value.is_refusal


@contextlib.contextmanager
def faulting(kind, match=None):
    with pytest.raises(cb.KernelFault, match=match) as caught:
        yield caught
    assert caught.value.kind == kind
