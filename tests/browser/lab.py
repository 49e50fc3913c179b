"""A real JupyterLab in Chromium, for the browser tests, the screenshots and the benchmarks of views."""

import contextlib
import itertools
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import nbformat
from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


class Lab:
    """A server on 127.0.0.1, with its usual token and none of the user's settings, and a browser."""

    def __init__(self, folder, server, browser):
        self.folder, self.server, self.browser = folder, server, browser
        self._numbers = itertools.count()

    @classmethod
    @contextlib.contextmanager
    def start(cls, folder):
        folder = Path(folder)
        names = "JUPYTER_CONFIG_DIR JUPYTER_DATA_DIR JUPYTER_RUNTIME_DIR IPYTHONDIR XDG_CACHE_HOME".split()
        environment = os.environ | {name: str(folder / ".home" / name) for name in names}
        environment.pop("VSCODE_PID", None)
        settings = folder / ".home/JUPYTER_CONFIG_DIR/lab/user-settings/@jupyterlab/apputils-extension"
        settings.mkdir(parents=True)
        (settings / "notification.jupyterlab-settings").write_text('{"fetchNews": "false"}')
        command = [
            *(
                sys.executable,
                "-m",
                "jupyterlab",
                "--no-browser",
                "--allow-root",
                "--ip=127.0.0.1",
                "--port=0",
            ),
            "--LabApp.expose_app_in_browser=True",
            "--LabApp.news_url=None",
            "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
            "--LabApp.extension_manager=readonly",
        ]
        with open(folder / "server.log", "w") as log:
            process = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
        try:
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"])
                yield cls(folder, _wait_for(process, folder), browser)
                browser.close()
        finally:
            process.terminate()
            process.wait(30)

    def open(self, cells, scale=1):
        """Open a new notebook of code cells, or a copy of the notebook at a path."""
        if isinstance(cells, Path):
            notebook = nbformat.read(cells, 4)
        else:
            notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
        notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3", "language": "python"}
        number = next(self._numbers)
        path = self.folder / f"notebook-{number}.ipynb"
        nbformat.write(notebook, path)
        context = self.browser.new_context(
            viewport={"width": 1240, "height": 1500},
            device_scale_factor=scale,
            permissions=["clipboard-read", "clipboard-write"],
        )
        address = f"http://127.0.0.1:{self.server['port']}/lab/workspaces/w{number}/tree/{path.name}"
        return Notebook(context.new_page(), path, f"{address}?token={self.server['token']}")


def _wait_for(process, folder):
    deadline = time.monotonic() + 120
    while process.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(FileNotFoundError, json.JSONDecodeError):
            return json.loads((folder / f".home/JUPYTER_RUNTIME_DIR/jpserver-{process.pid}.json").read_text())
        time.sleep(0.1)
    raise RuntimeError("JupyterLab didn't start:\n" + (folder / "server.log").read_text())


class Notebook:
    def __init__(self, page, path, address):
        self.page, self.path = page, path
        self.errors, self.requests = [], []
        page.set_default_timeout(60_000)
        page.on(
            "console",
            lambda message: (
                message.type == "error" and self.errors.append(f"{message.text} {message.location['url']}")
            ),
        )
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("request", lambda request: self.requests.append(request.url))
        page.goto(address)
        self._wait_for_kernel()
        page.evaluate("jupyterapp.shell.collapseLeft()")

    def _wait_for_kernel(self):
        self.page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'"
        )
        self.page.locator("#jupyterlab-splash").wait_for(state="detached")

    def command(self, name, **arguments):
        self.page.evaluate("async ([n, a]) => { await jupyterapp.commands.execute(n, a) }", [name, arguments])

    def run_all(self):
        self.command("notebook:run-all-cells")

    def run(self, number, code=None):
        """Run one cell, with new text if that is given."""
        self.page.evaluate(
            """([number, code]) => {
                const notebook = jupyterapp.shell.currentWidget.content;
                notebook.activeCellIndex = number;
                notebook.deselectAll();
                if (code !== null) notebook.activeCell.model.sharedModel.setSource(code);
            }""",
            [number, code],
        )
        self.command("notebook:run-cell")
        return self.output(number)

    def output(self, number):
        """A cell's outputs, scrolled into sight."""
        self.page.evaluate(
            "n => jupyterapp.shell.currentWidget.content.scrollToItem(n, 'start').catch(() => {})", number
        )
        return self.page.locator(f".jp-Cell[data-windowed-list-index='{number}'] .jp-Cell-outputArea")

    def theme(self, name):
        self.command("apputils:change-theme", theme=f"JupyterLab {name}")
        self.page.locator(f"body[data-jp-theme-name='JupyterLab {name}']").wait_for(state="attached")
        self.page.locator("#jupyterlab-splash").wait_for(state="detached")

    def resize(self, width):
        self.page.set_viewport_size({"width": width, "height": 1500})

    def restart(self):
        self.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")

    def reload(self):
        """Save, and open the page again."""
        self.command("docmanager:save")
        self.page.reload()
        self._wait_for_kernel()

    def close(self):
        self.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")
        self.page.context.close()
