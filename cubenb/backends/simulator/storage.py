"""A simulated buffer, which knows which of its scalars have been written."""

from __future__ import annotations

from typing import Any

import numpy as np

from cubenb.backends.region import Region


class Storage:
    """Bytes, which only ever hold one dtype."""

    def __init__(self, data: np.ndarray, blank: bool = False) -> None:
        self._bytes = data.view(np.uint8)
        self._blank = blank
        self._written: np.ndarray | None = None

    @property
    def nbytes(self) -> int:
        return len(self._bytes)

    def scalars(self, dtype: np.dtype[Any]) -> np.ndarray:
        return self._bytes[: self.nbytes - self.nbytes % dtype.itemsize].view(dtype)

    def written(self, dtype: np.dtype[Any]) -> np.ndarray | None:
        """A flag for each scalar, to read and to set. None once all are written."""
        if self._blank:
            self._blank, self._written = False, np.zeros(self.nbytes // dtype.itemsize, bool)
        if self._written is not None and self._written.all():
            self._written = None
        return self._written

    def mark_written(self, region: Region) -> None:
        if region.contiguous and region.nbytes == self.nbytes:
            self._blank, self._written = False, None
        elif (written := self.written(region.dtype)) is not None:
            region.view(written)[...] = True

    def with_contents(self, data: np.ndarray) -> Storage:
        """Another buffer, which holds this copy of the contents and has the same scalars unwritten."""
        other = Storage(data, self._blank)
        other._written = None if self._written is None else self._written.copy()
        return other
