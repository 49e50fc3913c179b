"""GPU kernels in a Jupyter notebook, on any GPU or none."""

import importlib
import sys
from typing import TYPE_CHECKING, Any

from cubenb import geometry
from cubenb.errors import (
    CompilationError,
    CubeError,
    DeviceError,
    KernelFault,
    ResourceLimitError,
    SourceError,
    UnwrittenError,
)
from cubenb.limits import Limits

if TYPE_CHECKING:
    from cubenb.notebook import show
    from cubenb.runtime.autotune import autotune
    from cubenb.runtime.clients import Client, client, use
    from cubenb.runtime.compiled import CompiledKernel
    from cubenb.runtime.kernel import Kernel, cube
    from cubenb.runtime.source import Source
    from cubenb.runtime.tensor import Tensor, empty, tensor, zeros

__version__ = "0.1.0"

_HOMES = {
    "runtime.clients": ("Client", "client", "use"),
    "runtime.compiled": ("CompiledKernel",),
    "runtime.kernel": ("Kernel", "cube"),
    "runtime.source": ("Source",),
    "runtime.tensor": ("Tensor", "empty", "tensor", "zeros"),
    "runtime.trace": ("Trace",),
    "runtime.autotune": ("autotune",),
    "notebook": ("load_ipython_extension", "show", "unload_ipython_extension"),
}
_LAZY = {name: home for home, names in _HOMES.items() for name in names}
_LAZY_MODULES = ("lang", "learn", "ops", "widgets")

__all__ = [
    "Client",
    "CompilationError",
    "CompiledKernel",
    "CubeError",
    "DeviceError",
    "Kernel",
    "KernelFault",
    "Limits",
    "ResourceLimitError",
    "Source",
    "SourceError",
    "Tensor",
    "UnwrittenError",
    "autotune",
    "client",
    "cube",
    "empty",
    "geometry",
    "show",
    "tensor",
    "use",
    "zeros",
]


def __getattr__(name: str) -> Any:
    """Load each part when it is first used, so that importing cubenb is quick."""
    if name in _LAZY_MODULES:
        return importlib.import_module(f"cubenb.{name}")
    if name not in _LAZY:
        raise AttributeError(f"module 'cubenb' has no attribute {name!r}")
    found = globals()[name] = getattr(importlib.import_module(f"cubenb.{_LAZY[name]}"), name)
    return found


def __dir__() -> list[str]:
    return sorted({*__all__, *_LAZY, *_LAZY_MODULES})


# A notebook that never loads the extension still has to be shown the failures that nothing read.
if "IPython" in sys.modules and sys.modules["IPython"].get_ipython() is not None:
    importlib.import_module("cubenb.notebook").attach()
