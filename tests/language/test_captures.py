"""Comptime parameters, and values from outside a kernel, which are never stale."""

import enum
import threading

import numpy as np
import pytest

import cubenb as cb
from cubenb.lang import *
from tests.language.support import kernel_of, launched, run_cell

PLAIN = "class C:\n n = 2\n def get(self): return self.n\n"


@pytest.mark.parametrize(
    ("setup", "expression", "change"),
    [
        ("G = 2", "G", "G = 9"),
        ("G = 2", "G", "G = 9.0"),
        ("G = 0.0", "5.5 - copysign(3.5, G)", "G = -0.0"),
        ("G = f32(2)", "G", "G = f32(9)"),
        ("", "abs(-2)", "abs = lambda n: 9"),
        ("G = [2]", "G[0]", "G[0] = 9"),
        ("G = [2]", "G[i]", "G[0] = 9"),
        ("G = [2]", "sum(G)", "G.append(7)"),
        ("G = [[2]]", "G[i][i]", "G[0][0] = 9"),
        ("G = ([2],)", "G[0][0]", "G[0][0] = 9"),
        ("G = ([2],)", "G[0][0]", "G = ([2],)\nlaunch()\nG[0][0] = 9"),
        ("G = {'n': 2}", "G['n']", "G['n'] = 9"),
        ("G = {'n': 2}", "sum(G.values())", "G['m'] = 7"),
        ("G = {'n': 2}\nget = G.get", "get('n')", "G['n'] = 9"),
        ("G = {1}", "2 if 1 in G else 9", "G.clear()"),
        ("G = bytearray([2])", "G[0]", "G[0] = 9"),
        ("G = np.array([2], 'i4')", "G[i]", "G[0] = 9"),
        ("G = np.array([[2]], 'i4')", "G.T[i, 0]", "G[0] = 9"),
        ("G = np.array(2, 'i4')", "G", "G[...] = 9"),
        ("base = np.array([1, 2], 'i4')\nG = base[1:]", "G[i]", "base[1] = 9"),
        ("import types\nG = types.ModuleType('settings')\nG.n = 2", "G.n", "G.n = 9"),
        (
            "import types\nG = types.SimpleNamespace(inner=types.SimpleNamespace(n=2))",
            "G.inner.n",
            "G.inner.n = 9",
        ),
        (PLAIN, "C.n", "C.n = 9"),
        (PLAIN + "G = C()", "G.get()", "G.n = 9"),
        (PLAIN + "G = C()", "G.get()", "C.get = lambda self: 9"),
        (PLAIN + "G = C().get", "G()", "C.n = 9"),
        (PLAIN + "G = [C()]", "G[0].n", "C.n = 9"),
        (PLAIN + "G = C()", "getattr(G, 'm', 2)", "G.m = 9"),
        (PLAIN + " size = property(lambda self: N)\nN = 2\nG = C()", "G.size", "N = 9"),
        (PLAIN + " def __len__(self): return self.n\nG = C()", "len(G)", "G.n = 9"),
        (PLAIN + " def __getitem__(self, k): return N\nN = 2\nG = C()", "G[0]", "N = 9"),
        (PLAIN + " def __bool__(self): return self.n == 2\nG = C()", "2 if G else 9", "G.n = 0"),
        (PLAIN + " def __mul__(self, k): return self.n * k\nG = C()", "G * 1", "C.n = 9"),
        (PLAIN + " def __iter__(self): return iter([self.n])\nG = C()", "sum(G)", "G.n = 9"),
        ("@dataclass\nclass D:\n n: int\nG = D(2)", "(G if i == 0 else D(i)).n", "G.n = 9"),
        ("@dataclass\nclass D:\n n: int\nG, H = D(2), D(2)", "2 if G == H else 9", "G.n = 9"),
        ("@dataclass\nclass D:\n n: int\n def get(self): return 2", "D(i).get()", "D.get = lambda self: 9"),
        ("G = enum.Enum('G', {'A': 2})", "G.A.value", "G = enum.Enum('G', {'A': 9})"),
        ("def f(): return g()\ndef g(): return 2", "f()", "def g(): return 9"),
        ("def f(): return 2\ndef g(): return 9", "f()", "f.__code__ = g.__code__"),
        ("G = [2]\ndef f(items=G): return items[0]", "f()", "G[0] = 9"),
        ("G = [lambda: 2]", "G[0]()", "G[0] = lambda: 9"),
        ("G = [2]\nf = functools.partial(lambda items: items[0], G)", "f()", "G[0] = 9"),
        (
            "def make(n):\n def change():\n  nonlocal n\n  n = 9\n return lambda: n, change\nf, g = make(2)",
            "f()",
            "g()",
        ),
        ("G = 2", "comptime(G)", "G = 9"),
        ("G = 2\ndef f(): return G", "comptime(f())", "G = 9"),
        ("G = 2\n@cube\ndef f(n): return G", "comptime(f(0))", "G = 9"),
        ("G = [2]\ndef f(items=G): return items[0]", "comptime(f())", "G[0] = 9"),
        ("G = 2\nF = {'f': lambda: G}", "comptime(F['f']())", "G = 9"),
        ("G = 2\nF = functools.partial(lambda n: G, 1)", "comptime(F())", "G = 9"),
        ("def f(): return abs(-2)", "comptime(f())", "abs = lambda n: 9"),
        (
            PLAIN + "class D(C):\n def get(self): return super().get()\nG = D()",
            "comptime(G.get())",
            "C.n = 9",
        ),
        (PLAIN + "G = C().get", "comptime(G())", "C.n = 9"),
        ("import types\nM = types.ModuleType('m')\nM.n = 2\ndef f(): return M.n", "comptime(f())", "M.n = 9"),
        (
            "import types\nM = types.ModuleType('m')\nM.n = 2\ndef f(m): return m.n",
            "comptime(f(M))",
            "M.n = 9",
        ),
    ],
)
def test_a_change_reaches_the_next_launch(setup, expression, change):
    names = run_cell(f"{setup}\n@cube\ndef kernel(out):\n i = UNIT_POS\n out[0] = {expression}")
    with cb.use(cb.client("simulator")):
        out = cb.zeros(1, f32)

        def launch():
            names["kernel"][1, 1](out)
            return out.read()[0]

        names["launch"] = launch
        assert launch() == 2
        (first,) = names["kernel"].variants
        assert launch() == 2 and names["kernel"].variants == [first]
        run_cell(change, names)
        assert launch() == 9


def test_a_warm_launch_notices_too(client):
    names = run_cell("G = [2]\n@cube\ndef kernel(out):\n out[0] += G[0]")
    out = cb.zeros(1, i32)
    for gain in (2, 9):
        names["G"][0] = gain
        for _ in range(5):
            names["kernel"][1, 1](out)
    assert out.read().tolist() == [55]


def test_running_a_cell_of_constants_again_compiles_nothing(client):
    constants = "A, B, C = 0.5 + 1e6, (1, 2000), [3.0]"
    names = run_cell(f"{constants}\n@cube\ndef kernel(out):\n out[0] = int(A + B[0] + C[0])")
    launched(names["kernel"])
    before = names["kernel"].variants
    run_cell(constants, names)
    assert launched(names["kernel"]) == [1000004]
    assert names["kernel"].variants == before


def test_a_name_may_be_defined_after_the_kernel_and_deleted(client):
    names = run_cell("@cube\ndef kernel(out: Tensor[i32]):\n out[0] = LATE")
    names["LATE"] = 4
    assert launched(names["kernel"]) == [4]
    del names["LATE"]
    with pytest.raises(cb.SourceError, match="LATE is not defined"):
        launched(names["kernel"])


@pytest.mark.parametrize(
    ("value", "said"),
    [
        ([threading.Lock(), 2], "can't tell when this list changes"),
        (np.zeros(2**20, f32), "too large to capture"),
        ([0] * 2**21, "too large to capture"),
    ],
    ids=["lock", "array", "list"],
)
def test_what_cannot_be_watched_is_refused(client, value, said):
    names = run_cell("@cube\ndef kernel(out):\n out[0] = G[1]")
    names["G"] = value
    with pytest.raises(cb.SourceError, match=said):
        launched(names["kernel"])


def test_comptime_may_call_installed_packages(client):
    kernel = kernel_of("""
        import fractions, statistics
        def kernel(out):
            out[0] = comptime(int(statistics.median(np.linspace(0, 8, 5)) / fractions.Fraction(1, 2)))
    """)
    assert launched(kernel) == [8]


class Shape(enum.Enum):
    SQUARE = enum.auto()
    CUBE = enum.auto()


def test_only_the_arm_taken_is_compiled(client):
    @cube
    def kernel(mode: Comptime, x, out):
        match mode:
            case Shape.SQUARE:
                out[0] = x[0] ** 2
            case Shape.CUBE:
                out[0] = x[0] ** 3
            case "corner":
                out[0] = x[0, 0]
            case ("pad", int(amount)) if amount > 0:
                out[0] = x[0] + amount
            case None:
                out[0] = undefined
            case _:
                raise ValueError(f"no mode {mode}")

    x = np.array([3], i32)
    assert [launched(kernel, mode, x)[0] for mode in (Shape.SQUARE, Shape.CUBE, ("pad", 2))] == [9, 27, 5]
    assert launched(kernel, "corner", x.reshape(1, 1)) == [3]
    with pytest.raises(cb.SourceError, match="ValueError: no mode 7"):
        launched(kernel, 7, x)


def test_equal_values_that_compile_differently_stay_apart(client):
    @cube
    def kernel(value: Comptime, out):
        out[0] = isinstance(value, bool) + 2 * isinstance(value, float) + 4 * (copysign(1, value) < 0)

    assert [launched(kernel, value)[0] for value in (0, False, 0.0, -0.0)] == [0, 1, 2, 6]


def test_types_and_functions_as_arguments(client):
    @cube
    def triple(n):
        return 3 * n

    @cube
    def kernel(function, dtype, size: Comptime[int], out, *, offset=1):
        cells = local_array(size, dtype)
        cells[-1] = function(100 + UNIT_POS)
        out[0] = cells[size - 1] + offset

    assert launched(kernel, triple, u8, 3, dtype="f4") == [45]
    assert launched(kernel, lambda n: n // 8, np.dtype("i4"), 1, dtype="f4") == [13]
    assert launched(kernel, sqrt, f32, 2, dtype="f4") == [11]
