"""What cubenb does around every cell: panels for raised failures, and a report of those that nothing saw."""

from __future__ import annotations

import sys
import traceback
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from cubenb.errors import CubeError
from cubenb.notebook import keeper
from cubenb.notebook.reloading import teach_autoreload

if TYPE_CHECKING:
    from IPython.core.interactiveshell import ExecutionInfo, ExecutionResult, InteractiveShell

MAX_PANELS = 5
"""The most panels at the end of one cell. Further failures get a line each."""

_PACKAGE = Path(__file__).parents[1]
_PLUMBING = frozenset({"IPython", "ipywidgets", "traitlets"})
_RESET_MARK = "_cubenb_views"


class Hooks:
    def __init__(self, shell: InteractiveShell) -> None:
        self.shell = shell
        self.usual_traceback = shell.showtraceback
        self.running: list[ExecutionInfo] = []
        """Magics such as `%%capture` run a cell inside a cell."""

    def before_cell(self, info: ExecutionInfo) -> None:
        if not self.running:
            keeper.start_cell(info.cell_id)
        self.running.append(info)

    def after_cell(self, result: ExecutionResult | None) -> None:
        # Some inner cells never report their end, so the outer one's end is theirs too.
        if result is None:
            self.running.clear()
        elif result.info is not None and result.info in self.running:
            del self.running[self.running.index(result.info) :]
        if _RESET_MARK not in self.shell.user_ns_hidden:  # `%reset` has no event, but it empties this.
            keeper.release_all()
            self.shell.user_ns_hidden[_RESET_MARK] = None
        teach_autoreload()
        interrupted = result is not None and isinstance(result.error_in_exec, KeyboardInterrupt)
        if not self.running and not interrupted:  # Someone who interrupts doesn't want another wait.
            report_unseen()

    def show_traceback(self, exc_tuple: Any = None, *args: Any, **kwargs: Any) -> None:
        """`set_custom_exc` has one slot, and misses widget callbacks and `%tb`. They all come here."""
        error = exc_tuple[1] if exc_tuple else sys.exception() or getattr(sys, "last_value", None)
        if not isinstance(error, CubeError) or self.shell.call_pdb:
            return self.usual_traceback(exc_tuple, *args, **kwargs)
        from IPython.display import display

        from cubenb.notebook.display import has_front_end
        from cubenb.notebook.views.failure import FailureView

        sys.last_type, sys.last_value, sys.last_traceback = type(error), error, error.__traceback__
        lines = self._users_frames(error.__traceback__)
        view = FailureView(error)
        if has_front_end():
            display(view)
            lines.append(f"{type(error).__name__}: {error.reason}")
        else:
            lines.append(view.text())
        self.shell._showtraceback(type(error), error, ["\n".join(lines)])

    def _users_frames(self, start: TracebackType | None) -> list[str]:
        lines = []
        for frame in traceback.extract_tb(start):
            path, code = Path(frame.filename), frame.line or ""
            if _PACKAGE in path.parents or not _PLUMBING.isdisjoint(path.parts) or "run_cell_magic(" in code:
                continue
            label = " ".join(self.shell.compile.format_code_name(frame.filename) or (frame.filename,))
            lines.append(f"{label}, line {frame.lineno}: {code}")
        return lines[-10:]


def report_unseen() -> None:
    """Wait for the launches in flight, and show the failures that nothing has raised or shown."""
    failures = sys.modules.get("cubenb.runtime.failures")
    if failures is None:
        return
    try:
        unseen = failures.take_unseen()
    except KeyboardInterrupt:
        print("Interrupted while waiting for the device, which is still at work.", file=sys.stderr)
        return
    if unseen:
        from IPython.display import display

        from cubenb.notebook.views.failure import FailureView

        display(*(FailureView(error, unseen=True) for error in unseen[:MAX_PANELS]))
        for error in unseen[MAX_PANELS:]:
            print(f"{type(error).__name__}: {error.reason}", file=sys.stderr)


_installed: WeakKeyDictionary[InteractiveShell, Hooks] = WeakKeyDictionary()


def running_cell(shell: InteractiveShell) -> str:
    """The cell as it was typed."""
    running = _installed[shell].running if shell in _installed else []
    return running[0].raw_cell or "" if running else ""


def install(shell: InteractiveShell) -> None:
    if shell in _installed:
        return
    hooks = _installed[shell] = Hooks(shell)
    shell.user_ns_hidden[_RESET_MARK] = None
    shell.events.register("pre_run_cell", hooks.before_cell)
    shell.events.register("post_run_cell", hooks.after_cell)
    shell.showtraceback = hooks.show_traceback  # type: ignore[method-assign]


def remove(shell: InteractiveShell) -> None:
    if (hooks := _installed.pop(shell, None)) is None:
        return
    shell.events.unregister("pre_run_cell", hooks.before_cell)
    shell.events.unregister("post_run_cell", hooks.after_cell)
    if shell.showtraceback == hooks.show_traceback:
        shell.showtraceback = hooks.usual_traceback  # type: ignore[method-assign]
