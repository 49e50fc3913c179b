"""The devices that wgpu finds, and what they say of themselves."""

from __future__ import annotations

import contextlib
import functools
import os
import re
from typing import Any, NamedTuple

import wgpu
from wgpu.backends.wgpu_native.extras import set_instance_extras

from cubenb.backends.base import DeviceInfo
from cubenb.backends.wgpu import native

_KINDS: dict[str, Any] = {"DiscreteGPU": "discrete", "CPU": "software"}
_RANK = ("discrete", "integrated", "software")
_APIS = ("Vulkan", "Metal", "D3D12")
"""Never OpenGL, whose integer arithmetic is wrong."""


class Adapter(NamedTuple):
    info: DeviceInfo
    wgpu: Any


def find_adapters() -> tuple[Adapter, ...]:
    """Every usable adapter, best first."""
    native.refuse_after_fork()
    return _enumerate()


@functools.cache
def _enumerate() -> tuple[Adapter, ...]:
    # Mesa's device-selection layer complains on stderr wherever there is no desktop.
    os.environ.setdefault("NODEVICE_SELECT", "1")
    with contextlib.suppress(RuntimeError):  # The program has started wgpu itself.
        set_instance_extras(backends=["Primary"])
    native.watch_for_forks()
    found = []
    for adapter in wgpu.gpu.enumerate_adapters_sync():
        told = adapter.info
        if told["backend_type"] in _APIS:
            kind = _KINDS.get(told["adapter_type"], "integrated")
            found.append(
                Adapter(DeviceInfo(told["device"], kind, told["backend_type"], told["description"]), adapter)
            )
    return tuple(sorted(found, key=lambda adapter: rank(adapter.info)))


def rank(info: DeviceInfo) -> tuple[int, int, list[int]]:
    """Lower is better. Of two lavapipes the newer wins, since old ones cut long loops."""
    mesa = re.search(r"Mesa (\d+)\.(\d+)", info.driver) if info.kind == "software" else None
    newness = [-int(part) for part in mesa.groups()] if mesa else [0]
    return _RANK.index(info.kind), _APIS.index(info.api), newness
