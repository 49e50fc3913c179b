"""What the runtime asks of a back end.

The runtime has checked every limit, argument and region by then, and holds `Backend.lock` around each call
but `free` and those that load. Calls take effect in the order that they are made.
"""

from __future__ import annotations

import functools
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from cubenb.backends.budget import Budget
from cubenb.backends.region import Region
from cubenb.compiler import ir
from cubenb.compiler.signature import Target
from cubenb.compiler.wgsl.shader import Shader
from cubenb.errors import CompilationError, CubeError, DeviceError, Triple
from cubenb.limits import Limits

Buffer = Any
"""Whatever a back end's `allocate` returns."""


@dataclass(frozen=True)
class DeviceInfo:
    """Which device this is. `api` is Vulkan, Metal or D3D12, or NumPy for the simulator."""

    name: str
    kind: Literal["discrete", "integrated", "software", "simulator"]
    api: str
    driver: str = ""


class CountInBuffer(NamedTuple):
    """A cube count that the device reads from three u32s. It must check them against these bounds."""

    buffer: Buffer
    region: Region
    most: Triple
    most_in_all: int


class Job(NamedTuple):
    """One launch of a program."""

    program: ir.Program
    loaded: Any
    """What `Backend.load` gave for it."""
    buffers: Sequence[Buffer]
    """One for each `TensorSpec.buffer`."""
    inputs: dict[ir.Input, Any]
    """A Python number for each of `program.inputs`, which fits its dtype."""
    cube_count: Triple
    """As the kernel sees it, so never folded. No axis is 0."""
    grid: Triple = (0, 0, 0)
    """The same, unless it had to be folded to fit the device."""
    count_from: CountInBuffer | None = None
    """Replaces `cube_count`, on a back end that has `reads_counts`."""


class Outcome(NamedTuple):
    """What a launch has to report."""

    faults: Sequence[CubeError] = ()
    """Those that fail its outputs. The first is the root."""
    lines: Sequence[str] = ()
    """What it printed, ordered by cube and unit, each with its line end."""
    dropped: int = 0
    """The lines past `report.MAX_LINES`."""
    refused_count: Triple | None = None
    """A `CountInBuffer` that was out of bounds, so that nothing ran."""


class Binding(NamedTuple):
    """A slot in group 0 of hand-written shader text."""

    number: int
    access: Literal["read", "read_write", "uniform"]


class Range(NamedTuple):
    """The bytes of a buffer that a `Binding` is given."""

    buffer: Buffer
    start: int
    nbytes: int


class Shortcut(NamedTuple):
    """A launch with no `Job`: `dispatch(buffers, packed members of the shader, grid, record)`."""

    shader: Shader
    dispatch: Callable[[tuple[Buffer, ...], bytes, Triple, int], None]


class Backend(ABC):
    """One device. Subclasses set `info`, `limits`, `target` and `budget`."""

    info: DeviceInfo
    limits: Limits
    target: Target
    budget: Budget
    reads_counts = False
    """Whether it takes `Job.count_from`. If not, the runtime reads the count itself."""
    runs_shaders = False
    """Whether it takes a program through `load_shader`, and not through `load`."""
    offset_alignment = 1
    """What a `Range.start` must be a multiple of."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.lost: DeviceError | None = None
        """Set for good once the device can't be used."""

    @abstractmethod
    def allocate(self, nbytes: int, zeroed: bool) -> Buffer:
        """A buffer, claimed from `budget`. `nbytes` may be 0. Unless `zeroed`, nothing has written it."""

    @abstractmethod
    def free(self, buffer: Buffer) -> None:
        """Take a buffer back. The garbage collector calls this, at any time, so it must not block."""

    @abstractmethod
    def write(self, buffer: Buffer, region: Region, data: np.ndarray) -> None:
        """Copy in an array of the region's shape and dtype, with any strides. The region is not empty."""

    @abstractmethod
    def read(self, buffer: Buffer, region: Region) -> np.ndarray:
        """A new C-contiguous copy of a region that is not empty."""

    def copy(self, source: Buffer, target: Buffer, whole: Region) -> None:
        """Copy all of one buffer to another of its size, which is not 0."""
        self.write(target, whole, self.read(source, whole))

    def load(self, program: ir.Program, folded: bool) -> Any:
        """Whatever is worth keeping between launches of a program. `CompilationError` is a refusal."""
        return None

    def load_shader(self, shader: Shader, folded: bool) -> Any:
        """The same, for the program's WGSL."""
        raise NotImplementedError

    @abstractmethod
    def launch(self, job: Job, record: int) -> None:
        """Start a launch, or run it whole. `record` is below `report.RECORDS`, and new since `collect`."""

    @abstractmethod
    def collect(self) -> dict[int, Outcome]:
        """Wait for the launches since the last call, and hand over what they reported, by record.

        It follows straight on any launch of a program that prints.
        """

    def flush(self) -> None:
        """Start any work that is being held back."""
        return None

    def drain(self) -> None:
        """Wait for all work."""
        return None

    def timed(self, work: Callable[[], object]) -> float:
        """The seconds that the device spends on the launches that `work` makes."""
        self.drain()
        start = time.perf_counter()
        work()
        self.drain()
        return time.perf_counter() - start

    def reclaim(self) -> None:
        """Give back to the budget whatever is kept only for reuse."""
        return None

    def stalled(self) -> bool:
        """Whether work is still running that the user has interrupted a wait for."""
        return False

    def repeater(self, job: Job) -> Callable[[int], None]:
        """A function of the record that launches the same job each time. The program doesn't print."""
        return functools.partial(self.launch, job)

    def shortcut(self, loaded: Any) -> Shortcut | None:
        """A faster way to launch what `load` gave, if there is one."""
        return None

    def load_text(self, text: str, entry_point: str, bindings: Sequence[Binding]) -> Any:
        """Compile hand-written WGSL. `CompilationError` is a refusal."""
        raise CompilationError(
            f"the {self.info.kind} runs kernels written in Python, and can't run shader text",
            fix="write the kernel in Python, or get a GPU driver: `cubenb doctor` says how",
        )

    def bind_text(self, loaded: Any, ranges: Sequence[Range]) -> Any:
        """Give each binding of what `load_text` gave its range. `CompilationError` is a refusal."""
        raise NotImplementedError

    def launch_text(self, bound: Any, cube_count: Triple) -> None:
        """Start what `bind_text` gave."""
        raise NotImplementedError
