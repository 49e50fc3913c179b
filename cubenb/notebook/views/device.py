"""A card for a client: its device, what the device can do, and its limits."""

from __future__ import annotations

from dataclasses import dataclass

from cubenb.backends.base import DeviceInfo
from cubenb.compiler.signature import FEATURES
from cubenb.limits import Limits
from cubenb.notebook.rendering import table
from cubenb.notebook.views.base import View, view_of
from cubenb.notebook.views.limits import limit_rows
from cubenb.runtime.clients import Client

KINDS = {
    "discrete": ("discrete GPU", ""),
    "integrated": ("integrated GPU", ""),
    "software": ("software device", "Kernels run on the processor, so timings say nothing about a GPU."),
    "simulator": ("simulator", "Kernels run in NumPy, slowly, with checks for races and unwritten memory."),
}


@dataclass(frozen=True, repr=False)
class DeviceView(View):
    info: DeviceInfo
    limits: Limits
    features: frozenset[str]
    memory_used: int
    held: bool
    """Whether the client is held to smaller limits than its device's."""
    cuts_loops: bool
    lost: bool

    template = "device.html"
    all_features = sorted(FEATURES)

    @classmethod
    def of(cls, client: Client) -> DeviceView:
        held, target = client.limits != client.device_limits, client.target
        return cls(
            client.info,
            client.limits,
            target.features,
            client.memory_used,
            held,
            target.cuts_loops,
            bool(client.lost),
        )

    @property
    def kind(self) -> str:
        return KINDS[self.info.kind][0]

    @property
    def rows(self) -> list[tuple[str, str, str]]:
        return limit_rows(self.limits)

    @property
    def remarks(self) -> list[str]:
        remarks = [
            KINDS[self.info.kind][1],
            "This client is held to smaller limits than its device's." * self.held,
            "This driver ends loops after 65,535 passes, which cubenb reports as `loop-limit`."
            * self.cuts_loops,
            "The device was lost: `cb.client()` gives a fresh one." * self.lost,
        ]
        return [remark for remark in remarks if remark]

    def text(self) -> str:
        rows = [(title, value) for title, _, value in self.rows]
        rows.append(("Features", ", ".join(sorted(self.features)) or "none"))
        return "\n".join([f"{self.info.name} ({self.kind}, {self.info.api})", table(rows), *self.remarks])


view_of.register(Client, DeviceView.of)
