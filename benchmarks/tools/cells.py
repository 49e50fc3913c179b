"""The edit loop, the same for every tool: IPython runs a changed cell, which ends by reading its result."""

import functools
import random

from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from traitlets.config import Config

from benchmarks.tools import Trial


@functools.cache
def shell():
    return InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))


def run_cell(text):
    with capture_output():
        outcome = shell().run_cell(text, store_history=True)
    outcome.raise_error()


def edits(cell, **names):
    """Each run has a new random GAIN in the kernel's text, so no cache on disk or in a driver has seen it."""

    def run():
        gain = random.SystemRandom().randrange(2**23, 2**24) / 2**23
        shell().push(names)
        run_cell(cell.replace("GAIN", repr(gain)))
        return shell().user_ns["result"] / gain

    return Trial(run, lambda result: result)
