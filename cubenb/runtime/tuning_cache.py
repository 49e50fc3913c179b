"""Tunings on disk, one small file for each device, source and class of shapes."""

from __future__ import annotations

import contextlib
import hashlib
import json
import math
import os
import re
import uuid
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import platformdirs

from cubenb.compiler.function import CubeFunction
from cubenb.compiler.source import nested_code
from cubenb.runtime.source import Source

Results = list[tuple[float | None, str]]
"""For each candidate, its time or why it was skipped."""


def stable_repr(value: Any) -> str:
    """A repr that is the same in the next process."""
    if isinstance(value, set | frozenset):
        return str(sorted(map(stable_repr, value)))
    return re.sub(r" at 0x\w+", "", repr(value))


class Sources:
    """The code of some values, and of the functions and kernels that they name."""

    def __init__(self, values: list[Any]) -> None:
        self._digest = hashlib.sha256()
        self._seen: set[int] = set()
        self._names: list[tuple[dict[str, Any], str, Any]] = []
        for value in values:
            self._add(value)
        self.digest = self._digest.hexdigest()

    def unchanged(self) -> bool:
        return all(namespace.get(name) is value for namespace, name, value in self._names)

    def _add(self, value: Any) -> None:
        function = value.function if isinstance(value, CubeFunction) else value
        if not isinstance(function, FunctionType):
            self._digest.update((value.text if isinstance(value, Source) else stable_repr(value)).encode())
        elif id(function) not in self._seen:
            self._seen.add(id(function))
            self._add_function(function)

    def _add_function(self, function: FunctionType) -> None:
        codes = list(nested_code(function.__code__))
        for code in codes:
            constants = [stable_repr(one) for one in code.co_consts if not isinstance(one, CodeType)]
            self._digest.update(code.co_code + repr((constants, code.co_names)).encode())
        names = sorted({name for code in codes for name in code.co_names})
        named = [function.__globals__.get(name) for name in names]
        for namespace in (function.__globals__, *(vars(one) for one in named if isinstance(one, ModuleType))):
            for name in names:
                value = namespace.get(name)
                ours = isinstance(value, FunctionType) and value.__globals__ is function.__globals__
                if ours or isinstance(value, CubeFunction | Source):
                    self._names.append((namespace, name, value))
                    self._add(value)
        for cell in function.__closure__ or ():
            with contextlib.suppress(ValueError):  # The variable has no value yet.
                if isinstance(cell.cell_contents, FunctionType | CubeFunction | Source):
                    self._add(cell.cell_contents)


def _path(key: Any) -> Path:
    folder = Path(os.environ.get("CUBENB_CACHE_DIR") or platformdirs.user_cache_dir("cubenb"))
    return folder / "tunings" / f"{hashlib.sha256(stable_repr(key).encode()).hexdigest()[:32]}.json"


def load(key: Any, candidates: int) -> Results | None:
    """What was stored under a key. A file that makes no sense counts as missing, and is written again."""
    try:
        results = [(seconds, str(why)) for seconds, why in json.loads(_path(key).read_bytes())]
        times = [seconds for seconds, _ in results if seconds is not None]
        sound = len(results) == candidates and times and all(0 < seconds < math.inf for seconds in times)
    except (OSError, ValueError, TypeError, RecursionError):
        return None
    return results if sound else None


def store(key: Any, results: Results) -> None:
    """Write whole or not at all. Where the disk can't be written, tuning just happens again."""
    path = _path(key)
    draft = path.with_suffix(f".{uuid.uuid4().hex}")
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_text(json.dumps(results))
        draft.replace(path)
