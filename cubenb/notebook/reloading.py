"""`%autoreload` updates old functions and classes in place. This teaches it to update kernels too."""

from __future__ import annotations

import sys
from typing import Any


def teach_autoreload() -> None:
    """It may be loaded at any time, so this is called after every cell."""
    autoreload = sys.modules.get("IPython.extensions.autoreload")
    if autoreload is not None and (_are_kernels, _update) not in autoreload.UPDATE_RULES:
        autoreload.UPDATE_RULES.append((_are_kernels, _update))


def _are_kernels(old: object, new: object) -> bool:
    from cubenb.runtime.kernel import Kernel

    return isinstance(old, Kernel) and isinstance(new, Kernel)


def _update(old: Any, new: Any) -> None:
    """Kernels that call the old one watch its function's code, so that is swapped, and not the function."""
    from IPython.extensions.autoreload import update_function

    update_function(old.function, new.function)
    old.function.__annotations__ = new.function.__annotations__
    old.function.__kwdefaults__ = new.function.__kwdefaults__
    old.__init__(old.function, new.loop_limit)
