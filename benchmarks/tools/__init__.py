"""One module for each tool. It has `describe()`, `sync()`, and a function for each kind of work that it does.

Such a function takes a problem's inputs, and gives a `Trial`.
"""

from collections.abc import Callable
from typing import NamedTuple


class Trial(NamedTuple):
    run: Callable[[], object]
    result: Callable[[object], object]
    """From what the first `run` gave to a NumPy array."""
