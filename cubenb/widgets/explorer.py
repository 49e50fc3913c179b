"""What the explorers share: ipywidgets controls above a view that is drawn again when they change."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import ipywidgets
from IPython.display import display

from cubenb.notebook import keeper
from cubenb.notebook.display import WIDGET, has_front_end, page
from cubenb.notebook.live import Host
from cubenb.notebook.views.base import View


class Explorer(ipywidgets.VBox):
    def __init__(
        self,
        panels: list[ipywidgets.Box],
        watched: Iterable[ipywidgets.Widget],
        *below: ipywidgets.Widget,
    ) -> None:
        self._host = Host(self.draw())
        super().__init__([*panels, self._host, *below])
        self.add_class("cnb-explorer")
        for control in watched:
            control.observe(self.redraw, "value")
        keeper.keep(self.close)

    def draw(self) -> View:
        """The view for the controls as they stand."""
        raise NotImplementedError

    def redraw(self, _: object = None) -> None:
        self._host.view = self.draw()

    @property
    def view(self) -> View:
        """What is drawn now."""
        return self._host.view

    def close(self) -> None:
        """Close the controls too, which ipywidgets would keep for ever."""
        if self.comm is None:
            return
        pending = [self.layout, *self.children]
        super().close()
        while pending:
            widget = pending.pop()
            parts = (getattr(widget, name, None) for name in ("layout", "style"))
            pending += [*getattr(widget, "children", ()), *filter(None, parts)]
            widget.close()

    def __repr__(self) -> str:
        return self.view.text()

    def _ipython_display_(self, **_: Any) -> None:
        """The widget, then a static stand-in that hides while the widget lives, for the saved notebook."""
        view, alive = self.view, self.comm is not None and has_front_end()
        if alive:
            reference = self._host.reference() | {"model_id": self.model_id}
            display({WIDGET: reference, "text/html": "<span></span>"}, raw=True)
        html = page(view.html(), view.text(), stands_in_for=self._host.key if alive else "")
        display({"text/plain": view.text(), "text/html": html}, raw=True)


def panel(*controls: ipywidgets.Widget) -> ipywidgets.Box:
    return ipywidgets.Box(controls).add_class("cnb-explorer-controls")
