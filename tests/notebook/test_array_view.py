import base64
import io
import json
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from PIL import Image

import cubenb as cb
from cubenb.notebook.display import mimebundle
from cubenb.notebook.views import selection


def pixels(view):
    data = re.search(r"base64,([^\"]+)", view.html())[1]
    return np.array(Image.open(io.BytesIO(base64.b64decode(data))).convert("RGB"))


def marks(view):
    return [(mark.kind, mark.left, mark.top) for mark in view.drawing.marks()]


@pytest.mark.parametrize(
    ("shape", "kind", "index"),
    [
        ((), "table", ""),
        ((0, 3), "empty", ":, :"),
        ((64,), "table", ":"),
        ((65,), "plot", ":"),
        ((20, 16), "table", ":, :"),
        ((20, 17), "image", ":, :"),
        ((2, 3, 4), "table", "0, :, :"),
        ((30, 40, 3), "image", ":, :, :"),
        ((5, 30, 40, 4), "image", "0, :, :, :"),
    ],
)
def test_the_picture_suits_the_shape(shape, kind, index):
    view = cb.show(cb.zeros(shape))
    assert (view.kind, view.index_text) == (kind, index)
    assert f"f32 tensor of shape {shape} on {cb.client().info.name}" in mimebundle(view)["text/plain"]


@settings(max_examples=120, deadline=None, derandomize=True)
@given(
    hnp.arrays(
        hnp.boolean_dtypes() | hnp.integer_dtypes() | hnp.unsigned_integer_dtypes() | hnp.floating_dtypes(),
        hnp.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=9)
        | st.sampled_from([(700,), (30, 50), (9, 9, 3)]),
    ),
    st.booleans(),
)
@pytest.mark.filterwarnings("error")
def test_any_array_draws_and_matches_only_itself(array, flip):
    expected = np.flip(array) if flip else array
    view = cb.show(array, expected, rtol=0, atol=0) if array.dtype.kind == "f" else cb.show(array, expected)
    assert view.comparison.count == np.sum((array != expected) & ((array == array) | (expected == expected)))
    assert not re.search(r"\b(nan|inf)\b", " ".join(re.findall(r' (?:d|style)="([^"]*)"', view.html())))
    assert str(array.shape) in view.text()


def test_a_table_marks_nan_infinity_and_differences():
    view = cb.show([[1.0, np.nan], [-np.inf, 4.5]], expected=[[1.0, np.nan], [-np.inf, 4.0]])
    html = view.html()
    assert "1 of 4 differ" in html and "4.5<small>≠ 4</small>" in html
    assert "1 NaN" in html and "1 infinite" in html and ">-∞<" in html
    assert "[1, 1] is 4.5 where 4.0 was expected" in view.text()


@pytest.mark.parametrize(
    ("got", "expected", "differ"),
    [
        (np.float32([1.00001]), [1.0], 0),
        (np.float32([1.001]), [1.0], 1),
        (np.float64([1.00001]), [1.0], 1),
        (np.float32([2e-9, 1e-9]), [1e-9, 1e-9], 1),
        (np.int32([2**30 + 1]), [2**30], 1),
        (np.uint64([2**63 + 1]), np.uint64([2**63]), 1),
        (np.int32([2**30 + 1]), [float(2**30)], 1),
        (np.zeros((3, 2)).T, 0, 0),
    ],
)
def test_tolerance_suits_the_type(got, expected, differ):
    assert cb.show(got, expected).comparison.count == differ


def test_bad_input_is_named():
    with pytest.raises(ValueError, match=r"expected has shape \(3, 1\), but the array has shape \(3,\)"):
        cb.show(np.zeros(3), np.zeros((3, 1)))
    with pytest.raises(TypeError, match="array must hold real numbers"):
        cb.show(["a"])


def test_one_bad_element_among_millions_is_marked_and_reachable():
    expected = np.zeros((3, 1000, 1000), "f4")
    got = expected.copy()
    got[2, 999, 1], got[2, 1, 997] = 5, np.nan
    view = cb.show(cb.tensor(got), expected)
    assert view.index_text == "2, :, :"
    assert sorted(marks(view)) == [("nan", 99.8, 0.2), ("wrong", 0.2, 100)]
    assert "NaN<small>≠ 0</small>" in view.act("difference", "").html()


def test_a_lone_spike_shows_in_a_plot():
    values = np.zeros(1_000_003, "f4")
    values[777_777] = 9
    assert "L777 1000V0" in cb.show(values).html()


def test_pixels_are_the_arrays():
    rgb = np.random.default_rng(0).integers(0, 256, (9, 12, 3), "u1")
    np.testing.assert_array_equal(pixels(cb.show(rgb)), rgb)
    np.testing.assert_array_equal(pixels(cb.show(rgb / 255)), rgb)
    heat = pixels(cb.show(np.arange(30 * 40).reshape(30, 40)))
    assert (heat[0, 0].tolist(), heat[-1, -1].tolist()) == ([0x44, 0x01, 0x54], [0xFD, 0xE7, 0x25])


@pytest.mark.parametrize(
    "shape", [(2**23,), (2048, 4096), (1024, 2048, 4), (2, 2**22), (2**22, 2), (64, 256, 512)]
)
def test_a_huge_tensor_is_read_in_part_and_stays_small(shape, monkeypatch):
    values = np.random.default_rng(0).random(shape, "f4")
    values[values < 0.01], values[values > 0.99] = np.nan, np.inf
    tensor, sizes = cb.tensor(values), []
    read = type(tensor).read
    monkeypatch.setattr(type(tensor), "read", lambda part: sizes.append(part.size) or read(part))
    bundle = mimebundle(tensor)
    assert len(json.dumps(bundle)) < 180_000
    assert sum(sizes) < values.size / 10
    assert "of 8,388,608 elements" in bundle["text/plain"] and "of 8,388,608 elements" in bundle["text/html"]


def test_reading_all_finds_what_the_sample_missed():
    values = np.zeros(2**22, "f4")
    values[12345] = np.nan
    view = cb.show(cb.tensor(values))
    assert "in a sample of" in view.text() and "NaN" not in view.text()
    assert "1 NaN" in view.act("read", "").text()
    assert "1 NaN in this part" in view.act("index", "12000:13000").text()


@pytest.mark.parametrize("size", [16, 2**22])
def test_a_vectorized_tensor_has_an_axis_for_lanes(size):
    view = cb.show(cb.tensor(np.arange(size, dtype="i4")).vectorized(4))
    assert view.act("index", "2, 1:").values.tolist() == [9, 10, 11]


@pytest.mark.parametrize(
    "text", ["", "1", "-1, 2:", "[..., 3]", "0, ::2, 1:-1", "1, ..., 0", "1, 2, 3", ":, 0, :9"]
)
def test_an_index_selects_as_numpy_does(text):
    array = np.arange(60).reshape(3, 4, 5)
    chosen = selection.parse(text, array.shape)
    np.testing.assert_array_equal(array[selection.index(chosen)], eval(f"array[{text.strip('[]') or '...'}]"))
    assert selection.parse(selection.spell(chosen, array.shape), array.shape) == chosen


@pytest.mark.parametrize("text", ["9", "a", "0, 0, 0", "::0", "3:1", "::-1", "1:2:3:4", "..., ...", "<b>"])
def test_a_bad_index_gets_a_complaint_and_keeps_the_picture(text):
    view = cb.show(np.zeros((4, 100))).act("index", text)
    assert view.complaint and view.index_text == ":, :"
    assert "<b>" not in view.html()


def test_zooming_ends_in_numbers_around_the_point():
    view = cb.show(np.zeros((3000, 5000), "u1"))
    for _ in range(5):
        view = view.act("zoom", "1 0")
    assert (view.kind, view.index_text) == ("table", ":12, 4990:")
    assert view.act("whole", "").index_text == ":, :"
