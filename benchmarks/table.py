"""Running the works, and the lines of the table."""

import contextlib
import multiprocessing
import os
import platform
import statistics
from concurrent.futures import ProcessPoolExecutor, wait

from benchmarks import footprint, worker
from benchmarks.works import MEAN_LEAVES_OUT, PLAIN

OURS = "cubenb"
_RATES = {"GB/s": 1e9, "TFLOP/s": 1e12, "Gpixel/s": 1e9, "Gpair/s": 1e9}
_TIMES = {"ms": 1e3, "us": 1e6}


def figure(seconds, amount, unit):
    value = amount / seconds / _RATES[unit] if unit in _RATES else seconds * _TIMES[unit]
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def row(title, ours, peer="", theirs="", ratio=None, target="", met=None):
    shown = "" if ratio is None else f"{ratio:.2f}x"
    verdict = {None: "", True: "met", False: "MISSED"}[met]
    print(f"{title:44}{ours:>16}  {peer:8}{theirs:>8}{shown:>9}{target:>10}  {verdict}".rstrip(), flush=True)


def _first_line(error):
    return f"{type(error).__name__}: {error}".splitlines()[0]


class Session:
    """A process for each tool, so that none slows another with its threads or its garbage."""

    def __init__(self, stack):
        self._stack, self._pools = stack, {}
        self.errors = []

    def ask(self, process, function, *args):
        if process not in self._pools:
            pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
            self._pools[process] = self._stack.enter_context(pool)
        return self._pools[process].submit(function, *args)

    def working_tools(self, tools):
        """Says what each tool is, or why it is left out."""
        answers = {tool: self.ask(tool, worker.describe, tool) for tool in tools}
        for tool, answer in answers.items():
            print(f"no {tool}: {_first_line(answer.exception())}" if answer.exception() else answer.result())
        answers[OURS].result()
        return [tool for tool, answer in answers.items() if not answer.exception()]

    def compare(self, work, prepared):
        """Print a work's rows. Gives its ratios, by peer."""
        times, ratios = {}, {}
        for tool, preparation in prepared.items():
            if error := preparation.exception():
                self.errors.append(f"{work.title}, {tool}: {_first_line(error)}")
            else:
                times[tool] = self.ask(tool, worker.measure, tool, work).result() / work.launches
        if OURS not in times:
            row(work.title, "FAILED")
            return ratios
        amount, ours = prepared[OURS].result(), times.pop(OURS)
        start = work.title, f"{figure(ours, amount, work.unit)} {work.unit}"
        for peer, theirs in times.items():
            ratio, target = theirs / ours, work.targets[peer]
            verdict = (f"{target}x", ratio >= target) if target else ()
            row(*start, peer, figure(theirs, amount, work.unit), ratio, *verdict)
            start, ratios[peer] = ("", ""), ratio
        if not times:
            row(*start)
        return ratios


def run(works, small, with_footprint):
    """Print the table. Gives what went wrong, which a missed target doesn't count as."""
    with contextlib.ExitStack() as stack:
        session = Session(stack)
        print(f"Python {platform.python_version()} on {platform.platform()}, {os.cpu_count()} cores")
        memory = [session.ask(test, test, small) for test in footprint.MEMORY] if with_footprint else []
        peers = dict.fromkeys(peer for work in works for peer in work.targets)
        tools = session.working_tools([OURS, *peers])
        prepared = [
            {
                tool: session.ask(tool, worker.prepare, tool, work)
                for tool in tools
                if tool in (OURS, *work.targets)
            }
            for work in works
        ]
        wait([*memory, *(future for futures in prepared for future in futures.values())])

        print(f"\n{'work':44}{OURS:>16}  {'peer':16}{'speed':>9}{'target':>10}")
        plain = []
        for work, futures in zip(works, prepared, strict=True):
            ratios = session.compare(work, futures)
            plain += ratios.values() if work.group == PLAIN and work.function != MEAN_LEAVES_OUT else ()
        if plain:
            mean = statistics.geometric_mean(plain)
            row(f"geometric mean of {len(plain)} plain kernels", "", "numba", "", mean, "1.0x", mean >= 1)
        if with_footprint:
            _imports()
        for title, mib, most in (future.result() for future in memory):
            row(title, f"{mib:.1f} MiB", target=f"< {most}", met=mib < most)
        return session.errors


def _imports():
    theirs, target = footprint.import_seconds("import numpy"), 1 / 1.5
    for statement in "import cubenb", "import cubenb.lang":
        ours = footprint.import_seconds(statement)
        verdict = (f"{target:.2f}x", theirs / ours >= target) if statement == "import cubenb" else ()
        row(
            statement,
            f"{figure(ours, 1, 'ms')} ms",
            "numpy",
            figure(theirs, 1, "ms"),
            theirs / ours,
            *verdict,
        )
