"""Reading and binding names, with Python's scopes."""

from __future__ import annotations

import difflib
import math
from typing import Any

import numpy as np

from cubenb import vocabulary
from cubenb.compiler import ir
from cubenb.compiler.frontend.context import Context, DeadPath, Frame, in_python
from cubenb.compiler.frontend.values import (
    Clash,
    Complex,
    Maybe,
    Member,
    Missing,
    Record,
    Scalar,
    Stream,
    View,
    kind_of,
)
from cubenb.compiler.function import part_names
from cubenb.compiler.operations import OPERATIONS
from cubenb.compiler.source import nested_code
from cubenb.dtypes import I32
from cubenb.errors import SourceError
from cubenb.vocabulary.positions import Position
from cubenb.vocabulary.types import Tensor

_FROM_ELSEWHERE = {
    "threadIdx": "UNIT_POS_X, UNIT_POS_Y and UNIT_POS_Z",
    "blockIdx": "CUBE_POS_X, CUBE_POS_Y and CUBE_POS_Z",
    "blockDim": "CUBE_DIM_X, CUBE_DIM_Y and CUBE_DIM_Z",
    "gridDim": "CUBE_COUNT_X, CUBE_COUNT_Y and CUBE_COUNT_Z",
    "syncthreads": "sync_cube()",
    "cuda": "ABSOLUTE_POS for cuda.grid(1), UNIT_POS_X for threadIdx.x, and sync_cube() for syncthreads()",
    "atomicAdd": "atomic_add(t, index, value)",
    "float32": "f32",
    "int32": "i32",
    "uint32": "u32",
    "SharedMemory": "shared_array(shape, dtype)",
    "Array": "Tensor for an argument, and local_array(shape, dtype) for a local",
    "Line": "Vector",
    "select": "`a if condition else b`, or np.where for vectors",
}


class UndefinedName(Exception):
    """Marks, as its cause, a SourceError for a global that may yet be defined."""


def owner(ctx: Context, name: str) -> Frame | None:
    frame: Frame | None = ctx.frame
    while frame is not None and name not in frame.scope.locals:
        frame = frame.parent
    return frame


def look_up(ctx: Context, name: str) -> Any:
    frame = owner(ctx, name)
    if frame is None:
        return captured(ctx, look_outside(ctx, name))
    value = ctx.env.get((frame, name), Missing.UNBOUND)
    if type(value) is Stream and value.is_iterator and not ctx.frame.hidden:
        _read_once(ctx, value, (frame, name))
    if not isinstance(value, (Maybe, Clash, Missing)):
        return value
    fix = f"Give {name} a value before the condition or loop that assigns it."
    if isinstance(value, Maybe):
        ctx.check(value.assigned, "unassigned", f"{name} is read, but nothing has assigned it", fix)
        return value.value
    if isinstance(value, Clash):
        raise ctx.error(f"{name} {value.reason}", value.fix)
    if name in frame.function.function.__globals__:
        fix = f"Assigning {name} makes it local, which hides the global. Use a tensor, or another name."
    elif value is Missing.UNBOUND:
        fix = f"Give {name} a value first."
    error = ctx.error(f"{name} is read before it is assigned", fix)
    if value is Missing.UNBOUND:
        raise error
    ctx.dead_read = ctx.dead_read or error
    raise DeadPath


def _read_once(ctx: Context, iterator: Stream, key: tuple[Frame, str]) -> None:
    """Python would find an iterator empty the second time, which is hardly ever what is meant."""
    here = ctx.node, ctx.frame.path, ctx.unrolled
    if iterator.born < ctx.pass_began or iterator.readers.setdefault(key, here) != here:
        raise ctx.error(f"{key[1]} is an iterator, so it can be used only once", "Make it where it is used.")


def look_outside(ctx: Context, name: str) -> Any:
    """A closure variable, a global or a builtin, as the Python object that it is."""
    source = ctx.frame.function
    function = source.function
    if name in function.__code__.co_freevars:
        cell = (function.__closure__ or ())[function.__code__.co_freevars.index(name)]
        try:
            ctx.captures.watch_cell(cell, name)
        except ValueError:
            raise _undefined(ctx, name) from UndefinedName()
        return cell.cell_contents
    ctx.captures.watch_global(function.__globals__, name)
    for namespace in (function.__globals__, source.builtins):
        if name in namespace:
            return namespace[name]
    raise _undefined(ctx, name) from UndefinedName()


def _undefined(ctx: Context, name: str) -> SourceError:
    function = ctx.frame.function
    known = [
        *sorted(ctx.frame.scope.locals),
        *vocabulary.__all__,
        *function.function.__globals__,
        *function.builtins,
    ]
    close = [other for other in known if other.lower() == name.lower()]
    close += difflib.get_close_matches(name, known, 1, 0.7)
    if name in _FROM_ELSEWHERE:
        fix = f"cubenb spells it {_FROM_ELSEWHERE[name]}."
    elif name in vocabulary.__all__:
        fix = f"Import it: from cubenb.lang import {name}"
    elif name in ("math", "np"):
        fix = f"Import it: import {'numpy as np' if name == 'np' else name}"
    elif close:
        fix = f"Did you mean {close[0]}?"
    else:
        fix = "Define it before the launch, or pass it as an argument."
    return ctx.error(f"{name} is not defined", fix)


def captured(ctx: Context, value: Any) -> Any:
    """What a Python object from outside means inside a kernel."""
    if isinstance(value, Position):
        return _position(ctx, value.name)
    if isinstance(value, Tensor):
        raise ctx.error("a kernel can't capture a tensor", "Pass it as an argument.")
    return value[()] if isinstance(value, np.ndarray) and value.ndim == 0 else value


def mangled(ctx: Context, name: str) -> str:
    """An attribute's name as Python spells it, which differs for a private one inside a class."""
    if not name.startswith("__") or name.endswith("__"):
        return name
    spelled = (other for code in nested_code(ctx.frame.function.function.__code__) for other in code.co_names)
    return next((other for other in spelled if other.endswith(name)), name)


def captured_attribute(ctx: Context, owner: Any, name: str) -> Any:
    """An attribute of a Python object from outside."""
    found = in_python(ctx, getattr, owner, name)
    ctx.captures.watch_attribute(owner, name, found)
    return captured(ctx, found)


def _position(ctx: Context, name: str) -> Any:
    cube_dim = ctx.signature.cube_dim
    if name.startswith("CUBE_DIM"):
        return math.prod(cube_dim) if name == "CUBE_DIM" else cube_dim["XYZ".index(name[-1])]
    if name == "PLANE_DIM_MIN":
        return ctx.signature.target.plane_size_min
    return Scalar(ctx.positions.setdefault(name, ir.Position(I32, name=name)), weak=True)


def bind(ctx: Context, name: str, value: Any) -> None:
    """Assign to a name. The shader keeps it, even for a plain `i = ABSOLUTE_POS`."""
    if isinstance(value, Scalar) and isinstance(value.value, ir.Position | ir.Input):
        copy = ir.Temp(value.value.dtype)
        ctx.emit(ir.Compute(ctx.span, copy, OPERATIONS["copy"], (value.value,)))
        value = Scalar(copy, value.weak)
    christen(value, name)
    ctx.hold((owner(ctx, name), name), value)


def christen(value: Any, name: str) -> None:
    """Lend a user's name to whatever in a value has none yet."""
    if isinstance(value, Scalar | Member):
        inner = (value.place if isinstance(value, Member) else value).value
        if inner.name in ("", "result"):
            inner.name = name
    elif isinstance(value, View):
        value.array.name = value.array.name or name
    elif isinstance(value, tuple | Complex) or (isinstance(value, Record) and value.name == "item"):
        items: Any = (value.real, value.imag) if isinstance(value, Complex) else value
        if isinstance(value, Record):
            value.name, items = name, value.first_items
        for label, item in zip(part_names(kind_of(value)) or range(len(items)), items, strict=False):
            christen(item, f"{name}_{label}")
