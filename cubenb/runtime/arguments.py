"""Checking a launch's arguments against the parameters, and flattening them into leaves and specs."""

from __future__ import annotations

import dataclasses
import enum
import functools
import inspect
import struct
import sys
import typing
from collections.abc import Sequence as AnySequence
from typing import Any, NamedTuple

import numpy as np

from cubenb import vocabulary
from cubenb.compiler.function import (
    cell_builtins,
    complex_part,
    element_type,
    field_names,
    part_names,
    resolve_annotation,
)
from cubenb.compiler.signature import ComptimeSpec, GroupSpec, ScalarSpec, Spec, TensorSpec
from cubenb.dtypes import BOOL, BY_NUMPY, F32, I32, DType
from cubenb.runtime import hostdata
from cubenb.runtime.clients import Client, checked_client, default_client
from cubenb.runtime.hostarrays import HostArray, HostMemory, share_overlaps
from cubenb.runtime.tensor import Elements, Storage, Tensor, check_size
from cubenb.vocabulary.types import ComptimeType, SequenceType, TensorType, Vector, VectorType

MAX_LEAVES = 4096
"""The most tensors and numbers in a launch's arguments."""
MAX_DEPTH = 32

_FLOAT_FORMATS = {16: struct.Struct("<e"), 32: struct.Struct("<f"), 64: struct.Struct("<d")}


class Leaf(NamedTuple):
    """A `Tensor`, a `HostArray` or a Python number, under a name such as `inputs[2]` or `body.mass`."""

    name: str
    value: Any


def fitted(name: str, value: Any, dtype: DType) -> Any:
    """A Python number as `dtype` holds it, or an `OverflowError`."""
    if dtype.kind == "f":
        packer = _FLOAT_FORMATS[dtype.bits]
        try:
            return packer.unpack(packer.pack(float(value)))[0]
        except OverflowError:
            pass
    elif dtype is BOOL or dtype.low <= value <= dtype.high:
        return bool(value) if dtype is BOOL else int(value)
    raise OverflowError(
        f"{name} is {value}, which doesn't fit {dtype.name}, the type that it has in the kernel: "
        "annotate the parameter with a type that holds it"
    )


@functools.lru_cache(maxsize=256)
def _field_annotations(kind: Any) -> dict[str, Any]:
    """The annotations of a class's fields. Quoted ones that name nothing at hand are left out."""
    found: dict[str, Any] = {}
    for base in reversed(kind.__mro__):
        scope = {**getattr(sys.modules.get(base.__module__), "__dict__", {}), "__builtins__": cell_builtins()}
        for name, annotation in inspect.get_annotations(base).items():
            annotation = getattr(annotation, "__forward_arg__", annotation)
            try:
                found[name] = eval(annotation, scope) if isinstance(annotation, str) else annotation
            except NameError:
                found[name] = None
    return found


def _described(value: Any) -> str:
    return repr(value)[1:-1] if isinstance(value, Tensor) else f"a {type(value).__name__}"


class Arguments:
    """A launch's arguments, flattened. Mistakes raise, naming the parameter and the fix."""

    def __init__(
        self,
        named: AnySequence[tuple[str, Any, Any]],
        client: Client | None = None,
        count: Tensor | None = None,
    ) -> None:
        """`named` has each parameter's name, annotation and value."""
        self.leaves: list[Leaf] = []
        self.tensors: dict[int, Any] = {}
        """The leaves that are a `Tensor` or a `HostArray`, by number."""
        self._annotations: dict[int, Any] = {}
        outlines = [self._outline(name, annotation, value, 0) for name, annotation, value in named]
        self.host_arrays = [value for value in self.tensors.values() if type(value) is HostArray]
        self.client = self._choose_client(client, count)
        if self.host_arrays:
            share_overlaps(self.host_arrays)
            for array in self.host_arrays:
                check_size(self.client, array.memory.size, array.dtype)
        self.memories: dict[Storage | HostMemory, int] = {}
        """The distinct buffers, with their numbers."""
        self.specs = tuple(map(self._spec, outlines))

    def _choose_client(self, client: Client | None, count: Tensor | None) -> Client:
        owners = [
            (self.leaves[n].name, value.client) for n, value in self.tensors.items() if type(value) is Tensor
        ]
        if count is not None:
            owners.append(("the cube count", count.client))
        if client is not None:
            owners.insert(0, ("the launch", checked_client(client)))
        if not owners:
            return default_client()
        first, chosen = owners[0]
        for name, owner in owners:
            if owner.backend.lost is not None:
                owner.lock(name)
            if owner is not chosen:
                raise ValueError(
                    f"{first} is on {chosen!r}, but {name} is on another client, {owner!r}: "
                    f"copy one over with cb.tensor({name}, client=...)"
                )
        return chosen

    def _outline(self, name: str, annotation: Any, value: Any, depth: int) -> Any:
        """A spec with leaf numbers for its tensors, whose layouts are known only once all are found."""
        if len(self.leaves) >= MAX_LEAVES or depth > MAX_DEPTH:
            raise ValueError(
                f"{name} is past the {MAX_LEAVES} values, nested {MAX_DEPTH} deep, that a launch can take: "
                "pass the data as an array"
            )
        annotation = resolve_annotation(annotation)
        if isinstance(annotation, ComptimeType):
            return _comptime(name, value)
        if isinstance(annotation, TensorType) or annotation in (Tensor, vocabulary.Tensor):
            return self._tensor(name, annotation, value)
        if isinstance(annotation, DType) or annotation is int or annotation is float:
            return self._number(name, annotation, value)
        if part := complex_part(annotation):
            return self._complex(name, part, value)
        if isinstance(annotation, VectorType) or annotation is Vector:
            return self._vector(name, annotation, value)
        if isinstance(annotation, SequenceType) or annotation is vocabulary.Sequence:
            if not isinstance(value, list | tuple):
                raise TypeError(f"{name} is a Sequence, so it takes a list, not {_described(value)}")
            return self._group(name, list, [getattr(annotation, "item", None)] * len(value), value, depth)
        if isinstance(annotation, type) and (field_names(annotation) or issubclass(annotation, enum.Enum)):
            # By name, since running a class's cell again makes a new class.
            if annotation.__name__ not in (kind.__name__ for kind in type(value).__mro__):
                raise TypeError(f"{name} must be a {annotation.__name__}, not {_described(value)}")
        return self._inferred(name, annotation, value, depth)

    def _inferred(self, name: str, annotation: Any, value: Any, depth: int) -> Any:
        if value is None or isinstance(value, enum.Enum | str | np.dtype | type | VectorType):
            return _comptime(name, value)
        if isinstance(value, complex | np.complex64):
            return self._complex(name, complex_part(type(value)) or float, value)
        if isinstance(value, np.generic):
            return self._number(name, BY_NUMPY[hostdata.checked_dtype(value.dtype, name)], value)
        if isinstance(value, int | float):
            kind = BOOL if isinstance(value, bool) else int if isinstance(value, int) else float
            return self._number(name, kind, value)
        if hostdata.is_array_like(value):
            return self._tensor(name, None, value)
        if dataclasses.is_dataclass(value) or isinstance(value, tuple) and hasattr(value, "_fields"):
            record: Any = type(value)
            names, annotations = field_names(record), _field_annotations(record)
            items = [
                self._outline(f"{name}.{n}", annotations.get(n), getattr(value, n), depth + 1) for n in names
            ]
            return GroupSpec(type(value), tuple(items))
        if isinstance(value, list | tuple):
            parts = (
                list(typing.get_args(annotation))
                if typing.get_origin(annotation) in (list, tuple)
                else [None]
            )
            if parts[-1:] == [...] or typing.get_origin(annotation) is not tuple:
                parts = parts[:1] * len(value)
            if len(parts) != len(value):
                raise TypeError(f"{name} takes {len(parts)} values, not {len(value)}")
            return self._group(name, list if isinstance(value, list) else tuple, parts, value, depth)
        if callable(value):
            return _comptime(name, value)
        raise TypeError(
            f"{name} is {_described(value)}, which a kernel can't take: pass tensors, arrays, numbers, or "
            "tuples and dataclasses of them, or annotate it as Comptime to bake it into the shader"
        )

    def _group(self, name: str, kind: type, annotations: list[Any], values: Any, depth: int) -> GroupSpec:
        pairs = enumerate(zip(annotations, values, strict=True))
        return GroupSpec(kind, tuple(self._outline(f"{name}[{n}]", *pair, depth + 1) for n, pair in pairs))

    def _number(self, name: str, kind: Any, value: Any) -> ScalarSpec:
        weak = not isinstance(kind, DType)
        dtype = kind if not weak else I32 if kind is int else F32
        if isinstance(value, np.generic | np.ndarray) and value.shape == ():
            value = value.item()
        accepted: Any = bool if dtype is BOOL else int if dtype.is_integer else int | float
        if not isinstance(value, accepted):
            fix = (
                f": convert it with {'bool' if dtype is BOOL else 'int'}()"
                if isinstance(value, int | float)
                else ""
            )
            raise TypeError(
                f"{name} takes one {kind.__name__ if weak else kind}, not {_described(value)}{fix}"
            )
        self.leaves.append(Leaf(name, value if weak else fitted(name, value, dtype)))
        return ScalarSpec(dtype, weak)

    def _complex(self, name: str, part: Any, value: Any) -> GroupSpec:
        if not isinstance(value, int | float | complex | np.number):
            raise TypeError(f"{name} takes one complex number, not {_described(value)}")
        return GroupSpec(
            complex, tuple(self._number(f"{name}.{n}", part, getattr(value, n)) for n in part_names(complex))
        )

    def _vector(self, name: str, annotation: Any, value: Any) -> GroupSpec:
        if not isinstance(value, list | tuple | np.ndarray) or np.ndim(value) != 1:
            raise TypeError(
                f"{name} is a Vector, so it takes a tuple or an array of lanes, not {_described(value)}"
            )
        if annotation is Vector:
            annotation = VectorType(hostdata.as_new_contents(value, None).dtype.type, len(value))
        if len(value) != annotation.width:
            raise TypeError(f"{name} has {annotation.width} lanes, but was given {len(value)} values")
        lane = resolve_annotation(annotation.dtype)
        return GroupSpec(
            annotation, tuple(self._number(f"{name}[{n}]", lane, v) for n, v in enumerate(value))
        )

    def _tensor(self, name: str, annotation: Any, value: Any) -> int:
        if type(value) is not Tensor:
            if isinstance(value, np.generic) or not hostdata.is_array_like(value):
                raise TypeError(
                    f"{name} takes a tensor or a NumPy array, not {_described(value)}: use cb.tensor(...)"
                )
            value = HostArray(name, value)
        number = len(self.leaves)
        self.leaves.append(Leaf(name, value))
        self.tensors[number], self._annotations[number] = value, annotation
        return number

    def _spec(self, outline: Any) -> Spec:
        if type(outline) is GroupSpec:
            return GroupSpec(outline.kind, tuple(map(self._spec, outline.items)))
        if type(outline) is not int:
            return outline
        (name, value), annotation = self.leaves[outline], self._annotations[outline]
        if isinstance(annotation, TensorType):
            _match(name, annotation, value)
        memory = value._storage if type(value) is Tensor else value.memory
        dtype, ndim, dense, width = value.kind
        return TensorSpec(
            BY_NUMPY[dtype], ndim, self.memories.setdefault(memory, len(self.memories)), dense, width
        )


def _comptime(name: str, value: Any) -> ComptimeSpec:
    try:
        hash(value)
    except TypeError:
        raise TypeError(
            f"{name} is comptime, so it must be hashable, and {_described(value)} is not: "
            "use a tuple or a frozen dataclass"
        ) from None
    return ComptimeSpec(value)


def _match(name: str, annotation: TensorType, value: Elements) -> None:
    """Raise unless a tensor is what its parameter's annotation says."""
    dtype, width = element_type(annotation.dtype) or (None, value.width)
    if dtype is not None and dtype.numpy != value.dtype:
        convert = (
            f"cb.tensor({name}, np.{dtype.numpy})"
            if type(value) is Tensor
            else f"{name}.astype(np.{dtype.numpy})"
        )
        raise TypeError(
            f"{name} must hold {dtype.name}, but holds {BY_NUMPY[value.dtype].name}: pass {convert}, "
            "or change the annotation"
        )
    if width and type(value) is HostArray:
        try:
            value.vectorize(width, annotation.ndim)
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None
    if width != value.width or annotation.dtype is Vector and width is None:
        wanted = f"vectors of {width}" if width else "vectors" if annotation.dtype is Vector else "scalars"
        fix = "the tensor that this is a view of" if wanted == "scalars" else f"t.vectorized({width or 4})"
        raise TypeError(f"{name} must hold {wanted}: pass {fix}")
    if annotation.ndim != value.ndim:
        raise TypeError(
            f"{name} must have {annotation.ndim} {'axis' if annotation.ndim == 1 else 'axes'}, but has shape "
            f"{value.shape}: reshape it, or annotate it as Tensor[{BY_NUMPY[value.dtype].name}, {value.ndim}]"
        )
