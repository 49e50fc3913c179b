"""`sum`, `max`, `next` and the like of a generator expression, rewritten as the loops that they stand for."""

from __future__ import annotations

import ast
import functools
import math
from typing import Any

from cubenb.compiler.source import SYNTAX_LOCK

_EXTREME = """
def {0}(items):
    found = False
    if True:
        item = ...
        if not found or item {1} chosen:
            chosen = item
        found = True
    assert found, "{0}() has no items to choose from"
    return chosen
"""
_NEXT = """
def next(items, *defaults):
    return ...
    for default in defaults:
        return default
    assert False, "next() found no item, and has no default"
"""
FOLDS: dict[Any, str] = {
    sum: "def sum(items, total=0):\n total = total + ...\n return total",
    math.prod: "def prod(items, total=1):\n total = total * ...\n return total",
    any: "def any(items):\n if ...: return True\n return False",
    all: "def all(items):\n if not ...: return False\n return True",
    next: _NEXT,
    min: _EXTREME.format("min", "<"),
    max: _EXTREME.format("max", ">"),
}
"""Functions in which `...` stands for the item. The statement that holds it goes inside the loops."""


@functools.lru_cache(maxsize=256)
def fold_function(fold: Any, generator: Any) -> ast.FunctionDef:
    """The function for a fold. It takes the generator's first iterable, which is evaluated outside it."""
    with SYNTAX_LOCK:
        function = ast.parse(FOLDS[fold]).body[0]
    assert isinstance(function, ast.FunctionDef)
    place = next(k for k, statement in enumerate(function.body) if "..." in ast.unparse(statement))
    for node in list(ast.walk(function)):
        ast.copy_location(node, generator)
        if isinstance(node, ast.Name):
            node.id = _private(node.id)
        elif isinstance(node, ast.arg):
            node.arg = _private(node.arg)
        for name, child in ast.iter_fields(node):
            if isinstance(child, ast.Constant) and child.value is Ellipsis:
                setattr(node, name, generator.elt)
    statement = function.body[place]
    first = ast.copy_location(ast.Name(_private("items"), ast.Load()), generator.generators[0].iter)
    for part in reversed(generator.generators):
        for test in reversed(part.ifs):
            statement = ast.copy_location(ast.If(test, [statement], []), test)
        items = first if part is generator.generators[0] else part.iter
        statement = ast.copy_location(ast.For(part.target, items, [statement], []), generator)
    function.body[place] = statement
    return function


def _private(name: str) -> str:
    """A name that can't hide one of the user's."""
    return f"{name}'"
