"""The interactive layer: a widget that carries a view's controls to Python, and the new HTML back.

An output holds only static HTML, so a saved notebook has no reference to a dead widget. One shared widget,
never displayed, runs `live.js`, which brings to life each `<cubenb-view>` that bears its key.
"""

from __future__ import annotations

import uuid
from typing import Any

import anywidget
import ipywidgets
import traitlets

from cubenb.errors import CubeError
from cubenb.notebook import keeper, rendering
from cubenb.notebook.views.base import View, view_of


class Channel(ipywidgets.Widget):
    """What a host and its script say to each other goes through this plain widget.

    An anywidget whose script takes two seconds to load, as on a busy page, never again hears from the kernel.
    """

    html = traitlets.Unicode().tag(sync=True)


class Host(anywidget.AnyWidget):
    """Serves the views that it adopts. Given a view, it also draws that one wherever it is displayed."""

    _esm = (rendering.FOLDER / "live.js").read_text("utf-8")
    _css = str(rendering.styles())

    key = traitlets.Unicode().tag(sync=True)
    """The channel's model id."""

    def __init__(self, view: View | None = None) -> None:
        self.views: dict[str, View] = {}
        self.channel = Channel(html="" if view is None else view.html())
        self.channel.on_msg(self._answer)
        super().__init__(key=self.channel.model_id)
        if view is not None:
            self.views[self.key] = view
            keeper.keep(self.close, view.held_bytes)

    @property
    def view(self) -> View:
        """The view that this widget draws."""
        return self.views[self.key]

    @view.setter
    def view(self, view: View) -> None:
        self.views[self.key] = view
        self.channel.html = view.html()

    def adopt(self, view: View) -> str:
        """Serve a view until its cell is run again, and return the address for its HTML."""
        address = f"{self.key}/{uuid.uuid4().hex[:8]}"
        self.views[address] = view
        keeper.keep(lambda: self.views.pop(address, None), view.held_bytes)
        return address

    def reference(self) -> dict[str, Any]:
        return {"version_major": 2, "version_minor": 0, "model_id": self.model_id}

    def close(self) -> None:
        if self.comm is not None:
            self.layout.close()
            self.channel.close()
        self.views.clear()
        super().close()

    def _answer(self, _: object, message: dict[str, Any], buffers: object) -> None:
        """Always reply, because the page sends a view's next action only after the reply to its last."""
        address = message["address"]
        reply: dict[str, Any] = {"address": address, "gone": address not in self.views}
        try:
            if (view := self.views.get(address)) is not None:
                for name, value in message["actions"]:
                    view = view.act(name, value)
                if address == self.key:
                    self.view = view
                else:
                    reply["html"] = view.html()
                    self.views[address] = view
        except CubeError as error:
            reply["html"] = view_of(error).html()
        finally:
            self.channel.send(reply)


_shared: Host | None = None


def shared_host() -> Host:
    global _shared
    if _shared is None or _shared.comm is None:
        _shared = Host()
    return _shared
