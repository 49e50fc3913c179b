"""A kernel in a .py file is ordinary Python to a linter, a type checker and an editor."""

import subprocess
import sys
from pathlib import Path

import jedi

import cubenb

ROOT = Path(cubenb.__file__).parents[1]
MODULE = """\
import cubenb as cb
from cubenb.lang import ABSOLUTE_POS, Tensor, cube, f32


@cube
def axpy(a: f32, x: Tensor[f32], y: Tensor[f32]) -> None:
    if ABSOLUTE_POS < len(y):
        y[ABSOLUTE_POS] += a * x[ABSOLUTE_POS]


axpy.over(4)(2.0, cb.zeros(4), cb.zeros(4))
"""


def test_ruff_accepts_a_kernel():
    command = [sys.executable, "-m", "ruff", "check", "--isolated", "--select=E,F,B,ANN", "-"]
    done = subprocess.run(command, input=MODULE, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_an_editor_completes_the_vocabulary_and_the_lazy_names():
    def offered(text):
        script = jedi.Script(text, project=jedi.Project(ROOT), environment=jedi.InterpreterEnvironment())
        return {completion.name for completion in script.complete()}

    assert {"plane_sum", "plane_shuffle"} <= offered("from cubenb.lang import *\nplane_s")
    assert {"read", "reshape"} <= offered(MODULE + "cb.zeros(4).re")
    assert {"autotune", "learn", "show", "widgets"} <= offered(MODULE + "cb.")
