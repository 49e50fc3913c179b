"""`match`."""

from __future__ import annotations

import ast
from functools import partial
from typing import Any

from cubenb.compiler.frontend.assignment import share_out
from cubenb.compiler.frontend.builtins import is_instance
from cubenb.compiler.frontend.context import Context, syntax
from cubenb.compiler.frontend.expressions import condition
from cubenb.compiler.frontend.flow import Thunk, all_of, branch, first_of, given, nothing
from cubenb.compiler.frontend.names import bind
from cubenb.compiler.frontend.numbers import type_of
from cubenb.compiler.frontend.objects import equals, get_attribute, sequence
from cubenb.compiler.frontend.values import OrNone, Variant, describe, is_comptime, is_number
from cubenb.compiler.frontend.variants import is_one_of, narrowed
from cubenb.dtypes import BOOL

Bindings = dict[str, Any]


@syntax(ast.Match)
def _match(ctx: Context, node: ast.Match) -> None:
    subject = ctx.evaluate(node.subject, may_be_none=True)
    first_of(ctx, [arm for case in node.cases for arm in _arms(ctx, case, subject)], nothing)


def _arms(ctx: Context, case: ast.match_case, subject: Any) -> list[tuple[Thunk, Thunk]]:
    """A case's test and body. Alternatives that bind names each get a copy of the body."""
    pattern = case.pattern
    if isinstance(pattern, ast.MatchOr) and not case.guard and _binds(pattern):
        return [_arm(ctx, case, option, subject) for option in pattern.patterns]
    return [_arm(ctx, case, pattern, subject)]


def _binds(pattern: ast.pattern) -> bool:
    return any(getattr(part, "name", None) for part in ast.walk(pattern))


def _arm(ctx: Context, case: ast.match_case, pattern: ast.pattern, subject: Any) -> tuple[Thunk, Thunk]:
    bindings: Bindings = {}

    def bind_all() -> None:
        for name, value in bindings.items():
            bind(ctx, name, value)

    def guard(test: ast.expr) -> Any:
        bind_all()
        return condition(ctx, test)

    def test() -> Any:
        matched = _matches(ctx, pattern, subject, bindings)
        ctx.node = pattern
        if case.guard is None:
            return matched
        return branch(ctx, matched, partial(guard, case.guard), given(False), speculate=True)

    def body() -> None:
        bind_all()
        ctx.execute(case.body)

    return test, body


def _candidates(ctx: Context, pattern: ast.pattern, subject: Variant) -> tuple[Any, ...]:
    """The options whose class a pattern can match."""
    match pattern:
        case ast.MatchAs(pattern=ast.pattern() as inner):
            return _candidates(ctx, inner, subject)
        case ast.MatchSequence() | ast.MatchClass():
            kind = ctx.evaluate(pattern.cls) if isinstance(pattern, ast.MatchClass) else tuple
            return tuple(option for option in subject.options if is_instance(ctx, option, kind))
    return subject.options


def _matches(ctx: Context, pattern: ast.pattern, subject: Any, bindings: Bindings) -> Any:
    """Whether the subject matches. Nothing here has an effect, so every part is tested."""
    ctx.node = pattern
    if isinstance(subject, Variant):
        options = _candidates(ctx, pattern, subject)
        if len(options) < len(subject.options):
            matches = bool(options) and _matches(ctx, pattern, narrowed(subject, options), bindings)
            return all_of(ctx, map(given, [is_one_of(ctx, subject, options), matches]))
    parts: list[tuple[ast.pattern, Any]]
    match pattern:
        case ast.MatchSingleton(value=None) if isinstance(subject, OrNone):
            return equals(ctx, subject, None)
        case ast.MatchSingleton() | ast.MatchSequence() | ast.MatchClass() if isinstance(subject, OrNone):
            return all_of(ctx, map(given, [subject.present, _matches(ctx, pattern, subject.value, bindings)]))
        case ast.MatchSequence() if isinstance(subject, Variant):
            raise ctx.error(f"this pattern may match {describe(subject)}", "Name the class in each `case`.")
        case ast.MatchValue():
            return equals(ctx, subject, ctx.evaluate(pattern.value))
        case ast.MatchSingleton() if is_number(subject) and not is_comptime(subject):
            return type_of(ctx, subject).dtype is BOOL and equals(ctx, subject, pattern.value)
        case ast.MatchSingleton():
            return subject is pattern.value
        case ast.MatchAs() | ast.MatchStar():
            bindings.update({pattern.name: subject} if pattern.name else {})
            inner = getattr(pattern, "pattern", None)
            return inner is None or _matches(ctx, inner, subject, bindings)
        case ast.MatchOr():
            if _binds(pattern):
                raise ctx.error("these alternatives can't bind names", "Write one `case` for each.")
            results = [_matches(ctx, option, subject, {}) for option in pattern.patterns]
            return all_of(ctx, map(given, results), stop_at=True)
        case ast.MatchSequence():
            items = sequence(ctx, subject)
            star = next((k for k, part in enumerate(pattern.patterns) if type(part) is ast.MatchStar), None)
            shares = None if items is None else share_out(ctx, list(items), len(pattern.patterns), star)
            if shares is None:
                return False
            parts = list(zip(pattern.patterns, shares, strict=True))
        case ast.MatchClass():
            kind = ctx.evaluate(pattern.cls)
            if not isinstance(subject, Variant) and not is_instance(ctx, subject, kind):
                return False
            names = getattr(kind, "__match_args__", [None])
            if len(pattern.patterns) > len(names):
                raise ctx.error(
                    f"{ast.unparse(pattern.cls)} has only {len(names)} fields to match",
                    "Give one pattern for each field.",
                )
            named = [
                *zip(pattern.patterns, names, strict=False),
                *zip(pattern.kwd_patterns, pattern.kwd_attrs, strict=True),
            ]
            parts = [(part, get_attribute(ctx, subject, name) if name else subject) for part, name in named]
        case _:
            raise ctx.error("a kernel can't match dicts", "Match a tuple or a dataclass.")
    results = [_matches(ctx, part, value, bindings) for part, value in parts]
    return all_of(ctx, map(given, results))
