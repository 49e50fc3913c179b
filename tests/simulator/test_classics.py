"""Correct kernels give NumPy's answer and no finding; with one safeguard gone, the right lines are named."""

import ast
import re
import runpy
from pathlib import Path

import numpy as np
import pytest

import cubenb as cb
from tests.simulator import classics
from tests.simulator.classics import CLASSICS

SOURCE = Path(classics.__file__).read_text(encoding="utf-8")
LINES = SOURCE.splitlines()
MUTANT = re.compile(
    r"(?P<indent> *)(?P<code>.*?)  # mutant (?P<tag>\w): (?P<kind>[\w-]+)(?: -> (?P<new>[^;]*))?"
)


def mutants():
    """Each as the kernel's name, its broken source, the kind of finding, and the lines to name."""
    for node in ast.parse(SOURCE).body:
        if getattr(node, "name", None) not in CLASSICS:
            continue
        numbers = range(node.lineno - 1, node.end_lineno + 1)
        for number in numbers:
            if found := MUTANT.match(LINES[number - 1]):
                new = found["new"] or ("if True:" if found["code"].startswith("if ") else "pass")
                body = [found["indent"] + new if line == number else LINES[line - 1] for line in numbers]
                source = "from cubenb.lang import *" + "\n" * (numbers[0] - 1) + "\n".join(body)
                named = {line for line in numbers if found["tag"] in LINES[line - 1].partition(" names ")[2]}
                yield pytest.param(node.name, source, found["kind"], named, id=f"{node.name}-{found['tag']}")


def test_every_classic_has_a_mutant():
    assert len(CLASSICS) >= 25
    assert {mutant.values[0] for mutant in mutants()} == set(CLASSICS)


@pytest.mark.parametrize("name", CLASSICS)
def test_gives_numpys_answer(client, name):
    kernel, make = CLASSICS[name]
    case = make()
    args = [cb.tensor(arg) if isinstance(arg, np.ndarray) else arg for arg in case.args]
    kernel[case.cube_count, case.cube_dim](*args)
    for number, expected in case.expected.items():
        np.testing.assert_allclose(case.normalise(args[number].read()), expected, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("name", CLASSICS)
def test_has_no_finding(chunking, name):
    kernel, make = CLASSICS[name]
    case = make()
    trace = kernel[case.cube_count, case.cube_dim].trace(*case.args)
    assert trace.findings == []
    for number, expected in case.expected.items():
        result = trace.arrays[kernel.parameters[number].name].result
        np.testing.assert_allclose(case.normalise(result), expected, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize(("name", "source", "kind", "named"), list(mutants()))
def test_a_mutant_is_caught_on_the_right_lines(chunking, tmp_path, name, source, kind, named):
    path = tmp_path / "mutant.py"
    path.write_text(source, encoding="utf-8")
    kernel = runpy.run_path(str(path))[name]
    case = CLASSICS[name][1]()
    errors = kernel[case.cube_count, case.cube_dim].trace(*case.args).errors
    spans = [
        span for error in errors if error.kind == kind for span in (error.span, error.other_span) if span
    ]
    assert {span.line for span in spans} == named
