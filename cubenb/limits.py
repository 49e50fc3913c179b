"""What a device lets a kernel use."""

from __future__ import annotations

import operator
from dataclasses import dataclass, fields, replace
from typing import Any

from cubenb.errors import Triple


@dataclass(frozen=True)
class Limits:
    """What a kernel can really use, after cubenb's own needs. Triples are in x, y, z order."""

    max_shared_bytes: int
    max_cube_count: Triple
    max_units_per_cube: int
    max_cube_dim: Triple
    max_binding_bytes: int
    max_bindings: int
    plane_size_min: int
    plane_size_max: int

    def __post_init__(self) -> None:
        for field in fields(self):
            given, triple = getattr(self, field.name), field.type == "Triple"
            wanted = "three positive integers (x, y, z)" if triple else "a positive integer"
            try:
                parts = tuple(map(operator.index, given if triple else [given]))
            except TypeError:
                raise TypeError(f"{field.name} must be {wanted}, not {given!r}") from None
            if len(parts) != (3 if triple else 1) or min(parts) < 1:
                raise ValueError(f"{field.name} must be {wanted}, not {given!r}")
            object.__setattr__(self, field.name, parts if triple else parts[0])
        if self.plane_size_min > self.plane_size_max:
            raise ValueError("plane_size_min must not be above plane_size_max")

    @staticmethod
    def preset(name: str) -> Limits:
        """The limits of a well-known device: "webgpu", "apple", "nvidia" or "lavapipe"."""
        if name not in PRESETS:
            raise ValueError(f"there is no preset called {name!r}; choose from {', '.join(PRESETS)}")
        return PRESETS[name]

    def held_to(self, other: Limits) -> Limits:
        """The smaller of each limit. The plane size stays, since no device can change its own."""
        smaller: dict[str, Any] = {}
        for name in (field.name for field in fields(self) if field.name.startswith("max_")):
            ours, theirs = getattr(self, name), getattr(other, name)
            smaller[name] = tuple(map(min, ours, theirs)) if isinstance(ours, tuple) else min(ours, theirs)
        return replace(self, **smaller)


_COUNT = (65535, 65535, 65535)

PRESETS = {
    "webgpu": Limits(16384, _COUNT, 256, (256, 256, 64), 2**27, 7, 4, 128),
    "apple": Limits(32768, _COUNT, 1024, (1024, 1024, 1024), 2**32, 28, 32, 32),
    "nvidia": Limits(49152, _COUNT, 1024, (1024, 1024, 64), 2**31 - 256, 1024, 32, 32),
    "lavapipe": Limits(32768, _COUNT, 1024, (1024, 1024, 1024), 2**27, 31, 8, 8),
}

PRESET_SOURCES = {
    "webgpu": "The default limits of the WebGPU specification, less the buffer that carries fault reports.",
    "apple": "Apple Silicon as cubecl-utils-rs reports it, less 3 of Metal's 31 buffers. Not measured.",
    "nvidia": "Measured through wgpu on an NVIDIA H200 with the Vulkan driver.",
    "lavapipe": "Measured through wgpu on Mesa 22.3's lavapipe, on a processor with 256-bit vectors.",
}
