"""How long each view takes, on a small and a huge input: `python -m benchmarks.views [--browser]`.

"display" is from the object to all its output forms, device reads included. "update" is from a control's
change to the new HTML. Each is the median of five, and "first" is the first display of that input in the
process. The peer is matplotlib drawing the same array to a PNG. `--browser` also times sliders, from a change
to the next paint in JupyterLab, beside a bare ipywidgets slider that sets a label through the kernel.
"""

import argparse
import io
import itertools
import statistics
import tempfile
import time

import numpy as np
from matplotlib.figure import Figure

import cubenb as cb
from cubenb.lang import *
from cubenb.notebook import rendering
from cubenb.notebook.display import mimebundle
from cubenb.notebook.rendering import table
from cubenb.notebook.views.base import view_of


@cube
def horner(x: Tensor[f32], terms: Comptime[int]):
    total = 0.0
    for k in unroll(range(terms)):
        total = total * x[ABSOLUTE_POS] + k
    x[ABSOLUTE_POS] = total


@cube
def matmul(a: Tensor[f32, 2], b: Tensor[f32, 2], c: Tensor[f32, 2]):
    row, col = ABSOLUTE_POS_Y, ABSOLUTE_POS_X
    total = 0.0
    for k in range(a.shape[1]):
        total += a[row, k] * b[k, col]
    c[row, col] = total


def milliseconds(work, repeats=5):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times)


def matplotlib_png(tensor):
    figure, values = Figure(), tensor.read()
    axes = figure.add_subplot()
    (axes.plot if values.ndim == 1 else axes.imshow)(values)
    figure.savefig(io.BytesIO())


def traced(n, dim):
    return matmul[(n // dim, n // dim), (dim, dim)].trace(*np.ones((3, n, n), "f4"))


def failure(chain):
    x = cb.zeros(8)
    horner[1, 4096](x, 1)
    for _ in range(chain):
        horner[1, 8](x, 1)
    return x


def cases():
    """A name, a function that gives the thing to display, and an action on its view."""
    rng = np.random.default_rng(0)
    for shape, action in [
        ((8, 8), ("index", "2:6")),
        ((1000,), ("zoom", ".5 .5")),
        ((2**25,), ("zoom", ".5 .5")),
        ((1024, 1024), ("zoom", ".5 .5")),
        ((4096, 8192), ("zoom", ".5 .5")),
        ((128, 512, 512), ("0", "7")),
        ((2048, 4096, 4), ("zoom", ".5 .5")),
    ]:
        tensor = cb.tensor(rng.random(shape, "f4"))
        yield f"array {shape}", lambda tensor=tensor: tensor, action
    x = cb.zeros(256)
    for terms in 3, 2000:
        compiled = horner.compile(x, terms)
        lines = len(compiled.source.splitlines())
        yield f"shader of {lines:,} lines", lambda compiled=compiled: compiled, ("variant", "0")
    for n, dim in (4, 4), (128, 16):
        trace = traced(n, dim)
        yield f"trace of {2 * n**3:,} reads", lambda trace=trace: trace, ("step", "next")
    for cubes in 4, 8_000_000:
        yield (
            f"inspect {cubes:,} cubes",
            lambda n=cubes: horner.over(n * 256, 256).inspect(x, 3),
            ("geometry.unit", "9"),
        )
    for chain in 0, 1000:
        failed = failure(chain)
        yield f"failure through {chain:,} launches", lambda failed=failed: failed, None
    yield "device", cb.client, None


def in_python():
    print(f"once, in %load_ext: {milliseconds(rendering.prepare, 1):.0f} ms")
    rows = [("view", "first ms", "display ms", "update ms", "KB", "matplotlib / ours")]
    for name, make, action in cases():
        first, usual = (milliseconds(lambda make=make: mimebundle(make()), repeats) for repeats in (1, 5))
        update = peer = ""
        if action:
            view = view_of(make())
            update = f"{milliseconds(lambda view=view, action=action: view.act(*action).html()):.1f}"
        if name.startswith("array") and make().size <= 2**20:
            peer = f"{milliseconds(lambda make=make: matplotlib_png(make()), 3) / usual:.1f}x"
        size = sum(len(form.encode()) for form in mimebundle(make()).values()) // 1000
        rows.append((name, f"{first:.1f}", f"{usual:.1f}", update, size, peer))
    for name, make in [
        ("LimitExplorer", cb.widgets.LimitExplorer),
        ("GeometryExplorer", cb.widgets.GeometryExplorer),
        (
            "GeometryExplorer, 10M cubes",
            lambda: cb.widgets.GeometryExplorer(cube_count=(4000, 2500), cube_dim=(32, 32)),
        ),
    ]:
        first, usual = milliseconds(make, 1), milliseconds(make)
        slider, values = make().cube_dim[0], itertools.count(27)
        update = milliseconds(lambda slider=slider, values=values: setattr(slider, "value", next(values)))
        rows.append((name, f"{first:.1f}", f"{usual:.1f}", f"{update:.1f}", "", ""))
    return table(rows)


BARE_SLIDER = """import ipywidgets
slider, label = ipywidgets.IntSlider(), ipywidgets.HTML("0")
slider.observe(lambda change: setattr(label, "value", str(change.new)), "value")
ipywidgets.VBox([slider, label])"""

TO_NEXT_PAINT = """async (control, key) => {
    const view = control.closest(".jp-OutputArea").querySelector("cubenb-view, .widget-html");
    const watched = { subtree: true, characterData: true, childList: true };
    const changed = new Promise((done) => new MutationObserver(done).observe(view, watched));
    const start = performance.now();
    if (control.stepUp) {
        control[key === "ArrowRight" ? "stepUp" : "stepDown"]();
        control.dispatchEvent(new Event("input", { bubbles: true }));
    } else control.dispatchEvent(new KeyboardEvent("keydown", { key }));
    await changed;
    await new Promise(requestAnimationFrame);
    return performance.now() - start;
}"""


def in_browser():
    from tests.browser.gallery import CELLS
    from tests.browser.lab import Lab

    handle = ".widget-slider:has-text('Cube x') .noUi-handle"
    sliders = {"limits": handle, "geometry": handle, "trace": "[type=range]", "volume": "[type=range]"}
    controls = {"ipywidgets label": (1, ".noUi-handle")}
    controls |= {name: (number, selector) for number, (name, selector) in enumerate(sliders.items(), 2)}
    times = {name: [] for name in controls}
    with tempfile.TemporaryDirectory() as folder, Lab.start(folder) as lab:
        notebook = lab.open([CELLS["device"], BARE_SLIDER, *map(CELLS.get, sliders)])
        notebook.run_all()
        for _ in range(3):
            for name, (number, selector) in controls.items():
                control = notebook.output(number).locator(selector)
                for key in ["ArrowRight", "ArrowLeft"] * 4:
                    notebook.page.wait_for_timeout(200)
                    times[name].append(control.evaluate(TO_NEXT_PAINT, key))
        notebook.close()
    medians = {name: statistics.median(each) for name, each in times.items()}
    rows = [(name, f"{ms:.0f}", f"{ms / medians['ipywidgets label']:.2f}") for name, ms in medians.items()]
    return table([("slider in JupyterLab", "median ms", "ours / label"), *rows])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--browser", action="store_true")
    wanted = parser.parse_args()
    print(cb.client().info.name, in_python(), sep="\n")
    if wanted.browser:
        print(in_browser())
