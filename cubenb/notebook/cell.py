"""The text of a `%%cube` cell: tidying it as people type it, and running it."""

from __future__ import annotations

import ast
import builtins
import linecache
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from cubenb import lang
from cubenb.errors import SourceError, Span

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

_MAGIC_LINE = re.compile(r"[ \t]*%%cube(?=[\s#]|$)")
_DECORATOR = "__cube__"
_VOCABULARY = {name: getattr(lang, name) for name in lang.__all__}


def lift_magic_line(lines: list[str]) -> list[str]:
    """An input transformer that lets comments stand above `%%cube`, where IPython allows nothing."""
    for number, line in enumerate(lines):
        if found := _MAGIC_LINE.match(line):
            indent = line[: line.index("%")]
            body = [later.removeprefix(indent) for later in lines[number + 1 :]]
            return [f"%%cube {line[found.end() :].strip()}\n", *body]
        if line.strip() and not line.lstrip().startswith(("#", "//")):
            break
    return lines


def magic_line_number(whole_cell: str) -> int:
    """Which line of the cell, as it was typed, holds the magic."""
    lines = unix_lines(whole_cell).split("\n")
    return next((number for number, line in enumerate(lines, 1) if _MAGIC_LINE.match(line)), 1)


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def run(shell: InteractiveShell, body: str, magic_line: int, define: Callable[[Any], Any]) -> Any:
    """Run the body with `define` decorating each top-level function. Return its last expression's value."""
    __tracebackhide__ = True
    file, module = _parse(shell, "\n" * (magic_line - 1) + "# %%cube\n" + _dedent(unix_lines(body)))
    for node in module.body:
        if isinstance(node, ast.FunctionDef):
            # It goes just outside a `@cube` that is there already, and otherwise inside all decorators.
            decorators = node.decorator_list
            place = next((n for n, each in enumerate(decorators) if _is_cube(each)), len(decorators))
            line = decorators[place].lineno if place < len(decorators) else node.lineno
            decorators.insert(place, ast.Name(_DECORATOR, ast.Load(), lineno=line, col_offset=0))
    last = module.body[-1] if module.body else None
    if isinstance(last, ast.Expr):
        module.body.pop()

    # A function keeps the builtins that its globals had when it was made, so the vocabulary stays with it.
    namespace = shell.user_global_ns
    usual = namespace.get("__builtins__", builtins)
    namespace["__builtins__"] = {**vars(builtins), **_VOCABULARY, _DECORATOR: define}
    try:
        exec(_compile(module, file, "exec"), namespace)
        if isinstance(last, ast.Expr):
            return eval(_compile(ast.Expression(last.value), file, "eval"), namespace)
        return None
    finally:
        namespace["__builtins__"] = usual


def _dedent(body: str) -> str:
    """Unlike `textwrap.dedent`, this isn't stopped by a comment or a string that reaches the margin."""
    first = re.search(r"^([ \t]*)[^\s#]", body, re.MULTILINE)
    indent = first[1] if first else ""
    return "\n".join(line.removeprefix(indent) for line in body.split("\n"))


def _parse(shell: InteractiveShell, text: str) -> tuple[str, ast.Module]:
    """Parse the text, and put it where tracebacks and the compiler look for source."""
    try:
        module = ast.parse(text)
    except SyntaxError as error:
        # It may hold line magics, such as `%time kernel[4, 64](x)`.
        try:
            lines = shell.input_transformer_manager.do_token_transforms(_lines(text))
            module = ast.parse(text := "".join(lines))
        except SyntaxError as later:
            worst = later if (later.lineno or 0) > (error.lineno or 0) else error
            raise _source_error(worst, "<cell>", _lines(text)) from None
    except (RecursionError, MemoryError, ValueError) as error:
        reason = f"Python can't parse this cell: {error or 'it is nested too deeply'}"
        raise SourceError(reason, fix="Split long expressions over several statements.") from None
    file = shell.compile.cache(text, _execution_count(shell))
    linecache.cache[file] = (len(text), None, _lines(text), file)
    return file, module


def _execution_count(shell: InteractiveShell) -> int:
    running = shell.displayhook.exec_result
    return getattr(running, "execution_count", None) or shell.execution_count


def _lines(text: str) -> list[str]:
    """`str.splitlines` would also break at form feeds and the like, which Python's parser doesn't."""
    return [line + "\n" for line in text.removesuffix("\n").split("\n")]


def _compile(tree: Any, file: str, mode: str) -> Any:
    try:
        return compile(ast.fix_missing_locations(tree), file, mode, dont_inherit=True)
    except SyntaxError as error:
        raise _source_error(error, file, linecache.getlines(file)) from None
    except RecursionError:
        reason = "this cell is nested too deeply for Python"
        raise SourceError(reason, fix="Split long expressions over several statements.") from None


def _source_error(error: SyntaxError, file: str, lines: list[str]) -> SourceError:
    number = min(error.lineno or 1, len(lines))
    text = lines[number - 1].rstrip("\n")
    start = min(max(0, (error.offset or 1) - 1), len(text))
    end = (error.end_offset or 0) - 1 if error.end_lineno == error.lineno else len(text)
    if isinstance(error, IndentationError):
        fix = "Indent each block alike, with only spaces or only tabs."
    elif re.search(r"@compute|\bfn \w+\(", "".join(lines)):
        fix = "For shader text, start the cell with `%%cube --lang wgsl NAME`."
    else:
        fix = "Correct the syntax at the mark: a `%%cube` cell is Python."
    return SourceError(error.msg, Span(file, number, start, max(end, start + 1), text), fix)


def _is_cube(decorator: ast.expr) -> bool:
    called = decorator.func if isinstance(decorator, ast.Call) else decorator
    return ast.unparse(called).rpartition(".")[2] == "cube"
