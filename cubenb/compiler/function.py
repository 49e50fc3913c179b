"""A Python function that the compiler may read, with its source and its annotations."""

from __future__ import annotations

import builtins
import dataclasses
import functools
import inspect
from types import FunctionType
from typing import Any, NamedTuple, cast

import numpy as np

from cubenb import vocabulary
from cubenb.compiler.signature import GroupSpec, ScalarSpec, Spec, TensorSpec
from cubenb.compiler.source import Definition, SourceFile, source_of
from cubenb.dtypes import BOOL, BY_NUMPY, F32, F64, I32, DType
from cubenb.errors import SourceError
from cubenb.vocabulary.types import Comptime, ComptimeType, TensorType, VectorType


class Parameter(NamedTuple):
    name: str
    annotation: Any
    default: Any


def resolve_annotation(annotation: Any) -> Any:
    """An annotation with its scalar types as `DType` and bare `Comptime` filled in."""
    if annotation is bool:
        return BOOL
    if annotation is Comptime:
        return ComptimeType(object)
    if isinstance(annotation, np.dtype):
        return BY_NUMPY.get(annotation, annotation)
    return _SCALAR_TYPES.get(annotation, annotation) if isinstance(annotation, type) else annotation


_SCALAR_TYPES = {dtype.type: ours for dtype, ours in BY_NUMPY.items()}


def field_names(kind: Any) -> tuple[str, ...]:
    """The fields of a dataclass or named tuple class, in order."""
    return (isinstance(kind, type) and _field_names(cast(Any, kind))) or ()


def part_names(kind: Any) -> tuple[str, ...]:
    """The attributes that hold a value's parts: its fields, or those of a complex number."""
    return ("real", "imag") if kind is complex else field_names(kind)


def is_struct(kind: Any) -> bool:
    """Whether it is a dataclass or a named tuple class, even one with no fields."""
    return isinstance(kind, type) and _field_names(cast(Any, kind)) is not None


@functools.lru_cache(maxsize=512)
def _field_names(kind: Any) -> tuple[str, ...] | None:
    if kind.__module__.startswith(("cubenb.compiler", "cubenb.vocabulary")):
        return None
    if dataclasses.is_dataclass(kind):
        return tuple(field.name for field in dataclasses.fields(kind))
    return kind._fields if issubclass(kind, tuple) and hasattr(kind, "_fields") else None


def cell_builtins() -> dict[str, Any]:
    """What a `%%cube` cell has for builtins."""
    return vars(builtins) | {name: getattr(vocabulary, name) for name in vocabulary.__all__}


class CubeFunction:
    """A function in the kernel language. Its source is read at once, since files and cells change."""

    def __init__(self, function: Any) -> None:
        if not isinstance(function, FunctionType):
            raise TypeError(f"a cube function is made from a def or a lambda, not from {function!r}")
        functools.update_wrapper(self, function)  # type: ignore[arg-type]
        self.function: Any = function
        self.name = function.__name__
        self._code = function.__code__
        self._source = source_of(function)
        self._from_cell = "ABSOLUTE_POS" in getattr(function, "__builtins__", ())

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in vars(self).items()
            if name not in ("_code", "parameters", "builtins")
        }

    @property
    def source_file(self) -> SourceFile:
        """The source, read again if a reloader has swapped the function's code."""
        if vars(self).setdefault("_code", self.function.__code__) is not self.function.__code__:
            self._code, self._source = self.function.__code__, source_of(self.function)
            vars(self).pop("parameters", None)
        return self._source

    @property
    def definition(self) -> Definition:
        return self.source_file.definition(self.function.__code__)

    @property
    def text(self) -> str:
        return self.source_file.text

    @property
    def file(self) -> str:
        return self.source_file.name

    @property
    def first_line(self) -> int:
        return self.definition.lineno

    @property
    def last_line(self) -> int:
        return self.definition.end_lineno or self.first_line

    @functools.cached_property
    def builtins(self) -> dict[str, Any]:
        """The function's builtins. Pickling loses a cell's, so they are made again."""
        own = self.function.__builtins__
        return cell_builtins() if self._from_cell and "ABSOLUTE_POS" not in own else own

    @functools.cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        """The named parameters, with their annotations resolved."""
        return tuple(
            Parameter(name, self.annotation(name), found.default)
            for name, found in inspect.signature(self.function, follow_wrapped=False).parameters.items()
            if found.kind not in (found.VAR_POSITIONAL, found.VAR_KEYWORD)
        )

    def annotation(self, name: str) -> Any:
        """The resolved annotation of a parameter, or of "return"; None if there is none."""
        annotation = self.function.__annotations__.get(name)
        if isinstance(annotation, str):
            scope = {**self.function.__globals__, "__builtins__": self.builtins}
            cells = zip(self.function.__code__.co_freevars, self.function.__closure__ or (), strict=True)
            try:
                annotation = eval(annotation, scope, {free: cell.cell_contents for free, cell in cells})
            except Exception as error:
                raise SourceError(
                    f"the annotation of {name}, {annotation}, can't be evaluated: {error}",
                    self.source_file.span(self.definition, self.name, None),
                    "Annotate with names that the module defines, or leave the annotation out.",
                ) from None
        return resolve_annotation(annotation)

    def annotated_specs(self) -> tuple[Spec, ...] | None:
        """The specs of dense, separate arguments, if the annotations alone fix them."""
        specs: list[Spec] = []
        for parameter in self.parameters:
            spec = _spec_for(parameter.annotation, sum(isinstance(spec, TensorSpec) for spec in specs))
            if spec is None:
                return None
            specs.append(spec)
        return tuple(specs)


def element_type(annotation: Any) -> tuple[DType, int | None] | None:
    """The scalar type and the vector width that a type names, if it is a type of array elements."""
    width = annotation.width if isinstance(annotation, VectorType) else None
    dtype = resolve_annotation(annotation.dtype if width else annotation)
    return (dtype, width) if isinstance(dtype, DType) else None


def complex_part(annotation: Any) -> Any:
    """The type of each part, if an annotation is a complex type."""
    if annotation is np.complex64 or annotation is np.complex128:
        return F32 if annotation is np.complex64 else F64
    return float if annotation is complex else None


def _spec_for(annotation: Any, buffer: int) -> Spec | None:
    if annotation is int or annotation is float:
        return ScalarSpec(I32 if annotation is int else F32, weak=True)
    if part := complex_part(annotation):
        return GroupSpec(complex, (ScalarSpec(F32, weak=True) if part is float else ScalarSpec(part),) * 2)
    if isinstance(annotation, TensorType):
        element = element_type(annotation.dtype)
        return element and TensorSpec(element[0], annotation.ndim, buffer, width=element[1])
    if element := element_type(annotation):
        dtype, width = element
        return GroupSpec(annotation, (ScalarSpec(dtype),) * width) if width else ScalarSpec(dtype)
    return None
