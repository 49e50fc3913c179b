"""The warm launch: a function generated for one variant, which checks the arguments and dispatches.

It handles only the case where all is well, and otherwise gives False, so that the general path can
compile another variant, pass a failure on, or word the error.
"""

from __future__ import annotations

import struct
from typing import Any

from cubenb.backends.base import Shortcut
from cubenb.compiler import report
from cubenb.compiler.function import part_names
from cubenb.compiler.signature import ComptimeSpec, GroupSpec, ScalarSpec, Spec, TensorSpec, comptime_key
from cubenb.compiler.wgsl.shader import Member
from cubenb.dtypes import BOOL
from cubenb.runtime.compiled import CompiledProgram
from cubenb.runtime.launcher import Binder

_TEMPLATE = """
def binder(launcher, grid, cubes, args):
    try:
        {checks}
    except (AttributeError, TypeError, ValueError):
        return False
    if backend.lost is not None or not unchanged():
        return False
    with lock:
        record = len(log)
        if not 0 < record < {records}:
            record = next_record()
        if {failed} or ledger.recording is not None:
            return False
        try:
            inputs = pack({members})
        except (PackError, OverflowError):
            return False
        log.append((compiled, launcher, {places}))
        dispatch(({buffers}), inputs, grid, record)
    return True
"""


class _Writer:
    def __init__(self) -> None:
        self.scope: dict[str, Any] = {"comptime_key": comptime_key}
        self.lines: list[str] = []
        self.leaves: list[str] = []
        self.tensors: list[str] = []
        self.buffers: list[str] = []

    def constant(self, value: Any) -> str:
        name = f"constant_{len(self.scope)}"
        self.scope[name] = value
        return name

    def unless(self, condition: str) -> None:
        self.lines.append(f"if {condition}: return False")

    def unpack(self, name: str, specs: tuple[Spec, ...], values: Any) -> None:
        parts = [f"{name}_{place}" for place in range(len(specs))]
        self.lines.append(f"[{', '.join(parts)}] = {name}")
        for part, spec, value in zip(parts, specs, values, strict=True):
            self.check(part, spec, value)

    def check(self, name: str, spec: Spec, value: Any) -> None:
        """Write the tests under which an argument has the same spec as `value`."""
        if isinstance(spec, TensorSpec):
            self.tensor(name, spec, value)
            return
        self.unless(f"type({name}) is not {self.constant(type(value))}")
        if isinstance(spec, ComptimeSpec):
            self.unless(
                f"{name} is not {self.constant(value)} and comptime_key({name}) != {self.constant(spec.key)}"
            )
        elif isinstance(spec, ScalarSpec):
            self.leaves.append(name)
            if hasattr(value, "ndim"):
                self.unless(f"{name}.ndim or {name}.dtype != {self.constant(value.dtype)}")
                self.lines.append(f"{name} = {name}.item()")
            if spec.dtype.is_integer and not spec.weak:
                self.unless(f"not {spec.dtype.low} <= {name} <= {spec.dtype.high}")
        elif isinstance(spec, GroupSpec) and (
            fields := part_names(spec.kind) if isinstance(spec.kind, type) else ()
        ):
            self.lines.append(f"{name} = {''.join(f'{name}.{field}, ' for field in fields)}")
            self.unpack(name, spec.items, [getattr(value, field) for field in fields])
        elif spec.items or isinstance(value, list | tuple):
            self.unpack(name, spec.items, value)

    def tensor(self, name: str, spec: TensorSpec, value: Any) -> None:
        self.unless(f"{name}._kind is not {self.constant(value._kind)}")
        self.leaves.append(name)
        self.tensors.append(name)
        if spec.buffer < len(self.buffers):
            self.unless(f"{name}._buffer is not {self.buffers[spec.buffer]}")
        else:
            self.lines.append(f"{name}_buffer = {name}._buffer")
            self.buffers.append(f"{name}_buffer")

    def distinct_buffers(self) -> None:
        names = self.buffers
        if len(names) > 4:
            self.unless(f"len({{{', '.join(names)}}}) != {len(names)}")
        elif len(names) > 1:
            self.unless(" or ".join(f"{a} is {b}" for n, a in enumerate(names) for b in names[:n]))

    def member(self, member: Member) -> str:
        if member.role in ("record", "cubes", "zero"):
            record = f"{report.record_start(0)} + record * {report.RECORD_WORDS}"
            return {"record": record, "cubes": "cubes", "zero": "0"}[member.role]
        leaf = self.leaves[member.leaf]
        if member.role == "scalar":
            return f"bool({leaf})" if member.dtype is BOOL else leaf
        return {"shape": f"{leaf}.shape[{member.axis}]", "stride": f"{leaf}.strides[{member.axis}]"}.get(
            member.role, f"{leaf}.offset"
        )


def make_binder(compiled: CompiledProgram, shortcut: Shortcut, args: tuple[Any, ...]) -> Binder:
    """A binder for arguments like these, which are on the device and have just been launched."""
    assert compiled.client is not None
    ledger, writer = compiled.client.ledger, _Writer()
    writer.unpack("args", compiled.ir.signature.arguments, args)
    writer.distinct_buffers()
    text = _TEMPLATE.format(
        checks="\n        ".join(writer.lines),
        records=report.RECORDS,
        failed=" or ".join(f"{name}._marks.failed" for name in writer.tensors),
        members=", ".join(map(writer.member, shortcut.shader.members)),
        places=", ".join(f"{name}._place" for name in writer.tensors),
        buffers="".join(f"{name}, " for name in writer.buffers),
    )
    scope: dict[str, Any] = writer.scope | {
        "ledger": ledger,
        "backend": ledger.backend,
        "lock": ledger.backend.lock,
        "log": ledger.log,
        "next_record": ledger.next_record,
        "compiled": compiled,
        "unchanged": compiled.ir.captures.unchanged,
        "pack": struct.Struct(shortcut.shader.layout).pack,
        "PackError": struct.error,
        "dispatch": shortcut.dispatch,
    }
    exec(compile(text, f"<launch of {compiled.name}>", "exec"), scope)
    return scope["binder"]
