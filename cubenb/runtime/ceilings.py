"""Measuring the most that a device does in a second, with two kernels that do nothing else."""

import statistics
import weakref
from collections.abc import Callable
from typing import Any

from cubenb.backends.base import Backend
from cubenb.errors import DeviceError
from cubenb.runtime.clients import Client
from cubenb.runtime.kernel import Kernel
from cubenb.runtime.measurements import Ceilings
from cubenb.runtime.recording import Trial
from cubenb.runtime.tensor import Tensor, empty, zeros
from cubenb.runtime.timing import sample
from cubenb.vocabulary import ABSOLUTE_POS, f32, fma, unroll

CHAINS, STEPS_PER_PASS = 8, 16
"""Independent multiply-adds hide each other's latency, and a long pass hides the loop."""
SECONDS = 0.15

_measured: weakref.WeakKeyDictionary[Backend, Ceilings] = weakref.WeakKeyDictionary()


@Kernel
def copy(source: Tensor, target: Tensor) -> None:
    if ABSOLUTE_POS < len(target):
        target[ABSOLUTE_POS] = source[ABSOLUTE_POS]


@Kernel
def multiply_add(starts: Any, out: Tensor, passes: int, factor: float) -> None:
    chains = starts[0] + f32(ABSOLUTE_POS)
    for _ in range(passes):
        for _step in unroll(range(STEPS_PER_PASS)):
            chains = fma(chains, factor, factor)
    out[ABSOLUTE_POS] = sum(chains)


def ceilings_of(client: Client) -> Ceilings | None:
    """Measured once for each device. None for the simulator, and while there is no memory to measure in."""
    if client.info.kind == "simulator":
        return None
    if client.backend not in _measured:
        try:
            _measured[client.backend] = _measure(Client(client.ledger))
        except DeviceError:
            return None
    return _measured[client.backend]


def _measure(client: Client) -> Ceilings:
    def seconds(work: Callable[[], None]) -> float:
        with Trial(client) as trial:
            work()
            return statistics.median(sample(trial, SECONDS))

    # The copy has to be far larger than the caches.
    nbytes, units, passes = {"discrete": (2**29, 2**20, 64), "integrated": (2**27, 2**18, 32)}.get(
        client.info.kind, (2**25, 2**13, 32)
    )
    length = min(nbytes, client.limits.max_binding_bytes) // 16
    source, target = (zeros(4 * length, client=client).vectorized(4) for _ in range(2))
    bandwidth = 2 * source.nbytes / seconds(lambda: copy.over(length)(source, target))
    starts, out = zeros(CHAINS, client=client).vectorized(CHAINS), empty(units, client=client)
    taken = seconds(lambda: multiply_add.over(units)(starts, out, passes, 0.5))
    return Ceilings(bandwidth, 2 * CHAINS * STEPS_PER_PASS * passes * units / taken)
