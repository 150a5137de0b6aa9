"""Rows of different lengths."""

from __future__ import annotations

import importlib
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._call import Call
from ._errors import ArgumentError
from ._libraries import NUMPY, Array, Dtype, as_array, library_of, to_numpy

Offsets = NDArray[np.int64]


class Ragged:
    """Rows of different lengths, nested to any depth, as levels of offsets and one array of values.

    `rows` is a list of arrays, a list of such lists, or an Arrow list array, whose values are not
    copied. The values stay in their library and on their device.

    >>> traces = lagwise.Ragged([[1.0, 2.0, 3.0], [], [4.0]])
    >>> traces.offsets
    (array([0, 3, 3, 4]),)
    >>> lagwise.convolve(traces, [1, 1]).tolist()
    [[1.0, 3.0, 5.0, 3.0], [], [4.0, 4.0]]
    """

    def __init__(self, rows: Iterable[Any]) -> None:
        counts, self._values = _from_arrow(rows) if _is_arrow_list(rows) else _from_lists(rows)
        self._offsets = tuple(_frozen(np.concatenate([[0], np.cumsum(level)])) for level in counts)

    @classmethod
    def from_offsets(cls, offsets: Array | Sequence[Array], values: Array) -> Ragged:
        """Row i of a level runs from offsets[i] to offsets[i + 1] of the next, or of `values`.

        `offsets` is one level, or a sequence of them with the outermost first.
        """
        nested = len(offsets) > 0 and np.ndim(to_numpy(offsets[0])) > 0
        levels = [to_numpy(level) for level in (offsets if nested else [offsets])]
        values = as_array(values)
        if values.ndim != 1:
            raise ArgumentError(f"expected values with one axis, but got {tuple(values.shape)}")
        end = len(values)
        for level in reversed(levels):
            if level.ndim != 1 or level.dtype.kind not in "iu" or level.size == 0:
                raise ArgumentError(f"expected offsets as integers on one axis, but got {level!r}")
            if level[0] != 0 or level[-1] != end or (level[1:] < level[:-1]).any():
                raise ArgumentError(
                    f"expected offsets that start at 0, never fall and end at {end}; got {level}"
                )
            end = len(level) - 1
        return assembled(tuple(map(_frozen, levels)), values)

    @property
    def offsets(self) -> tuple[Offsets, ...]:
        """Of each level, outermost first, on the host."""
        return self._offsets

    @property
    def values(self) -> Array:
        """Every value, row after row."""
        return self._values

    @property
    def depth(self) -> int:
        """The number of subscripts: 2 for traces, and 3 for matrices."""
        return len(self._offsets) + 1

    def __len__(self) -> int:
        return len(self._offsets[0]) - 1

    def __getitem__(self, row: int) -> Array:
        """A view of one row: an array, or a Ragged of one level less."""
        begin = range(len(self))[operator.index(row)]
        end = begin + 1
        levels = []
        for offsets in self._offsets:
            levels.append(offsets[begin : end + 1] - offsets[begin])
            begin, end = int(offsets[begin]), int(offsets[end])
        values = self._values[begin:end]
        return assembled(tuple(map(_frozen, levels[1:])), values) if self.depth > 2 else values

    def __iter__(self) -> Iterator[Array]:
        return (self[row] for row in range(len(self)))

    def __repr__(self) -> str:
        return f"<Ragged of {len(self)} rows, depth {self.depth}, {len(self._values)} values>"

    def tolist(self) -> list[Any]:
        """Nested lists of Python numbers."""
        return [row.tolist() for row in self]

    def to_arrow(self) -> Any:
        """A pyarrow large list array, which shares values that are on the host."""
        pyarrow = importlib.import_module("pyarrow")
        array = pyarrow.array(to_numpy(self._values))
        for offsets in reversed(self._offsets):
            array = pyarrow.LargeListArray.from_arrays(offsets, array)
        return array


def assembled(offsets: tuple[Offsets, ...], values: Array) -> Ragged:
    """From parts that are known to agree."""
    ragged = Ragged.__new__(Ragged)
    ragged._offsets, ragged._values = offsets, values
    return ragged


def native_rows(
    call: Call, offsets: Sequence[Offsets], values: Array, dtype: Dtype
) -> tuple[list[_native.Tensor], _native.Tensor]:
    return [_native.borrow(level) for level in offsets], call.read(values, dtype)


def is_ragged(source: object) -> bool:
    """Whether it is a Ragged, an Arrow list array, or a list of rows that NumPy cannot stack."""
    if isinstance(source, list | tuple):
        if not source or not _is_sequence(source[0]):
            return False
        return library_of(source[0]) is not NUMPY or len(set(map(operator.length_hint, source))) > 1
    return isinstance(source, Ragged) or _is_arrow_list(source)


def as_ragged(source: Any) -> tuple[Ragged, Callable[[Ragged], Any]]:
    """It as a Ragged, and what turns a result back into its type."""
    if isinstance(source, Ragged):
        return source, lambda result: result
    if _is_arrow_list(source):
        return Ragged(source), Ragged.to_arrow
    return Ragged(source), lambda result: list(map(_shaped_like, result, source))


def _shaped_like(row: Array, original: Any) -> Array:
    """The rows of what was a matrix are still equally long."""
    if getattr(original, "ndim", 0) != 2:
        return row
    return row.values.reshape(len(row), len(row.values) // max(len(row), 1))


def _frozen(offsets: NDArray[Any]) -> Offsets:
    frozen = offsets.astype(np.int64)
    frozen.flags.writeable = False
    return frozen


def _is_sequence(source: object) -> bool:
    return isinstance(source, list | tuple | Ragged) or getattr(source, "ndim", 0) > 0


def _is_arrow_list(source: Any) -> bool:
    return type(source).__module__.startswith("pyarrow") and hasattr(source.type, "value_field")


def _from_lists(rows: Iterable[Any]) -> tuple[list[Any], Array]:
    level = list(rows)
    counts = []
    while True:
        if not all(map(_is_sequence, level)):
            raise ArgumentError("expected rows that are all nested equally deep, but got a number")
        counts.append([len(row) for row in level])
        if not any(getattr(row, "ndim", 1) > 1 or _starts_with_row(row) for row in level):
            break
        level = [inner for row in level for inner in row]
    # An empty list has no type of its own, and must not promote the others.
    typed = [row for row in level if len(row) or hasattr(row, "dtype")] or [np.empty(0)]
    return counts, library_of(typed[0]).concatenated(typed)


def _starts_with_row(row: Any) -> bool:
    return not hasattr(row, "ndim") and len(row) > 0 and _is_sequence(row[0])


def _from_arrow(array: Any) -> tuple[list[Any], Array]:
    compute = importlib.import_module("pyarrow.compute")
    counts: list[Offsets] = []
    while True:
        if array.null_count:
            raise ArgumentError(
                f"the Arrow array has {array.null_count} nulls at depth {len(counts) + 1}; "
                "use fill_null or drop_null first"
            )
        if not _is_arrow_list(array):
            return counts, np.asarray(array)
        counts.append(np.asarray(compute.list_value_length(array), np.int64))
        array = compute.list_flatten(array)
