"""Finding and opening devices. Neither wgpu nor the simulator is imported until it is needed."""

from __future__ import annotations

from cubenb.backends.base import Backend, DeviceInfo
from cubenb.limits import Limits

DRIVER_ADVICE = (
    "install your GPU's Vulkan driver, or a software one: `apt install mesa-vulkan-drivers` on Debian and "
    "Ubuntu, `conda install -c conda-forge mesa-lavapipe libvulkan-loader` elsewhere. "
    "`cubenb doctor` shows what is found"
)


def adapters() -> list[DeviceInfo]:
    """The devices that wgpu can drive, best first. None is opened."""
    from cubenb.backends.wgpu.adapters import find_adapters

    return [adapter.info for adapter in find_adapters()]


def open_adapter(place: int) -> Backend:
    """Open the device at that place in `adapters()`."""
    from cubenb.backends.wgpu.adapters import find_adapters
    from cubenb.backends.wgpu.backend import WgpuBackend

    return WgpuBackend(find_adapters()[place])


def open_simulator(limits: Limits | None) -> Backend:
    from cubenb.backends.simulator import SimulatorBackend

    return SimulatorBackend(limits)
