"""Writing loads, stores and atomics. Where a guard is false, a load reads cell 0 and gives zero."""

from __future__ import annotations

from cubenb.compiler import ir
from cubenb.compiler.wgsl.expressions import ValueWriter
from cubenb.compiler.wgsl.text import SUM, Code, fill, zero


def _places(writer: ValueWriter, access: ir.Access) -> list[Code]:
    """Where each cell of an element is."""
    array, memory = access.array, writer.module.memories[access.array]
    index = [writer.use(value) for value in access.index]
    for axis in set(writer.hidden.of(access)):
        index[axis] = writer.hide(index[axis], access.index[axis].dtype, 1)
    if array.offset is not None:
        place = writer.use(array.offset)
        for step, stride in zip(index, array.strides, strict=True):
            place = fill("{0} + {1} * {2}", place, step, writer.use(stride))
    else:
        place = index[0] if index else Code("0")
        for step, extent in zip(index[1:], array.shape[1:], strict=True):
            place = fill("{0} * {1} + {2}", place, writer.use(extent), step)
    count = array.lanes // memory.width
    if count == 1:
        return [place]
    first = writer.let("at", fill("{0} * {1}", place, str(count)), access.span)
    return [first, *(fill("{0} + {1}", first, str(cell)) for cell in range(1, count))]


def load(writer: ValueWriter, access: ir.Load) -> None:
    module, dtype = writer.module, access.array.dtype
    memory = module.memories[access.array]
    places = _places(writer, access)
    guard = access.guard and writer.use(access.guard, repeatedly=True)
    for cell, place in enumerate(places):
        results = access.results[cell * memory.width : (cell + 1) * memory.width]
        code = memory.load(
            dtype, fill("select(0, {0}, {1})", place, guard) if guard else place, module.define
        )
        if guard:
            code = fill(
                "select({0}, {1}, {2})",
                zero(dtype.loaded) if memory.width == 1 else f"{memory.cell}()",
                code,
                guard,
            )
        if memory.width == 1:
            writer.define(results[0], code, access.span)
            continue
        whole = writer.let(results[0].name.rpartition("_")[0] or f"{memory.name}_lanes", code, access.span)
        for result, lane in zip(results, "xyzw", strict=False):
            if result in writer.hoisted:
                writer.bind(result, f"{whole}.{lane}", access.span)
            else:
                writer.names[result] = Code(f"{whole}.{lane}")


def store(writer: ValueWriter, access: ir.Store) -> None:
    module, dtype = writer.module, access.array.dtype
    memory = module.memories[access.array]
    places = _places(writer, access)
    values = [writer.use(value, repeatedly=len(places) > 1) for value in access.values]
    guard = access.guard and writer.use(access.guard, repeatedly=len(places) > 1)
    writer.flush()
    for cell, place in enumerate(places):
        lanes = values[cell * memory.width : (cell + 1) * memory.width]
        value = (
            lanes[0]
            if memory.width == 1
            else Code(f"{memory.cell}({', '.join(lane.within(SUM) for lane in lanes)})")
        )
        statement = memory.store(dtype, place, value, module.define)
        writer.line(f"if {guard} {{ {statement} }}" if guard else statement, access.span)


def atomic(writer: ValueWriter, access: ir.Atomic) -> None:
    module, result = writer.module, access.result
    place, args = _places(writer, access)[0], [writer.use(value) for value in access.args]
    guard = access.guard and writer.use(access.guard)
    writer.flush()
    code = module.memories[access.array].update(access.array.dtype, access.action, place, args, module.define)
    if not writer.uses[result]:
        writer.line(f"if {guard} {{ _ = {code}; }}" if guard else f"_ = {code};", access.span)
    elif guard:
        writer.bind(result, zero(result.dtype), access.span, "var")
        writer.line(f"if {guard} {{ {writer.names[result]} = {code}; }}", access.span)
    else:
        writer.bind(result, code, access.span)
