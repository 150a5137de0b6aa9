"""What every operation does with its arrays: types, axes, devices and streams."""

import functools
import operator
import re
from collections.abc import Mapping, Sequence, Set

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._errors import ArgumentError
from ._libraries import DEFAULT_STREAM, HOST, NUMPY, Array, Dtype, Shape, library_of, to_numpy
from ._native import Tensor

FLOAT32, FLOAT64, INT32 = np.dtype("float32"), np.dtype("float64"), np.dtype("int32")
INT64 = np.dtype("int64")
REFERENCE = -2


@functools.cache
def working_type(*dtypes: Dtype) -> Dtype:
    """The type that NumPy promotes these to, as one of the four that kernels have."""
    for dtype in dtypes:
        if dtype.kind not in "biufc":
            raise TypeError(f"expected an array of numbers, but got the type {dtype}")
    common = np.result_type(*dtypes)
    if common.kind == "c":
        return np.dtype("complex64" if common.itemsize == 8 else "complex128")
    return FLOAT32 if common.kind == "f" and common.itemsize <= 4 else FLOAT64


@functools.cache
def real_working_type(*dtypes: Dtype) -> Dtype:
    dtype = working_type(*dtypes)
    if dtype.kind == "c":
        raise TypeError(f"expected real numbers, but got the type {dtype}; pass .real or .imag")
    return dtype


def normalized_axes(axes: Sequence[int], ndim: int) -> list[int]:
    for axis in axes:
        if not -ndim <= operator.index(axis) < ndim:
            raise np.exceptions.AxisError(axis, ndim)
    normalized = [int(axis) % ndim for axis in axes]
    if len(set(normalized)) < len(normalized):
        raise ArgumentError(f"all axes must be unique, but got {tuple(axes)}")
    return normalized


def ending_with(axes: Sequence[int], ndim: int) -> list[int]:
    """The order that moves these axes to the end."""
    return [axis for axis in range(ndim) if axis not in axes] + list(axes)


def result_order(axes: Sequence[int], ndim: int, result_ndim: int) -> list[int]:
    """`ending_with` for a result. An axis of filters that the input lacks precedes `axes`."""
    if result_ndim > ndim:
        axes = [min(axes), *(axis + 1 for axis in axes)]
    return ending_with(axes, result_ndim)


def first_and_last(name: str, ends: object) -> tuple[int, int]:
    """Of a pair with both ends included, or of a `range`."""
    if isinstance(ends, range):
        if ends.step != 1 or not ends:
            raise ArgumentError(
                f"expected {name} to be consecutive, but got {ends!r}; pass (first, last), and "
                "slice the result"
            )
        ends = ends[0], ends[-1]
    return integer_pair(f"{name} (first, last)", ends)


def integer_pair(name: str, pair: object) -> tuple[int, int]:
    if type(pair) is not tuple and isinstance(pair, Set | Mapping):
        raise ArgumentError(f"expected {name} as two integers in order, but got {pair!r}")
    try:
        first, last = map(operator.index, pair)  # type: ignore[call-overload]
    except (TypeError, ValueError):
        raise ArgumentError(f"expected {name} as two integers, but got {pair!r}") from None
    if max(abs(first), abs(last)) >> 62:
        raise ArgumentError(f"expected {name} to lie within 2^62 of 0, but got {pair!r}")
    return first, last


def integer_array(name: str, values: Array) -> NDArray[np.int64]:
    """A copy on the host."""
    array = to_numpy(values)
    if array.dtype.kind not in "iu" and array.size > 0:
        raise ArgumentError(f"expected {name} as integers, but got the type {array.dtype}")
    return array.astype(np.int64)


@functools.lru_cache
def place_named(device: str) -> int:
    """The GPU's ordinal, HOST or REFERENCE."""
    if device in ("cpu", "reference"):
        return HOST if device == "cpu" else REFERENCE
    if gpu := re.fullmatch(r"cuda(?::(\d{1,6}))?", device):
        return int(gpu[1] or 0)
    raise ArgumentError(
        f"expected device to be 'auto', 'cpu', 'cuda', 'cuda:N' or 'reference', but got {device!r}"
    )


class Call:
    """One operation. It runs on the current stream of `like`, and its results live beside that."""

    __slots__ = ("_held", "_home", "_like", "device", "library", "place", "stream", "waits")

    def __init__(self, like: Array, device: str | None, threads: int | None) -> None:
        self._like = like
        self.library = library = library_of(like)
        self._home = home = library.ordinal(like)
        self.place = place = home if device in (None, "auto") else place_named(str(device))
        self.stream = DEFAULT_STREAM
        self.waits = False
        self._held: list[Tensor] = []
        count = 0 if threads is None else operator.index(threads)
        if place == HOST:
            self.device = _native.cpu(count)
        elif place == REFERENCE:
            self.device = _native.reference()
        else:
            if place == home:
                self.stream = library.stream(like)
            self.device = _native.cuda(place, self.stream.handle, count)

    def read(self, array: Array, dtype: Dtype) -> Tensor:
        if type(array) is np.ndarray:
            return _native.borrow(NUMPY.converted(array, dtype))
        return self._borrow(library_of(array).converted(array, dtype), False)

    def read_flat(self, array: Array, dtype: Dtype, item_rank: int) -> Tensor:
        """With the leading axes as one, which takes a copy only if the strides demand it."""
        flat = self.read(array, dtype).merged(array.ndim - item_rank)
        return flat or self.read(array.reshape(-1, *array.shape[-item_rank:]), dtype)

    def empty(self, shape: Shape, dtype: Dtype) -> tuple[Array, Tensor]:
        array = self.library.empty(shape, dtype, self._like)
        return array, self._borrow(array, True)

    def result(
        self,
        out: Array | None,
        shape: Shape,
        dtype: Dtype,
        inputs: Sequence[Tensor],
        order: Sequence[int] | None = None,
    ) -> tuple[Array, Tensor]:
        """The caller's `out`, which must not overlap the inputs, or else a new array.

        The tensor has `shape`, and is the array with its axes in `order`.
        """
        if order is not None:
            shape = tuple(shape[order.index(axis)] for axis in range(len(shape)))
        if out is None:
            out, tensor = self.empty(shape, dtype)
        else:
            check_out(out, shape, dtype)
            tensor = self._borrow(out, True)
            for source in inputs:
                _native.check_separate(source, tensor)
            library_of(out).mark_changed(out)
        return out, tensor if order is None else tensor.transposed(order)

    def finish(self) -> None:
        """Waits for the GPU if an array's own library would not order its next use after ours."""
        if self.waits:
            self.device.synchronize()

    def _borrow(self, array: Array, writable: bool) -> Tensor:
        borrow = _native.borrow_writable if writable else _native.borrow
        if type(array) is np.ndarray:
            return borrow(array)
        library = library_of(array)
        ordinal = library.ordinal(array)
        if ordinal == HOST:
            return borrow(library.exported(array, None))
        stream = self.stream.handle if ordinal == self.place else 0
        tensor = borrow(library.exported(array, stream), ordinal)
        if not (library is self.library and library.has_streams and ordinal == self._home):
            self.waits = True
            self._held.append(tensor)
        return tensor


def out_type(out: Array) -> Dtype:
    if not hasattr(out, "dtype"):
        raise TypeError(f"expected out to be an array, but got a {type(out).__name__}")
    return library_of(out).dtype(out)


def check_out(out: Array, shape: Shape, dtype: Dtype) -> None:
    library = library_of(out)
    if not library.is_mutable or (isinstance(out, np.ndarray) and not out.flags.writeable):
        raise ArgumentError("out cannot be written; pass a writable array, or leave it out")
    if isinstance(out, np.ma.MaskedArray) and np.ma.is_masked(out):
        raise ArgumentError("out has a mask, which would hide results; pass out.data")
    if tuple(out.shape) != shape:
        raise ArgumentError(f"the result has shape {shape}, but out has shape {tuple(out.shape)}")
    if library.converted(out, dtype) is not out:
        raise TypeError(
            f"expected out to be aligned {dtype} in the host's byte order, but got {out.dtype}"
        )
