"""One random kernel, run as plain Python and on each client."""

import linecache
import sys
import traceback
import types

import numpy as np

import cubenb as cb
from cubenb.runtime.failures import take_unseen
from tests.fuzz.programs import COLUMNS, EDGES

CUBES, CUBE_DIM = 2, 5
UNITS = CUBES * CUBE_DIM
FAULTS = {
    IndexError: "out-of-bounds",
    ZeroDivisionError: "division-by-zero",
    FloatingPointError: "division-by-zero",
    AssertionError: "assertion",
    NameError: "unassigned",
    UnboundLocalError: "unassigned",
}
REFUSALS = ("may be the same object", "is read before it is assigned")
"""What cubenb turns down by design: two dataclasses that it can't tell apart, and a name no path assigns."""


class Checked(np.ndarray):
    """An array on which a negative index counts from the end only if it is the literal -1 of the source."""

    def __getitem__(self, index):
        frame = sys._getframe(1)
        if isinstance(index, int | np.integer) and index < 0:
            line, _, start, end = list(frame.f_code.co_positions())[frame.f_lasti // 2]
            if not linecache.getline(frame.f_code.co_filename, line)[start:end].endswith("[-1]"):
                raise IndexError(index)
        return super().__getitem__(index)

    def __iter__(self):
        return iter(np.asarray(self))


def arguments(random):
    def integers(kind, count):
        return [
            random.choice(EDGES[kind]) if random.random() < 0.4 else random.randint(0, 12)
            for _ in range(count)
        ]

    return [
        np.array(integers("i32", 2 * (UNITS + 1)), "i4")[:: random.choice([1, 2, -2])][: UNITS + 1],
        np.array(integers("u32", UNITS), "u4"),
        np.array([random.randint(-40, 40) / 4 for _ in range(UNITS)], "f4"),
        np.array(integers("i32", 15), "i4").reshape(5, 3).T,
        random.randint(-2, 6),
    ]


def outputs():
    return [np.full((UNITS, 3), 200, "u1"), np.full((UNITS, COLUMNS), 77, "i4")]


def load(source):
    module = sys.modules["random_kernel"] = types.ModuleType("random_kernel")
    linecache.cache["<random kernel>"] = (len(source), None, source.splitlines(True), "<random kernel>")
    exec(compile(source, "<random kernel>", "exec"), vars(module))
    return module


def in_python(source, inputs):
    """The outputs, and the kind and line of each unit's fault."""
    module, results, faults = load(source), outputs(), {}
    for module.ABSOLUTE_POS in range(UNITS):
        try:
            with np.errstate(all="ignore", divide="raise"):
                module.kernel(inputs[0].view(Checked), *inputs[1:], *results)
        except tuple(FAULTS) as error:
            lines = [
                frame.lineno
                for frame in traceback.extract_tb(error.__traceback__)
                if frame.filename == "<random kernel>"
            ]
            faults[module.ABSOLUTE_POS] = FAULTS[type(error)], lines[-1]
    return results, faults


def compare(source, inputs, clients):
    """Assert that every client agrees with Python. Gives "ran", "faulted" or "refused"."""
    expected, faults = in_python(source, inputs)
    kernel, sound = cb.cube(load(source).kernel), [unit for unit in range(UNITS) if unit not in faults]
    for client in clients:
        results = [cb.tensor(array, client=client) for array in outputs()]
        ints = inputs[0]
        given = [
            cb.tensor(ints, client=client)
            if ints.flags.contiguous
            else cb.tensor(ints[::-1], client=client)[::-1]
        ]
        given += [cb.tensor(array, client=client) for array in inputs[1:3]]
        try:
            kernel[CUBES, CUBE_DIM](*given, cb.tensor(inputs[3].T, client=client).T, inputs[4], *results)
        except cb.SourceError as error:
            if any(words in error.reason for words in REFUSALS):
                return "refused"
            raise
        failures = take_unseen()
        if not failures:
            assert not faults, f"{client.info.name} missed {faults}"
        else:
            fault = failures[0]
            assert isinstance(fault, cb.KernelFault), f"{client.info.name}: {fault}"
            unit = fault.cube[0] * CUBE_DIM + fault.unit[0]
            assert unit in faults, f"{client.info.name} invented {fault}"
            assert client.info.kind == "simulator" or faults[unit] == (fault.kind, fault.span.line), (
                f"{faults} {fault}"
            )
        for result, wanted in zip(results, expected, strict=True):
            np.testing.assert_array_equal(result.read(check=False)[sound], wanted[sound], client.info.name)
    return "faulted" if faults else "ran"
