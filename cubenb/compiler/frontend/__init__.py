"""Python syntax to typed IR, by evaluating the function with stand-ins for its run-time values."""

from __future__ import annotations

import ast
import itertools
from collections.abc import Callable, Iterator
from typing import Any

from cubenb.compiler import ir
from cubenb.compiler.captures import Unwatchable
from cubenb.compiler.frontend import (  # noqa: F401
    arrays,
    composites,
    loops,
    patterns,
    reductions,
    statements,
    text,
    vectors,
)
from cubenb.compiler.frontend.calls import run
from cubenb.compiler.frontend.context import Context, DeadPath, Frame, NeedsF64
from cubenb.compiler.frontend.flow import require_shallow
from cubenb.compiler.frontend.names import captured
from cubenb.compiler.frontend.numbers import lower
from cubenb.compiler.frontend.scopes import parameters_of, scope_of
from cubenb.compiler.frontend.values import Argument, Record, Scalar, complex_of, rebuild_tuple
from cubenb.compiler.function import CubeFunction, part_names
from cubenb.compiler.signature import ComptimeSpec, GroupSpec, ScalarSpec, Signature, Spec, TensorSpec
from cubenb.dtypes import F32, F64, DType
from cubenb.errors import SourceError
from cubenb.vocabulary.types import Vector, VectorType


def translate_kernel(function: CubeFunction, signature: Signature) -> Context:
    """The finished context, whose `body` is the kernel."""

    def compile_body(ctx: Context) -> None:
        definition, leaves = function.definition, itertools.count()
        if definition.args.vararg or definition.args.kwarg:
            raise ctx.error(
                "a launched kernel can't take * or ** arguments", "Take a list: Sequence[Tensor[f32]]."
            )
        ctx.captures.watch_attribute(function.function, "__code__", function.function.__code__)
        values = {}
        for ctx.node, spec in zip(parameters_of(definition), signature.arguments, strict=True):
            values[ctx.node.arg] = _argument(ctx, ctx.node.arg, spec, leaves)
        ctx.node = definition
        if run(ctx, ctx.frame, definition, values) is not None and isinstance(definition, ast.Lambda):
            raise ctx.error("a launched kernel can't return a value", "Write a def that stores to a tensor.")

    wide = any(getattr(spec, "dtype", None) is F64 for spec in _flattened(signature.arguments))
    try:
        return _translate(function, signature, F64 if wide else F32, compile_body)
    except NeedsF64:
        return _translate(function, signature, F64, compile_body)


def translate_routine(function: CubeFunction, parameters: list[ir.Temp], result: DType) -> ir.Block:
    """A polyfill's body, which ends in a `Return`."""

    def compile_body(ctx: Context) -> None:
        ctx.is_routine = True
        names = [parameter.arg for parameter in parameters_of(function.definition)]
        values = dict(zip(names, [*map(Scalar, parameters), result.numpy.type], strict=False))
        outcome = lower(ctx, ctx.required(run(ctx, ctx.frame, function.definition, values)), result)
        ctx.emit(ir.Return(ctx.span, outcome))

    default_float = F64 if parameters[0].dtype is F64 else F32
    ctx = _translate(function, Signature((), (1, 1, 1)), default_float, compile_body)
    return ir.Block(ctx.span, ctx.body)


def _translate(
    function: CubeFunction,
    signature: Signature,
    default_float: DType,
    compile_body: Callable[[Context], None],
) -> Context:
    ctx = Context(Frame(function, function.name, scope_of(function.definition)), signature, default_float)
    try:
        compile_body(ctx)
        require_shallow(ctx.body)
    except Unwatchable as error:
        raise ctx.error(
            str(error), "Pass it as an argument, or capture just the numbers that the kernel needs."
        ) from None
    except RecursionError:
        raise SourceError(
            "this is nested too deeply to compile", ctx.span, "Split it into several statements."
        ) from None
    except DeadPath:
        pass
    if ctx.dead_read:
        raise ctx.dead_read
    return ctx


def _flattened(specs: tuple[Spec, ...]) -> Iterator[Spec]:
    for spec in specs:
        yield from _flattened(spec.items) if isinstance(spec, GroupSpec) else [spec]


def _argument(ctx: Context, name: str, spec: Spec, leaves: Iterator[int]) -> Any:
    match spec:
        case TensorSpec():
            return arrays.tensor(ctx, name, spec, next(leaves))
        case ScalarSpec(weak=True):
            return Argument(name, next(leaves), spec.dtype.kind == "f")
        case ScalarSpec():
            return Scalar(ctx.input(name, spec.dtype.loaded, "scalar", next(leaves)))
        case ComptimeSpec():
            ctx.captures.watch_contents(spec.value)
            return captured(ctx, spec.value)
    labels = [f".{field}" for field in part_names(spec.kind)] or [f"[{k}]" for k in range(len(spec.items))]
    items = [
        _argument(ctx, name + label, item, leaves) for label, item in zip(labels, spec.items, strict=True)
    ]
    if isinstance(spec.kind, VectorType):
        return Record(Vector, tuple(items))
    if spec.kind is complex:
        return complex_of(*items)
    if issubclass(spec.kind, tuple):
        return rebuild_tuple(spec.kind, items)
    return Record(spec.kind, tuple(items))
