"""The typed, structured IR that the WGSL writer and the simulator share.

Every value is a scalar: vectors, tuples and dataclasses are taken apart by the front end, and helpers are
inlined. Only loads and stores know about lanes. Checks are explicit, so a back end adds none of its own,
apart from the loop budget.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np

from cubenb.dtypes import DType
from cubenb.errors import FaultKind, KernelFault, Span, Triple

if TYPE_CHECKING:
    from cubenb.compiler.captures import Captures
    from cubenb.compiler.operations import Operation
    from cubenb.compiler.signature import Signature


@dataclass(eq=False, slots=True)
class Value:
    """A scalar that each unit has. It is never of an 8- or 16-bit integer type."""

    dtype: DType
    name: str = field(default="", kw_only=True)


@dataclass(eq=False, slots=True)
class Const(Value):
    """A Python bool, int or float that `dtype` holds exactly."""

    value: Any


def constant(dtype: DType, value: Any) -> Const:
    """A constant. Equal ones are usually the same object, which lets passes match expressions."""
    if dtype.kind == "f":
        return _constant(dtype, float(value), math.copysign(1, value))
    return _constant(dtype, bool(value) if dtype.kind == "b" else int(value), 1)


@functools.lru_cache(maxsize=4096)
def _constant(dtype: DType, value: Any, sign: float) -> Const:
    return Const(dtype, value)


def fold(operation: Operation, args: Sequence[Any], result: DType) -> Const:
    """An operation on constants."""
    with np.errstate(all="ignore"):
        return constant(result, operation.evaluate([arg.dtype.numpy.type(arg.value) for arg in args], result))


@dataclass(eq=False, slots=True)
class Temp(Value):
    """The result of one statement, or a `For` counter. It is visible to the end of its body."""


@dataclass(eq=False, slots=True)
class Var(Value):
    """Where paths meet: made by `Declare`, and set by an `Assign` at the end of each path to it."""


@dataclass(eq=False, slots=True)
class Position(Value):
    """An i32 that `name` picks from `vocabulary.positions`. The comptime ones never get this far."""


@dataclass(eq=False, slots=True)
class Input(Value):
    """A number that the host gives to the whole launch: a scalar argument, or part of a tensor's layout.

    A weak argument has one input for each type that it meets, and must fit all that `Program.inputs` lists.
    """

    role: Literal["scalar", "shape", "stride", "offset"]
    leaf: int
    axis: int = 0


@dataclass(eq=False, slots=True)
class Array:
    """A tensor argument, or an array made in the kernel. Views in the kernel are resolved to its indices.

    Element `index` starts at scalar `(offset + sum(index * strides)) * lanes` of its memory, where a `dense`
    array has offset 0 and C order, and its `strides` are empty.
    """

    name: str
    space: Literal["global", "shared", "local", "constant"]
    dtype: DType
    shape: tuple[Value, ...]
    span: Span
    width: int | None = None
    strides: tuple[Value, ...] = ()
    offset: Value | None = None
    leaf: int = -1
    buffer: int = -1
    """For a global array, its `TensorSpec.buffer`: arrays with the same one share memory."""
    data: np.ndarray | None = None
    """The contents of a constant array."""

    @property
    def dense(self) -> bool:
        return self.offset is None

    @property
    def lanes(self) -> int:
        return self.width or 1

    @property
    def extents(self) -> tuple[int, ...]:
        """The shape of an array that is not global."""
        return tuple(extent.value for extent in self.shape if isinstance(extent, Const))

    @property
    def nbytes(self) -> int:
        """The size of an array that is not global."""
        return math.prod(self.extents) * self.lanes * self.dtype.bits // 8


@dataclass(frozen=True, slots=True)
class Site:
    """A way to go wrong at one place. `detail` is a format string over the check's `details`."""

    kind: FaultKind
    span: Span
    detail: str
    fix: str
    array: str | None = None

    def fault(
        self, kernel: str, unit: Triple, cube: Triple, details: tuple[int, ...], count: int = 1
    ) -> KernelFault:
        index = details[:1] if self.array else None
        detail = self.detail.format(*details)
        return KernelFault(
            self.kind,
            detail,
            self.span,
            unit,
            cube,
            kernel=kernel,
            fix=self.fix,
            array=self.array,
            index=index,
            count=count,
        )


@dataclass(eq=False, slots=True)
class Statement:
    span: Span

    reads: ClassVar[tuple[str, ...]] = ()
    """The fields that hold operands: a value, None, or a tuple of values."""

    def operands(self) -> list[Value]:
        found: list[Value] = []
        for name in self.reads:
            held = getattr(self, name)
            if type(held) is tuple:
                found += held
            elif held is not None:
                found.append(held)
        return found

    def defines(self) -> tuple[Value, ...]:
        held = (getattr(self, name, None) for name in ("result", "var", "counter"))
        return getattr(self, "results", None) or tuple(value for value in held if value)

    def bodies(self) -> tuple[Body, ...]:
        return ()


Body = list[Statement]


@dataclass(eq=False, slots=True)
class Compute(Statement):
    """`result = operation(*args)`, with no effect and no fault. `operation.evaluate` does it on NumPy."""

    result: Temp
    operation: Operation
    args: tuple[Value, ...]
    reads = ("args",)


@dataclass(eq=False, slots=True)
class Declare(Statement):
    """Start a variable. With no value, each path assigns it before it matters; it starts as zero."""

    var: Var
    value: Value | None = None
    reads = ("value",)


@dataclass(eq=False, slots=True)
class Assign(Statement):
    """Set all the targets at once, from the values as they were before."""

    targets: tuple[Var, ...]
    values: tuple[Value, ...]
    reads = ("values",)


@dataclass(eq=False, slots=True)
class Allocate(Statement):
    """Start a local array, as zeros, each time that this runs."""

    array: Array


@dataclass(eq=False, slots=True)
class Access(Statement):
    """A touch of one element. Where `guard` is false the index may be anything and no memory is touched."""

    array: Array
    index: tuple[Value, ...]
    guard: Value | None


@dataclass(eq=False, slots=True)
class Load(Access):
    """One result for each lane, of type `array.dtype.loaded`; zero where the guard is false."""

    results: tuple[Temp, ...]
    uniform: bool = False
    """Set for `uniform_load`, which also puts a barrier on either side."""
    reads = ("index", "guard")


@dataclass(eq=False, slots=True)
class Store(Access):
    """One value for each lane, of type `array.dtype.loaded`; narrow integers wrap."""

    values: tuple[Value, ...]
    reads = ("index", "guard", "values")


@dataclass(eq=False, slots=True)
class Atomic(Access):
    """`atomic_<action>` on a scalar element. The result is the old value, or zero where the guard is false.

    `compare_exchange` compares bits. On floats, `min` and `max` keep the old value unless the new one is
    strictly beyond it.
    """

    action: str
    args: tuple[Value, ...]
    result: Temp
    reads = ("index", "guard", "args")


@dataclass(eq=False, slots=True)
class Check(Statement):
    """Report a fault where the condition is false, and carry on. There are at most two i32 `details`."""

    site: Site
    condition: Value
    details: tuple[Value, ...] = ()
    reads = ("condition", "details")


@dataclass(eq=False, slots=True)
class Barrier(Statement):
    scope: Literal["cube", "plane"]


@dataclass(eq=False, slots=True)
class Plane(Statement):
    """`plane_<action>` over the active units. A plane is `PLANE_DIM` units in a row, by `UNIT_POS`.

    The actions are sum, prod, min, max, all, any, elect, ballot (four u32 results), the four scans such as
    inclusive_sum, and shuffle. Broadcasts and the other shuffles arrive as `shuffle(value, lane)`, with an
    i32 lane that exists in the plane but may be inactive.
    """

    action: str
    args: tuple[Value, ...]
    results: tuple[Temp, ...]
    reads = ("args",)


@dataclass(frozen=True, slots=True)
class Field:
    """Where a printed line shows the next value, and its format spec."""

    spec: str = ""


@dataclass(eq=False, slots=True)
class Print(Statement):
    parts: tuple[str | Field, ...]
    values: tuple[Value, ...]
    reads = ("values",)

    def render(self, values: list[np.generic]) -> str:
        """The text for one unit, with its line end."""
        rest = iter(values)
        return "".join(
            part if isinstance(part, str) else format(next(rest), part.spec) if part.spec else str(next(rest))
            for part in self.parts
        )


@dataclass(eq=False, slots=True)
class If(Statement):
    condition: Value
    then: Body
    otherwise: Body
    reads = ("condition",)

    def bodies(self) -> tuple[Body, ...]:
        return self.then, self.otherwise


@dataclass(eq=False, slots=True)
class Block(Statement):
    """A body that a `Jump` can leave: the kernel, a helper with early returns, or a loop with its `else`."""

    body: Body

    def bodies(self) -> tuple[Body, ...]:
        return (self.body,)


@dataclass(eq=False, slots=True)
class Loop(Block):
    """Repeat the body until a `Jump` leaves it. Past the loop budget, report `site` and leave."""

    site: Site


@dataclass(eq=False, slots=True)
class For(Loop):
    """A loop over `range(start, stop, step)`, all of the counter's type. A zero step makes no pass."""

    counter: Temp
    start: Value
    stop: Value
    step: Value
    direction: int = 0
    """The step's sign, if it is known and adding the step to the counter can't wrap."""
    reads = ("start", "stop", "step")


@dataclass(eq=False, slots=True)
class Jump(Statement):
    """Leave an enclosing block, however far out; or, with `again`, start the innermost loop's next pass."""

    target: Block = field(repr=False)
    again: bool = False


@dataclass(eq=False, slots=True)
class Return(Statement):
    """The last statement of a polyfill. A `Program` has none."""

    value: Value
    reads = ("value",)


def walk(body: Body) -> Iterator[Statement]:
    """Every statement, outer before inner, in source order."""
    pending = body[::-1]
    while pending:
        statement = pending.pop()
        yield statement
        for inner in statement.bodies()[::-1]:
            pending += inner[::-1]


IO = Literal["read", "write", "both", "unused"]


@dataclass(eq=False)
class Program:
    """One variant of a kernel, checked and ready for a back end."""

    name: str
    signature: Signature
    main: Block
    arrays: list[Array]
    inputs: list[Input]
    """Those that the kernel uses, its arrays' layouts included."""
    io: tuple[IO, ...]
    """What the kernel does to each buffer."""
    leaf_io: dict[int, IO]
    """The same for each tensor: views of one buffer may be used differently."""
    features: dict[str, Span]
    """Which of `signature.FEATURES` the kernel can't run without, and where each is first needed."""
    prints: bool
    needs_cube_dim: bool
    """Whether it uses shared memory or planes, so that the size of a cube can't be left to cubenb."""
    captures: Captures

    @property
    def shared_bytes(self) -> int:
        return sum(array.nbytes for array in self.arrays if array.space == "shared")
