"""The ```python blocks of each page run, top to bottom, in one IPython shell. ```py marks a fragment."""

import re
from pathlib import Path

import pytest

import cubenb as cb
from tests.notebook.conftest import notebook  # noqa: F401

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^( *)```python\n(.*?)^\1```", re.MULTILINE | re.DOTALL)


def pages(chosen):
    return pytest.mark.parametrize("page", chosen, ids=lambda page: page.stem)


@pages([page for page in PAGES if BLOCK.search(page.read_text("utf-8"))])
def test_examples_run(page, notebook, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CUBENB_CACHE_DIR", str(tmp_path))
    notebook.run("%reset -f\n%unload_ext cubenb")  # A page must import what it uses.
    with cb.use(cb.client()):
        for _, code in BLOCK.findall(page.read_text("utf-8")):
            notebook.run(code)


@pages(PAGES)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text("utf-8"))
    targets = re.findall(r"\]\((?!\w+:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
