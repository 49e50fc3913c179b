"""A progress bar that appears only once a launch has taken a while."""

from __future__ import annotations

import time
from typing import Any

DELAY_SECONDS = 2.0


class Progress:
    def __init__(self, kernel: str, units: int) -> None:
        self._kernel = kernel
        self._units = units
        self._done = 0
        self._start = time.monotonic()
        self._bar: Any = None

    def advance(self, units: int = 0) -> None:
        """Count finished units. With none, this still keeps the bar's clock moving."""
        self._done += units
        if self._bar is not None:
            self._bar.update(units)
        elif time.monotonic() - self._start > DELAY_SECONDS and self._done < self._units:
            from tqdm.auto import tqdm

            self._bar = tqdm(
                desc=f"Simulating {self._kernel}",
                total=self._units,
                initial=self._done,
                unit=" units",
                unit_scale=True,
                miniters=0,
                leave=False,
            )

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
