"""Finding the text and the syntax tree of a Python function."""

from __future__ import annotations

import ast
import dis
import functools
import inspect
import linecache
import os
import sys
import sysconfig
import threading
import time
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from types import CodeType, FrameType, FunctionType, ModuleType

from cubenb.errors import SourceError, Span

Definition = ast.FunctionDef | ast.Lambda

SYNTAX_LOCK = threading.RLock()
"""Held to parse or compile a syntax tree: CPython 3.11 fails if two threads are at it together."""

_RELOAD = "Reload the module, with importlib.reload or %autoreload, or run the cell again."
_STARTED = time.time()
_LIBRARIES = ("<frozen ", *{sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")})
_DEFINED_IN_PYTHON = 1 << 9
"""The flag of a heap type."""


@dataclass(frozen=True)
class SourceFile:
    """A cell or a file, as it was when a function was defined in it."""

    name: str
    text: str

    @functools.cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    def span(
        self, node: ast.expr | ast.stmt | ast.pattern | ast.arg, function: str, caller: Span | None
    ) -> Span:
        """The part of a node that is on its first line."""
        text = self.lines[node.lineno - 1]
        start, end = node.col_offset, node.end_col_offset if node.end_lineno == node.lineno else None
        if not text.isascii():
            start, end = len(text.encode()[:start].decode()), len(text.encode()[:end].decode())
        return Span(self.name, node.lineno, start, end or len(text), text, function, caller)

    def definition(self, code: CodeType) -> Definition:
        """The `def` or `lambda` that was compiled to `code`."""
        found = _definitions(self.text).get((code.co_name, code.co_firstlineno), [])
        if len(found) > 1:
            found = sorted((node for node in found if _covers(node, code)), key=lambda node: -node.col_offset)
        if not found and code.co_flags & (inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR):
            raise SourceError(f"{code.co_name} is async, which a kernel can't be", fix="Use a plain def.")
        if not found:
            raise SourceError(
                f"{code.co_name} is no longer at line {code.co_firstlineno} of {self.name}",
                fix=_RELOAD,
            )
        return found[0]


def source_of(function: FunctionType) -> SourceFile:
    code = function.__code__
    linecache.checkcache(code.co_filename)
    text = "".join(linecache.getlines(code.co_filename, function.__globals__))
    if code.co_filename == "<string>":  # `exec` shares this name with `python -c`, whose text 3.13 caches.
        text = ""
    text = text or next((text for text in _texts_being_run(code) if _compiles_to(text, code)), "")
    if not text:
        raise SourceError(
            f"the source of {code.co_name} can't be found",
            fix="Define kernels and their helpers in a notebook cell or a .py file.",
        )
    return SourceFile(code.co_filename, text.replace("\r\n", "\n").replace("\r", "\n"))


def require_unedited(function: FunctionType, source: SourceFile) -> None:
    """For source that is read long after its import: refuse it if it isn't what the function does."""
    code = function.__code__
    is_module = function.__globals__.get("__file__") == source.name and os.path.exists(source.name)
    if is_module and os.path.getmtime(source.name) > _STARTED and not _compiles_to(source.text, code):
        raise SourceError(f"{source.name} has changed since {code.co_name} was imported", fix=_RELOAD)


def is_library(value: object) -> bool:
    """Whether it is a function, class or module of Python itself or of an installed package."""
    if isinstance(value, FunctionType):
        return value.__code__.co_filename.startswith(_LIBRARIES)
    if isinstance(value, type):
        return not value.__flags__ & _DEFINED_IN_PYTHON or _is_installed(sys.modules.get(value.__module__))
    return isinstance(value, ModuleType) and (
        value.__name__ in sys.builtin_module_names or _is_installed(value)
    )


def _is_installed(module: ModuleType | None) -> bool:
    is_main = module is None or module.__name__ == "__main__"
    return not is_main and str(vars(module).get("__file__")).startswith(_LIBRARIES)


def nested_code(code: CodeType) -> Iterator[CodeType]:
    """A code object and all those inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested_code(constant)


def _texts_being_run(code: CodeType) -> Iterator[str]:
    """Strings in the calling frames that may hold a definition: `%%time` and `exec` register none."""
    mark = "lambda" if code.co_name == "<lambda>" else f"def {code.co_name}"
    frame: FrameType | None = sys._getframe()
    while frame := frame and frame.f_back:
        held = [*frame.f_locals.values(), *frame.f_code.co_consts]
        yield from (value for value in held if type(value) is str and mark in value)
    yield from (text for flag, text in zip(sys.orig_argv, sys.orig_argv[1:], strict=False) if flag == "-c")


def _compiles_to(text: str, code: CodeType) -> bool:
    try:
        with SYNTAX_LOCK, warnings.catch_warnings(action="ignore"):
            module = compile(text, code.co_filename, "exec", dont_inherit=True)
    except (SyntaxError, ValueError):
        return False
    twins = (inner for inner in nested_code(module) if inner.co_firstlineno == code.co_firstlineno)
    return any(inner.co_name == code.co_name and _steps(inner) == _steps(code) for inner in twins)


def _steps(code: CodeType) -> list[tuple[str, str]]:
    """What some code does, less the details that depend on what was compiled along with it."""
    return [
        (step.opname.replace("METHOD", "ATTR"), "" if step.opcode in dis.hasjrel else repr(step.argval))
        for inner in nested_code(code)
        for step in dis.get_instructions(inner)
        if step.opname not in ("PUSH_NULL", "EXTENDED_ARG") and not isinstance(step.argval, CodeType)
    ]


@functools.lru_cache(maxsize=32)
def _definitions(text: str) -> dict[tuple[str, int], list[Definition]]:
    found: dict[tuple[str, int], list[Definition]] = {}
    for node in ast.walk(_parse(text)) if "lambda" in text else _statements(_parse(text)):
        if isinstance(node, ast.Lambda):
            found.setdefault(("<lambda>", node.lineno), []).append(node)
        elif isinstance(node, ast.FunctionDef):
            first = node.decorator_list[0] if node.decorator_list else node
            found.setdefault((node.name, first.lineno), []).append(node)
    return found


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """Every statement, which is much quicker to list than every node."""
    pending = [node]
    while pending:
        yield (node := pending.pop())
        for name in ("body", "orelse", "finalbody", "handlers", "cases"):
            pending += getattr(node, name, ())


def _parse(text: str) -> ast.Module:
    """Parse a file, or a cell as it was typed, with its magics and shell lines."""
    lines = text.split("\n")
    with SYNTAX_LOCK, warnings.catch_warnings(action="ignore"):
        while True:
            try:
                return ast.parse("\n".join(lines))
            except (RecursionError, MemoryError):
                raise SourceError(
                    "the source is nested too deeply", fix="Split it into statements."
                ) from None
            except SyntaxError as error:
                place = min(error.lineno or 1, len(lines)) - 1
                stand_in = lines[place].removesuffix(lines[place].lstrip()) + "pass"
                if lines[place] == stand_in or not any(mark in lines[place] for mark in "%!?"):
                    raise SourceError(f"the source doesn't parse: {error}") from None
                lines[place] = stand_in


def _covers(node: Definition, code: CodeType) -> bool:
    """Whether a lambda's body holds all of the code's instructions."""
    body = node.body if isinstance(node, ast.Lambda) else node
    first, last = (body.lineno, body.col_offset), (body.end_lineno or 0, body.end_col_offset or 0)
    return all(
        first <= (line or 0, start or 0) and (end_line or 0, end) <= last
        for line, end_line, start, end in code.co_positions()
        if end
    )
