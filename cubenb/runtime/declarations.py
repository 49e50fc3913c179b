"""What hand-written WGSL declares: its bindings, workgroup size and shared memory.

wgpu's compiler parses and validates the text, but has no way to be asked about it, and accepts too much
shared memory. So the module's declarations are read here, from the tokens of Pygments' WGSL lexer.
"""

from __future__ import annotations

import ast
import operator
import re
from collections.abc import Callable, Iterator
from typing import Any, Literal, NamedTuple

from cubenb.errors import Triple

MAX_TEXT_CHARACTERS = 2**20
MAX_STATEMENT_TOKENS = 10_000
"""wgpu's compiler recurses over an expression's terms."""

_SCALAR_BYTES = {"bool": 4, "f16": 2, "f32": 4, "f64": 8, "i32": 4, "u32": 4, "i64": 8, "u64": 8}
_SUFFIXES = {"f": "f32", "h": "f16", "i": "i32", "u": "u32"}
_OPERATORS: dict[type, Callable[..., int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: lambda a, b: abs(a) // abs(b) * (1 if a * b >= 0 else -1),
    ast.Mod: lambda a, b: abs(a) % abs(b) * (1 if a >= 0 else -1),
    ast.LShift: lambda a, b: a << min(b, 64),
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.USub: operator.neg,
}
_FUNCTIONS: dict[str, Callable[..., int]] = {"u32": int, "i32": int, "min": min, "max": max, "abs": abs}

Tokens = list[str]


class Unreadable(Exception):
    """The declarations can't be worked out. If the text is `unsafe`, the device mustn't see it either."""

    def __init__(self, reason: str, unsafe: bool = False) -> None:
        super().__init__(reason)
        self.unsafe = unsafe


class Resource(NamedTuple):
    name: str
    number: int
    access: Literal["read", "read_write", "uniform"]
    scalars: frozenset[str]
    """The scalar types that it is made of."""


class Declarations(NamedTuple):
    resources: list[Resource]
    """Those of group 0, in order of binding."""
    workgroup_size: Triple
    shared_bytes: int


class _Type(NamedTuple):
    size: int
    alignment: int
    scalars: frozenset[str]


class _Item(NamedTuple):
    keyword: str
    attributes: dict[str, list[Tokens]]
    template: Tokens
    rest: Tokens
    """All that follows the name."""


def _tokens(text: str) -> Tokens:
    from pygments.lexers.wgsl import WgslLexer
    from pygments.token import Comment

    code = "".join(" " if kind in Comment else part for kind, part in WgslLexer().get_tokens(text))
    tokens = re.findall(r"\w+|\S", code)
    ends = [-1, *(place for place, token in enumerate(tokens) if token in ";{}"), len(tokens)]
    if max(map(operator.sub, ends[1:], ends)) > MAX_STATEMENT_TOKENS:
        raise Unreadable(f"a statement has over {MAX_STATEMENT_TOKENS:,} tokens: split it with `let`", True)
    return tokens


def _closing(tokens: Tokens, start: int) -> int:
    """Where the bracket at `start` is closed."""
    opener, depth = tokens[start], 0
    closer = {"(": ")", "<": ">", "{": "}"}[opener]
    for place in range(start, len(tokens)):
        depth += (tokens[place] == opener) - (tokens[place] == closer)
        if not depth:
            return place
    raise Unreadable(f"a `{opener}` is never closed")


def _split(tokens: Tokens) -> list[Tokens]:
    """The parts between commas that no bracket encloses. Only a type's name opens a `<`."""
    parts: list[Tokens] = [[]]
    open_brackets: list[str] = []
    for place, token in enumerate(tokens):
        if token == "," and not open_brackets:
            parts.append([])
            continue
        if token == "(" or token == "<" and re.fullmatch(r"array|atomic|vec\d|mat\dx\d", tokens[place - 1]):
            open_brackets.append(")" if token == "(" else ">")
        elif open_brackets[-1:] == [token]:
            open_brackets.pop()
        parts[-1].append(token)
    return [part for part in parts if part]


def _attributes(tokens: Tokens, at: int) -> tuple[dict[str, list[Tokens]], int]:
    """The attributes from `at` on, with their arguments, and where they end."""
    found: dict[str, list[Tokens]] = {}
    while tokens[at] == "@":
        end = _closing(tokens, at + 2) if tokens[at + 2] == "(" else at + 1
        found[tokens[at + 1]] = _split(tokens[at + 3 : end])
        at = end + 1
    return found, at


def _items(tokens: Tokens) -> Iterator[tuple[str, _Item]]:
    """The module's declarations, by name."""
    at = 0
    while at < len(tokens):
        attributes, at = _attributes(tokens, at)
        keyword, template = tokens[at], []
        end = (
            _closing(tokens, tokens.index("{", at)) if keyword in ("fn", "struct") else tokens.index(";", at)
        )
        if keyword == "var" and tokens[at + 1] == "<":
            template, at = tokens[at + 2 : _closing(tokens, at + 1)], _closing(tokens, at + 1)
        if keyword in ("fn", "struct", "var", "const", "override", "alias"):
            yield tokens[at + 1], _Item(keyword, attributes, template, tokens[at + 2 : end])
        at = end + 1


def _round_up(size: int, alignment: int) -> int:
    return size + -size % alignment


class _Module:
    def __init__(self, text: str) -> None:
        self.items = dict(_items(_tokens(text)))
        self._numbers: dict[str, int] = {}
        self._types: dict[str, _Type] = {}

    def reached_from(self, entry_point: str) -> set[str]:
        reached, pending = set(), [entry_point]
        while pending:
            if (name := pending.pop()) not in reached and name in self.items:
                reached.add(name)
                rest = self.items[name].rest
                pending += (token for before, token in zip(["", *rest], rest, strict=False) if before != ".")
        return reached

    def number(self, tokens: Tokens) -> int:
        """The value of a constant integer expression."""
        words = [
            re.sub(r"^(\d\w*?)l?[iu]$", r"\1", token) if token[0].isdigit() else token for token in tokens
        ]
        names = {f"_{place}": word for place, word in enumerate(words) if word.isidentifier()}
        python = "".join(f" _{place} " if word.isidentifier() else word for place, word in enumerate(words))

        def value(node: Any) -> int:
            match node:
                case ast.Constant(int(number)):
                    return number
                case ast.Name(key):
                    return self._constant(names[key])
                case ast.UnaryOp(op, operand):
                    return _OPERATORS[type(op)](value(operand))
                case ast.BinOp(left, op, right):
                    return max(-(2**64), min(2**64, _OPERATORS[type(op)](value(left), value(right))))
            return _FUNCTIONS[names[node.func.id]](*map(value, node.args))

        try:
            return value(ast.parse(python.strip(), mode="eval").body)
        except (SyntaxError, KeyError, AttributeError, ArithmeticError, TypeError, ValueError):
            raise Unreadable(
                f"`{''.join(tokens)}` is no plain integer arithmetic: write the number"
            ) from None

    def _constant(self, name: str) -> int:
        if name not in self._numbers:
            rest = self.items[name].rest
            self._numbers[name] = self.number(rest[rest.index("=") + 1 :])
        return self._numbers[name]

    def type(self, tokens: Tokens) -> _Type:
        """A type's size and alignment by WGSL's rules. An array with no length counts one element."""
        name, parts = tokens[0], _split(tokens[2:-1])
        if name in self.items:
            if name not in self._types:
                item = self.items[name]
                self._types[name] = (self.type if item.keyword == "alias" else self._struct)(item.rest[1:])
            return self._types[name]
        if name in _SCALAR_BYTES:
            return _Type(_SCALAR_BYTES[name], _SCALAR_BYTES[name], frozenset([name]))
        if name in ("array", "atomic"):
            size, alignment, scalars = self.type(parts[0])
            return _Type(
                _round_up(size, alignment) * (self.number(parts[1]) if parts[1:] else 1), alignment, scalars
            )
        if not (shape := re.fullmatch(r"(?:vec|mat([234])x)([234])([fhiu]?)", name)):
            raise Unreadable(f"`{name}` is no type that a tensor or shared memory can hold")
        size, _, scalars = self.type([_SUFFIXES[shape[3]]] if shape[3] else parts[0])
        alignment = size * (2 if shape[2] == "2" else 4)
        return _Type(int(shape[1]) * alignment if shape[1] else int(shape[2]) * size, alignment, scalars)

    def _struct(self, members: Tokens) -> _Type:
        end, widest, scalars = 0, 1, frozenset[str]()
        for member in _split(members):
            attributes, at = _attributes(member, 0)
            size, alignment, held = self.type(member[at + 2 :])
            alignment = self.number(attributes["align"][0]) if "align" in attributes else alignment
            end = _round_up(end, alignment) + (
                self.number(attributes["size"][0]) if "size" in attributes else size
            )
            widest, scalars = max(widest, alignment), scalars | held
        return _Type(_round_up(end, widest), widest, scalars)

    def declarations(self, entry_point: str) -> Declarations:
        entries = [name for name, item in self.items.items() if "compute" in item.attributes]
        if entry_point not in entries:
            raise Unreadable(
                f"it has no @compute function called {entry_point}, only {entries}: set entry_point"
            )
        x, y, z, *_ = *map(self.number, self.items[entry_point].attributes["workgroup_size"]), 1, 1
        if min(x, y, z) < 1:
            raise Unreadable("a workgroup size must be at least 1 along each axis")
        reached, shared_bytes = self.reached_from(entry_point), 0
        resources: dict[int, Resource] = {}
        for name, item in self.items.items():
            if item.template[:1] == ["workgroup"] and name in reached:
                shared_bytes += self.type(item.rest[1:]).size
            elif "binding" in item.attributes:
                group, number = (self.number(item.attributes[key][0]) for key in ("group", "binding"))
                if group and name in reached:
                    raise Unreadable(f"{name} is in group {group}, but tensors bind to group 0")
                if not group and (name in reached or number not in resources):
                    access: Any = next((a for a in ("uniform", "read_write") if a in item.template), "read")
                    resources[number] = Resource(name, number, access, self.type(item.rest[1:]).scalars)
        return Declarations([resources[number] for number in sorted(resources)], (x, y, z), shared_bytes)


def read_declarations(text: str, entry_point: str) -> Declarations:
    if len(text) > MAX_TEXT_CHARACTERS:
        raise Unreadable(f"it has over {MAX_TEXT_CHARACTERS:,} characters", True)
    try:
        return _Module(text).declarations(entry_point)
    except (LookupError, ValueError, ArithmeticError, RecursionError):
        raise Unreadable("its declarations are not well formed") from None
