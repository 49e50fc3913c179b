"""From an object to what a front end shows: plain text, and HTML that needs no kernel to be read."""

from __future__ import annotations

import importlib
import os
import pkgutil
import sys
from typing import Any

from IPython.core.getipython import get_ipython
from IPython.display import publish_display_data

from cubenb.errors import CubeError
from cubenb.notebook import rendering, views
from cubenb.notebook.views.base import View, view_of
from cubenb.notebook.views.launch import LaunchView
from cubenb.runtime.plan import Plan

for _module in pkgutil.iter_modules(views.__path__):  # Each registers its views with `view_of`.
    importlib.import_module(f"{views.__name__}.{_module.name}")

WIDGET = "application/vnd.jupyter.widget-view+json"


def prepare() -> None:
    """Do ahead what would otherwise slow the first display of each kind."""
    if has_front_end():
        importlib.import_module("cubenb.notebook.live")
        rendering.prepare()


def announce(thing: object) -> None:
    """Display something that the user didn't ask to see, if a shell is running."""
    if get_ipython() is not None:
        publish_display_data(mimebundle(thing))


def inspect_launch(plan: Plan) -> View:
    """What `kernel[c, d].inspect(...)` gives."""
    return LaunchView.of(plan)


def mimebundle(thing: object) -> dict[str, Any]:
    """Every form of an object's view. If a failure stands in the way, as with a failed tensor, its panel."""
    try:
        view = view_of(thing)
        body = view.html()
    except CubeError as error:
        view = view_of(error)
        body = view.html()
    bundle: dict[str, Any] = {"text/plain": view.text()}
    address = ""
    if has_front_end() and ("data-act=" in body or "data-link=" in body):
        from cubenb.notebook import live

        if _widgets_need_an_output():
            host = live.Host(view)
            bundle[WIDGET] = host.reference()
        else:
            address = live.shared_host().adopt(view)
    bundle["text/html"] = page(body, bundle["text/plain"], address)
    return bundle


def page(body: str, text: str, address: str = "", stands_in_for: str = "") -> str:
    """HTML that carries its own styles. Where an untrusted notebook strips them, the text shows."""
    styles = rendering.styles(body)
    return str(
        rendering.render(
            "page.html", styles=styles, body=body, text=text, address=address, stands_in_for=stands_in_for
        )
    )


def has_front_end() -> bool:
    return getattr(get_ipython(), "kernel", None) is not None


def _widgets_need_an_output() -> bool:
    """Colab and VS Code run a widget's script only in an output that displays the widget."""
    return "google.colab" in sys.modules or "VSCODE_PID" in os.environ
