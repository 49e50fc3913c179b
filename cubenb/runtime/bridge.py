"""The runtime's one way up to the notebook layer, which is loaded only when something is displayed."""

from __future__ import annotations

from types import ModuleType
from typing import Any


def display() -> ModuleType:
    import cubenb.notebook.display

    return cubenb.notebook.display


class Displayed:
    """Shown by the notebook layer."""

    __slots__ = ()

    def _repr_mimebundle_(self, **_: Any) -> Any:
        return display().mimebundle(self)
