import sys
from dataclasses import dataclass
from types import SimpleNamespace

import pytest
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from traitlets.config import Config

from cubenb.notebook import keeper


@dataclass
class Ran:
    error: BaseException | None
    value: object
    bundles: list
    """What was displayed, then the cell's value."""
    stream: str

    @property
    def html(self):
        return "".join(bundle.get("text/html", "") for bundle in self.bundles)

    @property
    def text(self):
        return "\n".join([*(bundle.get("text/plain", "") for bundle in self.bundles), self.stream])


class Notebook:
    """An IPython shell in this process, which passes for a Jupyter kernel."""

    def __init__(self, shell):
        self.shell = shell
        self.names = shell.user_ns

    def run(self, code, cell_id=None, fails=False):
        with capture_output() as captured:
            sys.displayhook = self.shell.displayhook
            result = self.shell.run_cell(code, store_history=True, cell_id=cell_id)
        bundles = [output.data for output in captured.outputs]
        if result.result is not None:
            bundles.append(self.shell.display_formatter.format(result.result)[0])
        error = result.error_before_exec or result.error_in_exec
        assert fails in (None, error is not None), captured.stdout + captured.stderr
        return Ran(error, result.result, bundles, captured.stdout + captured.stderr)


@pytest.fixture
def notebook(tmp_path):
    main = sys.modules["__main__"]
    config = Config({"HistoryManager": {"enabled": False}, "InteractiveShell": {"colors": "nocolor"}})
    shell = InteractiveShell.instance(config=config, ipython_dir=str(tmp_path))
    shell.kernel = SimpleNamespace()
    notebook = Notebook(shell)
    notebook.run("%load_ext cubenb\nimport numpy as np, cubenb as cb")
    yield notebook
    notebook.run("%unload_ext cubenb")
    keeper.release_all()
    shell.cleanup()
    InteractiveShell.clear_instance()
    sys.modules["__main__"] = main
