"""Timing launches on the device's own clock."""

from __future__ import annotations

import time
import weakref
from collections.abc import Callable

from cubenb.backends.base import Backend
from cubenb.runtime import failures
from cubenb.runtime.clients import Client, checked_client, default_client
from cubenb.runtime.measurements import Benchmark
from cubenb.runtime.plan import Plan
from cubenb.runtime.recording import Trial
from cubenb.runtime.step import Step

BENCHMARK_SECONDS = 0.25
MIN_SAMPLES, MAX_SAMPLES = 3, 50
SAMPLE_SECONDS = 0.0005
"""Quicker work is repeated within a sample, where that can't change what it computes."""
MAX_REPEATS = 64
TICK = 1e-9
COLD_WARM_UP, COLD_AFTER = 1.5, 3.0
"""An idle GPU runs at a quarter of its speed for its first half second or so. It is warmed up for this many
seconds, if it has not been timed for that many."""

_last_timed: weakref.WeakKeyDictionary[Backend, float] = weakref.WeakKeyDictionary()


def sample(trial: Trial, seconds: float, hopeless: float = float("inf")) -> tuple[float, ...]:
    """Replay a trial for about `seconds`, each time from the same data. Gives the device's times.

    The first fifth is a warm-up, since a GPU's clocks rise under load. One time above `hopeless` is enough.
    """
    launches = [step for step in trial.steps if isinstance(step, Step)]
    if not launches:
        raise ValueError(f"nothing was launched on {trial.client!r}, so there is nothing to time")
    for step in launches:
        if step.plan.program is not None and step.plan.program.prints:
            raise ValueError(f"{step.plan.kernel.name} prints, which would be timed too: remove the print")
    trial.stop()
    client, restores, repeats = trial.client, trial.feeds_back(), 1

    def replays() -> None:
        for _ in range(repeats):
            trial.run()

    def once() -> float:
        if restores:
            trial.restore()
        taken = max(client.backend.timed(replays), TICK) / repeats
        _last_timed[client.backend] = time.perf_counter()
        if taint := client.ledger.settle():
            raise failures.raised(taint)
        return taken

    trial.restore()
    start = time.perf_counter()
    is_gpu = client.info.kind in ("discrete", "integrated")
    if is_gpu and start - _last_timed.get(client.backend, -COLD_AFTER) >= COLD_AFTER:
        while time.perf_counter() - start < COLD_WARM_UP:
            once()
        start = time.perf_counter()
    if (taken := once()) > hopeless and taken > seconds / 20:
        return (taken,)
    if not restores:
        repeats = max(1, min(MAX_REPEATS // len(launches), int(SAMPLE_SECONDS / taken)))
    while time.perf_counter() - start < seconds / 5:
        once()
    samples = [taken] if taken > seconds else []
    while len(samples) < MIN_SAMPLES or len(samples) < MAX_SAMPLES and time.perf_counter() - start < seconds:
        samples.append(once())
    return tuple(samples)


def benchmark_call(work: Callable[[], object], label: str = "", client: Client | None = None) -> Benchmark:
    """Time all the launches that `work` makes on a client. It is called once, and leaves no trace."""
    from cubenb.runtime.ceilings import ceilings_of

    client = default_client() if client is None else checked_client(client)
    with Trial(client) as trial:
        work()
        samples = sample(trial, BENCHMARK_SECONDS)
        launches = [step for step in trial.steps if isinstance(step, Step)]
        transfer_seconds = sum(map(_transfer_seconds, launches))
    return Benchmark(
        label=label or ", ".join(dict.fromkeys(step.plan.label for step in launches)),
        device=client.info,
        samples=samples,
        compile_seconds=sum(compiled.seconds for compiled in {step.plan.compiled for step in launches}),
        transfer_seconds=transfer_seconds,
        nbytes=sum(tensor.nbytes for step in launches for tensor in step.inputs() + step.outputs()),
        ceilings=ceilings_of(client),
    )


def benchmark_launch(plan: Plan) -> Benchmark:
    return benchmark_call(plan.run, plan.label, plan.client)


def _transfer_seconds(step: Step) -> float:
    plan = step.plan
    if not plan.arguments.host_arrays:
        return 0.0
    start = time.perf_counter()
    again = Step(plan)
    for array in plan.copied_back():
        if array.size:
            plan.client.backend.read(again.storages[array.memory].buffer, array.region)
    plan.client.backend.drain()
    return time.perf_counter() - start
