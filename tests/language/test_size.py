"""Deep and long kernels are right, and those past a stated limit are refused quickly and in little memory."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import cubenb as cb
from cubenb.compiler.frontend import limits
from tests.language.support import launched, run_cell


def each(count, template, joiner="\n"):
    return joiner.join(template.replace("#", str(k)) for k in range(count))


def nested(depth, header, innermost, after=None):
    lines = [" " * (k + 1) + header.replace("#", str(k)) for k in range(depth)]
    lines.append(" " * (depth + 1) + innermost)
    lines += [" " * (k + 1) + after.replace("#", str(k)) for k in reversed(range(depth)) if after]
    return "\n".join(lines)


def exits(depth):
    """Nested conditions, each after an early return."""
    lines = ["if n == # + 64: return", "if n > #:"]
    steps = (" " * (k + 1) + line.replace("#", str(k)) for k in range(depth) for line in lines)
    return "\n".join(steps).replace("return", "return 5 * n") + "\n" + " " * (depth + 1) + "n += 1"


DEEP = {
    "early returns": each(100, " if n == #: return # * n + 1") + "\n return -1",
    "elifs": " if n < 0: r = 7\n" + each(100, " elif n == #: r = # * n") + "\n else: r = -1\n return r",
    "match cases": " match n:\n" + each(100, "  case #: r = n + # * 3") + "\n  case _: r = -1\n return r",
    "conditionals": " return " + each(100, "# * 3 if n == # else ", "") + "-1",
    "continues": " r = 0\n for k in range(3):\n"
    + each(100, "  if n + k == #: continue\n  r += 1")
    + "\n return r",
    "breaks": " r = 0\n while r < 250:\n" + each(100, "  if r == 2 * n: break\n  r += 1") + "\n return r",
    "unrolled breaks": " for k in unroll(range(100)):\n  if k * k > 70 * n: break\n return k",
    "ands": " return " + each(100, "1000 // (n - # or 1) != n", " and "),
    "guarded ands": " return " + each(100, "(n != # and 1000 // (n - #) != 0)", " and "),
    "chained comparisons": " return -9 < " + each(30, "n * 0 + # + (n == #)", " < "),
    "nested ifs": " r = 0\n" + nested(limits.MAX_NESTING, "if n > #:", "r = 1000", "r += 1") + "\n return r",
    "nested loops": " r = 0\n" + nested(16, "for k# in range(1 + (n == #)):", "r += 1.5") + "\n return r",
    "nested whiles": " r = 0\n"
    + nested(12, "while r <= # + n:", "r += 1", "if r == 2 * #: return -r")
    + "\n return r",
    "nested ifs with returns": exits(31) + "\n return n",
    "a long sum": " return " + each(900, "(n & #)", " + "),
    "deep calls": " return level(n, 30)",
}


@pytest.mark.parametrize("name", DEEP)
def test_deep_control_flow(client, name):
    names = run_cell(f"""
def level(n, depth):
 if n == depth or depth == 0: return depth
 return level(n, depth - 1) + 2 if depth else 0
def function(n):
{DEEP[name]}
@cube
def kernel(out):
 out[UNIT_POS] = function(UNIT_POS - 2)
""")
    wanted = [names["function"](n - 2) for n in range(128)]
    assert launched(names["kernel"], size=128, units=128, dtype="f4") == wanted


def test_kernels_at_the_limits(client):
    kernel = run_cell(f"""
@cube
def kernel(out):
    cells = local_array({limits.MAX_LOCAL_SCALARS // 8}, i32)
    total = 0
    for k in unroll(range({limits.MAX_UNROLL})):
        total += k
    items = [k for k in range({limits.MAX_UNROLL})]
    cells[UNIT_POS + 5] = total
    out[0] = cells[5] + items[-1]
""")["kernel"]
    assert launched(kernel) == [sum(range(limits.MAX_UNROLL)) + limits.MAX_UNROLL - 1]


TOO_LARGE = {
    " for k in unroll(range(10**12)): out[0] += k": "items at compile time",
    " for i in unroll(range(4000)):\n  for j in unroll(range(4000)): out[i] += j": "operations",
    " for i in unroll(range(4000)):\n  for j in unroll(range(4000)): pass": "steps",
    " out[0] = twice(out[0], 30)": "after unrolling and inlining",
    " out[0] = forever(1)": "nested more than",
    " out[0] = sum([[[k for k in range(999)] for j in range(999)] for i in range(999)][0][0])": "steps",
    nested(limits.MAX_NESTING + 1, "if out[#]:", "out[0] = 1"): "nested more than",
    " out[0] = " + "-" * 900 + "out[0]": "nested too deeply",
    " n = out[0]\n" + exits(39).replace(" 5 * n", ""): "with its early exits",
    " a = local_array(10**9, f32)": "at most 2048",
    " a = local_array((2**20, 2**20), f32)": "can't have the shape",
    " for k in unroll(range(4000)): out[k] = local_array(2048, i32)[out[0]]": "numbers in local arrays",
    " out[0] = len([0] * 10**10)": "items at compile time",
    " out[0] = len('ab' * 10**10)": "items at compile time",
    " t = (1,)\n for k in unroll(range(99)): t = t + t": "items at compile time",
    " t = (1,)\n for k in unroll(range(99)): t = t, t": "items at compile time",
    " t = 'a'\n for k in unroll(range(99)): t = f'{t}{t}'": "items at compile time",
    " t = 'a'\n for k in unroll(range(99)): t += t": "items at compile time",
    " t = [1]\n for k in unroll(range(99)): t = [t, t]\n print(t)": "steps",
    " t = [out[0]]\n for k in unroll(range(99)): t = [t, t]\n u = t if out[0] else [t, t]": "steps",
    " t = []\n t.append(t)\n print(t)": "nested too deeply",
    " for p in itertools.product(range(99), repeat=99): pass": "items at compile time",
    " out[0] = sorted(out[k] for k in range(4000))[0]": "operations",
    " out[0] = 10**10**10 % 7": "bits",
    " out[0] = (1 << 10**12) % 7": "bits",
    " n = 3\n for k in unroll(range(99)): n *= n": "bits",
    " print(f'{1:9999999999}')": "format",
    each(limits.MAX_SOURCE_CHARACTERS // 10, " out[0] = #"): "characters",
}


def refuse_all():
    import resource

    with cb.use(cb.client("simulator")):
        resource.setrlimit(resource.RLIMIT_CPU, (120, 120))
        in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (in_use + 2**29, in_use + 2**29))
        for body, said in TOO_LARGE.items():
            kernel = run_cell(f"""
def twice(n, depth): return twice(n, depth - 1) * twice(n, depth - 1) if depth else n
def forever(n): return forever(n + 1)
@cube
def kernel(out):
{body}""")["kernel"]
            with pytest.raises(cb.SourceError, match=said):
                kernel.compile(np.zeros(1, "i4"))


@pytest.mark.skipif(sys.platform != "linux", reason="caps on memory work on Linux alone")
def test_what_is_past_a_limit_is_refused_under_caps_on_time_and_memory():
    code = "from tests.language.test_size import refuse_all; refuse_all()"
    ran = subprocess.run(
        [sys.executable, "-c", code], cwd=Path(__file__).parents[2], capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stderr[-2000:]
