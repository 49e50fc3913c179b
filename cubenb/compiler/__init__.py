"""Python source to a typed IR (`frontend`), checked and simplified (`passes`), then WGSL (`wgsl`)."""

from __future__ import annotations

from cubenb.compiler import ir
from cubenb.compiler.function import CubeFunction
from cubenb.compiler.needs import require_features
from cubenb.compiler.signature import Signature
from cubenb.errors import SourceError

__all__ = ["check_definition", "compile_program", "require_features"]


def compile_program(function: CubeFunction, signature: Signature) -> ir.Program:
    """One variant of a kernel. A SourceError comes with no compiler frames: its span says where."""
    try:
        return _compile(function, signature)
    except SourceError as error:
        raise error.with_traceback(None) from None


def check_definition(
    function: CubeFunction, signature: Signature, names_may_follow: bool
) -> ir.Program | None:
    """As `compile_program`, but None for a helper, or if a global is missing that may yet be defined."""
    from cubenb.compiler.frontend.names import UndefinedName
    from cubenb.compiler.frontend.statements import ReturnsValue

    try:
        return _compile(function, signature)
    except SourceError as error:
        if isinstance(error.__cause__, (ReturnsValue, UndefinedName) if names_may_follow else ReturnsValue):
            return None
        raise error.with_traceback(None) from None


def _compile(function: CubeFunction, signature: Signature) -> ir.Program:
    from cubenb.compiler import (
        needs,  # The front end loads at the first kernel, which keeps the import light.
    )
    from cubenb.compiler.frontend import translate_kernel
    from cubenb.compiler.passes.simplify import simplify
    from cubenb.compiler.passes.uniformity import check_barriers

    ctx = translate_kernel(function, signature)
    main = ir.Block(ctx.span, ctx.body)
    declared = list(ctx.arrays.values())
    leaf_io, io = needs.tensor_io(main, declared)
    check_barriers(main.body, [buffer for buffer, use in enumerate(io) if use in ("write", "both")])
    simplify(main, signature)
    statements = list(ir.walk(main.body))
    arrays = declared + [statement.array for statement in statements if isinstance(statement, ir.Allocate)]
    for array in arrays:
        array.name = array.name or array.space
    features = needs.features(statements)
    return ir.Program(
        name=function.name,
        signature=signature,
        main=main,
        arrays=arrays,
        inputs=needs.inputs(statements),
        io=io,
        leaf_io=leaf_io,
        features=features,
        prints=any(isinstance(statement, ir.Print) for statement in statements),
        needs_cube_dim="planes" in features or any(array.space == "shared" for array in arrays),
        captures=ctx.captures,
    )
