"""Reads SEG-Y, SU, npy, SEG-D, SEG-2 and miniSEED in chunks of traces. Writes the first three.

>>> lagwise.io.write("shot.sgy", np.eye(3), {"offset": [0, 25, 50]}, interval_us=2000)
>>> with lagwise.io.Reader("shot.sgy") as reader:
...     for samples, headers in reader.chunks(2):
...         print(samples.shape, headers["offset"])
(2, 3) [ 0 25]
(1, 3) [50]
"""

from __future__ import annotations

import operator
import os
import threading
import warnings
from collections.abc import Iterator, Sequence
from types import TracebackType
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _native
from ._call import FLOAT32, FLOAT64, real_working_type
from ._errors import ArgumentError, DataError, FileWarning
from ._headers import HEADER_BYTES, Headers, filled_headers, header_type, whole_layout
from ._libraries import Array, to_numpy

__all__ = ["Reader", "Traces", "Writer", "read", "write"]

Path = str | os.PathLike[str]
FileType = Literal["segy", "su", "npy"]
ByteOrder = Literal["big", "little"]

_CHUNK_SAMPLES = 1 << 22
_WIDER_THAN_FLOAT32 = ("ieee64", "int32", "uint32", "int64", "uint64")


class Traces(NamedTuple):
    """`samples` is [traces, samples]. `headers` has a record for each trace, with SU's names."""

    samples: NDArray[np.floating[Any]]
    headers: NDArray[np.void]


def _texts(**options: object) -> dict[str, str]:
    """The options that were given, as the command would get them."""
    return {
        name: "true" if value is True else str(value)
        for name, value in options.items()
        if value is not None and value is not False
    }


def _layout(file_type: str) -> str:
    return "su" if file_type == "su" else "segy"


def _as_bytes(headers: NDArray[np.void]) -> NDArray[np.uint8]:
    return headers.view(np.uint8).reshape(len(headers), headers.dtype.itemsize)


class Reader:
    """Reads a file or a pipe once, from start to end. Iterating over it gives `chunks()`.

    Samples come as `dtype`: by default float32, or float64 if the file holds more than that does.
    `sample_format` ("ibm", "ieee", "int16", ...), `byte_order`, `samples` and `interval_us`
    override the headers of SEG-Y and SU. `sample_byte_order`, `ignore_weighting` and `salvage` are
    as for the command. Traces of other formats get SEG-Y headers.

    Attributes:
        file_type: "segy", "su", "npy", "segd", "seg2" or "mseed".
        traces: Their number, or None if it is certain only at the end.
        samples: Of the first trace.
        interval_us: The sample interval, or None if the file does not say.
        sample_format: How the file holds samples.
        correlated: Whether the headers say that the traces are correlated.
        file_header: The bytes before a SEG-Y file's first trace, as they are stored.
    """

    def __init__(
        self,
        path: Path,
        *,
        file_type: str | None = None,
        dtype: DTypeLike | None = None,
        sample_format: str | None = None,
        byte_order: ByteOrder | None = None,
        samples: int | None = None,
        interval_us: float | None = None,
        sample_byte_order: ByteOrder | None = None,
        ignore_weighting: bool = False,
        salvage: bool = False,
    ) -> None:
        if os.fspath(path) != "-":
            os.stat(path)
        if samples is not None and not 0 < samples <= 1 << 30:
            raise ArgumentError(f"expected from 1 to 2^30 samples, but got {samples}")
        interval_us = _checked(interval_us)
        options = _texts(
            input_type=file_type,
            sample_format=sample_format,
            byte_order=byte_order,
            sample_byte_order=sample_byte_order,
            samples=samples,
            interval=interval_us and interval_us / 1000,
            ignore_weighting=bool(ignore_weighting),
            salvage=bool(salvage),
        )
        self._lock = threading.Lock()
        self._file: _native.Reader | None = _native.Reader(path, options)
        self._description = description = self._file.description()
        self.file_type = description.file_type
        self.traces = description.traces
        self.samples = description.samples
        self.interval_us = interval_us or description.interval_us
        self._is_interval_given = interval_us is not None
        # The values of `dt` that were read, but are not the file's interval.
        self._stale_dt = {0}
        self._first_ns: int | None = None
        if description.other_interval_us:
            warnings.warn(
                f"{os.fspath(path)}: the file's header gives a sample interval of "
                f"{self.interval_us:g} us and the first trace {description.other_interval_us:g} us;"
                " pass interval_us to choose",
                FileWarning,
                stacklevel=2,
            )
        self.sample_format = description.sample_format
        self.correlated = description.correlated
        self.file_header = description.preamble
        is_wide = description.float64 or self.sample_format in _WIDER_THAN_FLOAT32
        usual = FLOAT64 if is_wide else FLOAT32
        self._dtype = usual if dtype is None else real_working_type(np.dtype(dtype))

    def chunks(self, traces: int | None = None) -> Iterator[Traces]:
        """The traces not yet read, up to `traces` at a time or by default about 4 million samples.

        A chunk also ends where the traces' length changes.
        """
        if traces is not None and operator.index(traces) < 1:
            raise ArgumentError(f"expected chunks of at least 1 trace, but got {traces}")
        limits = (_CHUNK_SAMPLES // HEADER_BYTES, _CHUNK_SAMPLES)
        while chunk := self._next(*(limits if traces is None else (traces, 1 << 62))):
            yield chunk

    def _next(self, most_traces: int, most_samples: int) -> Traces | None:
        with self._lock:
            if self._file is None:
                raise ArgumentError("this reader is closed; open the file again")
            if not (run := self._file.next(most_traces, most_samples)):
                return None
            traces, length, header_bytes = run
            samples = np.empty((traces, length), self._dtype)
            headers = np.empty(traces, header_type(_layout(self.file_type), header_bytes))
            self._file.load(*map(_native.borrow_writable, (samples, _as_bytes(headers))))
            self._note_stale_dt(headers, length)
            return Traces(samples, headers)

    def _note_stale_dt(self, headers: NDArray[np.void], length: int) -> None:
        if self._first_ns is None:
            self._first_ns = int(headers["ns"][0])
        is_junk = ~np.isin(headers["ns"], (0, length, self._first_ns))
        self._stale_dt.update(headers["dt"][is_junk | self._is_interval_given].tolist())

    def close(self) -> None:
        with self._lock:
            self._file = None

    def __iter__(self) -> Iterator[Traces]:
        return self.chunks()

    def __enter__(self) -> Reader:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class Writer:
    """Writes traces in order. The file gets its name only from `close`, or a `with` that ends well.

    Args:
        like: The Reader that the traces come from. Its interval and file header are carried over.
        interval_us: The sample interval. By default the first `dt` that is written, or `like`'s.
        ibm: Writes IBM samples to SEG-Y in place of IEEE.
        byte_order: By default SEG-Y keeps that of a SEG-Y `like`, and is otherwise big endian.
        overwrite: Allows an existing file to be replaced.
        correlated: Marks the traces as correlated or not. By default the headers keep their word.
        one_length: False allows chunks whose traces differ in length.
        text: Lines for a new SEG-Y text header.
    """

    def __init__(
        self,
        path: Path,
        *,
        like: Reader | None = None,
        file_type: FileType | None = None,
        interval_us: float | None = None,
        ibm: bool = False,
        byte_order: ByteOrder | None = None,
        overwrite: bool = False,
        correlated: bool | None = None,
        one_length: bool = True,
        text: Sequence[str] = (),
    ) -> None:
        self._file: _native.Writer | None = None
        self._process = os.getpid()
        self._options = _texts(
            output_type=file_type,
            output_format="ibm" if ibm else None,
            output_byte_order=byte_order,
            overwrite=bool(overwrite),
        )
        self._type = _native.output_type(path, self._options)
        self._options["output_type"] = self._type
        if not overwrite and os.path.isfile(path):
            raise FileExistsError(f"{os.fspath(path)} exists; pass overwrite=True to replace it")
        self._path = path if os.fspath(path) == "-" else os.path.abspath(path)
        self._like, self._one_length = like, one_length
        self._interval_us = _checked(interval_us)
        self._is_interval_given = self._interval_us is not None
        # Headers that disagree are copied as they are.
        if like and not self._interval_us and not like._description.other_interval_us:
            self._interval_us = like.interval_us
        self._correlated = None if correlated is None else bool(correlated)
        self._text = text.splitlines() if isinstance(text, str) else list(text)
        self._lock = threading.Lock()
        self._is_closed = False
        self._written = 0
        self._samples = like.samples if like else 0
        self._layout = _layout(self._type)

    def write(self, samples: Array, headers: Headers | None = None) -> None:
        """Appends one trace, or [traces, samples].

        `headers` is a Reader's, or any of their fields in a dict or a record array. The length and
        the interval are filled in. Bytes 181 to 240 are zeroed between SEG-Y and SU.
        """
        traces = np.atleast_2d(to_numpy(samples))
        if traces.ndim != 2 or traces.shape[1] == 0:
            raise ArgumentError(f"expected [traces, samples], but got the shape {traces.shape}")
        dtype = real_working_type(traces.dtype)
        with self._lock:
            if self._is_closed:
                raise ArgumentError("this writer is closed")
            if self._file is None:
                self._samples = traces.shape[1]
                self._layout = whole_layout(headers) or self._layout
            elif self._one_length and traces.shape[1] != self._samples:
                raise ArgumentError(
                    f"expected traces of {self._samples} samples, like the first, but got "
                    f"{traces.shape[1]}; pass one_length=False if they may differ"
                )
            records = self._records(headers, len(traces))
            self._settle_interval(records["dt"], is_whole=whole_layout(headers) is not None)
            step = max(1, _CHUNK_SAMPLES // (traces.shape[1] + HEADER_BYTES))
            try:
                file = self._opened(dtype == FLOAT64)
                for first in range(0, len(traces), step):
                    rows = np.require(traces[first : first + step], dtype, ["C", "A"])
                    if dtype == FLOAT64 and not file.keeps_float64():
                        _require_float32_range(rows, self._written + first)
                    fields = _as_bytes(records[first : first + step])
                    file.write(_native.borrow(rows), _native.borrow(fields))
            except BaseException:
                self._file, self._is_closed = None, True  # part of a chunk may have been written
                raise
            self._written += len(traces)

    def close(self) -> None:
        """Finishes the file and gives it its name."""
        with self._lock:
            if not self._is_closed:
                try:
                    # A forked child that only leaves its parent's `with` has nothing to finish.
                    if self._process == os.getpid():
                        self._opened(False).finish()
                finally:
                    self._file, self._is_closed = None, True

    def discard(self) -> None:
        """Removes what was written. An older file of that name stays as it was."""
        with self._lock:
            self._file, self._is_closed = None, True

    def _settle_interval(self, dt: NDArray[np.uint16], is_whole: bool) -> None:
        """A file has one interval. The headers' may set it at first, and must then agree."""
        like = self._like
        stale = set(like._stale_dt) if like else {0}
        if like and like._description.other_interval_us:
            stale |= {round(like._description.other_interval_us), round(like.interval_us or 0)}
        if self._is_interval_given and is_whole:
            if like is None:
                return  # they come from a file whose interval is not known here
            stale.add(round(like.interval_us or 0))
        stated = [value for value in dict.fromkeys(dt.tolist()) if value not in stale]
        interval = self._interval_us
        may_change = self._file is None and not self._is_interval_given
        if stated and may_change and abs(stated[0] - (interval or 0)) >= 1:
            interval = float(stated[0])
        for value in stated:
            if abs(value - (interval or 0)) >= 1:
                raise ArgumentError(
                    f"expected a dt of {interval or 0:g} us, as this file has, but got {value}; "
                    "write traces of another interval to another file"
                )
        self._interval_us = interval

    def _records(self, headers: Headers | None, count: int) -> NDArray[np.void]:
        inherits = self._like is not None and self._like.file_type == self._layout == "segy"
        size = self._like._description.header_bytes if self._like and inherits else HEADER_BYTES
        dtype = header_type(self._layout, size)
        if isinstance(headers, np.ndarray) and whole_layout(headers) == self._layout:
            fits = headers.dtype == dtype or inherits or self._type != "segy"
            if fits and headers.shape == (count,):
                return np.ascontiguousarray(headers)
        return filled_headers(headers, dtype, self._written, count)

    def _opened(self, is_double: bool) -> _native.Writer:
        if self._file is None:
            self._process = os.getpid()
            self._file = _native.Writer(
                self._path,
                self._options,
                self._layout == "su",
                self._like._description if self._like else None,
                self._samples,
                bool(self._one_length),
                is_double,
                self._interval_us,
                self._correlated,
                self._text,
            )
        return self._file

    def __enter__(self) -> Writer:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: object, traceback: TracebackType | None
    ) -> None:
        if kind is None:
            self.close()
        else:
            self.discard()

    def __del__(self) -> None:
        if getattr(self, "_file", None) is not None and self._process == os.getpid():
            message = f"{self._path} was not written, because its Writer was never closed"
            warnings.warn(message, FileWarning, stacklevel=1)


def _require_float32_range(rows: NDArray[np.float64], first: int) -> None:
    with np.errstate(over="ignore"):
        overflows = np.isinf(rows.astype(FLOAT32)) & np.isfinite(rows)
    if overflows.any():
        row = int(overflows.any(axis=1).argmax())
        raise DataError(
            f"trace {first + row + 1} holds {rows[overflows][0]:g}, which is past the range of this"
            " file's float32; scale the samples, or write npy in float64"
        )


def _checked(interval_us: float | None) -> float | None:
    if interval_us is not None and not 0 < interval_us < np.inf:
        raise ArgumentError(f"expected a positive interval_us, but got {interval_us}")
    return None if interval_us is None else float(interval_us)


def read(path: Path, **options: Any) -> Traces:
    """A whole file whose traces have one length. The options are those of `Reader`."""
    with Reader(path, **options) as reader:
        empty = Traces(
            np.empty((0, reader.samples), reader._dtype),
            np.empty(0, header_type(_layout(reader.file_type))),
        )
        chunks = list(reader) or [empty]
    if len({(chunk.samples.shape[1], chunk.headers.dtype) for chunk in chunks}) > 1:
        raise DataError(f"the traces of {os.fspath(path)} differ in length; use Reader.chunks")
    return Traces(*(np.concatenate(parts) for parts in zip(*chunks, strict=True)))


def write(path: Path, samples: Array, headers: Headers | None = None, **options: Any) -> None:
    """A whole file. The options are those of `Writer`."""
    with Writer(path, **options) as writer:
        writer.write(samples, headers)
