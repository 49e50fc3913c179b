"""Every row of the table, on every type that it takes, against NumPy."""

import numpy as np
import pytest

from tests.operations import samples
from tests.operations.harness import TYPES, Call, allowed, check, require, rows_for

pytestmark = pytest.mark.parametrize("dtype", TYPES, ids=str)


def test_operands_from_tensors(client, dtype):
    require(client, dtype)
    check([Call(row, (0, 1, 2)[: row.arity]) for row in rows_for(dtype)], samples.operands(dtype.numpy))


def test_one_operand_twice(client, dtype):
    """Drivers like to take `x - x` for 0 and `x / x` for 1."""
    require(client, dtype)
    calls = [Call(row, (0, 0)) for row in rows_for(dtype) if row.arity == 2]
    check(calls, [samples.edges(dtype.numpy)] * 3)


def test_constant_operands(client, dtype):
    require(client, dtype)
    values, rng = samples.edges(dtype.numpy), np.random.default_rng(0)
    calls = [Call(row, tuple(rng.choice(values, row.arity))) for row in rows_for(dtype) for _ in range(2)]
    check(calls, [values[:1]] * 3)


@pytest.mark.parametrize("place", [0, 1], ids=["left", "right"])
def test_one_constant_operand(client, dtype, place):
    require(client, dtype)
    calls = [
        Call(row, ((value, 0, 1), (0, value, 1))[place][: row.arity])
        for row in rows_for(dtype)
        for value in samples.constants(dtype.numpy)
        if row.arity > 1 and (place == 0 or allowed(row, value))
    ]
    values = np.concatenate([samples.edges(dtype.numpy), samples.random(dtype.numpy, 0, 90)])
    check(calls, [values, values[::-1].copy(), values])
