"""Photograph the views in JupyterLab: `python -m docs.screenshots` rewrites docs/images.

With `--all FOLDER` it takes every view, in both themes and at a narrow width, for review.
"""

import argparse
import tempfile
from pathlib import Path

from PIL import Image

from tests.browser.gallery import CELLS, NUMBER
from tests.browser.lab import Lab, Notebook

PUBLISHED = {
    "Light": (
        "shader",
        "trace",
        "race",
        "geometry",
        "limits",
        "refusal",
        "table",
        "volume",
        "benchmark",
        "exercise",
    ),
    "Dark": ("trace",),
}


def pose(notebook: Notebook) -> None:
    """Leave each view in a state that shows what it is for."""

    def click(name: str, selector: str) -> None:
        notebook.output(NUMBER[name]).locator(selector).first.click()
        notebook.page.wait_for_timeout(300)

    click("shader", ".cnb-shader-python [data-link]:has-text('+=')")
    click("geometry", "[data-act=block] [data-value='6 3']")
    click("geometry", "[data-act=unit] [data-value='35']")
    for _ in range(2):
        click("trace", "[data-act=step][data-value=next]")
    click("tiles", "[data-value='unit 6']")
    click("tiles", "[data-act=step][data-value=next]")
    limits = notebook.output(NUMBER["limits"])
    for label, value in ("Cube x", "512"), ("Shared bytes", "40960"):
        box = limits.locator(f".cnb-explorer-amount:has-text('{label}') input")
        box.fill(value)
        box.press("Enter")
    notebook.page.mouse.move(0, 0)


def photograph(notebook: Notebook, name: str, path: Path) -> None:
    output = notebook.output(NUMBER[name])
    notebook.page.wait_for_timeout(400)
    output.locator(".cnb-explorer, .cnb").first.screenshot(path=path)
    Image.open(path).convert("RGB").save(path, optimize=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", type=Path, metavar="FOLDER")
    review = parser.parse_args().all
    folder = review or Path(__file__).parent / "images"
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, Lab.start(scratch) as lab:
        notebook = lab.open(list(CELLS.values()), scale=1 if review else 2)
        notebook.run_all()
        pose(notebook)
        for theme, names in PUBLISHED.items():
            notebook.theme(theme)
            for name in CELLS if review else names:
                photograph(notebook, name, folder / f"{name}{'-dark' * (theme == 'Dark')}.png")
        if review:
            notebook.theme("Light")
            notebook.resize(480)
            for name in CELLS:
                photograph(notebook, name, folder / f"{name}-narrow.png")
        notebook.close()


if __name__ == "__main__":
    main()
