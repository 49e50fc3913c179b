"""Templates, style sheets and the filters that templates use. Everything put into a template is escaped."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup, escape

from cubenb.notebook import highlight

FOLDER = Path(__file__).parent


def number(value: int) -> str:
    return f"{value:,}"


def counted(count: int, noun: str) -> str:
    """As in `1 cube` and `1,024 cubes`."""
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith('s') else 's'}"


def size(nbytes: float) -> str:
    """As in `512 B` and `1.5 KiB`."""
    power = min(4, max(0, (int(nbytes).bit_length() - 1) // 10))
    return f"{round(nbytes / 1024**power, 2):.4g} {('B', 'KiB', 'MiB', 'GiB', 'TiB')[power]}"


def extent(lengths: Iterable[int]) -> str:
    """`16 × 16` for (16, 16, 1)."""
    kept = list(lengths)
    while len(kept) > 1 and kept[-1] == 1:
        kept.pop()
    return " × ".join(map(number, kept))


def sentence(text: str) -> str:
    """Text with a full stop, and a capital if it starts with a plain word."""
    if re.match(r"[a-z]+ ", text):
        text = text[0].upper() + text[1:]
    return text + "." * (text[-1:].isalnum() and "\n" not in text)


def prose(text: str) -> Markup:
    """A sentence in which `backticks` mark code."""
    return Markup(re.sub(r"`([^`]+)`", r'<span class="cnb-inline">\1</span>', str(escape(text))))


def table(rows: Iterable[Iterable[object]]) -> str:
    """Plain text in aligned columns."""
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


ENVIRONMENT = jinja2.Environment(
    loader=jinja2.FileSystemLoader(FOLDER / "templates"),
    autoescape=True,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
)
ENVIRONMENT.filters.update(
    number=number,
    counted=counted,
    size=size,
    extent=extent,
    sentence=sentence,
    prose=prose,
    highlight=highlight.line,
)


def prepare() -> None:
    for name in ENVIRONMENT.list_templates():
        ENVIRONMENT.get_template(name)
    for lang in "python", "wgsl":
        highlight.line("", lang)


def render(template: str, **names: Any) -> Markup:
    return Markup(ENVIRONMENT.get_template(template).render(**names))


@cache
def _sheets() -> dict[str, str]:
    texts = {path.stem: path.read_text("utf-8") for path in sorted((FOLDER / "styles").glob("*.css"))}
    return {name: " ".join(re.sub(r"(?s)/\*.*?\*/", "", text).split()) for name, text in texts.items()}


def styles(html: str | None = None) -> Markup:
    """`base.css`, and each `NAME.css` for which the HTML has a class `cnb-NAME`. With no HTML, all."""
    sheets = _sheets()
    wanted = [name for name in sheets if name != "base" and (html is None or f"cnb-{name}" in html)]
    # Nested in `div`, a view's rules outweigh the copies of base.css that later outputs bring.
    return Markup(sheets["base"] + "".join(f"div{{{sheets[name]}}}" for name in wanted))
