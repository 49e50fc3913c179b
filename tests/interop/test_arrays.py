"""Other libraries' arrays go in, and tensors go out to other libraries."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from PIL import Image

import cubenb as cb
from cubenb.lang import *

GRID = np.arange(12, dtype="f4").reshape(3, 4)


class Exporter:
    """Speaks DLPack and nothing else."""

    def __init__(self, array, device=1):
        self.array, self.device = array, device

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.device, 0


@cube
def double(x, out):
    if ABSOLUTE_POS < len(x):
        out[ABSOLUTE_POS] = 2 * x[ABSOLUTE_POS]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        pytest.param(pd.Series([1.5, 2.5], index=["b", "a"]), np.array([1.5, 2.5]), id="series"),
        pytest.param(pd.Series([1, 2], dtype="Int32"), np.int32([1, 2]), id="nullable-series"),
        pytest.param(pd.DataFrame(GRID), GRID, id="frame"),
        pytest.param(pd.RangeIndex(3), np.arange(3), id="index"),
        pytest.param(Image.new("RGB", (2, 1), (9, 8, 250)), np.uint8([[[9, 8, 250]] * 2]), id="colour-image"),
        pytest.param(Image.fromarray(GRID), GRID, id="float-image"),
        pytest.param(Image.new("1", (2, 1), 1), np.array([[True, True]]), id="bitmap"),
        pytest.param(Exporter(GRID), GRID, id="dlpack"),
        pytest.param(Exporter(GRID.T[::2]), GRID.T[::2], id="strided-dlpack"),
    ],
)
def test_a_tensor_keeps_values_shape_and_dtype(given, expected, client):
    np.testing.assert_array_equal(cb.tensor(given).read(), expected, strict=True)
    assert cb.show(given, expected).comparison.count == 0


def test_a_kernel_sees_a_bitmaps_pixels_as_0_and_1(client):
    """PIL marks a set pixel with the byte 255, in an array whose dtype is bool."""
    row = np.asarray(Image.new("1", (3, 1), 1))[0]
    for x in (row, cb.tensor(row)):
        out = np.zeros(3, "i4")
        double.over(3)(x, out)
        assert out.tolist() == [2, 2, 2]


@pytest.mark.parametrize("wrap", [pd.Series, Exporter])
def test_another_librarys_array_can_be_read_by_a_launch_but_not_written(wrap, client):
    x, out = np.float32([1, 2, 3]), np.zeros(3, "f4")
    double.over(3)(wrap(x), out)
    assert out.tolist() == [2, 4, 6]
    with pytest.raises((TypeError, ValueError), match="out"):
        double.over(3)(x, wrap(out))


@pytest.mark.parametrize(
    ("given", "words"),
    [(pd.DataFrame({"a": [1], "b": ["x"]}), "dtype object"), (Exporter(GRID, device=2), "CPU")],
)
def test_what_cannot_be_a_tensor_is_explained(given, words, client):
    with pytest.raises(TypeError, match=words):
        cb.tensor(given)


def test_tensors_go_into_numpy_pandas_and_pil(client):
    t = cb.tensor(GRID)
    assert np.mean(t) == 5.5 and np.concatenate([t, t]).shape == (6, 4) and np.allclose(np.sqrt(t), GRID**0.5)
    assert pd.Series(t[1]).tolist() == [4, 5, 6, 7]
    assert pd.DataFrame(t).to_numpy().tolist() == GRID.tolist()
    assert Image.fromarray(t.read()).getpixel((3, 1)) == 7


def test_tensors_go_into_matplotlib(client):
    t, axes = cb.tensor(GRID), Figure().subplots()
    assert axes.imshow(t).get_array().tolist() == GRID.tolist()
    assert axes.plot(t[0], t[2])[0].get_xydata().tolist() == GRID[::2].T.tolist()
    assert axes.scatter(t[0], t[1], c=t[2]).get_offsets().tolist() == GRID[:2].T.tolist()
    assert axes.hist(t.reshape(-1), bins=3)[0].tolist() == [4, 4, 4]


def test_a_failed_tensor_cannot_be_plotted(client):
    out = cb.zeros(2)
    double.over(3)(cb.zeros(3), out)
    for draw in (np.asarray, pd.Series, Figure().subplots().plot):
        with pytest.raises(cb.UnwrittenError):
            draw(out)
