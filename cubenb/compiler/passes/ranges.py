"""Range analysis: which checks can't fail, which values repeat, and where `//`, `%` and shifts are simple.

Shaders are loaded without the driver's guards, so everything proved here must hold even after a fault.
"""

from __future__ import annotations

from typing import Any

from cubenb.compiler import ir
from cubenb.compiler.passes.facts import ORDERS, Facts
from cubenb.compiler.passes.intervals import RULES, Interval, union
from cubenb.compiler.signature import Signature
from cubenb.dtypes import BOOL, I32, DType

MAX_ROUNDS = 5
"""After this many, the variables of loops are taken to hold anything."""


class Ranges:
    """One sweep, given a guess at the intervals of the variables that loops carry."""

    def __init__(self, signature: Signature, guesses: dict[ir.Value, Interval] | None) -> None:
        self.replacements: dict[ir.Value, ir.Value] = {}
        self.needless: set[ir.Statement] = set()
        self.plain: set[ir.Statement] = set()
        self.outcomes: dict[ir.Statement, bool] = {}
        """The way that an `If` always goes, or that the guard of an access always turns out."""
        self.directions: dict[ir.Statement, int] = {}
        self.guessed_wrong = False
        self._facts = Facts(signature)
        self._guesses = guesses
        self._carried: dict[ir.Value, Interval] = {}
        self._twins: dict[ir.Value, ir.Value] = {}
        self._seen: dict[Any, ir.Value] = {}

    def sweep(self, body: ir.Body) -> bool:
        """Analyse a body, and say whether it always ends in a jump."""
        facts = self._facts
        declared: list[ir.Declare] = []
        for statement in body:
            match statement:
                case ir.Compute():
                    self._compute(statement)
                case ir.Check():
                    key = statement.site.kind, self._twin(statement.condition)
                    if self._outcome(statement.condition) or (
                        key in self._seen and type(key[1]) is not ir.Const
                    ):
                        self.needless.add(statement)
                    facts.note(self._seen, key, statement.condition)
                case ir.Access():
                    self._access(statement)
                case ir.Declare():
                    declared.append(statement)
                    if statement.value:
                        self._assign(statement.var, statement.value)
                    continue
                case ir.Assign():
                    for target, value in zip(statement.targets, statement.values, strict=True):
                        self._assign(target, value)
                case ir.If():
                    if self._if(statement):
                        return True
                case ir.Block():
                    with facts.scope():
                        if isinstance(statement, ir.Loop):
                            self._enter(statement, declared)
                        self.sweep(statement.body)
                case ir.Jump():
                    return True
            declared = []
        return False

    def _twin(self, value: ir.Value) -> ir.Value:
        return self._twins.get(value, value)

    def _outcome(self, condition: ir.Value) -> bool | None:
        low, high = self._facts.interval(self._twin(condition))
        return bool(low) if low == high else None

    def _access(self, access: ir.Access) -> None:
        if access.guard and (outcome := self._outcome(access.guard)) is not None:
            self.outcomes[access] = outcome
        for result in access.defines():
            if self.outcomes.get(access) is False:
                self.replacements[result] = self._twins[result] = ir.constant(result.dtype, 0)
            elif access.array.dtype.is_integer:
                data, dtype = access.array.data, access.array.dtype
                low, high = (dtype.low, dtype.high) if data is None else (data.min(), data.max())
                self._facts.intervals[result] = union((int(low), int(high)), (0, 0))

    def _if(self, statement: ir.If) -> bool:
        outcome = self._outcome(statement.condition)
        if outcome is not None:
            self.outcomes[statement] = outcome
            return self.sweep(statement.then if outcome else statement.otherwise)
        condition, jumps = self._twin(statement.condition), []
        for holds, body in ((True, statement.then), (False, statement.otherwise)):
            with self._facts.scope():
                self._facts.assume(condition, holds)
                jumps.append(self.sweep(body))
        if jumps[0] != jumps[1]:
            self._facts.assume(condition, jumps[1])
        return all(jumps)

    def _enter(self, loop: ir.Loop, declared: list[ir.Declare]) -> None:
        facts = self._facts
        for var in (declare.var for declare in declared if declare.var.dtype.kind != "f"):
            guess = (var.dtype.low, var.dtype.high) if self._guesses is None else self._guesses.get(var)
            self._carried[var] = facts.intervals[var] = union(
                facts.intervals[var], guess or facts.intervals[var]
            )
        if isinstance(loop, ir.For):
            start, stop, step = map(self._twin, (loop.start, loop.stop, loop.step))
            (slowest, fastest), (lowest, highest) = facts.interval(step), facts.interval(stop)
            if slowest >= 0:
                facts.order(start, loop.counter, 0)
                facts.order(loop.counter, stop, -1)
                self.directions[loop] = int(slowest > 0 and highest - 1 + fastest <= I32.high)
            elif fastest <= 0:
                facts.order(loop.counter, start, 0)
                facts.order(stop, loop.counter, -1)
                self.directions[loop] = -int(fastest < 0 and lowest + 1 + slowest >= I32.low)

    def _assign(self, var: ir.Var, value: ir.Value) -> None:
        if var.dtype.kind == "f":
            return
        intervals, arriving = self._facts.intervals, self._facts.interval(self._twin(value))
        if var not in self._carried:
            intervals[var] = union(intervals.get(var, arriving), arriving)
        elif self._guesses is not None:
            assumed = self._carried[var]
            low = assumed[0] if arriving[0] >= assumed[0] else 0 if arriving[0] >= 0 else var.dtype.low
            high = assumed[1] if arriving[1] <= assumed[1] else var.dtype.high
            if (low, high) != assumed:
                self._guesses[var] = union(self._guesses.get(var, assumed), (low, high))
                self.guessed_wrong = True

    def _compute(self, statement: ir.Compute) -> None:
        facts, result, name = self._facts, statement.result, statement.operation.name
        args = tuple(map(self._twin, statement.args))
        if name == "native":
            return
        known = (
            ir.fold(statement.operation, args, result.dtype)
            if all(type(arg) is ir.Const for arg in args)
            else None
        )
        if known or name == "copy":
            self._twins[result] = known or args[0]
            self.replacements.update({result: known} if known else {})
            return
        key = statement.operation, result.dtype, args
        twin = self._seen.get(key) or result
        if twin is result:
            facts.note(self._seen, key, result)
            facts.definitions[result] = name, args
        elif not result.name:
            self.replacements[result] = twin
        self._twins[result] = twin
        if name == "select" and (outcome := self._outcome(args[0])) is not None:
            self._replace(key, result, statement.args[1 if outcome else 2])
        elif result.dtype is BOOL and name in ("bitwise_and", "bitwise_or"):
            for kept, other in (statement.args, statement.args[::-1]):
                if (outcome := self._outcome(other)) is not None:
                    self._replace(
                        key,
                        result,
                        kept if outcome == (name == "bitwise_and") else ir.constant(BOOL, outcome),
                    )
        elif result.dtype.kind != "f" and all(arg.dtype.kind != "f" for arg in args):
            self._integers(statement, twin, args)
            low, high = facts.interval(twin)
            if low == high:
                self._replace(key, result, ir.constant(result.dtype, low))

    def _replace(self, key: Any, result: ir.Value, value: ir.Value) -> None:
        """A result is simply another value. It is then not computed, so nothing else may reuse it."""
        self.replacements[result] = self.replacements.get(value, value)
        self._twins[result] = self._twin(value)
        if self._seen.get(key) is result:
            self._facts.note(self._seen, key, None)

    def _integers(self, statement: ir.Compute, result: ir.Value, args: tuple[ir.Value, ...]) -> None:
        facts, name, dtype = self._facts, statement.operation.name, result.dtype
        if name in ORDERS or name in ("equal", "not_equal", "in_range"):
            if (outcome := facts.decide(name, *args)) is not None:
                facts.restrict(result, outcome, outcome)
            return
        operands = [facts.interval(arg) for arg in args]
        if name == "invert" and dtype is BOOL:
            facts.restrict(result, 1 - operands[0][1], 1 - operands[0][0])
        if statement.operation.plain and _is_plain(name, dtype, operands[0], operands[-1]):
            self.plain.add(statement)
        found = RULES[name](*operands) if name in RULES else None
        if found is None or found[0] < dtype.low or found[1] > dtype.high:
            return
        facts.restrict(result, *found)
        self._relate(name, result, args, operands)

    def _relate(
        self, name: str, result: ir.Value, args: tuple[ir.Value, ...], operands: list[Interval]
    ) -> None:
        """Learn how a result that didn't wrap stands to its operands."""
        facts = self._facts
        first, last = args[0], args[-1]
        if name == "add" and type(first) is ir.Const:
            first, last = last, first
        if name == "cast" or (name in ("add", "subtract") and type(last) is ir.Const):
            base, offset = facts.split(first)
            change = 0 if name == "cast" else operands[args.index(last)][0] * (1 if name == "add" else -1)
            facts.note(facts.offsets, result, (base, offset + change))
        elif name in ("min", "minimum"):
            facts.order(result, first, 0)
            facts.order(result, last, 0)
        elif name == "clamp" or (name == "remainder" and operands[1][0] > 0):
            facts.order(result, last, -(name == "remainder"))
        elif name == "add":
            wider = operands[1][1] > operands[0][1]
            facts.order(result, args[wider], operands[not wider][1])
        elif name == "subtract":
            facts.order(result, first, -operands[1][0])
        elif name in ("floor_divide", "right_shift") and min(operands[0][0], operands[1][0]) >= 0:
            facts.order(result, first, 0)


def _is_plain(name: str, dtype: DType, first: Interval, last: Interval) -> bool:
    """Whether the operands rule out the cases that an operation's full form takes care of."""
    if name in ("negative", "absolute"):
        return dtype.kind == "i" and first[0] > dtype.low
    if name in ("left_shift", "right_shift"):
        return last[0] >= 0 and last[1] < dtype.bits
    return first[0] >= 0 and last[0] > 0


def analyse(body: ir.Body, signature: Signature) -> Ranges:
    """Sweep until the guesses about loops hold."""
    guesses: dict[ir.Value, Interval] = {}
    for attempt in range(MAX_ROUNDS + 1):
        ranges = Ranges(signature, guesses if attempt < MAX_ROUNDS else None)
        ranges.sweep(body)
        if not ranges.guessed_wrong:
            break
    return ranges
