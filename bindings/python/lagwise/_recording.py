"""An array as a continuous input of the file job."""

from __future__ import annotations

import numbers
import operator
import os
from datetime import datetime, timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._errors import ArgumentError

# No vibrator is recorded so coarsely, so such a number means milliseconds.
_LONGEST_PLAIN_INTERVAL = 0.1


class Recording:
    """Continuous records in anything that slices, such as a dataset of h5py or Zarr.

    It is an input of `correlate_files` and `convert_files`, which read it block by block. Column k
    of every recording of a job is one receiver, channel k + 1.

    Args:
        array: Real numbers, with two axes.
        start: The time of the first sample, in UTC unless it has an offset. Text is ISO 8601.
        interval: From one sample to the next, in seconds.
        axis: That of time.
    """

    def __init__(
        self,
        array: Any,
        start: datetime | np.datetime64 | str | bytes,
        interval: float | timedelta | np.timedelta64,
        axis: int = 0,
    ) -> None:
        if not hasattr(array, "shape") or not hasattr(array, "dtype"):
            raise TypeError(f"expected an array with a shape, but got {type(array).__name__}")
        if len(array.shape) != 2:
            raise ArgumentError(f"expected an array of two axes, but its shape is {array.shape}")
        if np.dtype(array.dtype).kind not in "iuf":
            raise TypeError(f"expected an array of real numbers, but got {array.dtype}")
        if operator.index(axis) not in (-2, -1, 0, 1):
            raise ArgumentError(f"expected the axis of time as 0 or 1, but got {axis}")
        self.array = array
        self.start = _as_time(start)
        self.interval = _as_seconds(interval)
        self.axis = axis % 2

    def __repr__(self) -> str:
        samples, channels = self.array.shape[self.axis], self.array.shape[1 - self.axis]
        return (
            f"<Recording of {channels} channels, {samples * self.interval:g} s from {self.start}>"
        )

    def _check_spared(self, written: list[bytes]) -> None:
        """No output may replace the file in which h5py or a memory map keeps the array."""
        name = getattr(getattr(self.array, "file", self.array), "filename", None)
        if not isinstance(name, str | os.PathLike) or not os.path.exists(name):
            return
        if any(os.path.exists(path) and os.path.samefile(name, path) for path in written):
            raise ArgumentError(f"the recording's file {name} would be lost; choose another name")

    def _fields(self) -> tuple[object, ...]:
        """As the job takes it."""
        dtype = np.dtype(self.array.dtype)
        float64 = dtype.kind == "f" and dtype.itemsize > 4
        start = int(self.start.astype(np.int64))
        shape = map(int, self.array.shape)
        return (*shape, self.axis, start, self.interval, self._read, float64)

    def _read(self, row: int, column: int, rows: int, columns: int) -> NDArray[np.float64]:
        block = np.asanyarray(self.array[row : row + rows, column : column + columns], np.float64)
        if block.shape != (rows, columns):
            raise ArgumentError(
                f"a slice of {(rows, columns)} of the recording's array has the shape {block.shape}"
            )
        return np.require(np.ma.filled(block, np.nan), requirements=["C", "A"])


def _as_time(start: object) -> np.datetime64:
    if isinstance(start, np.datetime64):
        text = str(start if np.datetime_data(start.dtype)[0] == "ns" else start.astype("M8[us]"))
    elif isinstance(start, bytes):
        text = start.decode(errors="replace")
    elif isinstance(start, str):
        text = start
    elif hasattr(start, "isoformat"):  # ObsPy's times too
        text = start.isoformat()
    else:
        raise TypeError(f"expected start as a datetime or ISO 8601 text, but got {start!r}")
    nanoseconds = _native.parse_time(text)
    if nanoseconds is None:
        raise ArgumentError(f"expected start such as 2024-03-05T10:00:12.250, but got {start!r}")
    return np.datetime64(nanoseconds, "ns")


def _as_seconds(interval: object) -> float:
    if isinstance(interval, timedelta):
        seconds = interval.total_seconds()
    elif isinstance(interval, np.timedelta64):
        seconds = float(interval / np.timedelta64(1, "s"))
    elif isinstance(interval, numbers.Real):
        seconds = float(str(interval) if isinstance(interval, np.floating) else interval)
        if seconds >= _LONGEST_PLAIN_INTERVAL:
            raise ArgumentError(
                f"expected interval in seconds, but got {interval}: that many milliseconds are "
                f"{seconds / 1000:g}; if it is right, pass a timedelta"
            )
    else:
        raise TypeError(f"expected interval in seconds, or a timedelta, but got {interval!r}")
    if not seconds > 0:
        raise ArgumentError(f"expected an interval above 0, but got {interval}")
    return seconds
