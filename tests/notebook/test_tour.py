from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from nbconvert import HTMLExporter

TOUR = Path(__file__).parents[2] / "notebooks" / "00-tour.ipynb"


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", ())]


def test_the_tour_is_stored_without_outputs():
    assert outputs(nbformat.read(TOUR, 4)) == []


def test_the_tour_runs_and_exports():
    notebook = NotebookClient(nbformat.read(TOUR, 4), store_widget_state=False).execute()
    assert [output.text for output in outputs(notebook) if output.output_type == "stream"] == []
    text = "\n".join(output.data.get("text/plain", "") for output in outputs(notebook))
    for expected in ("matches expected", "shape (400, 600)", "asks for 4096", "WebGPU minimum: runs"):
        assert expected in text
    assert text.count("Error") == 2, "only the refused launch fails"

    page, _ = HTMLExporter().from_notebook_node(notebook)
    for view in ("device", "shader", "array", "geometry", "trace", "failure", "limits"):
        assert f'class="cnb-card cnb-{view}' in page


def test_a_raised_failure_stops_run_all():
    cells = ["%load_ext cubenb", "%%cube\ndef f(x: Tensor[f32]):\n    x[0] = nowhere", "print('went on')"]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    with pytest.raises(CellExecutionError, match="SourceError"):
        NotebookClient(notebook).execute()
    panel, error = outputs(notebook)
    assert "cnb-failure" in panel.data["text/html"]
    assert error.ename == "SourceError" and ".py" not in "".join(error.traceback)
