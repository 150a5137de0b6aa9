"""Reads and writes SEG-Y, SU and npy files in chunks of traces.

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
from ._errors import ArgumentError, DataError, FileWarning, choice
from ._headers import HEADER_BYTES, Headers, filled_headers, header_type, whole_layout
from ._libraries import Array, to_numpy

__all__ = ["Reader", "Traces", "Writer", "read", "write"]

Path = str | os.PathLike[str]
FileType = Literal["segy", "su", "npy"]

_TYPES = ("segy", "su", "npy")
_CHUNK_SAMPLES = 1 << 22
_WIDER_THAN_FLOAT32 = ("ieee64", "int32", "uint32", "int64", "uint64")


class Traces(NamedTuple):
    """`samples` is [traces, samples]. `headers` has a record for each trace, with SU's names."""

    samples: NDArray[np.floating[Any]]
    headers: NDArray[np.void]


def _file_type(path: Path, file_type: FileType | None) -> str:
    named = file_type or _native.file_type_of(path)
    if named not in _TYPES:
        raise ArgumentError(
            f"expected a name that ends in .sgy, .segy, .su or .npy, but got {os.fspath(path)!r}"
            f" with file_type={file_type!r}; pass 'segy', 'su' or 'npy'"
        )
    return named


def _layout(file_type: str) -> str:
    return "su" if file_type == "su" else "segy"


def _as_bytes(headers: NDArray[np.void]) -> NDArray[np.uint8]:
    return headers.view(np.uint8).reshape(len(headers), headers.dtype.itemsize)


class Reader:
    """Reads a file or a pipe once, from start to end. Iterating over it gives `chunks()`.

    Samples come as `dtype`: by default float32, or float64 if the file holds more than that does.
    `sample_format` ("ibm", "ieee", "int16", ...), `byte_order`, `samples` and `interval_us`
    override the file's headers.

    Attributes:
        file_type: "segy", "su" or "npy".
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
        file_type: FileType | None = None,
        dtype: DTypeLike | None = None,
        sample_format: str | None = None,
        byte_order: Literal["big", "little"] | None = None,
        samples: int | None = None,
        interval_us: float | None = None,
    ) -> None:
        self.file_type = _file_type(path, file_type)
        if os.fspath(path) != "-":
            os.stat(path)
        if samples is not None and not 0 < samples <= 1 << 30:
            raise ArgumentError(f"expected from 1 to 2^30 samples, but got {samples}")
        order = (None, True, False)[choice("byte_order", byte_order, (None, "big", "little"))]
        self._lock = threading.Lock()
        self._file: _native.Reader | None = _native.Reader(
            path, _TYPES.index(self.file_type), sample_format, order, samples, _checked(interval_us)
        )
        self._description = description = self._file.description()
        self.traces = self._file.known_traces()
        self.samples = description.samples
        self.interval_us = description.interval_us
        self.sample_format = description.sample_format
        self.correlated = description.correlated
        self.file_header = description.preamble
        usual = FLOAT64 if self.sample_format in _WIDER_THAN_FLOAT32 else FLOAT32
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
            return Traces(samples, headers)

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
        interval_us: The sample interval. By default that of `like`, or of the first trace's header.
        ibm: Writes IBM samples to SEG-Y in place of IEEE.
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
        overwrite: bool = False,
        correlated: bool | None = None,
        one_length: bool = True,
        text: Sequence[str] = (),
    ) -> None:
        self._file: _native.Writer | None = None
        self._type = _file_type(path, file_type)
        if not overwrite and os.path.isfile(path):
            raise FileExistsError(f"{os.fspath(path)} exists; pass overwrite=True to replace it")
        if ibm and self._type != "segy":
            raise ArgumentError(f"only SEG-Y holds IBM samples, but the output is {self._type}")
        self._path = path if os.fspath(path) == "-" else os.path.abspath(path)
        self._like, self._one_length = like, one_length
        self._ibm, self._overwrite = bool(ibm), bool(overwrite)
        self._interval_us = _checked(interval_us) or (like.interval_us if like else None)
        self._correlation = 0 if correlated is None else 1 + bool(correlated)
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
            if self._file is None and self._interval_us is None and records["dt"][:1].any():
                self._interval_us = float(records["dt"][0])
            step = max(1, _CHUNK_SAMPLES // (traces.shape[1] + HEADER_BYTES))
            try:
                file = self._opened(dtype == FLOAT64)
                for first in range(0, len(traces), step):
                    rows = np.require(traces[first : first + step], dtype, ["C", "A"])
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
                    self._opened(False).finish()
                finally:
                    self._file, self._is_closed = None, True

    def discard(self) -> None:
        """Removes what was written. An older file of that name stays as it was."""
        with self._lock:
            self._file, self._is_closed = None, True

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
        self._file = self._file or _native.Writer(
            self._path,
            _TYPES.index(self._type),
            self._ibm,
            self._overwrite,
            _TYPES.index(self._layout),
            self._like._description if self._like else None,
            self._samples,
            bool(self._one_length),
            is_double,
            self._interval_us,
            self._correlation,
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
        if getattr(self, "_file", None) is not None:
            message = f"{self._path} was not written, because its Writer was never closed"
            warnings.warn(message, FileWarning, stacklevel=1)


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
