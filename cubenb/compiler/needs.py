"""What a kernel needs from its launch and from its device."""

from __future__ import annotations

from cubenb.compiler import ir
from cubenb.errors import CompilationError, Span

_BY_TYPE = {"f16": "f16", "f64": "f64", "i64": "i64", "u64": "i64"}
_ELSEWHERE = 'or run it on cb.client("simulator").'
_MISSING = {
    "f16": ("16-bit floats (f16)", f'Convert the data with .astype("f4") and compute in f32, {_ELSEWHERE}'),
    "f64": ("64-bit floats (f64)", f'Convert the data with .astype("f4") and compute in f32, {_ELSEWHERE}'),
    "i64": (
        "64-bit integers (i64, u64)",
        f'Convert the data with .astype("i4") or .astype("u4"), {_ELSEWHERE}',
    ),
    "planes": ("plane operations (subgroups)", f"Use a shared_array and sync_cube() instead, {_ELSEWHERE}"),
    "plane-barrier": ("sync_plane() (subgroup barriers)", f"Use sync_cube() instead, {_ELSEWHERE}"),
    "atomic-i64": ("64-bit atomics", f'Convert the data with .astype("i4") or .astype("f4"), {_ELSEWHERE}'),
}


def tensor_io(main: ir.Block, arrays: list[ir.Array]) -> tuple[dict[int, ir.IO], tuple[ir.IO, ...]]:
    """What a kernel does to each tensor, by leaf, and to each buffer."""
    accesses = [statement for statement in ir.walk(main.body) if isinstance(statement, ir.Access)]
    read = {access.array for access in accesses if not isinstance(access, ir.Store)}
    written = {access.array for access in accesses if not isinstance(access, ir.Load)}

    def use_of(group: set[ir.Array]) -> ir.IO:
        if group & written:
            return "both" if group & read else "write"
        return "read" if group & read else "unused"

    tensors = [array for array in arrays if array.space == "global"]
    buffers: dict[int, set[ir.Array]] = {}
    for array in tensors:
        buffers.setdefault(array.buffer, set()).add(array)
    return {array.leaf: use_of({array}) for array in tensors}, tuple(map(use_of, buffers.values()))


def inputs(statements: list[ir.Statement]) -> list[ir.Input]:
    values: list[ir.Value | None] = []
    for statement in statements:
        values += statement.operands()
        if isinstance(statement, ir.Access):
            array = statement.array
            values += array.shape[1:] if array.dense else (*array.strides, array.offset)
    return [value for value in dict.fromkeys(values) if type(value) is ir.Input]


def features(statements: list[ir.Statement]) -> dict[str, Span]:
    found: dict[str, Span] = {}
    for statement in statements:
        for value in (*statement.operands(), *statement.defines()):
            if value.dtype.name in _BY_TYPE:
                found.setdefault(_BY_TYPE[value.dtype.name], statement.span)
            elif type(value) is ir.Position and "PLANE" in value.name:
                found.setdefault("planes", statement.span)
        match statement:
            case ir.Plane():
                found.setdefault("planes", statement.span)
            case ir.Barrier(scope="plane"):
                found.setdefault("planes", statement.span)
                found.setdefault("plane-barrier", statement.span)
            case ir.Atomic() if statement.array.dtype.bits == 64:
                found.setdefault("atomic-i64", statement.span)
            case ir.Allocate() if statement.array.dtype.name in _BY_TYPE:
                found.setdefault(_BY_TYPE[statement.array.dtype.name], statement.span)
    return found


def require_features(program: ir.Program) -> None:
    """Refuse a kernel that its target can't run."""
    for feature, span in program.features.items():
        if feature not in program.signature.target.features:
            what, fix = _MISSING[feature]
            raise CompilationError(f"{program.name} uses {what}, which this device doesn't have", span, fix)
