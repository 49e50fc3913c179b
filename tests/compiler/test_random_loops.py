"""Random loops over indices near the ends of their tensors: a device and the simulator must agree."""

import importlib
import os
import random

import numpy as np
import pytest

import cubenb as cb

KERNELS = int(os.environ.get("CUBENB_LOOPS", 12))
HEADS = [
    "for k in range(n):",
    "for k in range(a, n):",
    "for k in range(a, n, s):",
    "for k in range(a, n, 3):",
    "for k in range(n, a, -1):",
    "for k in range(n, a, -s):",
    "for k in range(len(x)):",
    "while j < n:",
    "while j < n and total < 50:",
    "while j <= n:",
]
INDICES = [
    "k",
    "k",
    "k + a",
    "k - 1",
    "1 + k",
    "a + k - s",
    "a",
    "2",
    "n - k",
    "k * s",
    "x[k] % 7",
    "total % 5",
]
STATEMENTS = [
    "total += x[{}]",
    "total += grid[{}, {}]",
    "total += row[{}]",
    "total += x[2:][{}]",
    "out[{}] += k",
    "total += atomic_add(out, {}, x[{}])",
    "atomic_max(out, {}, x[{}])",
    "if k % 3 == a: total += x[{}]",
    "if x[{}] == 4: break",
    "local = local_array(3, i32); local[{}] = k; total += local[1]",
]


def source(chance):
    head, body = chance.choice(HEADS), []
    for _ in range(chance.randint(1, 3)):
        body.append(chance.choice(STATEMENTS).format(chance.choice(INDICES), chance.choice(INDICES)))
    if head.startswith("while"):
        body = ["k = j", *body, "j += 1"]
    lines = ["j = a", head, *("    " + line for line in body)]
    if chance.random() < 0.3:
        lines = ["for _ in range(s):", *("    " + line for line in lines)]
    lines = ["total, row = 0, grid[s]", *lines, "out[0] += total"]
    start = "from cubenb.lang import *\n@cube\ndef kernel(x, grid, out, a, n, s):\n"
    return start + "".join(f"    {line}\n" for line in lines)


def outcome(kernel, client, scalars):
    x, grid = np.arange(12, dtype="i4") * 5 % 11, np.arange(99, dtype="i4").reshape(9, 11)
    out = cb.zeros(10, "i4", client)
    kernel[1, 1](cb.tensor(x, client=client), cb.tensor(grid, client=client), out, *scalars)
    failure = out.failure(seen=True)
    return out.read(check=False).tolist(), failure and (failure.root.kind, failure.root.span.line)


@pytest.mark.parametrize("seed", range(KERNELS))
def test_a_random_loop(device, seed, tmp_path, monkeypatch):
    chance = random.Random(seed)
    (tmp_path / f"random_loop_{seed}.py").write_text(text := source(chance))
    monkeypatch.syspath_prepend(tmp_path)
    kernel = importlib.import_module(f"random_loop_{seed}").kernel
    for _ in range(12):
        scalars = chance.choice([-1, 0, 1, 1, 2]), chance.randint(0, 13), chance.choice([1, 1, 2, 3, 9])
        expected = outcome(kernel, cb.client("simulator"), scalars)
        assert outcome(kernel, device, scalars) == expected, f"{scalars}\n{text}"
