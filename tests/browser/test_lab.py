"""The views as a reader meets them, in JupyterLab. The tests share one notebook."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.gallery import CELLS, NUMBER

expect.set_options(timeout=30_000)
SLOW_LOAD = "[anywidget] Failed to initialize model"
"""What anywidget logs when a script takes two seconds to load. The views work regardless."""
EVERY_LOAD_IS_SLOW = """{
    const usual = AbortSignal.timeout.bind(AbortSignal);
    AbortSignal.timeout = (ms) => usual(ms === 2000 ? 0 : ms);
}"""
SPARE = NUMBER["source-error"] + 1


@pytest.fixture(scope="module")
def opened(lab):
    notebook = lab.open([*CELLS.values(), "print('went on')", ""])
    notebook.errors.clear()
    notebook.run_all()
    return notebook


@pytest.fixture
def notebook(opened):
    yield opened
    errors, opened.errors[:] = list(opened.errors), []
    assert [error for error in errors if SLOW_LOAD not in error] == []
    assert [url for url in opened.requests if not re.match(r"(blob:)?http://127\.0\.0\.1:|data:", url)] == []


def live(notebook, name):
    view = notebook.output(NUMBER[name]).locator("cubenb-view[data-live]").first
    expect(view).to_be_visible()
    return view


def position(view, name):
    return view.locator("tr").filter(has=view.page.get_by_text(name, exact=True)).locator("td")


def test_a_raised_failure_is_a_panel_and_stops_run_all(notebook):
    output = notebook.output(NUMBER["source-error"])
    expect(output.locator(".cnb-failure")).to_contain_text("sync_cube()")
    expect(output.locator(".cnb-carets").first).to_contain_text("^^^")
    expect(notebook.output(SPARE)).to_have_text("")


def test_a_slider_past_a_limit_refuses_and_so_does_the_real_launch(notebook):
    output = notebook.output(NUMBER["limits"])
    verdict = output.locator(".cnb-explorer .cnb-limits-verdict")
    expect(verdict).to_contain_text("runs")
    output.get_by_role("button", name="Try it").click()
    expect(output.locator(".cnb-trial")).to_contain_text("1,048,576 units")

    slider = output.locator(".cnb-explorer-amount:has-text('Shared bytes')")
    slider.locator(".noUi-handle").drag_to(slider.locator("input"))
    expect(verdict).to_contain_text("refused: shared memory")
    expect(output.locator(".cnb-trial")).to_have_count(0)
    output.get_by_role("button", name="Try it").click()
    expect(output.locator(".cnb-failure")).to_contain_text("65,536 bytes")
    expect(output.locator(".cnb-limits:visible")).to_have_count(1)


def test_pointing_at_a_unit_shows_its_positions_and_element(notebook):
    view = live(notebook, "geometry")
    view.locator("[data-act=block] [data-value='6 3']").click()
    view.locator("[data-act=unit] [data-value='35']").hover()
    expect(position(view, "UNIT_POS")).to_have_text(["35", "3", "2", "0"])
    expect(position(view, "ABSOLUTE_POS")).to_have_text([str(99 + 26 * 112), "99", "26", "0"])
    expect(view.locator(".cnb-note")).to_contain_text("maps to data[26, 99]")

    view.locator("[data-act=unit]").press("ArrowRight")
    expect(view.locator(".cnb-note")).to_contain_text("data[26, 100] is past the end")
    notebook.page.keyboard.press("ArrowDown")
    expect(position(view, "UNIT_POS").first).to_have_text("52")


def test_a_source_line_lights_its_shader_lines_and_back(notebook):
    view = live(notebook, "shader")
    python, wgsl = view.locator(".cnb-shader-python"), view.locator(".cnb-shader-wgsl")
    python.locator("[data-link]", has_text="+=").click()
    assert set(wgsl.locator(".cnb-pinned .cnb-gutter").all_text_contents()) == {"5"}
    wgsl.locator("[data-link]:visible", has=view.page.get_by_text("4", exact=True)).first.hover()
    expect(python.locator(".cnb-lit")).to_contain_text("if i < len(y)")

    expect(wgsl.locator(".cnb-shader-check").first).to_be_visible()
    view.locator(".cnb-shader-checks").uncheck()
    expect(wgsl.locator(".cnb-shader-check:visible")).to_have_count(0)
    view.get_by_role("button", name="Copy").click()
    expect(view.get_by_role("button", name="Copied")).to_be_visible()
    copied = notebook.page.evaluate("navigator.clipboard.readText()")
    assert "@compute" in copied and "var<storage" in copied and copied.count("{") == copied.count("}")


def test_stepping_and_following_a_trace(notebook):
    view = live(notebook, "trace")
    caption, line = view.locator(".cnb-trace-caption"), view.locator(".cnb-line[aria-current]")
    expect(caption).to_have_text("16 units read 16 elements of x; 16 units write 16 elements of tile.")
    view.get_by_label("Step forward").click()
    expect(line).to_contain_text("sync_cube()")
    view.get_by_label("Step forward").press("Enter")
    expect(line).to_contain_text("tile[i] += tile[i + half]")
    expect(view.locator(".wires path")).to_have_count(24)

    view.locator("[data-value='unit 3']").click()
    expect(caption).to_contain_text("unit 3 writes 7 to tile[3]")
    view.get_by_role("button", name="Stop following").click()
    view.get_by_role("button", name="By barrier").click()
    view.get_by_label("Step forward").click()
    expect(view.locator(".cnb-trace-place")).to_have_text("phase 3 of 6")
    view.locator("select").select_option("1")
    expect(view.locator("svg")).to_contain_text("of cube 1")


def test_a_race_opens_on_both_accesses(notebook):
    view = live(notebook, "race")
    expect(view.locator(".cnb-line[aria-current] .cnb-gutter")).to_have_text(["5", "7"])
    expect(view.locator(".wires .clash")).to_have_count(2)


def test_slicing_and_zooming_an_array(notebook):
    view = live(notebook, "volume")
    expect(view.locator(".cnb-array-picture .cnb-array-nan")).to_have_count(1)
    view.get_by_label("axis 0").press("End")
    expect(view.get_by_label("index")).to_have_value("5, :, :")
    view.locator("img").click()
    expect(view.get_by_label("index")).to_have_value(re.compile(r"5, \d+:\d+, \d+:\d+"))
    view.get_by_label("index").click(click_count=3)
    notebook.page.keyboard.type("0, 200, 378:382\n")
    expect(view.locator(".cnb-array-value").nth(2)).to_have_text("NaN")


def test_the_parts_of_an_inspection_are_live(notebook):
    view = live(notebook, "inspect")
    view.locator("[data-act=block] [data-value='3 0']").click()
    view.locator("[data-act=unit] [data-value='232']").hover()
    expect(view.locator(".cnb-note")).to_contain_text("y[1000] is past the end")


def test_markup_in_a_kernel_stays_text(notebook):
    markup = "<img src=x onerror=console.error(1)> $a$ </div>"
    output = notebook.run(SPARE + 1, f"%%cube\ndef k(x: Tensor[f32]):\n    x[0] = 1  # {markup}")
    expect(output.locator(".cnb-shader-python")).to_contain_text(markup)
    expect(output.locator("img")).to_have_count(0)


def test_a_front_end_that_needs_a_displayed_widget_gets_one(notebook):
    code = "import os\nos.environ['VSCODE_PID'] = '1'\ndisplay(y)\ndel os.environ['VSCODE_PID']"
    output = notebook.run(SPARE + 1, code)
    output.locator(".jupyter-widgets [data-act=zoom], .lm-Widget [data-act=zoom]").first.click()
    expect(output.locator(".cnb-array-picture")).to_have_count(0)
    expect(output.locator(".cnb-rich")).to_have_count(0)


def test_views_follow_the_theme_and_fit_a_narrow_window(notebook):
    card = live(notebook, "shader").locator(".cnb-card")
    expect(card).to_have_css("background-color", "rgb(255, 255, 255)")
    notebook.theme("Dark")
    expect(card).to_have_css("background-color", "rgb(17, 17, 17)")
    notebook.resize(480)
    for name, number in NUMBER.items():
        for card in notebook.output(number).locator(".cnb-card:visible").all():
            assert card.evaluate("card => card.scrollWidth - card.clientWidth") <= 1, name
    notebook.resize(1240)


def test_views_live_through_a_slow_reload_and_still_read_without_their_kernel(notebook):
    notebook.run(SPARE + 1, "pass")
    notebook.page.add_init_script(EVERY_LOAD_IS_SLOW)
    notebook.reload()
    live(notebook, "race").get_by_label("Step back").click()
    expect(live(notebook, "race").locator(".wires .clash")).to_have_count(0)

    limits = notebook.output(NUMBER["limits"])
    limits.locator(".cnb-explorer-amount:has-text('Buffers') .noUi-handle").press("ArrowRight")
    expect(limits.locator(".cnb-explorer [data-resource=max_bindings] td").first).to_have_text("4")

    notebook.restart()
    expect(notebook.page.locator("cubenb-view[data-live]")).to_have_count(0)
    expect(limits.locator(".cnb-limits:visible")).to_have_count(1)
    notebook.reload()
    for name, text in ("trace", "block_sum"), ("limits", "Apple Silicon"), ("geometry", "ABSOLUTE_POS"):
        output = notebook.output(NUMBER[name])
        expect(output.locator(".cnb-card:visible")).to_contain_text(text)
        expect(output.locator("button:visible")).to_have_count(0)
        assert "widget" not in output.inner_text()
    notebook.errors[:] = [error for error in notebook.errors if "widget model not found" not in error]
