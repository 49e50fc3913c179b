"""Many random kernels on every core: `python -m tests.fuzz.long_run FIRST_SEED COUNT [formulas]`."""

import argparse
import multiprocessing
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from random import Random

import cubenb as cb
from tests.fuzz import formulas
from tests.fuzz.compare import arguments, compare
from tests.fuzz.programs import Author


def program(random):
    return compare(Author(random).module(), arguments(random), [cb.client("simulator"), cb.client("wgpu")])


KINDS = {"programs": program, "formulas": formulas.compare}


def attempt(kind, seed):
    try:
        return KINDS[kind](Random(seed))
    except Exception as error:
        print(f"seed {seed}: {type(error).__name__}: {str(error).strip()[:500]}", flush=True)
        return "wrong"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int)
    parser.add_argument("count", type=int)
    parser.add_argument("kind", choices=KINDS, nargs="?", default="programs")
    asked, tally = parser.parse_args(), Counter()
    seeds = range(asked.first, asked.first + asked.count)
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        for outcome in pool.map(partial(attempt, asked.kind), seeds, chunksize=10):
            tally[outcome] += 1
            if tally.total() % 1000 == 0 or tally.total() == asked.count:
                print(dict(tally), flush=True)
    sys.exit("wrong" in tally)
