"""Runs a program for one chunk: each statement once, for all the units that reach it."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from cubenb.backends.simulator import loops, planes
from cubenb.backends.simulator.memory import GlobalMemory, LocalMemory, SharedMemory, Visit
from cubenb.backends.simulator.overflow import overflow_in
from cubenb.backends.simulator.plan import memory_of
from cubenb.backends.simulator.races import Clock
from cubenb.backends.simulator.units import Active, Chunk, Data
from cubenb.compiler import ir

if TYPE_CHECKING:
    from cubenb.backends.simulator.launch import Launch


class _Values(dict[ir.Value, Data]):
    """Makes constants, inputs and positions when they are first needed."""

    def __init__(self, launch: Launch, chunk: Chunk) -> None:
        self._inputs = launch.inputs
        self._chunk = chunk

    def __missing__(self, value: Any) -> Data:
        if isinstance(value, ir.Position):
            data = self._chunk.position(value.name)
        else:
            data = value.dtype.numpy.type(self._inputs[value] if isinstance(value, ir.Input) else value.value)
        self[value] = data
        return data


class Engine:
    """Each statement's method takes the units that reach it, and gives those that go on to the next."""

    def __init__(self, launch: Launch, chunk: Chunk) -> None:
        self._launch = launch
        self._chunk = chunk
        self._plan = plan = launch.plan
        self._findings = launch.findings
        self._tracer = launch.tracer
        self._values = _Values(launch, chunk)
        self._clock = Clock(plan, chunk)
        self._holders: dict[ir.Var, int] = {}
        """How many units have each variable."""
        self._parked: dict[tuple[ir.Block, bool], Active] = {}
        """The units that have jumped, by where to, until the others get there."""
        self._shared = {
            key: SharedMemory(plan, self._findings, key, launch.watched[key], chunk, self._clock)
            for key in plan.accesses_to
            if isinstance(key, ir.Array) and key.space == "shared"
        }
        for memory in launch.memories.values():
            if isinstance(memory, GlobalMemory):
                memory.begin(chunk, self._clock)
        self._memories: dict[Any, Any] = {**launch.memories, **self._shared}
        self._budget = loops.LoopBudget(launch, chunk, self._values, self._memories)

    def run(self) -> None:
        if self._tracer:
            self._tracer.begin(self._chunk)
        self._body(self._plan.program.main.body, self._chunk.everyone)
        if self._tracer:
            self._tracer.end()

    def _body(self, body: ir.Body, active: Active | None) -> Active | None:
        values, dead = self._values, self._plan.dead
        for statement in body:
            if active is None:
                break
            active = _METHODS[type(statement)](self, statement, active)
            for value in dead[statement]:
                values.pop(value, None)
        return active

    def _all(self, held: tuple[ir.Value, ...]) -> list[Data]:
        return list(map(self._values.__getitem__, held))

    # Values

    def _compute(self, statement: ir.Compute, active: Active) -> Active:
        args = self._all(statement.args)
        result = self._values[statement.result] = statement.operation.evaluate(args, statement.result.dtype)
        if self._tracer:
            if found := overflow_in(statement, args, result, active, self._values, self._plan):
                self._findings.fault(found.site, self._chunk, found.units, found.details)
        return active

    def _declare(self, statement: ir.Declare, active: Active) -> Active:
        var, value = statement.var, statement.value
        self._values[var] = var.dtype.numpy.type(0) if value is None else self._values[value]
        self._holders[var] = active.count
        return active

    def _assign(self, statement: ir.Assign, active: Active) -> Active:
        values = self._values
        for var, data in zip(statement.targets, self._all(statement.values), strict=True):
            if active.count != self._holders[var] and data is not values[var]:
                data = active.blend(data, values[var])
            values[var] = data
        return active

    def _check(self, statement: ir.Check, active: Active) -> Active:
        if failing := active.without(active.where(self._values[statement.condition])):
            self._findings.fault(statement.site, self._chunk, failing, self._all(statement.details))
        return active

    def _print(self, statement: ir.Print, active: Active) -> Active:
        self._launch.printer.add(statement, self._chunk, active, self._all(statement.values))
        return active

    def _plane(self, statement: ir.Plane, active: Active) -> Active:
        grid, args = self._chunk.grid, self._all(statement.args)
        if statement.action == "shuffle":
            results = [planes.shuffle(grid, active, *args)]
            if self._tracer and (misled := active.where(~planes.shuffle(grid, active, np.True_, args[1]))):
                self._findings.fault(planes.inactive_site(statement), self._chunk, misled, [args[1]])
        else:
            results = planes.combine(statement.action, grid, active, args)
        self._values.update(zip(statement.results, results, strict=True))
        return active

    # Memory

    def _visit(self, access: ir.Access, active: Active) -> Visit | None:
        units = active if access.guard is None else active.where(self._values[access.guard])
        if units is None:
            return None
        array, index = access.array, self._all(access.index)
        if array.offset is None:
            address = index[0].astype(np.intp) if index else np.intp(0)
            for extent, part in zip(array.shape[1:], index[1:], strict=True):
                address = address * self._values[extent] + part
        else:
            address = self._values[array.offset].astype(np.intp)
            for stride, part in zip(self._all(array.strides), index, strict=True):
                address = address + part * np.intp(stride)
        return Visit(access, units, index, address)

    def _allocate(self, statement: ir.Allocate, active: Active) -> Active:
        self._memories[statement.array] = LocalMemory(statement.array, self._chunk)
        return active

    def _load(self, statement: ir.Load, active: Active) -> Active:
        if statement.uniform:
            self._synchronise(statement, "cube", active)
        dtype = statement.array.dtype
        zero = dtype.loaded.numpy.type(0)
        lanes = [zero] * len(statement.results)
        if visit := self._visit(statement, active):
            lanes = self._memories[memory_of(statement.array)].load(visit)
            if self._tracer:
                self._tracer.access(visit, lanes)
            if dtype.loaded is not dtype:
                lanes = [lane.astype(zero.dtype) for lane in lanes]
            if visit.units is not active:
                lanes = [visit.units.blend(lane, zero) for lane in lanes]
        self._values.update(zip(statement.results, lanes, strict=True))
        if statement.uniform:
            self._synchronise(statement, "cube", active)
        return active

    def _store(self, statement: ir.Store, active: Active) -> Active:
        if visit := self._visit(statement, active):
            dtype, lanes = statement.array.dtype, self._all(statement.values)
            if dtype.loaded is not dtype:
                lanes = [lane.astype(dtype.numpy) for lane in lanes]
            self._memories[memory_of(statement.array)].store(visit, lanes)
            if self._tracer:
                self._tracer.access(visit, lanes)
        return active

    def _atomic(self, statement: ir.Atomic, active: Active) -> Active:
        result, old = statement.result, None
        if visit := self._visit(statement, active):
            memory, used = self._memories[memory_of(statement.array)], result in self._plan.used
            old = memory.atomic(visit, self._all(statement.args), used, wants_old=used or bool(self._tracer))
            if self._tracer:
                self._tracer.access(visit, [old])
        dtype = result.dtype.numpy
        self._values[result] = dtype.type(0) if old is None else old.astype(dtype, copy=False)
        return active

    def _barrier(self, statement: ir.Barrier, active: Active) -> Active:
        self._synchronise(statement, statement.scope, active)
        return active

    def _synchronise(self, statement: ir.Statement, scope: str, active: Active) -> None:
        for memory in self._shared.values():
            memory.before_barrier(orders_everything=scope == "cube" and active.mask is None)
        self._clock.barrier(scope, active)
        if self._tracer:
            self._tracer.barrier(statement.span, scope, active)

    # Control

    def _if(self, statement: ir.If, active: Active) -> Active | None:
        taken = active.where(self._values[statement.condition])
        if self._tracer:
            self._tracer.branch(statement.span, active, taken)
        if taken is active or taken is None:
            return self._body(statement.then if taken else statement.otherwise, active)
        after_then = self._body(statement.then, taken)
        if after_then is taken and not statement.otherwise:
            return active
        after_otherwise = self._body(statement.otherwise, active.without(taken))
        return _join(after_then, after_otherwise, active)

    def _jump(self, statement: ir.Jump, active: Active) -> None:
        key = statement.target, statement.again
        self._parked[key] = active.plus(self._parked.get(key))

    def _block(self, block: ir.Block, active: Active) -> Active | None:
        return _join(self._body(block.body, active), self._parked.pop((block, False), None), active)

    def _for(self, loop: ir.For, active: Active) -> Active | None:
        start, stop, step = self._all((loop.start, loop.stop, loop.step))
        trips = loops.trip_counts(start, stop, step)
        counts = active.pick(trips) if trips.ndim else None
        least, most = (int(trips),) * 2 if counts is None else (int(counts.min()), int(counts.max()))
        counters = itertools.accumulate(itertools.repeat(step), initial=start)

        def enter(passes: int, units: Active) -> Active | None:
            self._values[loop.counter] = next(counters)
            return units if passes < least else units.where(trips > passes) if passes < most else None

        return self._loop(loop, active, enter, most)

    def _loop(
        self,
        loop: ir.Loop,
        entering: Active,
        enter: Callable[[int, Active], Active | None] | None = None,
        trips: int | None = None,
    ) -> Active | None:
        """Run any loop. A `for` loop's `enter` gives the units that make the next pass."""
        is_free = self._plan.loop_shapes[loop].fixed_passes is not None
        watch = None if is_free else loops.Watch(self._budget, loop, trips)
        active: Active | None = entering
        done: Active | None = None
        for passes in itertools.count():
            if active and enter:
                staying = enter(passes, active)
                if self._tracer:
                    self._tracer.branch(loop.span, active, staying)
                if staying is not active:
                    done, active = _join(done, active.without(staying), entering), staying
            if active is None or (watch and not watch.allows(passes, active)):
                break
            active = _join(self._body(loop.body, active), self._parked.pop((loop, True), None), active)
        return _join(_join(active, done, entering), self._parked.pop((loop, False), None), entering)


def _join(some: Active | None, others: Active | None, whole: Active) -> Active | None:
    """Two separate parts of `whole` as one, which is that very object if they make it up."""
    if some is None or others is None:
        joined = some or others
        return whole if joined and joined.count == whole.count else joined
    return whole if some.count + others.count == whole.count else some.plus(others)


_METHODS: dict[type, Callable[[Engine, Any, Active], Active | None]] = {
    ir.Compute: Engine._compute,
    ir.Declare: Engine._declare,
    ir.Assign: Engine._assign,
    ir.Check: Engine._check,
    ir.Print: Engine._print,
    ir.Plane: Engine._plane,
    ir.Allocate: Engine._allocate,
    ir.Load: Engine._load,
    ir.Store: Engine._store,
    ir.Atomic: Engine._atomic,
    ir.Barrier: Engine._barrier,
    ir.If: Engine._if,
    ir.Jump: Engine._jump,
    ir.Block: Engine._block,
    ir.Loop: Engine._loop,
    ir.For: Engine._for,
}
