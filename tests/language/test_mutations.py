"""Whatever a kernel's source is turned into, compiling it either works or raises SourceError.

For a long run: `python -m tests.language.test_mutations FIRST_SEED COUNT`.
"""

import ast
import copy
import functools
import inspect
import random
import sys
import traceback
import warnings

import pytest

import cubenb as cb
from cubenb import vocabulary
from cubenb.compiler import compile_program
from cubenb.compiler.frontend.context import FUNCTIONS
from cubenb.compiler.signature import ComptimeSpec, ScalarSpec, Signature, TensorSpec
from cubenb.compiler.wgsl import write_shader
from cubenb.dtypes import F32, I32, U8, U32
from tests.language import programs
from tests.language.support import run_cell

ODDITIES = """
None if a else b; None if b else x
None; ...; True; -1; 0; 2**31; -(2**63); 2**70; 0.5; 1e39; math.inf; math.nan; 1j; 'text'; b'bytes'; (); []
{}; {1: 2}; (a,); [a, x]; (1, (2, 3)); x[:0]; x[::-1]; x.shape; x.dtype; x.flat; range(a); range(0)
slice(1); lambda: a; f'{a}'; UNIT_POS; CUBE_DIM; PLANE_DIM; u32(a); i64(a); u64(b); f16(a); f64(a)
u8(300 * a); f32(1); u32(7); np.str_('s'); np.complex64(1); a * 1j; Vector[f32, 3](a); Vector[bool, 2](a > 0)
Vector[f32, 2]; Vector; Tensor; Tensor[f32]; Comptime; int; str; shared_array(4, f32)
shared_array((2, 2), Vector[u8, 2]); local_array((2, 2), bool); Point(a); Point; Pair(a); START; Op.ADD; Op
Op(a); Level(b); Mode.READ; 'p' if a else 'q'; GRID; GRID[0]; WEIGHTS; SETTINGS; SCALER; np; object()
zip(x, x); enumerate((1, 2)); (k for k in x); print; print(a); sync_cube(); scaled; Tally()
comptime(iter([1])); comptime(np.zeros((0, 2))); comptime(np.array(['s'])); comptime([[1], [2, 3]]); x.sum
Point(a) if b else Pair(a); Miss() if a else Circle(b); [a].append; super(); a.dtype
"""
EXPRESSIONS = [part.strip() for part in ODDITIES.replace("\n", ";").split(";") if part.strip()]
STATEMENTS = ["return", "return a", "break", "continue", "sync_cube()", "assert a, b", "raise a", "a: b = x"]
STATEMENTS += [
    "a[b] = x",
    "a += b",
    "a.x = b",
    "print(a, b)",
    "for a in b: pass",
    "while a: b = x",
    "a, *b = x",
]
ATTRIBUTES = "x low value name shape size T dtype flat sum copy append stride fill type _replace".split()
BUILTINS = sorted(
    FUNCTIONS, key=lambda function: (getattr(function, "__name__", ""), type(function).__name__)
)
BUILTINS = [
    function for function in BUILTINS if "cubenb.compiler" not in str(getattr(function, "__module__", ""))
]
ARGUMENTS = [
    (ScalarSpec(I32), ScalarSpec(I32), TensorSpec(F32, 1, 0)),
    (ScalarSpec(I32, weak=True), ComptimeSpec(2), TensorSpec(F32, 1, 0, dense=False)),
    (ScalarSpec(F32, weak=True), ScalarSpec(U32), TensorSpec(U8, 2, 0)),
    (ScalarSpec(I32), ScalarSpec(I32, weak=True), TensorSpec(I32, 1, 0, width=4)),
]
KERNEL = """
@cube
def kernel(a, b, x, out):
    keep(mutant(a, b, x), out)
def keep(result, out):
    for value in result if isinstance(result, tuple) else (result,):
        if isinstance(value, (int, float, np.number)):
            out[0] += value
"""


@functools.cache
def originals():
    return [ast.parse(inspect.getsource(program)).body[0] for program in programs.PROGRAMS]


def slots(tree, kind):
    """Each place that holds a node of some kind, as a container and a key."""
    for node in ast.walk(tree):
        for name, held in ast.iter_fields(node):
            container, keys = (held, range(len(held))) if isinstance(held, list) else (vars(node), [name])
            yield from ((container, key) for key in keys if isinstance(container[key], kind))


def borrowed(dice, tree, kind):
    container, key = dice.choice([*slots(dice.choice([tree, tree, dice.choice(originals())]), kind)])
    return copy.deepcopy(container[key])


def expression(dice, tree, old, depth=2):
    def part():
        return (
            ast.unparse(expression(dice, tree, old, depth - 1))
            if depth and dice.random() < 0.7
            else ast.unparse(old)
        )

    def arguments():
        return ", ".join(part() for _ in range(dice.choice((1, 1, 2, 2, 3))))

    forms = [
        lambda: dice.choice(EXPRESSIONS),
        lambda: dice.choice(EXPRESSIONS),
        lambda: ast.unparse(borrowed(dice, tree, ast.expr)),
        lambda: f"BUILTINS[{dice.randrange(len(BUILTINS))}]({arguments()})",
        lambda: f"{dice.choice(vocabulary.__all__)}({part()}, {part()})",
        lambda: f"({part()}) {dice.choice('+ - * / // % ** << & @ < == != in is and or'.split())} ({part()})",
        lambda: f"({part()})[{part()}{dice.choice(['', '', ':', ':: -1', ', 0'])}]",
        lambda: f"({part()}).{dice.choice(ATTRIBUTES)}{dice.choice(['', '()', '(0)'])}",
        lambda: dice.choice(
            ["({}) if a else ({})", "({})({})", "[({}) for _ in ({})]", "comptime(({}, {}))"]
        ).format(part(), part()),
    ]
    return ast.parse(dice.choice(forms if depth else forms[:3])(), mode="eval").body


def mutant(dice):
    tree = copy.deepcopy(dice.choice(originals()))
    tree.name, tree.decorator_list = "mutant", []
    for _ in range(dice.choice((1, 1, 2, 3))):
        if dice.random() < 0.75:
            container, key = dice.choice([*slots(tree, ast.expr)])
            container[key] = expression(dice, tree, container[key])
        else:
            container, key = dice.choice([*slots(tree, ast.stmt)])
            new = dice.choice([borrowed(dice, tree, ast.stmt), ast.parse(dice.choice(STATEMENTS)).body[0]])
            container[key : key + dice.randrange(2)] = [new]
    return ast.unparse(tree)


def compiles(seed):
    """Whether the mutant of a seed compiles, or None if it isn't Python."""
    dice = random.Random(seed)
    with warnings.catch_warnings(action="ignore"):
        try:
            source = mutant(dice)
            names = run_cell(source + KERNEL, vars(programs) | {"BUILTINS": BUILTINS})
        except (SyntaxError, ValueError, IndexError):
            return None
        arguments = dice.choice([ARGUMENTS[0], dice.choice(ARGUMENTS)])
        try:
            write_shader(
                compile_program(names["kernel"], Signature((*arguments, TensorSpec(F32, 1, 1)), (8, 1, 1)))
            )
        except cb.SourceError as error:
            assert error.span and error.fix and str(error), source
            return False
        except Exception as error:
            error.add_note(f"seed {seed}:\n{source}")
            raise
    return True


@pytest.mark.parametrize("first", [0, 200])
def test_only_source_errors(first):
    outcomes = [compiles(seed) for seed in range(first, first + 200)]
    assert outcomes.count(True) > 10 and outcomes.count(False) > 10


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    outcomes, seen = [], set()
    for seed in range(first, first + count):
        try:
            outcomes.append(compiles(seed))
        except Exception as error:
            outcomes.append("crashed")
            frames = [
                f"{frame.name}:{frame.lineno}" for frame in traceback.extract_tb(error.__traceback__)[-4:]
            ]
            if (key := tuple(frames[-2:])) not in seen:
                seen.add(key)
                print(f"seed {seed}: {error!r:.150} at {' '.join(frames)}", flush=True)
    print({outcome: outcomes.count(outcome) for outcome in set(outcomes)})
