"""`cubenb lab`: JupyterLab on the student's own copy of the lessons."""

from __future__ import annotations

import importlib.util
import os
import sys
from pathlib import Path

FIRST_LESSON = "01-first-kernel.ipynb"


def lessons() -> list[Path]:
    """The originals, which lie inside an installed package and beside a checkout's."""
    package = Path(__file__).parents[1]
    folder = package / "lessons" if (package / "lessons").is_dir() else package.parent / "notebooks"
    return sorted(folder.glob("*.ipynb"))


def copy_lessons(folder: Path) -> list[Path]:
    """Copy those that the folder lacks, and return the new files."""
    folder.mkdir(parents=True, exist_ok=True)
    copied = []
    for lesson in lessons():
        target = folder / lesson.name
        try:
            file = target.open("xb")
        except FileExistsError:
            continue
        try:
            with file:
                file.write(lesson.read_bytes())
        except BaseException:  # The next run would take half a lesson for the student's work.
            target.unlink()
            raise
        copied.append(target)
    return copied


def open_course(chosen: Path | None, jupyter_options: list[str] | None) -> int:
    """Copy the lessons, and then run JupyterLab with these options, unless they are None."""
    # Run from inside the folder, a fresh copy one level down would look as if the student's work had gone.
    folder = (chosen or Path("." if Path(FIRST_LESSON).exists() else "cubenb-lessons")).expanduser()
    try:
        copied = copy_lessons(folder)
    except OSError as error:
        print(
            f"Can't put the lessons in {folder}: {error.strerror}. Choose a folder with --dir.",
            file=sys.stderr,
        )
        return 1
    kept = len(lessons()) - len(copied)
    print(f"Notebooks in {folder.resolve()}: {len(copied)} copied, {kept} already there.", flush=True)
    if kept:
        print("Yours are never replaced. For a fresh copy of one, rename it and run this again.", flush=True)
    if jupyter_options is None:
        return 0
    if importlib.util.find_spec("jupyterlab") is None:
        print(f"JupyterLab isn't installed. Run: {sys.executable} -m pip install jupyterlab", file=sys.stderr)
        return 1

    from jupyterlab.labapp import LabApp

    os.chdir(folder)
    # Naming the folder outweighs a root_dir in the user's Jupyter settings.
    place = [f"--ServerApp.root_dir={Path.cwd()}", f"--LabApp.default_url=/lab/tree/{FIRST_LESSON}"]
    LabApp.launch_instance([*place, *jupyter_options])
    return 0
