"""An explorer of device limits."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import ipywidgets

from cubenb.limits import Limits
from cubenb.notebook.live import Host
from cubenb.notebook.views.launch import demand_of
from cubenb.notebook.views.limits import Demand, LimitsView, beside_presets
from cubenb.runtime import clients
from cubenb.runtime.kernel import Kernel
from cubenb.runtime.source import Source
from cubenb.widgets.amount import LARGEST, Amount, doublings, sizes
from cubenb.widgets.explorer import Explorer, panel
from cubenb.widgets.trial import try_launch

OWN = "Your own"
USUAL = Demand((4096, 1, 1), (256, 1, 1), shared_bytes=4096, bindings=3, buffer_bytes=2**22, folds=True)
OWN_FIELDS = {
    "max_units_per_cube": "Max units",
    "max_cube_dim": "Max side",
    "max_cube_count": "Max cubes",
    "max_shared_bytes": "Max shared",
    "max_bindings": "Max buffers",
    "max_binding_bytes": "Max bytes",
    "plane_size_max": "Plane size",
}


class LimitExplorer(Explorer):
    """Which limits a launch uses, and which devices would refuse it.

    To start from your own launch, pass it and its arguments: `LimitExplorer(kernel[4, 256], x, y)`. A kernel
    that has been compiled will do alone. Nothing of yours is run or written. `limits` is a `Limits` or a
    preset's name to compare with at first.

    The controls are `device`, `size`, `cube_dim` (a slider for each axis), `shared_bytes`, `bindings`,
    `buffer_bytes` and `fold`.
    """

    def __init__(
        self,
        launch: Any = None,
        /,
        *args: Any,
        limits: Limits | str | None = None,
        client: clients.Client | None = None,
    ) -> None:
        start, units, home = _starting_point(launch, args)
        self.client = client or home or clients.client()
        limits = Limits.preset(limits) if isinstance(limits, str) else limits
        self._devices = beside_presets(self.client.limits)
        self._own = limits or self.client.limits
        chosen = next((title for title, known in self._devices.items() if known == self._own), OWN)

        self.device = ipywidgets.Dropdown(
            options=[*self._devices, OWN], value=chosen, description="Limits of"
        )
        self.size = Amount("Problem size", max(1, units), sizes(2**28))
        names = "Cube x", "Cube y", "Cube z"
        self.cube_dim = list(map(Amount, names, start.cube_dim, map(doublings, (2048, 64, 128))))
        self.shared_bytes = Amount("Shared bytes", start.shared_bytes, range(0, 2**16 + 1, 2048))
        self.bindings = Amount("Buffers", max(1, start.bindings), range(1, 65))
        self.buffer_bytes = Amount("Buffer bytes", max(4, start.buffer_bytes), doublings(2**33, low=4))
        folds = start.folds or start.cubes[1:] != (1, 1)
        self.fold = ipywidgets.Checkbox(folds, description="Fold a long grid", indent=False)
        self.button = ipywidgets.Button(
            description="Try it", button_style="primary", tooltip="Make this launch"
        )
        self.button.on_click(lambda _: self.try_it())
        self.own_limits = {name: self._own_field(name, text) for name, text in OWN_FIELDS.items()}
        self._own_panel = panel(*self.own_limits.values())
        self._result = Host()

        sliders = [*self.cube_dim, self.shared_bytes, self.bindings, self.buffer_bytes]
        controls = [self.device, self.size, self.fold, *sliders]
        super().__init__(
            [panel(*controls), self._own_panel],
            [*controls, *self.own_limits.values()],
            self.button,
            self._result,
        )

    def _own_field(self, name: str, description: str) -> ipywidgets.BoundedIntText:
        value = getattr(self._own, name)
        value = value[0] if isinstance(value, tuple) else value
        box = ipywidgets.BoundedIntText(value, min=1, max=max(value, LARGEST), description=description)

        def change(_: object) -> None:
            changes: dict[str, Any] = {
                name: (box.value,) * 3 if name in ("max_cube_dim", "max_cube_count") else box.value
            }
            self._own = replace(
                self._own, **changes, **({"plane_size_min": box.value} if "plane" in name else {})
            )

        box.observe(change, "value")
        return box

    def draw(self) -> LimitsView:
        x, y, z = (control.value for control in self.cube_dim)
        cubes = -(-self.size.value // (x * y * z))
        amounts = self.shared_bytes.value, self.bindings.value, self.buffer_bytes.value
        own = self.device.value == OWN
        self._own_panel.layout.display = None if own else "none"
        self._result.channel.html = ""
        demand = Demand((cubes, 1, 1), (x, y, z), *amounts, folds=self.fold.value)
        return LimitsView(demand, self._devices | ({OWN: self._own} if own else {}), self.device.value)

    def try_it(self) -> Any:
        """Launch a kernel that asks for what the sliders say, held to the chosen limits. Show the outcome."""
        view = self.draw()
        client = clients.Client(self.client.ledger, self.client.limits.held_to(view.limits))
        self.button.disabled = True
        try:
            self._result.view = try_launch(view.demand, client)
        finally:
            self.button.disabled = False
        return self._result.view


def _starting_point(launch: Any, args: tuple[Any, ...]) -> tuple[Demand, int, clients.Client | None]:
    """What the launch asks for, its problem size, and the client of its tensors."""
    demand, client, units = USUAL, None, None
    if hasattr(launch, "plan"):
        plan = launch.plan(*args)
        demand, client, units = demand_of(plan), plan.client, plan.units
    elif isinstance(launch, Kernel | Source):
        known = launch.variants if isinstance(launch, Kernel) and not args else []
        compiled = known[-1] if known else launch.compile(*args)
        largest = max((getattr(arg, "nbytes", 0) for arg in args), default=USUAL.buffer_bytes)
        demand = Demand(USUAL.cubes, compiled.cube_dim, compiled.shared_bytes, compiled.bindings, largest)
    elif launch is not None:
        raise TypeError(
            f"LimitExplorer starts from a kernel or a launch such as kernel[4, 256], not {launch!r}"
        )
    return demand, math.prod(units or demand.cubes + demand.cube_dim), client
