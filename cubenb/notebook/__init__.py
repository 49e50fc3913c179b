"""cubenb in IPython: the `%%cube` and `%cube_time` magics, and a view for everything that can be shown.

Importing this package loads neither IPython nor any widget code.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from cubenb.errors import CubeError

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

    from cubenb.notebook.views.base import View


def attach() -> None:
    """If an IPython shell is running, show failures in it as panels, and report unseen ones."""
    from IPython.core.getipython import get_ipython

    if (shell := get_ipython()) is not None:
        from cubenb.notebook import hooks

        hooks.install(shell)


def load_ipython_extension(shell: InteractiveShell) -> None:
    """What `%load_ext cubenb` does."""
    from cubenb.notebook import completion, display, hooks, magic, timing

    display.prepare()
    hooks.install(shell)
    magic.install(shell)
    timing.install(shell)
    completion.install(shell)


def unload_ipython_extension(shell: InteractiveShell) -> None:
    """What `%unload_ext cubenb` does, and the first half of `%reload_ext cubenb`."""
    from cubenb.notebook import completion, hooks, magic, timing

    completion.remove(shell)
    timing.remove(shell)
    magic.remove(shell)
    hooks.remove(shell)


def show(array: Any, expected: Any = None, *, rtol: float | None = None, atol: float | None = None) -> View:
    """The view of a tensor or any other array, with its differences from `expected` marked.

    Integers must be equal. Floats are compared as by `numpy.isclose`, within tolerances that suit their type.
    Like any value, the view appears when it is the cell's last expression or is given to `display`.
    """
    from cubenb.notebook.views.array import ArrayView
    from cubenb.notebook.views.failure import FailureView

    try:
        return ArrayView.of(array, expected, rtol=rtol, atol=atol)
    except CubeError as error:
        return FailureView(error)
