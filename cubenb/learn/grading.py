"""Running a kernel on an exercise's cases, and saying what is first wrong with it."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from cubenb.errors import CubeError, KernelFault, UnwrittenError
from cubenb.learn.cases import Case, Output, Spending
from cubenb.learn.catalogue import Exercise
from cubenb.notebook.rendering import counted
from cubenb.notebook.views.survey import Comparison, digits
from cubenb.runtime.bridge import Displayed
from cubenb.runtime.clients import Client, client
from cubenb.runtime.kernel import Kernel
from cubenb.runtime.source import Source
from cubenb.runtime.trace import Trace


class Difference(NamedTuple):
    """A tensor that came out wrong."""

    name: str
    got: np.ndarray
    output: Output


@dataclass(frozen=True, eq=False, repr=False)
class Result(Displayed):
    """How a kernel did. It is true if the kernel passed, so `assert result, result` grades and explains."""

    exercise: Exercise
    case: Case
    """The first case that failed, or the last one."""
    kind: str = "passed"
    """Or what went wrong: a `KernelFault`'s kind, or one of those listed in docs/teaching.md."""
    message: str = ""
    """It is empty where `error` says it all."""
    cases_passed: int = 0
    trace: Trace | None = None
    error: CubeError | None = None
    difference: Difference | None = None
    spending: list[Spending] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        return self.kind == "passed"

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        name, total = self.exercise.name, len(self.exercise.sizes)
        if self.passed:
            return f"{name}: passed. {self.message}"
        head = f"{name}: {self.kind}, in case {self.cases_passed + 1} of {total}, {name}{self.case.geometry}"
        return "\n".join(filter(None, [head, self.message, str(self.error or "")]))


def grade(exercise: Exercise, kernel: Kernel | Source, seed: int) -> Result:
    """Stop at the first case that fails: cases start small, and small failures are the easiest to read."""
    for number, case in enumerate(exercise.cases(seed)):
        result = try_case(Result(exercise, case, cases_passed=number), kernel)
        if not result:
            return result
    checked = "with no races or faults" if result.trace else "on this device (races go unseen in WGSL)"
    budget = ", and within budget" if result.spending else ""
    count = len(exercise.sizes)
    return replace(
        result, cases_passed=count, message=f"Right in {counted(count, 'case')}, {checked}{budget}."
    )


def try_case(blank: Result, kernel: Kernel | Source, device: Client | None = None) -> Result:
    """Fill in the result of one case. It is traced, unless it is shader text or a device is given."""
    case, wants_wgsl = blank.case, blank.exercise.lang == "wgsl"
    if isinstance(kernel, Source) != wants_wgsl:
        cell = f"%%cube --lang wgsl {blank.exercise.name}" if wants_wgsl else "%%cube"
        return replace(blank, kind="language", message=f"Write this one in a cell that starts with `{cell}`.")
    if wants_wgsl and (device := device or client()).info.kind == "simulator":
        message = "The simulator can't run WGSL. `cubenb doctor` says how to get a driver that can."
        return replace(blank, kind="no-device", message=message)

    try:
        if device is None:
            assert isinstance(kernel, Kernel)
            trace, after = _traced(case, kernel)
            blank = replace(blank, trace=trace, spending=list(case.budget.spending(trace)))
        else:
            after = _launched(case, kernel, device)
    except CubeError as error:
        return _failed(blank, error.root if isinstance(error, UnwrittenError) else error)
    except (TypeError, ValueError, OverflowError) as error:
        call = f"{kernel.name}{case.geometry}({', '.join(case.arguments)})"
        return replace(blank, kind="signature", message=f"The check launches `{call}`, but {error}.")
    return _judged(blank, after)


def _traced(case: Case, kernel: Kernel) -> tuple[Trace, dict[str, np.ndarray]]:
    arguments = case.on(client("simulator", limits=case.limits))
    trace = kernel[case.cube_count, case.cube_dim].trace(*arguments.values())
    # Students may rename parameters, and a tensor that a kernel never touches may be absent from its trace.
    theirs = dict(zip(arguments, (parameter.name for parameter in kernel.parameters), strict=False))
    after = case.before()
    for name, data in after.items():
        if (array := trace.arrays.get(theirs[name])) and array.result is not None:
            after[name] = array.result.reshape(data.shape)
    return trace, after


def _launched(case: Case, kernel: Kernel | Source, device: Client) -> dict[str, np.ndarray]:
    arguments = case.on(device)
    kernel[case.cube_count, case.cube_dim](*arguments.values())
    return {name: arguments[name].read().reshape(data.shape) for name, data in case.before().items()}


def _failed(blank: Result, error: CubeError) -> Result:
    if not isinstance(error, KernelFault):
        return replace(blank, kind="refused" if error.is_refusal else "source", error=error)
    message = ""
    if error.kind == "race":
        message = "Two units race, so the answer depends on which runs first, even if it was right this time."
    return replace(blank, kind=error.kind, error=error, message=message)


def _judged(blank: Result, after: dict[str, np.ndarray]) -> Result:
    case, trace, before = blank.case, blank.trace, blank.case.before()
    if trace and trace.errors:
        return _failed(blank, trace.errors[0])
    changed = [name for name in after if after[name].tobytes() != before[name].tobytes()]
    for name in changed:
        if name not in case.outputs:
            message = f"`{name}` is an input, but the kernel changed it."
            difference = Difference(name, after[name], Output(before[name], rtol=0, atol=0))
            return replace(blank, kind="changed-input", message=message, difference=difference)
    for name, output in case.outputs.items():
        if (wrong := _compared(blank, name, after[name], output)) is not None:
            idle = not (trace.lines if trace else changed) and not blank.cases_passed
            return replace(blank, kind="not-started", message="It writes nothing yet.") if idle else wrong
    for spent in blank.spending:
        if spent.used > spent.allowed:
            return replace(blank, kind="budget", message=f"The answer is right, but {spent.complaint}.")
    return blank


def _compared(blank: Result, name: str, got: np.ndarray, output: Output) -> Result | None:
    """The result that describes how an output is wrong, if it is."""
    if output.any_order:
        got, output = np.sort(got), replace(output, expected=np.sort(output.expected))
    comparison = Comparison.of(got, output.expected, output.rtol, output.atol)
    if not comparison.count:
        return None
    poisoned = comparison.wrong & output.is_poison(got)
    share = f"{poisoned.sum() or comparison.count:,} of {counted(got.size, 'element')} of `{name}`"
    if poisoned.any():
        kind, first = "unwritten", np.argwhere(poisoned)[0].tolist()
        rubbish = "NaN" if got.dtype.kind == "f" else digits(got[tuple(first)])
        message = (
            f"No result reached {share}{'' if output.any_order else f', starting at `{name}{first}`'}. "
            f"The check fills it with {rubbish} beforehand: write every element, and don't read one first."
        )
    else:
        kind, at = "wrong", comparison.first
        message = (
            f"Wrong values in {share}{', once sorted' * output.any_order}. "
            f"`{name}{list(at)}` is {digits(got[at], 7)}, and should be {digits(output.expected[at], 7)}."
        )
    return replace(blank, kind=kind, message=message, difference=Difference(name, got, output))
