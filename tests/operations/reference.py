"""The tables of docs/operations.md. `python -m tests.operations.reference` brings them up to date."""

import math
import re
from pathlib import Path

import numpy as np

from cubenb import lang
from cubenb.compiler.frontend.context import FUNCTIONS
from cubenb.compiler.operations import OPERATIONS
from cubenb.dtypes import F16, F32, F64
from tests.operations.harness import INTERNAL

PAGE = Path(__file__).parents[2] / "docs" / "operations.md"
KINDS = {"b": "bool", "i": "integer", "f": "float"}
IN_PYTHON = {
    "add": "a + b", "subtract": "a - b", "multiply": "a * b", "divide": "a / b", "floor_divide": "a // b",
    "remainder": "a % b", "power": "a ** b", "negative": "-a", "absolute": "abs", "bitwise_and": "a & b",
    "bitwise_or": r"a \| b", "bitwise_xor": "a ^ b", "invert": "~a", "left_shift": "a << b",
    "right_shift": "a >> b", "equal": "a == b", "not_equal": "a != b", "less": "a < b",
    "less_equal": "a <= b", "greater": "a > b", "greater_equal": "a >= b", "min": "min", "max": "max",
    "exponent": "math.frexp(x)[1]",
}  # fmt: skip
FALSE_FRIENDS = ("floor", "ceil", "trunc", "remainder")
"""In `math`, these mean something else than in NumPy."""


def spellings(row):
    found = [IN_PYTHON[row.name]] if row.name in IN_PYTHON else []
    found += [row.name] * (row.name in lang.__all__)
    if row.name not in ("min", "max") and getattr(np, row.name, None) in FUNCTIONS:
        found.append(f"np.{row.name}")
    twin = row.name.replace("arc", "a")
    if getattr(math, twin, None) in FUNCTIONS and twin not in FALSE_FRIENDS:
        found.append(f"math.{twin}")
    return ", ".join(f"`{spelling}`" for spelling in found)


def table():
    lines = ["| Written as | Operands | Takes | f16 | f32 | f64 |", "|---|---|---|---|---|---|"]
    for row in OPERATIONS.values():
        if row.name not in INTERNAL:
            takes = ", ".join(name for kind, name in KINDS.items() if kind in row.kinds)
            ulps = [str(row.tolerance(dtype)) if "f" in row.kinds else "" for dtype in (F16, F32, F64)]
            lines.append(f"| {' | '.join([spellings(row), str(row.arity), takes, *ulps])} |")
    return "\n".join(lines) + "\n"


def current_page():
    return re.sub(r"\| Written as .*\n(\|.*\n)*", lambda _: table(), PAGE.read_text(encoding="utf-8"))


if __name__ == "__main__":
    PAGE.write_text(current_page(), encoding="utf-8")
