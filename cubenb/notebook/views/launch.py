"""One launch that has not run: its shader, its geometry and the limits that it uses."""

from __future__ import annotations

from dataclasses import dataclass

from cubenb.errors import Triple
from cubenb.notebook.views.base import View
from cubenb.notebook.views.failure import FailureView
from cubenb.notebook.views.geometry import GeometryView
from cubenb.notebook.views.limits import Demand, LimitsView, beside_presets
from cubenb.notebook.views.shader import ShaderView
from cubenb.runtime.plan import Plan


@dataclass(frozen=True, repr=False)
class LaunchView(View):
    label: str
    device: str
    shader: ShaderView
    geometry: GeometryView
    limits: LimitsView
    refusal: FailureView | None

    template = "launch.html"

    @classmethod
    def of(cls, plan: Plan) -> LaunchView:
        limits = plan.client.limits
        geometry = GeometryView(plan.cube_count, plan.cube_dim, limits.plane_size_max)
        return cls(
            plan.label,
            plan.client.info.name,
            ShaderView.of_compiled(plan.compiled),
            _laid_over_output(geometry, plan),
            LimitsView(demand_of(plan), beside_presets(limits)),
            FailureView(plan.refusal) if plan.refusal else None,
        )

    def text(self) -> str:
        parts = (self.refusal, self.geometry, self.limits, self.shader)
        head = f"{self.label} on {self.device} (not run)"
        return "\n\n".join([head, *(part.text() for part in parts if part)])


def demand_of(plan: Plan) -> Demand:
    asked = {usage.resource: usage.requested for usage in plan.usage()}
    amounts = (asked.get(name, 0) for name in ("max_shared_bytes", "max_bindings", "max_binding_bytes"))
    shared, bindings, largest = amounts
    folds = plan.units is not None and plan.cube_count[1:] == (1, 1)
    return Demand(plan.cube_count, plan.cube_dim, shared, bindings, largest, folds)


def _laid_over_output(geometry: GeometryView, plan: Plan) -> GeometryView:
    """Name the output that the grid covers to within a cube. If none, only `over` tells the size."""
    for number, io in plan.leaf_io.items():
        name, tensor = plan.leaves[number]
        if io in ("write", "both") and len(tensor.shape) == geometry.rank:
            x, y, z = (*tensor.shape[::-1], 1, 1)[:3]
            size: Triple = x, y, z
            covering = tuple(-(-length // dim) for length, dim in zip(size, plan.cube_dim, strict=True))
            if size == plan.units or (plan.units is None and covering == plan.cube_count):
                return geometry.but(problem=size, array=name)
    return geometry.but(problem=plan.units)
