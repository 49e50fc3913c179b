"""What every view has in common."""

from __future__ import annotations

import dataclasses
from abc import ABC, abstractmethod
from functools import singledispatch
from typing import Any, ClassVar

from markupsafe import Markup

from cubenb.notebook import rendering


class View(ABC):
    """A picture of something. It never changes: `act` answers a control with a new view."""

    template: ClassVar[str]
    """The name of its file in `templates/`, where it is called `view`."""

    @abstractmethod
    def text(self) -> str:
        """The form for a terminal."""

    def html(self) -> Markup:
        return rendering.render(self.template, view=self)

    def __html__(self) -> Markup:
        """This lets a template hold another view, as `{{ view.part }}`."""
        return self.html()

    def act(self, name: str, value: str) -> View:
        """The view after the control marked `data-act=name` was used. It calls `on_<name>(value)`.

        A control inside `data-part=field` belongs to the view in that field.
        """
        part, _, rest = name.partition(".")
        if rest:
            return self.but(**{part: getattr(self, part).act(rest, value)})
        return getattr(self, f"on_{name}")(value)

    def but(self: Any, **changes: Any) -> Any:
        """A copy with some fields changed."""
        return dataclasses.replace(self, **changes)

    @property
    def held_bytes(self) -> int:
        """The size of any large data that the view keeps alive."""
        return 0

    def __repr__(self) -> str:
        return self.text()

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        from cubenb.notebook.display import mimebundle

        return mimebundle(self)


@singledispatch
def view_of(thing: object) -> View:
    """The view that shows an object. Add a kind with `@view_of.register`."""
    if isinstance(thing, View):
        return thing
    raise TypeError(f"cubenb has no view of a {type(thing).__name__}")


def whole_number(text: str, low: int, high: int) -> int:
    """What a number control says, held between two bounds. An emptied control gives the lower one."""
    return max(low, min(high, int(float(text or low))))
