import pytest
from IPython.core.error import UsageError

from cubenb.backends.base import DeviceInfo
from cubenb.notebook.display import mimebundle
from cubenb.runtime.measurements import Benchmark, Candidate, Ceilings, Tuning

ADD = "%%cube -q\ndef add(x: Tensor[f32]):\n    x[ABSOLUTE_POS] += 1\nx = cb.zeros(64)"
GPU = DeviceInfo("Some GPU", "discrete", "Vulkan")


def test_cube_time_times_a_statement_or_a_cell_and_changes_nothing(notebook):
    notebook.run(ADD)
    line = notebook.run("result = %cube_time --flops 2*64 add[1, 64](x)\nresult")
    assert (line.value.flops, line.value.nbytes, line.value.label) == (128, 512, "add[1, 64](x)")
    assert "Median time" in line.html and "FLOP/s" in line.html
    cell = notebook.run("%%cube_time --bytes=len(x)\n# twice\nfor _k in {1, 2}:\n    add[1, 64](x)")
    assert (cell.value.flops, cell.value.nbytes) == (None, 64)
    assert notebook.run("x.read().any(), '_k' in globals()").value == (False, False)


def test_cube_time_sees_a_functions_locals(notebook):
    notebook.run(ADD)
    ran = notebook.run("def timed(own):\n    r = %cube_time add[1, 8](own)\n    return r\ntimed(cb.zeros(8))")
    assert ran.value.nbytes == 64


@pytest.mark.parametrize("line", ["", "--flops", "--fast 1 add[1, 64](x)"])
def test_bad_options_are_usage_errors(notebook, line):
    assert isinstance(notebook.run(f"%cube_time {line}", fails=True).error, UsageError)


def test_a_refused_launch_is_not_timed(notebook):
    notebook.run(ADD)
    ran = notebook.run("%cube_time add[1, 4096](x)", fails=True)
    assert ran.error.is_refusal and ran.html.count('class="cnb-card cnb-failure') == 1


def test_a_benchmarks_chart_sets_its_rates_against_the_ceilings():
    result = Benchmark(
        "<k>", GPU, (1e-3, 2e-3, 3e-3, 2e-3, 1.0), 0.25, 0, 2 * 10**9, 4e9, Ceilings(4e12, 4e13)
    )
    html = mimebundle(result)["text/html"]
    for expected in (
        "&lt;k&gt;",
        ">2 ms<",
        "1 TB/s",
        "25% of",
        "2 TFLOP/s",
        ">5% of",
        "250 ms to compile",
        "≥ 8 ms",
    ):
        assert expected in html


def test_a_tunings_chart_ranks_the_candidates_and_says_why_one_was_skipped():
    candidates = (
        Candidate("slow", {}, 3e-3),
        Candidate("<big>", {}, None, "too <many>"),
        Candidate("quick", {}, 1e-3),
    )
    html = mimebundle(Tuning("f", GPU, "(8,)", candidates))["text/html"].partition("<tbody>")[2]
    assert html.index("quick") < html.index("✓ best") < html.index("slow") < html.index("3.00 ×")
    assert "skipped: too &lt;many&gt;" in html


def test_a_fresh_tuning_shows_its_chart_once(notebook, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    notebook.run(ADD)
    notebook.run("@cb.autotune(dim=[8, 64])\ndef tuned(x, dim):\n    add.over(len(x), dim)(x)")
    assert notebook.run("tuned(x)").html.count("cnb-card cnb-tuning") == 1
    assert notebook.run("tuned(x)").html == ""
