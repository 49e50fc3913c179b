"""Operands for every type: its edge values, and seeded random ones from all over its range."""

import itertools
import math

import numpy as np

RANDOM = 3000


def edges(dtype):
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind != "f":
        ends, width = np.iinfo(dtype), 8 * dtype.itemsize
        sizes = [0, 1, 2, 3, 7, 31, 32, 33, 63, 64, 255, 256, 65520, 2**24 + 1, 2**31, 2**32, 2**53 + 1]
        values = [*sizes, *(-size for size in sizes), 2 ** (width - 1), ends.min, ends.min + 1, ends.max]
        return np.unique(np.array([value for value in values if ends.min <= value <= ends.max], dtype))
    ends = np.finfo(dtype)
    sizes = [0, ends.smallest_subnormal, ends.tiny / 2, ends.tiny, 1e-20, 1e-6, 0.1, 0.5, 1 - ends.epsneg, 1]
    sizes += [1 + ends.eps, 1.5, 2, 2.5, 3, math.pi / 2, math.pi, 7, 21, 100, 1e4, 2.0**31, 2.0**32, 2.0**63]
    sizes += [2.0**64, 1e22, math.log(ends.max) - 0.01, math.log(ends.max) + 0.5, ends.max / 3, ends.max]
    with np.errstate(over="ignore"):
        sizes = np.unique(np.array([*sizes, math.inf], np.float64).astype(dtype))
    return np.concatenate([sizes, -sizes, np.array([math.nan, -math.nan], dtype)])


def random(dtype, seed, count=RANDOM):
    """A third each of any bits, moderate numbers and small ones."""
    dtype, rng, part = np.dtype(dtype), np.random.default_rng(seed), count // 3
    if dtype.kind == "b":
        return rng.random(count) < 0.5
    anything = np.frombuffer(rng.bytes(part * dtype.itemsize), dtype)
    if dtype.kind == "f":
        anything = np.where(np.isnan(anything), dtype.type(math.nan), anything)
        moderate = rng.choice([-1, 1], part) * 2.0 ** rng.uniform(-14, 14, part)
        small = np.where(rng.random(part) < 0.25, rng.integers(-30, 30, part), rng.uniform(-2, 2, part))
    else:
        moderate = anything >> rng.integers(0, 8 * dtype.itemsize, part).astype(dtype)
        small = rng.integers(-70 * (dtype.kind == "i"), 70, part)
    return rng.permutation(np.concatenate([anything, moderate.astype(dtype), small.astype(dtype)]))


def operands(dtype, count=RANDOM):
    """Three arrays. The first two hold every pair of edge values."""
    pairs = np.array(list(itertools.product(edges(dtype), repeat=2)), dtype).T
    third = np.random.default_rng(0).choice(edges(dtype), pairs.shape[1])
    return [np.concatenate([fixed, random(dtype, k, count)]) for k, fixed in enumerate([*pairs, third])]


def constants(dtype):
    """The values that tempt a driver, or our own compiler, to rewrite an operation."""
    dtype = np.dtype(dtype)
    if dtype.kind == "f":
        return np.array([0, 1, -2, 3, math.inf, math.nan], dtype)
    if dtype.kind == "b":
        return edges(dtype)
    ends = np.iinfo(dtype)
    values = [0, 2, 7, 8 * dtype.itemsize, *([-1, ends.min] if ends.min else [ends.max])]
    return np.array(values, dtype)
