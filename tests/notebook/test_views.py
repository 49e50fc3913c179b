import itertools
import random
import re
from dataclasses import replace

import numpy as np
import pytest

import cubenb as cb
from cubenb.errors import Span
from cubenb.lang import *
from cubenb.notebook import live
from cubenb.notebook.display import mimebundle
from cubenb.notebook.views.base import view_of
from cubenb.notebook.views.geometry import GeometryView

MARKUP = "<script>\"'&"
GAIN = 3


def words(view):
    return " ".join(re.sub(r"<[^>]+>", " ", view.html()).split())


@cube
def gained(value):
    return value * GAIN


@cube
def scale(x, out, unused=None):
    if ABSOLUTE_POS < len(out):
        out[ABSOLUTE_POS] = gained(x[ABSOLUTE_POS])


@cube
def positions(out: Tensor[i32, 2]):
    out[ABSOLUTE_POS, 0] = UNIT_POS
    out[ABSOLUTE_POS, 1] = CUBE_POS
    out[ABSOLUTE_POS, 2] = ABSOLUTE_POS_X
    out[ABSOLUTE_POS, 3] = ABSOLUTE_POS_Y
    out[ABSOLUTE_POS, 4] = ABSOLUTE_POS_Z


@cube
def transpose(x: Tensor[f32, 2], out: Tensor[f32, 2]):
    tile = shared_array((32, 32), f32)
    tile[UNIT_POS_Y, UNIT_POS_X] = x[UNIT_POS_X, UNIT_POS_Y]
    sync_cube()
    out[UNIT_POS_Y, UNIT_POS_X] = tile[UNIT_POS_X, UNIT_POS_Y]


@cube
def tally(x, total):
    total[0] += x[CUBE_POS]


def every_failure():
    span = Span(MARKUP, 3, 4, 9, f"    x = {MARKUP}", MARKUP, Span("f", 8, 0, 1, MARKUP))
    fault = cb.KernelFault(
        "race", MARKUP, span, (1, 0, 0), (0, 2, 0), kernel=MARKUP, fix=MARKUP, count=2,
        other_span=span, other_unit=(2, 0, 0), other_cube=(0, 2, 0),
    )  # fmt: skip
    roots = [
        fault,
        cb.SourceError(MARKUP, span, MARKUP, [(MARKUP, span)]),
        cb.CompilationError(MARKUP, fix=f"`{MARKUP}`"),
        cb.ResourceLimitError(MARKUP, "max_cube_dim", 65, 64, "z", MARKUP),
        cb.DeviceError(MARKUP, MARKUP),
    ]
    return roots + [cb.UnwrittenError(root, [MARKUP, MARKUP], MARKUP) for root in roots]


@pytest.mark.parametrize("error", every_failure(), ids=lambda error: type(error).__name__)
def test_every_failure_has_a_panel_in_which_text_stays_text(error):
    bundle = mimebundle(error)
    assert "<script" not in bundle["text/html"] and "&lt;script&gt;" in bundle["text/html"]
    assert "<b>Fix</b>" in bundle["text/html"] and type(error).__name__ in bundle["text/html"]
    assert str(error) in bundle["text/plain"]


def test_a_refusals_panel_has_the_amounts_the_chain_and_a_launch_that_fits():
    client = cb.client(limits=cb.Limits.preset("webgpu"))
    x, y, z = (cb.zeros(1000, client=client) for _ in range(3))
    scale[2, 512](x, y)
    scale[4, 250](y, z)
    text = words(cb.show(z))
    for expected in (
        "requested 512 units",
        "allowed 256 units",
        "scale[2, 512] → scale[4, 250]",
        "scale[4, 256]",
    ):
        assert expected in text
    assert "Affected: out" in text


def test_the_shader_view_links_helpers_and_lists_what_is_bound_and_captured():
    kernel = cb.cube(scale.function)
    assert "compiles when" in words(view_of(kernel))
    for dtype in "f4", "i4":
        kernel[1, 4](cb.zeros(4, dtype), cb.zeros(4, dtype), cb.zeros(1))
    view = view_of(kernel)
    assert view.bindings == [("x", "read"), ("out", "write"), ("unused", "unused")]
    assert view.captured == ["GAIN = 3"]
    assert "x: i32[:]" in view.describe(view.compiled)
    assert "x: f32[:]" in view.describe(view.act("variant", "0").compiled)

    python, shader = view.panes
    helper, call = (next(row for row in python if word in row.html) for word in ("GAIN", "gained("))
    assert any(helper.keys[0] in row.keys and call.keys[0] in row.keys for row in shader)
    assert view.text().endswith(view.compiled.source.rstrip("\n"))


def test_a_long_shader_is_cut_until_it_is_asked_for():
    view = view_of(cb.Source("".join(f"// {MARKUP} line{n}\n" for n in range(1000))))
    assert "line999" not in view.html() and "first 400 of 1,000 lines" in view.html()
    assert "line999" in (html := view.act("whole", "").html()) and "<script" not in html


def test_the_geometry_view_gives_the_positions_that_a_kernel_sees():
    count, dim = (3, 2, 2), (4, 3, 2)
    out = np.zeros((12 * 24, 5), "i4")
    positions[count, dim](out)
    for cube_pos, unit in itertools.product(range(12), range(24)):
        view = GeometryView(count, dim, 8).act("cube", str(cube_pos)).act("unit", str(unit))
        _, flat, axes = view.positions()[2]
        assert out[flat].tolist() == [unit, cube_pos, *axes]


def test_surplus_units_are_counted_and_marked():
    view = cb.widgets.GeometryExplorer((10, 5), (4, 4)).view
    assert (view.cube_count, view.surplus) == ((3, 2, 1), 46)
    assert [block.surplus for block in view.blocks()] == ["", "", "some", "some", "some", "some"]
    surplus = re.findall(r'data-value="(\d+)" class="[^"]*all', view.act("block", "2 1").html())
    assert list(map(int, surplus)) == list(range(2, 16))


@pytest.mark.parametrize("count", [10_000_000, (4000, 2500), (250, 200, 200), (1, 65535)], ids=str)
def test_a_huge_grid_draws_a_summary_and_zooms_to_its_last_cube(count):
    view = cb.widgets.GeometryExplorer(cube_count=count, cube_dim=4).view
    for _ in range(5):
        assert len(view.html()) < 40_000
        *_, last = view.blocks()
        view = view.act("block", f"{last.x[-1]} {last.y[-1]}")
    assert view.side == 1 and view.act("layer", "999").cube_pos == view.cubes - 1


@pytest.mark.parametrize("arguments", [{"size": 0}, {"cube_dim": (1, 1, 1, 1)}, {"size": 4, "cube_count": 4}])
def test_a_bad_geometry_is_named(arguments):
    with pytest.raises((ValueError, TypeError), match=next(iter(arguments))):
        cb.widgets.GeometryExplorer(**arguments)


@pytest.mark.parametrize(
    ("control", "most", "resource"),
    [
        (lambda e: e.cube_dim[0], 256, "max_units_per_cube"),
        (lambda e: e.shared_bytes, 16384, "max_shared_bytes"),
        (lambda e: e.bindings, 7, "max_bindings"),
        (lambda e: e.buffer_bytes, 2**27, "max_binding_bytes"),
    ],
)
def test_the_limit_explorer_agrees_with_a_real_launch_at_each_edge(client, control, most, resource):
    explorer = cb.widgets.LimitExplorer(limits="webgpu", client=client)
    explorer.size.value = 1024
    control(explorer).value = most
    assert explorer.view.verdict("WebGPU minimum") == "runs"
    assert explorer.try_it().units == 1024
    control(explorer).value = most + 1
    assert explorer.view.demand.exceeded(explorer.view.limits)[0].resource == resource
    assert explorer.view.verdict("NVIDIA") == "runs"
    assert explorer.try_it().root.resource == resource


def test_your_own_limits_refuse_or_fold_a_long_grid():
    explorer = cb.widgets.LimitExplorer(limits=replace(cb.Limits.preset("webgpu"), max_bindings=5))
    explorer.size.value, explorer.own_limits["max_cube_count"].value = 256 * 25, 10
    assert explorer.view.chosen == "Your own" and explorer.view.limits.max_bindings == 5
    assert "10 × 3 cubes, folded from 25" in words(explorer.view) and explorer.try_it().units == 256 * 25
    explorer.fold.value = False
    assert "refused: cubes along x" in words(explorer.view)
    assert explorer.try_it().root.resource == "max_cube_count"


def test_a_grid_is_refused_only_where_a_launch_of_it_is():
    explorer = cb.widgets.LimitExplorer(positions[(1000, 1000), 4], cb.zeros((1, 5), "i4"))
    assert explorer.view.verdict("NVIDIA") == "runs"
    explorer.size.value = 2**31
    assert explorer.view.verdict("NVIDIA") == "refused: units in all"
    assert explorer.try_it().root.is_refusal


def test_the_limit_explorer_starts_from_a_launch_or_a_kernel():
    x, out = cb.zeros((32, 32)), cb.zeros((32, 32))
    explorer = cb.widgets.LimitExplorer(transpose[1, (32, 32)], x, out)
    demand = explorer.view.demand
    assert (demand.cube_dim, demand.shared_bytes, demand.bindings, demand.buffer_bytes) == (
        (32, 32, 1),
        4096,
        2,
        4096,
    )
    assert explorer.view.verdict("WebGPU minimum") == "refused: units in a cube"
    assert cb.widgets.LimitExplorer(transpose).shared_bytes.value == 4096
    with pytest.raises(TypeError, match="starts from a kernel"):
        cb.widgets.LimitExplorer(x)


def test_inspect_runs_nothing_and_shows_a_refusal_without_raising_it():
    x, out = cb.tensor(np.ones(10, "f4")), cb.zeros(10)
    text = words(scale[3, 4].inspect(x, out))
    for expected in ("would run", "3 cubes of 4", "2 surplus units", "out[0]", "Apple Silicon", "@compute"):
        assert expected in text.replace("@ compute", "@compute")
    assert "would be refused" in words(scale[1, 4096].inspect(x, out))
    assert "0 cubes" in words(scale[0, 4].inspect(x, out))
    assert not out.read().any()


def test_a_client_shows_what_kind_of_device_it_is(client):
    bundle = mimebundle(client)
    assert ("GPU)" in bundle["text/plain"] or "GPU, " in bundle["text/plain"]) == (
        client.info.kind in ("discrete", "integrated")
    )
    assert f"{client.limits.max_units_per_cube:,}" in bundle["text/html"]


def test_a_trace_shows_coalescing_and_bank_conflicts_for_each_line():
    with cb.use(cb.client("simulator")):
        view = view_of(transpose[1, (32, 32)].trace(*np.ones((2, 32, 32), "f4")))
    assert sorted(view.pattern(stats) for stats in view.trace.lines) == [
        "12% coalesced: 32 segments a plane",
        "32-way bank conflict",
        "coalesced",
        "no bank conflict",
    ]
    assert len(mimebundle(view)["text/html"]) < 200_000


@pytest.fixture
def roomy():
    """A default client that allows cubes of 1,024 units, which not every device does."""
    with cb.use(cb.client("simulator")):
        yield


def test_following_a_cell_steps_through_its_accesses(roomy):
    x = np.arange(1024, dtype="f4").reshape(32, 32)
    view = view_of(transpose[1, (32, 32)].trace(x, np.zeros_like(x)))
    view = view.act("follow", f"cell {view.timeline.names.index('tile')} 1")
    assert view.caption == "Unit 1 writes 32 to `tile[0, 1]`."
    assert view.act("step", "next").caption == "Unit 32 reads 32 from `tile[0, 1]`."
    assert view.act("step", "back").moment == view.moment


def test_a_race_between_cubes_names_both():
    view = view_of(tally[2, 1].trace(np.ones(2, "i4"), np.zeros(1, "i4")))
    assert re.search(r"`total\[0\]`.*unit 0 of cube \d touches it.*Nothing orders two cubes", view.caption)


@pytest.mark.parametrize("count", [0, 1])
def test_a_trace_with_no_accesses_still_shows_what_was_printed(count):
    @cube
    def talk():
        print("<script>")

    html = view_of(talk[count, 1].trace()).html()
    assert "<script" not in html and ("&lt;script&gt;" in html) == bool(count)


@cube
def odd_shapes(scalar, empty, volume, vectors, alias):
    tile = shared_array((2, 3, 5), i32)
    n = ABSOLUTE_POS
    atomic_add(tile, (n % 2, n % 3, n % 5), 1)
    sync_plane()
    scalar[()] = len(empty)
    volume[n % 3, n * 7 % 40, n * 13 % 50] += tile[0, 0, n % 5] * 2**30 + 2**30
    for k in range(3):
        vectors[n * 37 % len(vectors)] = vectors[k] + alias[n]


@pytest.mark.parametrize(
    ("count", "dim"), [(3, 1), (2, 7), ((2, 2), (5, 3, 2)), (40, 1024), (2, (1, 64))], ids=str
)
def test_any_run_of_controls_on_a_messy_trace_draws(count, dim, roomy):
    base = cb.zeros(4000)
    tensors = cb.zeros((), "i4"), cb.zeros(0), cb.zeros((3, 40, 50), "i4"), base.vectorized(4), base[:100]
    view, rng = view_of(odd_shapes[count, dim].trace(*tensors)), random.Random(0)
    assert view.trace.errors
    for _ in range(30):
        html = mimebundle(view)["text/html"]
        assert len(html) < 200_000
        actions = re.findall(r'data-act="(\w+)" data-value="([^"]*)"', html)
        actions += [
            ("follow", key) for key in rng.sample(re.findall(r'data-value="((?:unit|cell) [^"]*)"', html), 3)
        ]
        view = view.act(
            *rng.choice([*actions, *((name, str(rng.randrange(-1, 9))) for name in ("moment", "cube"))])
        )


def test_the_host_always_replies(monkeypatch):
    host, replies = live.Host(), []
    monkeypatch.setattr(host.channel, "send", replies.append)
    tensor = cb.zeros(2**22)
    address = host.adopt(cb.show(tensor))

    def ask(address, *actions):
        host.channel._handle_custom_msg({"address": address, "actions": actions}, [])
        return replies.pop()

    assert 'value="5:9"' in ask(address, ["index", "1:3"], ["index", "5:9"])["html"]
    assert ask("elsewhere", ["whole", ""])["gone"]
    assert "html" not in ask(address, ["no such control", ""])
    scale[1, 4096](cb.zeros(1), tensor)
    assert "cnb-failure" in ask(address, ["whole", ""])["html"]
