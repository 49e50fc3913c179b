"""A cap on a device's memory, since drivers that share the host's crash the process when it runs out."""

from __future__ import annotations

from pathlib import Path

from cubenb.errors import DeviceError

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def host_budget() -> int:
    """Half of the memory that this process may have, in a container too."""
    import psutil

    texts = [path.read_text().strip() for path in map(Path, _CONTAINER_LIMITS) if path.is_file()]
    return min([psutil.virtual_memory().total, *(int(text) for text in texts if text.isdigit())]) // 2


class Budget:
    """The bytes that a back end holds. With no `limit`, the driver says when memory runs out."""

    def __init__(self, limit: int | None) -> None:
        self.limit = limit
        self.used = 0

    def allows(self, nbytes: int) -> bool:
        return self.limit is None or self.used + nbytes <= self.limit

    def claim(self, nbytes: int) -> None:
        if not self.allows(nbytes):
            raise DeviceError(
                f"out of memory: {nbytes:,} more bytes are needed, and {self.used:,} of the budget of "
                f"{self.limit:,} are in use",
                "delete tensors that you no longer need (a notebook's Out history keeps those it showed), "
                "or raise client.memory_budget",
            )
        self.used += nbytes

    def release(self, nbytes: int) -> None:
        self.used -= nbytes
