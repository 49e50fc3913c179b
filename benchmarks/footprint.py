"""What cubenb costs to import, and whether its memory stays flat."""

import gc
import statistics
import subprocess
import sys

import numpy as np
import psutil

MIB = 2**20
FLAT = 16
"""MiB of growth that still count as flat, since allocators keep some of what is freed."""


def import_seconds(statement):
    code = f"import time; start = time.perf_counter(); {statement}; print(time.perf_counter() - start)"
    return statistics.median(float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(5))


def _growth(step, count):
    """Of this process in MiB over `count` steps, after a tenth as many have filled the caches."""
    sizes = []
    for steps in (count // 10, count):
        for number in range(steps):
            step(number)
        gc.collect()
        sizes.append(psutil.Process().memory_info().rss / MIB)
    return sizes[1] - sizes[0]


def over_launches(small):
    from benchmarks.tools.with_cubenb import axpy, cb

    x, y, count = cb.zeros(256), cb.zeros(256), 10**4 if small else 10**6
    grown = _growth(lambda number: axpy[1, 256](number / count, x, y), count)
    return f"memory growth over {count:,} launches", grown, FLAT


def over_cells(small):
    from benchmarks.tools import cells, with_cubenb

    x, count = np.ones(4096, "f4"), 100 if small else 1000
    with_cubenb.edit_axpy(x, x).run()
    grown = _growth(lambda _: cells.run_cell(with_cubenb.AXPY_CELL.replace("GAIN", "1.5")), count)
    return f"memory growth over {count:,} runs of a cell", grown, FLAT


def staging(small):
    import cubenb as cb

    tensor = cb.tensor(np.ones((64 if small else 1024) * MIB, "u1"))
    tensor.read()
    tensor[::4].read()
    return (
        f"staging for a tensor of {tensor.nbytes // MIB} MiB",
        (tensor.client.memory_used - tensor.nbytes) / MIB,
        256,
    )


MEMORY = over_launches, over_cells, staging
