"""`sum`, `any` and `all` of a generator expression, rewritten as the loops that they stand for."""

from __future__ import annotations

import ast
import functools
from typing import Any

FOLDS: dict[Any, str] = {
    sum: "def sum(_total):\n _total = _total + ...\n return _total",
    any: "def any(_total):\n if ...: return True\n return False",
    all: "def all(_total):\n if not ...: return False\n return True",
}
"""A function whose first statement goes inside the loops, with `...` standing for the item."""


@functools.lru_cache(maxsize=256)
def fold_function(fold: Any, generator: Any) -> ast.FunctionDef:
    function = ast.parse(FOLDS[fold]).body[0]
    assert isinstance(function, ast.FunctionDef)
    for node in list(ast.walk(function)):
        ast.copy_location(node, generator)
        for name, child in ast.iter_fields(node):
            if isinstance(child, ast.Constant) and child.value is Ellipsis:
                setattr(node, name, generator.elt)
    statement = function.body[0]
    for part in reversed(generator.generators):
        for test in reversed(part.ifs):
            statement = ast.copy_location(ast.If(test, [statement], []), test)
        statement = ast.copy_location(ast.For(part.target, part.iter, [statement], []), generator)
    function.body[0] = statement
    return function
