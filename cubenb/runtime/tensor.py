"""Arrays in device memory, and views of them."""

from __future__ import annotations

import gc
import itertools
import math
import operator
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from cubenb import geometry, vocabulary
from cubenb.backends.region import Region
from cubenb.compiler.signature import MAX_EXTENT
from cubenb.dtypes import BY_NUMPY
from cubenb.errors import DeviceError, ResourceLimitError, UnwrittenError
from cubenb.runtime import hostdata
from cubenb.runtime.bridge import Displayed
from cubenb.runtime.clients import Client, checked_client, default_client
from cubenb.runtime.marks import Marks, Place
from cubenb.vocabulary.types import MAX_VECTOR_WIDTH

births = itertools.count()


class Storage:
    """One buffer of a client, which goes back to it with the last tensor that uses it."""

    __slots__ = ("birth", "blank", "buffer", "client", "marks", "size")

    def __init__(self, client: Client, size: int, dtype: np.dtype, zeroed: bool) -> None:
        check_size(client, size, dtype)
        self.client, self.size, self.marks = client, size, Marks(size)
        self.birth = next(births)
        self.blank = False
        """Whether it was made with no contents at all."""
        with client.lock():
            try:
                self.buffer = client.backend.allocate(size * dtype.itemsize, zeroed)
            except DeviceError:
                gc.collect()  # Python doesn't know how much the tensors in its garbage hold.
                self.buffer = client.backend.allocate(size * dtype.itemsize, zeroed)

    def whole(self, dtype: np.dtype) -> Region:
        return Region(dtype, (self.size,))

    def __del__(self) -> None:
        if hasattr(self, "buffer"):
            self.client.backend.free(self.buffer)


def check_size(client: Client, size: int, dtype: np.dtype) -> None:
    geometry.fits_binding(size * dtype.itemsize, client.limits)
    if size > MAX_EXTENT:
        fix = f"indices are i32, so a tensor has at most {MAX_EXTENT:,} elements: split the data"
        raise ResourceLimitError(
            "a tensor", "max_binding_bytes", size * dtype.itemsize, MAX_EXTENT * dtype.itemsize, fix=fix
        )


class Kind(NamedTuple):
    """All that a compiled kernel assumes of a tensor."""

    dtype: np.dtype
    ndim: int
    dense: bool
    width: int | None


class Elements:
    """A region as a kernel indexes it. Its elements are vectors of `width` scalars, if that is set."""

    __slots__ = ("offset", "region", "shape", "strides", "width")

    def __init__(self, region: Region, width: int | None) -> None:
        self.region, self.width = region, width
        if width is None:
            self.shape, self.strides, self.offset = region.shape, region.strides, region.offset
        else:
            self.shape, self.offset = region.shape[:-1], region.offset // width
            self.strides = tuple(stride // width for stride in region.strides[:-1])

    @property
    def dtype(self) -> np.dtype:
        """The type of the scalars."""
        return self.region.dtype

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.region.nbytes

    @property
    def kind(self) -> Kind:
        region = self.region
        return Kind(region.dtype, len(self.shape), region.contiguous and not region.offset, self.width)

    def __repr__(self) -> str:
        name = BY_NUMPY[self.dtype].name
        return f"<tensor of {f'Vector[{name}, {self.width}]' if self.width else name}, shape {self.shape}>"


def in_lanes(region: Region, width: int) -> Region:
    """A region with its last axis split into vectors, which have to lie whole and aligned in memory."""
    if not 1 <= operator.index(width) <= MAX_VECTOR_WIDTH:
        raise ValueError(f"a vector has 1 to {MAX_VECTOR_WIDTH} lanes, not {width}")
    if not region.shape or region.shape[-1] % width:
        raise ValueError(f"the last axis of shape {region.shape} doesn't divide into vectors of {width}")
    *outer, (length, step) = zip(region.shape, region.strides, strict=True)
    starts = [region.offset, *(stride for extent, stride in outer if extent > 1)]
    if width > 1 and (step != 1 or any(start % width for start in starts)):
        raise ValueError(
            f"vectors of {width} need a contiguous last axis whose rows start at multiples of {width}: "
            "copy this view with cb.tensor(view) first"
        )
    shape, strides = (*region.shape[:-1], length // width, width), (*region.strides[:-1], step * width, 1)
    return Region(region.dtype, shape, strides, region.offset)


class Tensor(Elements, Displayed, vocabulary.Tensor):
    """An array on a device, made by `cb.tensor`, `cb.zeros` or `cb.empty`.

    Indexing, `T`, `reshape` and `vectorized` give views of the same memory. `strides` count elements.
    """

    __slots__ = ("__weakref__", "_buffer", "_kind", "_marks", "_place", "_storage", "client")

    def __init__(self, storage: Storage, region: Region | None = None, width: int | None = None) -> None:
        if region is None or type(storage) is not Storage:
            raise TypeError("make a tensor with cb.tensor(data), cb.zeros(shape) or cb.empty(shape)")
        Elements.__init__(self, region, width)
        self._storage, self._buffer, self._marks = storage, storage.buffer, storage.marks
        self._place = Place(storage.marks, region)
        self.client = storage.client
        kind = self.kind
        self._kind = self.client.kinds.setdefault(kind, kind)

    def _layout(self) -> tuple[Any, ...]:
        """All that describes this tensor, apart from its memory."""
        return self.region, self.width, self.shape, self.strides, self.offset, self._kind

    @staticmethod
    def _laid_out(storage: Storage, layout: tuple[Any, ...]) -> Tensor:
        """A tensor like another of the same client, in a fraction of the constructor's time."""
        made = object.__new__(Tensor)
        made.region, made.width, made.shape, made.strides, made.offset, made._kind = layout
        made._storage, made._buffer, made._marks = storage, storage.buffer, storage.marks
        made._place, made.client = Place(storage.marks, made.region), storage.client
        return made

    def read(self, *, check: bool = True) -> np.ndarray:
        """Wait for the contents and copy them to a new array, in which a vector's lanes are a last axis.

        It raises `UnwrittenError` if a failed launch should have written them, unless `check` is False.
        """
        client, region = self.client, self.region
        with client.lock(self):
            if check and self._marks.failed:
                self._raise_failure()
            data = (
                client.backend.read(self._buffer, region)
                if region.size
                else np.empty(region.shape, self.dtype)
            )
            client.ledger.settle()
            if check and self._marks.failed:
                self._raise_failure()
        return data

    def _raise_failure(self) -> None:
        if (error := self.failure(seen=True)) is not None:
            try:
                raise error
            finally:
                del error  # The traceback holds this frame, and a cycle would keep the tensor's memory.

    def write(self, data: Any) -> None:
        """Replace the contents, after the launches made so far. That clears any failure of this part."""
        array = hostdata.as_replacement(data, self.region.dtype, self.region.shape)
        with self.client.lock(self):
            if self.client.ledger.recording is not None:
                self.client.ledger.recording.add_write(self, array)
            self.client.ledger.note_write(self._place)
            if array.size:
                self.client.backend.write(self._buffer, self.region, array)

    def failure(self, seen: bool = False) -> UnwrittenError | None:
        """What a read would raise. With `seen`, the failure counts as shown to the user."""
        with self.client.lock(self):
            return self.client.ledger.failure(
                self._place, repr(self)[1:-1].replace("tensor", "the tensor"), seen
            )

    def clear_failure(self) -> None:
        """Accept the contents as they are."""
        with self.client.lock(self):
            self.failure(seen=True)
            self._marks.clear(self.region)

    def __getitem__(self, index: Any) -> Tensor:
        parts = [_index_part(part) for part in (index if type(index) is tuple else (index,))]
        spare = self.ndim - sum(part is not None and part is not ... for part in parts)
        if spare < 0 or parts.count(...) > 1:
            raise IndexError(f"too many indices for a tensor of shape {self.shape}")
        if ... in parts:
            at = parts.index(...)
            parts[at : at + 1] = [slice(None)] * spare
        return Tensor(self._storage, self.region.indexed(parts), self.width)

    def __setitem__(self, index: Any, data: Any) -> None:
        self[index].write(data)

    def transpose(self, *axes: Any) -> Tensor:
        """A view with the axes in the order given, or reversed."""
        order = hostdata.checked_shape(axes[0] if len(axes) == 1 else axes) or range(self.ndim)[::-1]
        order = np.lib.array_utils.normalize_axis_tuple(order, self.ndim)
        if len(order) != self.ndim:
            raise ValueError(f"{axes} doesn't name each of the {self.ndim} axes once")
        lanes = (self.ndim,) if self.width else ()
        return Tensor(self._storage, self.region.transposed((*order, *lanes)), self.width)

    @property
    def T(self) -> Tensor:
        return self.transpose()

    def reshape(self, *shape: Any) -> Tensor:
        """A view under another shape, in which one extent may be -1."""
        asked = extents = hostdata.checked_shape(shape[0] if len(shape) == 1 else shape)
        if asked.count(-1) == 1 and (known := -math.prod(asked)) > 0:
            extents = tuple(self.size // known if extent == -1 else extent for extent in asked)
        if math.prod(extents) != self.size or min(extents, default=0) < 0:
            raise ValueError(f"a tensor of shape {self.shape} can't take the shape {asked}")
        region = self.region.reshaped((*extents, self.width) if self.width else extents)
        if region is None:
            raise ValueError(
                f"this view's strides can't give the shape {asked}: copy it with cb.tensor(view)"
            )
        return Tensor(self._storage, region, self.width)

    def vectorized(self, width: int) -> Tensor:
        """A view whose elements are vectors of `width` neighbours along the last axis."""
        if self.width is not None:
            raise ValueError(f"{self!r} is vectorized already")
        return Tensor(self._storage, in_lanes(self.region, width), operator.index(width))

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a tensor with no axes has no len()")
        return self.shape[0]

    def __iter__(self) -> Iterator[Tensor]:
        return map(self.__getitem__, range(len(self)))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if copy is False:
            raise ValueError("a tensor is in device memory, so an array of it is always a copy")
        return self.read() if dtype is None else self.read().astype(dtype, copy=False)

    def item(self) -> Any:
        """The only element, as a Python number."""
        return self.read().item()

    def __bool__(self) -> bool:
        return bool(self.read())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __eq__(self, other: object) -> Any:
        """As for the array. Comparing identities would make `t[0] == 1` quietly false."""
        return self.read() == other

    def __ne__(self, other: object) -> Any:
        return self.read() != other

    __hash__ = None  # type: ignore[assignment]

    def __reduce__(self) -> Any:
        return _rebuilt, (self.read(), self.width)

    def __deepcopy__(self, _: Any = None) -> Tensor:
        return _rebuilt(self.read(), self.width, self.client)

    __copy__ = __deepcopy__


def _index_part(part: Any) -> Any:
    if part is None or part is ... or type(part) is slice:
        return part
    if isinstance(part, bool) or not isinstance(part, int | np.integer):
        raise TypeError(
            f"a tensor's index is made of integers and slices, not {part!r}: index t.read() instead"
        )
    return int(part)


def _rebuilt(data: np.ndarray, width: int | None, client: Client | None = None) -> Tensor:
    flat = tensor(data, client=client)
    return Tensor(flat._storage, flat.region, width)


def _new(shape: tuple[int, ...], dtype: np.dtype, client: Client | None, zeroed: bool) -> Tensor:
    if shape and min(shape) < 0:
        raise ValueError(f"a shape has no negative extents, but this is {shape}")
    region = Region(dtype, shape)
    owner = default_client() if client is None else checked_client(client)
    return Tensor(Storage(owner, region.size, dtype, zeroed), region)


def tensor(data: Any, dtype: Any = None, client: Client | None = None) -> Tensor:
    """Copy data to a device. An array keeps its dtype, and Python numbers become f32 or i32."""
    if client is None and type(data) is Tensor:
        client = data.client
    array = hostdata.as_new_contents(data, dtype)
    made = _new(array.shape, array.dtype, client, zeroed=False)
    if array.size:
        with made.client.lock():
            made.client.backend.write(made._buffer, made.region, array)
    return made


def zeros(shape: Any, dtype: Any = "f4", client: Client | None = None) -> Tensor:
    """A tensor of zeros."""
    return _new(hostdata.checked_shape(shape), hostdata.checked_dtype(dtype), client, zeroed=True)


def empty(shape: Any, dtype: Any = "f4", client: Client | None = None) -> Tensor:
    """A tensor that nothing has written. The simulator reports a kernel that reads it before then."""
    made = _new(hostdata.checked_shape(shape), hostdata.checked_dtype(dtype), client, zeroed=False)
    made._storage.blank = True
    return made
