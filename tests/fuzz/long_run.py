"""Many random kernels on every core: `python -m tests.fuzz.long_run FIRST_SEED COUNT`."""

import multiprocessing
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from random import Random

import cubenb as cb
from tests.fuzz.compare import arguments, compare
from tests.fuzz.programs import Author


def attempt(seed):
    random = Random(seed)
    try:
        return compare(
            Author(random).module(), arguments(random), [cb.client("simulator"), cb.client("wgpu")]
        )
    except Exception as error:
        print(f"seed {seed}: {type(error).__name__}: {str(error).strip()[:300]}", flush=True)
        return "wrong"


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    tally = Counter()
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        for outcome in pool.map(attempt, range(first, first + count), chunksize=10):
            tally[outcome] += 1
            if tally.total() % 1000 == 0 or tally.total() == count:
                print(dict(tally), flush=True)
    sys.exit("wrong" in tally)
