"""The part of an array that a view shows: for each axis, one index or a range."""

from __future__ import annotations

from collections.abc import Sequence

Selection = tuple[int | range, ...]


def ranges(selection: Selection) -> list[range]:
    return [part for part in selection if isinstance(part, range)]


def with_ranges(selection: Selection, replacements: Sequence[range]) -> Selection:
    """The selection with its first ranges replaced."""
    rest = iter(replacements)
    return tuple(next(rest, part) if isinstance(part, range) else part for part in selection)


def index(selection: Selection) -> tuple[int | slice, ...]:
    return tuple(slice(p.start, p.stop, p.step) if isinstance(p, range) else p for p in selection)


def thinned(selection: Selection, most: Sequence[int]) -> Selection:
    """Evenly spaced elements: at most `most[n]` along the nth range."""
    kept = [part[:: -(-len(part) // n) or 1] for part, n in zip(ranges(selection), most, strict=False)]
    return with_ranges(selection, kept)


def around(part: range, centre: int, length: int) -> range:
    """`length` items of a range, with item number `centre` as near their middle as can be."""
    start = max(0, min(centre - length // 2, len(part) - length))
    return part[start : start + length]


def spell(selection: Selection, shape: tuple[int, ...]) -> str:
    """The selection as one would type it between brackets."""

    def one(part: int | range, length: int) -> str:
        if isinstance(part, int):
            return str(part)
        step = f":{part.step}" if part.step > 1 else ""
        return f"{part.start or ''}:{part.stop if part.stop < length else ''}{step}"

    return ", ".join(map(one, selection, shape))


def parse(text: str, shape: tuple[int, ...]) -> Selection:
    """Read NumPy's basic indexing. A ValueError says what is wrong with it."""
    words = [word.strip() for word in text.strip(" [],").split(",") if word.strip()]
    gap = words.index("...") if "..." in words else len(words)
    words[gap : gap + 1] = [":"] * (len(shape) - len(words) + (gap < len(words)))
    if len(words) > len(shape):
        raise ValueError(f"There are {len(words)} indices, but the shape is {shape}.")
    return tuple(map(_parse_one, words, shape))


def _parse_one(word: str, length: int) -> int | range:
    try:
        bounds = [int(bound) if bound.strip() else None for bound in word.split(":")]
        part = range(length)[slice(*bounds)] if ":" in word else range(length)[int(word)]
    except IndexError:
        raise ValueError(f"`{word}` is outside an axis of length {length}.") from None
    except (ValueError, TypeError):
        raise ValueError(f"`{word}` is neither an index nor a slice such as `2:10`.") from None
    if isinstance(part, range) and (not part or part.step < 0):
        raise ValueError(f"`{word}` must select something, going forwards.")
    return part
