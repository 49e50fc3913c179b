"""What runs in each tool's own process. Tools are set up at the same time, and then timed one at a time."""

import importlib
import statistics
import time

_trials = {}


def _module(tool):
    return importlib.import_module(f"benchmarks.tools.with_{tool}")


def describe(tool):
    return _module(tool).describe()


def prepare(tool, work):
    """Compile, run once and verify. Gives the amount of work in a run."""
    problem = work.problem(*work.size)
    trial = getattr(_module(tool), work.function)(*problem.inputs)
    if not problem.is_right(trial.result(trial.run())):
        raise ValueError("wrong result")
    _trials[work.title] = trial
    return problem.amount


def seconds(run, sync, calls, samples):
    """The median time of one run, by the host's clock, after one sample that warms up."""
    times = []
    for _ in range(1 + samples):
        sync()
        start = time.perf_counter()
        for _ in range(calls):
            run()
        sync()
        times.append((time.perf_counter() - start) / calls)
    return statistics.median(times[1:])


def measure(tool, work):
    return seconds(_trials.pop(work.title).run, _module(tool).sync, work.calls, work.samples)
