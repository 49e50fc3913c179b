import pickle
import sys

import cloudpickle
import numpy as np
import pytest
from IPython.core.completer import provisionalcompleter
from IPython.core.error import UsageError

import cubenb as cb

DOUBLE = """\
%%cube
def double(x: Tensor[f32]):
    if ABSOLUTE_POS < len(x):
        x[ABSOLUTE_POS] *= 2
"""
LAUNCH = "x = np.array([1, 2, 3], 'f4')\ndouble[1, 4](x)\nx.tolist()"
WGSL = """\
@group(0) @binding(0) var<storage, read_write> x: array<f32>;
@compute @workgroup_size(4)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x < 3u { x[id.x] *= 2.0; }
}
"""


def indented(text, by):
    return "".join(by + line for line in text.splitlines(True))


def body_of(cell):
    return cell.partition("\n")[2]


AS_TYPED = {
    "clean": DOUBLE,
    "tabs": DOUBLE.replace("    ", "\t"),
    "crlf": DOUBLE.replace("\n", "\r\n"),
    "cr": DOUBLE.replace("\n", "\r"),
    "no last line end": DOUBLE.rstrip(),
    "blank lines above": "\n  \n" + DOUBLE,
    "comments above": "# Exercise 1\n\n# é\n" + DOUBLE,
    "comments above, crlf": ("# Exercise 1\n" + DOUBLE).replace("\n", "\r\n"),
    "blank lines and comments below": "%%cube\n\n# doubles\n\n" + body_of(DOUBLE),
    "comment on the magic's line": DOUBLE.replace("%%cube", "%%cube  # don't run twice"),
    "tab on the magic's line": DOUBLE.replace("%%cube", "%%cube\t--loop-limit\t1_000 "),
    "all indented": indented(DOUBLE, "    "),
    "all indented under a comment": "# pasted\n" + indented(DOUBLE, "\t"),
    "body indented": "%%cube\n# at the margin\n" + indented(body_of(DOUBLE), "  "),
    "accents": DOUBLE.replace("(x", "(größe").replace(" x[", " größe["),
    "docstring": DOUBLE.replace("):\n", '):\n    """Doublé.\n\nAt the margin, 100%.\n%d\n"""\n', 1),
    "odd line breaks in a comment": DOUBLE.replace("%%cube\n", "%%cube\n# a\x0cb\u2028c\n"),
    "decorated anyway": DOUBLE.replace("def", "@cube\ndef"),
    "decorated with options": DOUBLE.replace("def", "@cb.cube(loop_limit=10)\ndef"),
    "under time": "%%time\n" + DOUBLE,
    "with a line magic": DOUBLE.replace("%%cube\n", "%%cube\n%precision 3\n"),
}


@pytest.mark.parametrize("cell", AS_TYPED.values(), ids=AS_TYPED)
def test_a_cell_as_people_type_it_runs(notebook, cell):
    notebook.run(cell)
    assert notebook.run(LAUNCH).value == [2, 4, 6]


@pytest.mark.parametrize("cell", AS_TYPED.values(), ids=AS_TYPED)
def test_an_error_points_at_the_line_as_typed(notebook, cell):
    cell = cell.replace("*= 2", "*= nowhere")
    lines = cell.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    ran = notebook.run(cell, fails=None)  # IPython 8's %%time shows an error and then swallows it.
    span = sys.last_value.span
    assert "SourceError" in ran.text
    assert "nowhere" in lines[span.line - 1]
    assert span.text[span.column : span.end_column] == "nowhere"


def test_an_annotated_kernel_shows_its_signature_and_shader(notebook):
    ran = notebook.run(DOUBLE)
    assert "double(x: Tensor[f32])" in ran.text
    assert "@compute" in ran.text and "workgroup_size" in ran.html
    assert notebook.run(DOUBLE.replace("%%cube", "%%cube -q")).bundles == []


def test_constants_helpers_and_a_launch_share_a_cell(notebook):
    cell = """%%cube
def scale(x: Tensor[f32]):
    x[UNIT_POS] = gained(x[UNIT_POS])
def gained(value):
    return value * GAIN
GAIN = f32(3)
x = np.ones(2, f32)
scale[1, 2](x)
x.tolist()"""
    assert notebook.run(cell).value == [3, 3]
    assert notebook.run(cell + ";").value is None


@pytest.mark.parametrize("ending", ["", "1 / 0"])
def test_the_vocabulary_stays_out_of_the_notebook(notebook, ending):
    notebook.run(DOUBLE + ending, fails=bool(ending))
    for name in ("ABSOLUTE_POS", "sqrt", "f32"):
        assert isinstance(notebook.run(name, fails=True).error, NameError)
    assert notebook.run(LAUNCH).value == [2, 4, 6]


def test_a_source_error_has_a_caret_a_fix_and_no_frames_of_ours(notebook):
    ran = notebook.run(DOUBLE.replace("x[ABSOLUTE_POS] *=", "x[ABSOLUTE_PSO] *="), fails=True)
    assert isinstance(ran.error, cb.SourceError)
    assert "4 |         x[ABSOLUTE_PSO] *= 2\n  |           ^^^^^^^^^^^^" in ran.text
    assert "^^^^^^^^^^^^" in ran.html and "Fix" in ran.html
    assert ".py" not in ran.text and "run_cell_magic" not in ran.text


@pytest.mark.parametrize(
    ("body", "line", "fix"),
    [
        ("def f(x)\n    pass", 2, "syntax"),
        ("def f(x):\n\tx[0] = 1\n        x[1] = 2", 4, "only spaces or only tabs"),
        ("def f(x):\n    x[0] = (1", 3, "syntax"),
        ("def f(x):\n    break", 3, "syntax"),
        ("%precision 3\ndef f(x)\n    pass", 3, "syntax"),
        (WGSL, 5, "--lang wgsl"),
    ],
)
def test_bad_syntax_is_a_source_error(notebook, body, line, fix):
    error = notebook.run("%%cube\n" + body, fails=True).error
    assert isinstance(error, cb.SourceError)
    assert error.span.line == line and fix in error.fix


@pytest.mark.parametrize("expression", [" + ".join(["1"] * 50_000), "(" * 500 + ")" * 500, "\0"], ids=len)
def test_what_python_cannot_parse_is_a_source_error(notebook, expression):
    error = notebook.run(f"%%cube\ndef f(x):\n    x[0] = {expression}", fails=True).error
    assert isinstance(error, cb.SourceError)


@pytest.mark.parametrize(
    "options",
    ["name", "--lang wgsl", "--lang wgsl 3d", "--lang wgsl k --loop-limit 5", "--loop-limit 0", "--fast"],
)
def test_bad_options_are_usage_errors(notebook, options):
    assert isinstance(
        notebook.run(DOUBLE.replace("%%cube", f"%%cube {options}"), fails=True).error, UsageError
    )


def test_loop_limit_ends_a_loop(notebook):
    notebook.run("%%cube --loop-limit 100\ndef count(x, n):\n    while x[0] < n:\n        x[0] += 1")
    assert notebook.run("x = np.zeros(1, 'i4')\ncount[1, 1](x, 50)\nint(x[0])").value == 50
    assert notebook.run("count[1, 1](x, 5000)", fails=True).error.kind == "loop-limit"


@pytest.mark.parametrize("above", ["", "// doubles\n\n"])
def test_wgsl_passes_through(notebook, device, above):
    notebook.run(f"{above}%%cube --lang wgsl double\n{WGSL}")
    assert notebook.names["double"].compile().source == WGSL
    assert notebook.run(LAUNCH).value == [2, 4, 6]


def test_the_devices_message_points_at_the_cells_line(notebook, device):
    notebook.run("\n%%cube --lang wgsl double\n" + WGSL.replace("2.0", "nowhere"))
    error = notebook.run(LAUNCH, fails=True).error
    assert error.is_refusal and error.span.line == 6 and "nowhere" in error.span.text


def test_another_language_is_refused_by_name(notebook):
    notebook.run("%%cube --lang cuda double\n__global__ void main() {}")
    error = notebook.run("double.compile()", fails=True).error
    assert "cuda" in error.reason and "wgsl" in error.reason


def test_cells_run_out_of_order(notebook):
    helper = "%%cube\ndef change(v):\n    return v * {}"
    kernel = (
        "%%cube\ndef double(x: Tensor[f32]):\n    if UNIT_POS < 3:\n        x[UNIT_POS] = change(x[UNIT_POS])"
    )
    assert "change" in str(notebook.run(kernel, fails=True).error)
    notebook.run(helper.format(2))
    assert notebook.run(LAUNCH).value == [2, 4, 6]
    notebook.run(helper.format(3))
    assert notebook.run(LAUNCH).value == [3, 6, 9]


def test_a_kernel_from_a_cell_survives_cloudpickle(notebook):
    notebook.run(DOUBLE)
    x = np.ones(2, "f4")
    pickle.loads(cloudpickle.dumps(notebook.names["double"]))[1, 2](x)
    assert x.tolist() == [2, 2]


def test_help_shows_an_example_and_the_options(notebook):
    text = notebook.run("%%cube?").text
    assert "def axpy" in text and "--loop-limit" in text and "--lang" in text


def test_completion_knows_the_vocabulary_only_in_a_kernel_cell(notebook):
    def completions(text):
        notebook.shell.Completer.use_jedi = False
        with provisionalcompleter():
            return {each.text for each in notebook.shell.Completer.completions(text, len(text))}

    assert {"sync_cube", "sync_plane"} <= completions("%%cube\ndef f(x):\n    sync_")
    assert "ABSOLUTE_POS_X" in completions("# note\n%%cube -q\ndef f(x):\n    x[ABS")
    assert "sync_cube" not in completions("def f(x):\n    sync_") | completions("%%cube --lang wgsl k\nsync_")
