"""Kernels from %%cube cells travel to other processes, and their failures travel back."""

import subprocess
import sys

import cloudpickle
import numpy as np
import pytest
from distributed import Client, LocalCluster

import cubenb as cb

CELL = """%%cube -q
GAIN = 3


def scaled(v):
    return GAIN * sqrt(v)


def amplify(x: Tensor[f32], shift: i32, out: Tensor[f32]):
    i = ABSOLUTE_POS
    if i < len(x):
        out[i] = scaled(x[i + shift])
"""
ON_BLOCKS = """
import os, dask.array as da

def on_block(block, shift=0, cube_dim=64, device=cb.client().info.name):
    out = np.empty_like(block)
    with cb.use(cb.client(device)):
        amplify.over(len(block), cube_dim)(block, shift, out)
    return out

x = da.arange(1000, chunks=300, dtype="f4") ** 2
"""


@pytest.fixture(scope="module")
def workers():
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with LocalCluster(n_workers=2, threads_per_worker=2, processes=True, **options) as cluster:
        with Client(cluster) as connected:
            yield connected


@pytest.fixture
def names(notebook, client):
    notebook.run(CELL)
    notebook.run(ON_BLOCKS)
    return notebook.names


def test_map_blocks_follows_the_notebooks_globals(names, notebook, workers):
    for gain in (3, 5):
        notebook.run(f"GAIN = {gain}")
        result = names["x"].map_blocks(names["on_block"], dtype="f4").compute(scheduler=workers)
        np.testing.assert_allclose(result, gain * np.arange(1000), rtol=1e-6)


@pytest.mark.parametrize(
    ("mistake", "kind"), [({"shift": 300}, cb.KernelFault), ({"cube_dim": 4096}, cb.ResourceLimitError)]
)
def test_a_workers_failure_arrives_as_the_same_error(mistake, kind, names, workers):
    block = names["x"][:1]
    with pytest.raises(kind) as here:
        names["on_block"](block.compute(scheduler="synchronous"), **mistake)
    with pytest.raises(kind) as there:
        block.map_blocks(names["on_block"], meta=np.empty(0, "f4"), **mistake).compute(scheduler=workers)
    assert (str(there.value), there.value.span) == (str(here.value), here.value.span)
    assert there.value.is_refusal == here.value.is_refusal
    assert block.map_blocks(names["on_block"], dtype="f4").compute(scheduler=workers) == [0]


def test_a_launched_kernel_runs_in_a_process_that_never_saw_its_cell(notebook):
    notebook.run(CELL + "\namplify.over(1)(cb.zeros(1), 0, cb.zeros(1))")
    script = (
        "import pickle, sys, numpy as np; out = np.zeros(2, 'f4');"
        "pickle.load(sys.stdin.buffer).over(2)(np.float32([4, 9]), 0, out);"
        "print(out.round(3).tolist(), 'IPython' in sys.modules)"
    )
    pickled = cloudpickle.dumps(notebook.names["amplify"])
    done = subprocess.run([sys.executable, "-c", script], input=pickled, capture_output=True)
    assert done.stdout.decode().strip() == "[6.0, 9.0] False", done.stderr.decode()
