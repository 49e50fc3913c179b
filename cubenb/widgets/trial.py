"""A real launch that asks for exactly what the limit explorer's sliders say."""

from __future__ import annotations

import math
from dataclasses import dataclass

from cubenb.errors import CubeError
from cubenb.lang import (
    CUBE_DIM,
    CUBE_POS,
    UNIT_POS,
    Comptime,
    Sequence,
    Tensor,
    atomic_add,
    cube,
    shared_array,
    sync_cube,
    u32,
)
from cubenb.notebook.rendering import counted
from cubenb.notebook.views.base import View, view_of
from cubenb.notebook.views.limits import Demand
from cubenb.runtime.clients import Client
from cubenb.runtime.tensor import empty, zeros


@cube
def trial(counter: Tensor, others: Sequence, cubes: int, shared_words: Comptime) -> None:
    """Count the units that run, by way of shared memory if there is any."""
    units = u32(CUBE_DIM)
    if shared_words > 0:
        tile = shared_array(shared_words, u32)
        if UNIT_POS == 0:
            tile[shared_words - 1] = units
        sync_cube()
        units = tile[shared_words - 1]
    if UNIT_POS == 0 and CUBE_POS < cubes:
        atomic_add(counter, 0, units)
        for other in others:
            other[0] = units


@dataclass(frozen=True, repr=False)
class TrialView(View):
    units: int
    device: str

    template = "trial.html"

    def text(self) -> str:
        return f"The kernel counted {counted(self.units, 'unit')} on {self.device}."


def try_launch(demand: Demand, client: Client) -> View:
    """Make the launch, and return its result or the panel for its failure."""
    try:
        counter = empty(max(1, -(-demand.buffer_bytes // 4)), "u4", client=client)[:1]
        counter.write([0])
        others = [zeros(1, "u4", client=client) for _ in range(demand.bindings - 1)]
        launch = trial[demand.grid(client.limits), demand.cube_dim]
        launch(counter, others, math.prod(demand.cubes), -(-demand.shared_bytes // 4))
        return TrialView(int(counter.read()[0]), client.info.name)
    except CubeError as error:
        return view_of(error)
