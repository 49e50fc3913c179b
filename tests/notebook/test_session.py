"""Failures and live views over the life of a notebook."""

import gc
import os
import subprocess
import sys
import weakref

import ipywidgets
import pytest

import cubenb as cb
from cubenb.notebook import keeper, live

FILL = "%%cube\ndef fill(x: Tensor[f32]):\n    x[ABSOLUTE_POS] = 7\nx = cb.zeros(4)"
REFUSED = "fill[1, 4096](x)\n"


def panels(ran):
    return ran.html.count('class="cnb-card cnb-failure')


def test_a_raised_refusal_is_one_panel_and_fails_the_cell(notebook):
    notebook.run(FILL)
    ran = notebook.run(REFUSED + "x.read()", fails=True)
    assert isinstance(ran.error, cb.UnwrittenError) and panels(ran) == 1
    assert "4,096 units" in ran.html and "line 2: x.read()" in ran.stream
    assert panels(notebook.run("%tb")) == 1
    assert notebook.run("fill[1, 4](x)\nx.read().tolist()").value == [7] * 4


@pytest.mark.parametrize("launch", [REFUSED, "fill[1, 5](x)"], ids=["refusal", "fault"])
def test_a_failure_that_nothing_read_is_shown_once_when_its_cell_ends(notebook, launch):
    notebook.run(FILL)
    ran = notebook.run(launch)
    assert panels(ran) == 1 and "nothing read" in ran.text
    assert panels(notebook.run("1 + 1")) == 0


@pytest.mark.parametrize("size", [4, 2**22])
def test_showing_a_failed_tensor_shows_the_panel(notebook, size):
    notebook.run(f"{FILL}\nx = cb.zeros({size})")
    for showing in ("display(x)", "display(cb.show(x, expected=7))"):
        ran = notebook.run(REFUSED + showing)
        assert panels(ran) == 1 and "nothing read" not in ran.text


def test_an_unseen_failure_is_shown_after_another_error(notebook):
    notebook.run(FILL)
    ran = notebook.run(REFUSED + "1 / 0", fails=True)
    assert panels(ran) == 1 and "ZeroDivisionError" in ran.stream


def test_an_interrupted_cell_leaves_its_failure_to_the_next(notebook):
    notebook.run(FILL)
    assert panels(notebook.run(REFUSED + "raise KeyboardInterrupt", fails=True)) == 0
    assert panels(notebook.run("pass")) == 1


def test_an_inner_cell_that_never_ends_stops_no_reports(notebook):
    notebook.run(FILL)
    notebook.run("await get_ipython().run_cell_async('1', transformed_cell='1')")
    assert panels(notebook.run(REFUSED)) == 1


def test_capture_does_not_swallow_an_unseen_failure(notebook):
    notebook.run(FILL)
    assert panels(notebook.run("%%capture\n" + REFUSED)) == 1


def test_a_widget_callback_launches_and_shows_its_failure(notebook):
    notebook.run(FILL)
    notebook.run(
        "import ipywidgets\nb = ipywidgets.Button()\nb.on_click(lambda _: (fill[1, n](x), x.read()))"
    )
    assert notebook.run("n = 4\nb.click()\nx.read().tolist()").value == [7] * 4
    assert panels(notebook.run("n = 4096\nb.click()")) == 1


def test_reloading_keeps_kernels_and_tensors_and_doubles_nothing(notebook):
    notebook.run(FILL)
    notebook.run("%reload_ext cubenb\n%reload_ext cubenb\n%load_ext cubenb")
    assert notebook.run("fill[1, 4](x)\nx.read().tolist()").value == [7] * 4
    notebook.run("# above\n" + FILL)
    assert panels(notebook.run(REFUSED + "x.read()", fails=True)) == 1
    assert len(notebook.shell.events.callbacks["post_run_cell"]) == 1
    assert len(notebook.shell.Completer.custom_matchers) == 1


def test_reset_frees_shown_tensors_and_keeps_the_magic(notebook):
    notebook.run("big = cb.zeros(2**22)\ndisplay(big)")
    shown = weakref.ref(notebook.names["big"])
    notebook.run("%reset -f")
    gc.collect()
    assert shown() is None
    notebook.run("import cubenb as cb")
    assert notebook.run(FILL + "\nfill[1, 4](x)\nx.read().tolist()").value == [7] * 4


def test_autoreload_picks_up_an_edited_kernel_and_helper(notebook, tmp_path, monkeypatch):
    module = tmp_path / "edited_kernels.py"
    source = "from cubenb.lang import *\n@cube\ndef value():\n    return {}\n"
    source += "@cube\ndef put(x):\n    x[0] = value() + {}\n"
    module.write_text(source.format(1, 10))
    monkeypatch.syspath_prepend(tmp_path)
    notebook.run(
        "%load_ext autoreload\n%autoreload 1\n%aimport edited_kernels\nfrom edited_kernels import put"
    )
    launch = "x = np.zeros(1, 'i4')\nput[1, 1](x)\nint(x[0])"
    assert notebook.run(launch).value == 11
    module.write_text("# moved down\n" + source.format(2, 200))
    os.utime(module, (0, module.stat().st_mtime + 5))
    assert notebook.run(launch).value == 202


@pytest.mark.parametrize(
    "cell", ["cb.widgets.LimitExplorer()", "cb.widgets.GeometryExplorer()", FILL + "\ndisplay(x)"]
)
def test_running_a_cell_again_piles_nothing_up(notebook, cell):
    def alive():
        return len(ipywidgets.widgets.widget._instances), len(live.shared_host().views), len(keeper._kept)

    live.shared_host()
    notebook.run(cell, cell_id="same")
    once = alive()
    for _ in range(3):
        notebook.run(cell, cell_id="same")
    assert alive() == once


def test_live_views_are_bounded_in_number_and_in_bytes(notebook, monkeypatch):
    monkeypatch.setattr(keeper, "MAX_KEPT", 6)
    notebook.run("first = cb.show(np.zeros(100))\ndisplay(first)", cell_id="first")
    notebook.run("for _ in range(20): display(cb.show(np.zeros(100)))", cell_id="animation")
    assert len(live.shared_host().views) == 6
    assert notebook.names["first"] in live.shared_host().views.values()
    monkeypatch.setattr(keeper, "MAX_BYTES", 2000)
    notebook.run("display(cb.show(np.zeros(100)))")
    assert len(live.shared_host().views) == 2


def test_a_terminal_gets_text_even_without_the_extension(tmp_path):
    (tmp_path / "kernels.py").write_text(
        "from cubenb.lang import *\n@cube\ndef fill(x):\n    x[UNIT_POS] = 7\n"
    )
    script = """
from IPython.core.interactiveshell import InteractiveShell
shell = InteractiveShell.instance()
shell.run_cell("import cubenb as cb, sys; from kernels import fill; x = cb.zeros(4); fill[1, 4096](x)")
shell.run_cell("fill[1, 4](x); x")
shell.run_cell("fill[1, 5](x); x.read()")
shell.run_cell("print('widgets' if 'ipywidgets' in sys.modules else 'light')")
"""
    environment = os.environ | {"IPYTHONDIR": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    for expected in ("nothing read its result", "[7. 7. 7. 7.]", "x[UNIT_POS] = 7\n  |", "light"):
        assert expected in done.stdout, done.stdout + done.stderr
