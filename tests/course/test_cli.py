import os
import subprocess
import sys

import pytest

from cubenb.cli import doctor, main, selftest
from cubenb.cli.lab import FIRST_LESSON, lessons


@pytest.mark.parametrize("inside", [False, True])
def test_lab_copies_what_is_missing_and_keeps_the_students_work(inside, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["lab", "--copy-only"]) == 0
    folder = tmp_path / "cubenb-lessons"
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == {
        path.name: path.read_bytes() for path in lessons()
    }
    (folder / FIRST_LESSON).write_text("my work")
    (folder / lessons()[-1].name).unlink()
    monkeypatch.chdir(folder if inside else tmp_path)
    assert main(["lab", "--copy-only"]) == 0
    assert (folder / FIRST_LESSON).read_text() == "my work"
    assert (folder / lessons()[-1].name).read_bytes() == lessons()[-1].read_bytes()
    assert f"1 copied, {len(lessons()) - 1} already there" in capsys.readouterr().out


def test_lab_explains_a_folder_that_cannot_be_made(tmp_path, capsys):
    (tmp_path / "taken").write_text("a file")
    assert main(["lab", "--dir", str(tmp_path / "taken")]) == 1
    assert "--dir" in capsys.readouterr().err and (tmp_path / "taken").read_text() == "a file"


def test_lab_explains_a_missing_jupyterlab(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "jupyterlab", None)
    assert main(["lab", "--dir", str(tmp_path)]) == 1
    assert "pip install jupyterlab" in capsys.readouterr().err


@pytest.mark.parametrize(("words", "complaint"), [("lab mine", "--dir mine"), ("doctor --x", "unrecognized")])
def test_bad_arguments(words, complaint, capsys):
    with pytest.raises(SystemExit):
        main(words.split())
    assert complaint in capsys.readouterr().err


def test_doctor_tests_each_device(device, capsys):
    assert main(["doctor"]) == 0
    report = capsys.readouterr().out
    assert f"\n{device.info.name}\n" in report and "Units in a cube" in report
    assert report.count("Self-test, arithmetic: ok") >= 2 and "FAILED" not in report
    assert ("loops are cut short" in report) == device.target.cuts_loops


def test_doctor_fails_when_a_device_is_wrong(monkeypatch, capsys):
    monkeypatch.setattr(selftest, "_barriers", lambda: False)
    assert main(["doctor", "--system", "colab"]) == 1
    report = capsys.readouterr().out
    assert "shared memory: FAILED" in report and doctor.ADVICE["colab"] in report


@pytest.mark.skipif(sys.platform != "linux", reason="only Vulkan's drivers can be hidden")
def test_doctor_with_no_driver_gives_the_fix(tmp_path):
    environment = os.environ | {"VK_DRIVER_FILES": str(tmp_path / "none.json"), "CUBENB_DEVICE": ""}
    command = [sys.executable, "-m", "cubenb", "doctor"]
    report = subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout
    assert "No GPU driver was found" in report and "will run on: simulator" in report
    assert "mesa-vulkan-drivers" in report
