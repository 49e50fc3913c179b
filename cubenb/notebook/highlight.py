"""Python and WGSL as escaped HTML, with a class on each kind of token that the style sheet colours."""

from __future__ import annotations

from functools import cache, lru_cache
from html import escape
from typing import Any

from markupsafe import Markup
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Keyword, Name, Number, Operator, String

from cubenb import vocabulary

_CLASSES = (
    (Comment, "c"),
    (String, "s"),
    (Number, "n"),
    (Keyword.Type, "b"),
    (Keyword, "k"),
    (Operator.Word, "k"),
    (Name.Builtin, "b"),
    (Name.Decorator, "c"),
    (Name.Function, "f"),
)
_VOCABULARY = frozenset(vocabulary.__all__)


@cache
def _lexer(lang: str) -> Lexer:
    return get_lexer_by_name(lang if lang in ("python", "wgsl") else "text")


@cache
def _class(token: Any) -> str:
    return next((name for family, name in _CLASSES if token in family), "")


def lines(text: str, lang: str = "python") -> tuple[Markup, ...]:
    """One piece of HTML for each line of the text."""
    if any(opening in text for opening in ('"""', "'''", "\\\n", "/*")):
        return _lexed(text, lang)
    return tuple(line(each, lang) for each in text.split("\n"))


@lru_cache(maxsize=64)
def _lexed(text: str, lang: str) -> tuple[Markup, ...]:
    parts = []
    for _, token, word in _lexer(lang).get_tokens_unprocessed(text.expandtabs(4) + "\n"):
        kind = "b" if token is Name and lang == "python" and word in _VOCABULARY else _class(token)
        pieces = escape(word).split("\n")
        parts.append("\n".join(f'<span class="{kind}">{p}</span>' if kind and p else p for p in pieces))
    return tuple(map(Markup, "".join(parts).split("\n")[:-1]))


@lru_cache(maxsize=4096)
def line(text: str, lang: str = "python") -> Markup:
    """A line on its own. An edit leaves most lines as they were, so these are remembered."""
    return Markup("\n").join(_lexed.__wrapped__(text, lang))
