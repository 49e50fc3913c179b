"""Objects whose class is chosen at run time: what Rust, and so CubeCL, writes as an enum with data."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from cubenb.compiler.frontend.arithmetic import apply
from cubenb.compiler.frontend.context import Context
from cubenb.compiler.frontend.flow import all_of, first_of, value_of
from cubenb.compiler.frontend.values import Variant, kind_of


def is_one_of(ctx: Context, variant: Variant, options: tuple[Any, ...]) -> Any:
    """Whether the object is one of some of its options."""
    if len(options) == len(variant.options):
        return True
    tests = [partial(apply, ctx, "equal", variant.tag, ctx.tag(kind_of(option))) for option in options]
    return all_of(ctx, tests, stop_at=True)


def narrowed(variant: Variant, options: tuple[Any, ...]) -> Any:
    """The object, where it is known to be one of some of its options."""
    return options[0] if len(options) == 1 else Variant(options, variant.tag)


def dispatch(ctx: Context, value: Any, action: Callable[[Any], Any]) -> Any:
    """Do something with a value, in a branch for each class that it may have."""
    if type(value) is not Variant:
        return action(value)
    *first, last = value.options
    arms = [(partial(is_one_of, ctx, value, (option,)), partial(action, option)) for option in first]
    return value_of(ctx, first_of(ctx, arms, partial(action, last), speculate=True))


def dispatch_all(ctx: Context, action: Callable[..., Any], *values: Any) -> Any:
    """As `dispatch`, for the first variant among some values. `action` is left to deal with the others."""
    place = next(k for k, value in enumerate(values) if type(value) is Variant)
    return dispatch(ctx, values[place], lambda option: action(*values[:place], option, *values[place + 1 :]))
