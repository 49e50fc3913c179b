"""The wheel, built from the source archive and installed away from the checkout, opens a working lesson."""

import contextlib
import json
import os
import subprocess
import sys
import tarfile
import time
import urllib.error
import urllib.request
from pathlib import Path

import nbformat
import pytest
from hatchling.builders.sdist import SdistBuilder
from hatchling.builders.wheel import WheelBuilder
from nbclient import NotebookClient

from cubenb.cli.lab import FIRST_LESSON, lessons

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Where the wheel is installed. Its dependencies are those of the running Python."""
    work = tmp_path_factory.mktemp("packaging")
    with tarfile.open(next(SdistBuilder(str(ROOT)).build(directory=str(work)))) as archive:
        archive.extractall(work / "source", filter="data")
    source = next((work / "source").iterdir())
    wheel = next(WheelBuilder(str(source)).build(directory=str(work), versions=["standard"]))
    install = "-m pip install --quiet --no-index --no-deps --no-compile --target".split()
    subprocess.run([sys.executable, *install, work / "site", wheel], check=True, capture_output=True)
    return work / "site"


@pytest.fixture
def away(site, tmp_path, monkeypatch):
    """Child processes start in an empty folder, with the installed cubenb and no settings of the user's."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(site))
    monkeypatch.delenv("CUBENB_DEVICE", raising=False)
    for name in "JUPYTER_CONFIG_DIR JUPYTER_DATA_DIR JUPYTER_RUNTIME_DIR IPYTHONDIR".split():
        monkeypatch.setenv(name, str(tmp_path / name))
    return tmp_path


def test_the_wheel_holds_the_package_and_the_lessons_and_nothing_else(site):
    def files(folder):
        found = (path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
        return {path.relative_to(folder).as_posix() for path in found}

    assert files(site / "cubenb") == files(ROOT / "cubenb") | {f"lessons/{path.name}" for path in lessons()}
    assert (site / "cubenb/py.typed").exists()
    assert {path.name.partition("-")[0] for path in site.iterdir()} == {"bin", "cubenb"}


def test_lab_serves_the_first_lesson_to_those_with_its_token(site, away):
    command = [site / "bin/cubenb", "lab", "--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0"]
    command += ["--LabApp.extension_manager=readonly", "--LanguageServerManager.autodetect=False"]
    with open("log", "w") as log:
        server = subprocess.Popen(command, stdout=log, stderr=log)
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        found = None
        while found is None:
            assert server.poll() is None, Path("log").read_text()
            time.sleep(0.1)
            with contextlib.suppress(FileNotFoundError, json.JSONDecodeError):
                found = json.loads(Path(f"JUPYTER_RUNTIME_DIR/jpserver-{server.pid}.json").read_text())
        address, token = f"http://127.0.0.1:{found['port']}", f"?token={found['token']}"
        with pytest.raises(urllib.error.HTTPError, match="403"):
            opener.open(f"{address}/api/contents/{FIRST_LESSON}")
        assert json.load(opener.open(f"{address}/api/contents/{FIRST_LESSON}{token}"))["type"] == "notebook"
        assert f"/lab/tree/{FIRST_LESSON}" in opener.open(f"{address}/{token}").url
        assert Path(found["root_dir"]) == away / "cubenb-lessons"
    finally:
        server.terminate()
        server.wait(30)


@pytest.mark.parametrize("driver", [True, False], ids=["driver", "no-driver"])
def test_the_first_lesson_runs_in_a_real_kernel(driver, site, away, monkeypatch, request):
    if driver:
        request.getfixturevalue("device")
    elif sys.platform == "linux":
        monkeypatch.setenv("VK_DRIVER_FILES", os.devnull)
    else:
        pytest.skip("only Vulkan's drivers can be hidden")
    lesson = nbformat.read(site / "cubenb/lessons" / FIRST_LESSON, 4)
    last = (
        "result = learn.check(learn.solution(squares))\n"
        "print(cb.__file__, cb.client().info.kind == 'simulator', out.read()[-1], result.kind)"
    )
    lesson.cells.append(nbformat.v4.new_code_cell(last))
    client = NotebookClient(lesson)
    # nbclient's stand-in for an Output widget writes to the socket that it waits on, and can miss the reply.
    client.widget_registry.clear()
    client.execute()
    printed = "".join(output.text for output in lesson.cells[-1].outputs)
    assert printed == f"{site}/cubenb/__init__.py {not driver} 212.0 passed\n"
