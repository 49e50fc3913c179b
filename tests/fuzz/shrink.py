"""The least part of a random kernel that still goes wrong: `python -m tests.fuzz.shrink SEED`."""

import ast
import multiprocessing
import os
import signal
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from random import Random

import cubenb as cb
from tests.fuzz.compare import CUBE_DIM, arguments, compare, in_python, load, outputs
from tests.fuzz.programs import PRELUDE, Author


def _give_up(*_):
    raise TimeoutError


def goes_wrong(inputs, body):
    """Whether the device alone differs from Python. What doesn't end in Python never reaches the device."""
    signal.signal(signal.SIGVTALRM, _give_up)
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.2)
        in_python(PRELUDE + body, inputs)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        compare(PRELUDE + body, inputs, [cb.client("simulator")])
    except Exception:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        return False
    try:
        compare(PRELUDE + body, inputs, [cb.client("wgpu")])
    except AssertionError:
        return True
    return False


def _replacements(node):
    if isinstance(node, ast.stmt):
        return [[], *(getattr(node, name) for name in ("body", "orelse") if getattr(node, name, None))]
    if isinstance(node, ast.match_case):
        return [[]]
    if isinstance(node, ast.expr) and not isinstance(node, ast.Name | ast.Constant):
        inner = [child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]
        return [[other] for other in (*inner, *map(ast.Name, "aui"))]
    return []


def smaller(body, kinds):
    """The text with one node of those kinds removed or cut short, in every way, the shortest first."""
    tree, found = ast.parse(body), set()
    for parent in ast.walk(tree):
        for name, held in ast.iter_fields(parent):
            nodes = held if isinstance(held, list) else [held]
            for place, node in enumerate(nodes):
                for others in _replacements(node) if isinstance(node, kinds) else ():
                    changed = [*nodes[:place], *others, *nodes[place + 1 :]]
                    if not changed and name == "body":
                        changed = [ast.Pass()]
                    setattr(parent, name, changed if held is nodes else changed[0])
                    found.add(ast.unparse(tree) + "\n")
            setattr(parent, name, held)
    return sorted((text for text in found if len(text) < len(body)), key=lambda text: (len(text), text))


def shrink(body, wrong, pool):
    batch = os.cpu_count()
    for kinds in [(ast.stmt, ast.match_case), ast.expr] * 2 + [ast.stmt]:
        options, start = smaller(body, kinds), 0
        while tried := options[start : start + batch]:
            kept = [text for text, still in zip(tried, pool.map(wrong, tried), strict=True) if still]
            if kept:
                body, options = kept[0], smaller(kept[0], kinds)
            start += 0 if kept else batch
    return body


if __name__ == "__main__":
    random = Random(int(sys.argv[1]))
    body, inputs = Author(random).module().removeprefix(PRELUDE), arguments(random)
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        if not pool.submit(goes_wrong, inputs, body).result():
            sys.exit("The device agrees with Python, or the simulator doesn't.")
        body = shrink(body, partial(goes_wrong, inputs), pool)
    print(body, inputs, sep="\n")
    print(cb.cube(load(PRELUDE + body).kernel).compile(*inputs, *outputs(), cube_dim=CUBE_DIM).source)
