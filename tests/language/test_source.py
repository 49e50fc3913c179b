"""Source as people type it and keep it."""

import importlib
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import cubenb as cb
from cubenb.lang import *
from tests.language.support import kernel_of, launched, run_cell

CLEAN = '''\
from cubenb.lang import *

def double(größe):
    return 2 * größe

@cube
def kernel(out):
    """A docstring, 100% naïve!"""
    for i in range(len(out)):  # é, then a comment?
        été = "é"; out[i] = double(i) + \\
            (1 +
  1) % 3
    if len(out) > 3: ñ = "ñ"; out[len(out)] = 1
'''

SAVED = {
    "clean": CLEAN.encode(),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "tabs": CLEAN.replace("    ", "\t").encode(),
    "two spaces": CLEAN.replace("    ", "  ").encode(),
    "bom": CLEAN.encode("utf-8-sig"),
    "latin-1": ("# coding: latin-1\n" + CLEAN).encode("latin-1"),
    "no last line end": CLEAN.rstrip().encode(),
    "leading blanks": ("\n  \n# a comment\n\n" + CLEAN).encode(),
    "form feed": CLEAN.replace("\n\n@", "\n\f\n@").encode(),
    "line separator": CLEAN.replace("naïve", "na\u2028ïve\x85").encode(),
    "postponed annotations": (
        "from __future__ import annotations\n" + CLEAN.replace('(out):\n    "', '(out: Tensor[i32]):\n    "')
    ).encode(),
    "indented": CLEAN.replace("\n", "\n ").replace("from", "if True:\n from").encode(),
    "long decorator": CLEAN.replace("@cube", "@cube(\n  loop_limit=99,\n)\n# a comment\n").encode(),
}


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Save some bytes as a module, and import it."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def load(data):
        (tmp_path / "typed_in.py").write_bytes(data)
        return importlib.import_module("typed_in")

    yield load
    sys.modules.pop("typed_in", None)


@pytest.mark.parametrize("form", SAVED)
def test_files_as_they_are_saved(client, load, form):
    kernel = load(SAVED[form]).kernel
    assert launched(kernel, size=3) == [2, 4, 6]
    with pytest.raises(cb.KernelFault) as caught:
        launched(kernel, size=4)
    span = caught.value.span
    assert span.text[span.column : span.end_column] == "out[len(out)]"


def test_editing_a_file_changes_nothing_until_it_is_reloaded(client, load):
    module = load(CLEAN.encode())
    load(CLEAN.replace("(1 +", "(10 +  1 +").encode())
    assert launched(module.kernel, size=2) == [2, 4]
    assert launched(importlib.reload(module).kernel, size=2) == [0, 2]


def test_a_plain_helper_whose_file_was_edited_is_never_misread(client, load):
    module = load(CLEAN.encode())
    load(CLEAN.replace("2 * größe", "30 * größe").encode())
    with pytest.raises(cb.SourceError, match="changed since"):
        launched(module.kernel, size=2)


def test_lambdas_on_one_line(client):
    kernel = kernel_of("""
        f, g, h = lambda n: n + 1, lambda n: n * 10, (lambda k: lambda n: n - k)(3)
        def kernel(out):
            out[:] = f(UNIT_POS), g(f(UNIT_POS)), h(UNIT_POS)
    """)
    assert launched(kernel, size=3) == [1, 10, -3]


def test_two_definitions_with_one_name(client):
    names = run_cell("def kernel(out): out[0] = 1\nfirst = kernel\ndef kernel(out): out[0] = 2")
    assert [launched(cube(names[name])) for name in ("first", "kernel")] == [[1], [2]]


def test_private_names_in_a_class(client):
    kernel = kernel_of("""
        @dataclass
        class Box:
            __size: int
            def __twice(self): return 2 * self.__size
            def get(self): return self.__twice()
        def kernel(out): out[0] = Box(UNIT_POS + 4).get()
    """)
    assert launched(kernel) == [8]


def test_source_that_python_keeps_nowhere():
    code = (
        "import numpy as np\nfrom cubenb.lang import *\n@cube\ndef kernel(x): x[0] = 7\n"
        "import cubenb as cb\ncb.use(cb.client('simulator'))\nkernel[1, 1](x := np.zeros(1, 'i4'))\nprint(x)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[7]\n"


def test_exec(client):
    exec("def kernel(out):\n out[0] = 3\nkernel = cube(kernel)", names := {"cube": cube})
    assert launched(names["kernel"]) == [3]


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("async def kernel(out): pass", "is async"),
        ("def kernel(out):\n yield 1", "can't yield"),
        ("def kernel(out, *rest): pass", r"can't take \*"),
        ("def kernel(out: 'Missing'): pass", "can't be evaluated"),
        ("kernel = lambda out: 1", "can't return a value"),
    ],
)
def test_what_is_no_kernel(client, source, said):
    with pytest.raises(cb.SourceError, match=said):
        launched(kernel_of(source))


def test_a_fully_annotated_kernel_is_checked_when_defined():
    with pytest.raises(cb.SourceError, match="must be an integer") as caught:
        kernel_of("def kernel(x: Tensor[f32]):\n x[0.5] = 1")
    assert pickle.loads(pickle.dumps(caught.value)).span == caught.value.span


def test_threads_compile_at_once(client):
    def work(k):
        kernel = kernel_of(f"def kernel(out):\n out[0] = comptime({k} + 1) + sum(j for j in range({k}))")
        kernel[1, 1](out := cb.zeros(1, i32, client=client))
        return out.read()[0]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(12))) == [k + 1 + sum(range(k)) for k in range(12)]
