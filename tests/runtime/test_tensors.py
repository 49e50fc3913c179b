import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst

import cubenb as cb
from cubenb import dtypes

DTYPES = [dtype.numpy for dtype in dtypes.ALL]


def numbers(shape, dtype):
    return np.random.default_rng(0).integers(0, 2 if dtype == np.bool_ else 100, shape).astype(dtype)


def assert_same(tensor, expected):
    np.testing.assert_array_equal(tensor.read(), expected, strict=True)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_dtype_and_layout_comes_back(client, dtype):
    base = numbers((5, 7), dtype)
    swapped = base.astype(base.dtype.newbyteorder())
    for array in (
        base,
        base.T,
        base[::-1, ::2],
        np.broadcast_to(base[0], (3, 7)),
        base[:0],
        base[1, 2],
        swapped,
    ):
        assert_same(cb.tensor(array), np.asarray(array, dtype))


@settings(max_examples=120)
@given(st.data())
def test_views_read_and_write_as_numpys_do(client, data):
    shape = data.draw(st.sampled_from([(13,), (6, 4), (3, 4, 5), (9, 3001)]))
    whole = numbers(shape, data.draw(st.sampled_from(DTYPES)))
    tensor = cb.tensor(whole)
    view, expected = tensor, whole
    for step in data.draw(st.lists(st.sampled_from(["index", "index", "T", "reshape"]), max_size=3)):
        if step == "T":
            view, expected = view.T, expected.T
        elif step == "index":
            index = data.draw(npst.basic_indices(expected.shape, allow_newaxis=True, allow_ellipsis=False))
            view, expected = view[index], expected[(*np.index_exp[index], ...)]
        elif expected.size:
            rows = data.draw(st.sampled_from([n for n in range(1, 7) if expected.size % n == 0]))
            try:
                expected = expected.reshape(rows, -1, copy=False)
            except ValueError:
                with pytest.raises(ValueError, match="strides"):
                    view.reshape(rows, -1)
            else:
                view = view.reshape(rows, -1)
    assert view.shape == expected.shape
    assert_same(view, expected)
    expected[...] = expected == 0
    view.write(expected)
    assert_same(tensor, whole)


@pytest.mark.parametrize("dtype", ["u1", "f8"])
def test_transfers_in_several_pieces(device, dtype):
    whole = numbers(20_000_003 // np.dtype(dtype).itemsize, dtype)
    tensor = cb.tensor(whole)
    assert_same(tensor, whole)
    whole[1::3] += 1
    tensor[1::3] = whole[1::3]
    assert_same(tensor[::-3], whole[::-3])
    assert_same(tensor[1:], whole[1:])


def test_reading_a_sparse_view_transfers_little(device, monkeypatch):
    from cubenb.backends.wgpu import native

    tensor, mapped = cb.zeros((2048, 2048)), []
    request = native.Mapping.request
    monkeypatch.setattr(native.Mapping, "request", lambda self, n: (mapped.append(n), request(self, n)))
    assert tensor[::64, ::64].read().shape == (32, 32)
    assert 32 * 32 * 4 <= sum(mapped) <= 32 * 32 * 4 + 16


def test_python_data_is_32_bit_and_never_wraps(client):
    made = [cb.tensor(data).dtype for data in ([1, 2], [[1, 2.5]], [True], range(3), [], 1.0, [np.zeros(2)])]
    assert made == ["i4", "f4", "?", "i4", "f4", "f4", "f8"]
    for data, dtype in (([2**31], None), ([1e39], None), ([256], "u1"), ([-1], "u4"), ([2**70], None)):
        with pytest.raises(OverflowError):
            cb.tensor(data, dtype)


def test_other_libraries_arrays(client):
    class OnlyDLPack:
        array = np.arange(3, dtype="i2")
        __dlpack__, __dlpack_device__ = array.__dlpack__, array.__dlpack_device__

    assert_same(cb.tensor(OnlyDLPack()), OnlyDLPack.array)
    assert_same(cb.tensor(pd.Series([1.0, 2.0])), np.array([1.0, 2.0]))
    assert_same(cb.tensor(cb.tensor([1, 2])[::-1]), np.array([2, 1], "i4"))


@pytest.mark.parametrize("data", [np.array([1j]), np.array([None]), ["a"], np.ma.array([1], mask=[1]), {1}])
def test_what_no_tensor_holds_is_refused(client, data):
    with pytest.raises(TypeError):
        cb.tensor(data)


def test_a_write_broadcasts_but_changes_no_value(client):
    tensor = cb.zeros((2, 2), "i4")
    tensor.write(np.array([1, 2], "i8"))
    tensor[0, 0] = 7
    for data in (np.array([0.5, 1]), 0.5, np.array([2**40, 0])):
        with pytest.raises(TypeError, match="astype"):
            tensor.write(data)
    with pytest.raises(ValueError, match=r"\(3,\)"):
        tensor.write([1, 2, 3])
    assert tensor.read().tolist() == [[7, 2], [1, 2]]


def test_vectorized_views(client):
    whole = np.arange(16, dtype="f4").reshape(2, 8)
    tensor = cb.tensor(whole)
    lanes = tensor[:, 4:].vectorized(2)
    assert (lanes.shape, lanes.width) == ((2, 2), 2)
    assert_same(lanes.T, whole[:, 4:].reshape(2, 2, 2).transpose(1, 0, 2))
    for view, width in ((tensor, 3), (tensor.T, 2), (tensor[:, 1:5], 4), (tensor, 32)):
        with pytest.raises(ValueError):
            view.vectorized(width)


def test_a_reused_buffer_of_zeros_is_zero(client):
    for _ in range(3):
        tensor = cb.zeros(1000)
        assert not tensor.read().any()
        tensor.write(5)
        del tensor


def test_a_tensor_too_large_to_bind_raises_at_once(client):
    with pytest.raises(cb.ResourceLimitError) as caught:
        cb.empty(client.limits.max_binding_bytes // 8 + 1, "f8")
    assert caught.value.resource == "max_binding_bytes"


def test_a_copy_of_a_tensor_stays_on_its_client(client):
    held = cb.client(limits=client.limits)
    assert cb.tensor(cb.zeros(4, client=held)[::2]).client is held


def test_tensors_copy_pickle_and_compare_by_contents(client):
    tensor = cb.tensor([1, 2, 3])
    for other in (copy.copy(tensor), pickle.loads(pickle.dumps(tensor))):
        other[0] = 9
        assert (other == tensor).tolist() == [False, True, True]
    assert tensor[1] == 2 and [int(item) for item in tensor] == [1, 2, 3]
