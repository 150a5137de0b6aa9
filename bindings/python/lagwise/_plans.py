"""Correlation plans, which the functions and `Correlator` share."""

import enum
import math
import operator
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._cache import cached
from ._call import Call, first_and_last, integer_pair
from ._errors import ArgumentError, choice
from ._libraries import HOST, Array, Shape, library_of
from ._ragged import Ragged, assembled, native_rows

Mode: TypeAlias = Literal["full", "same", "valid"]
Scale: TypeAlias = Literal["none", "norm", "energy", "coefficient"] | None
Method: TypeAlias = Literal["auto", "direct", "one_transform", "overlap_save", "partitioned"]
Operation: TypeAlias = Literal["correlate", "convolve"]
Lags: TypeAlias = tuple[int, int]
TraceLags: TypeAlias = Lags | range | int
ImageLags: TypeAlias = tuple[Lags | range, Lags | range] | int
Table: TypeAlias = Iterable[Iterable[tuple[int, int]]]

_MODES = ("full", "same", "valid")


class Pairing(enum.IntEnum):
    """Which filters meet which items."""

    SHARED = 0
    BY_ITEM = 1
    BANK = 2
    TABLE = 3
    SELF = 4


class Request(NamedTuple):
    """All that a plan depends on, but for its filters and its device."""

    pairing: Pairing
    shape: Shape
    window: int
    ranges: tuple[Lags, ...]
    operation: int
    circular: bool
    scale: int
    per_filter: int
    method: int
    longest_transform: int
    table: tuple[tuple[tuple[int, int], ...], ...]


def make_request(
    pairing: Pairing,
    shape: Shape,
    mode: Mode,
    *,
    lags: TraceLags | ImageLags | None = None,
    operation: Operation = "correlate",
    circular: bool = False,
    scale: Scale = None,
    per_filter: int = 1,
    method: Method = "auto",
    longest_transform: int = 0,
    table: Table = (),
) -> Request:
    window = choice("mode", mode, _MODES)
    ranges: tuple[Lags, ...] = ()
    if lags is not None:
        if mode != "full":
            raise ArgumentError(f"got both mode={mode!r} and lags={lags!r}; pass only one")
        window = len(_MODES)
        ranges = lag_ranges(lags, len(shape))
    return Request(
        pairing,
        shape,
        window,
        ranges,
        choice("operation", operation, ("correlate", "convolve")),
        bool(circular),
        0 if scale is None else choice("scale", scale, ("none", "norm", "energy", "coefficient")),
        operator.index(per_filter),
        choice(
            "method", method, ("auto", "direct", "one_transform", "overlap_save", "partitioned")
        ),
        operator.index(longest_transform),
        links_of(table),
    )


def lag_ranges(lags: Any, rank: int) -> tuple[Lags, ...]:
    if rank == 1 and type(lags) is tuple:
        return (first_and_last("each axis's lags", lags),)
    if not isinstance(lags, Iterable):
        if isinstance(lags, bool) or not hasattr(lags, "__index__") or lags < 0:
            raise ArgumentError(
                f"expected lags as (first, last), or an integer n >= 0 for (-n, n); got {lags!r}"
            )
        most = operator.index(lags)
        return (first_and_last("the lags", (-most, most)),) * rank
    each_axis = [lags] if rank == 1 else lags
    ranges = tuple(first_and_last("each axis's lags", ends) for ends in each_axis)
    if len(ranges) != rank:
        raise ArgumentError(f"expected lags for rows and for columns, but got {lags!r}")
    return ranges


def links_of(table: Table) -> tuple[tuple[tuple[int, int], ...], ...]:
    return tuple(
        tuple(integer_pair("a link (input, filter)", link) for link in row) for row in table
    )


def spectrum_bytes(shape: Shape, taps: Shape) -> int:
    """A generous bound on what a plan keeps for one filter."""
    longest_tile = 1 << 14 if len(shape) == 1 else 256
    sides = zip(shape, taps, strict=True)
    return 32 * math.prod(min(n + m, max(32 * m, longest_tile)) for n, m in sides)


class Plan:
    __slots__ = ("extents", "lags", "native", "routine", "taps")

    def __init__(self, call: Call, filters: NDArray[Any], request: Request, taps: bytes) -> None:
        self.taps = taps  # the filters as the cache knows them
        self.native = _native.plan_correlation(
            call.device, _native.borrow(filters), _native.Request(*request)
        )
        self.routine = self.native.routine()
        self.lags = tuple(self.native.lags())
        self.extents = tuple(last - first + 1 for first, last in self.lags)

    def run_ragged(self, call: Call, traces: Ragged, dtype: np.dtype[Any]) -> Ragged:
        """On the innermost rows."""
        *outer, inner = traces.offsets
        offsets = np.empty_like(inner)
        values = []

        def allocate(count: int) -> _native.Tensor:
            array, tensor = call.empty((count,), dtype)
            values.append(array)
            return tensor

        rows = native_rows(call, [inner], traces.values, dtype)
        self.native.run_ragged(call.device, rows, _native.borrow_writable(offsets), allocate)
        call.finish()
        offsets.flags.writeable = False
        return assembled((*outer, offsets), values[0])


def plan_for(call: Call, filters: NDArray[Any], request: Request) -> Plan:
    """`filters` are on the host, in the working type."""
    rank = len(request.shape)
    taps = request.shape if request.pairing is Pairing.SELF else filters.shape[-rank:]
    spectra = math.prod(filters.shape[:-rank]) + 2  # the twiddle factors take as much as two
    spectra *= 2 if filters.dtype.kind == "c" else 1
    size = spectra * spectrum_bytes(request.shape, taps) + 64 * sum(map(len, request.table))
    key = (request, call.place, filters.dtype, filters.shape, filters.tobytes())
    return cached(key, size, lambda: Plan(call, filters, request, key[-1]))


def fastest_device(x: Array, filters: NDArray[Any], request: Request, threads: int | None) -> str:
    """What device="auto" stands for, given a batch and filters in the working type."""
    ordinal = library_of(x).ordinal(x)
    if ordinal == HOST and request.pairing is not Pairing.SELF:
        items = math.prod(x.shape) // max(1, math.prod(request.shape))
        native = _native.Request(*request)
        if filters.dtype.kind == "c":  # about as much work as two real ones
            filters, items = filters.real, 2 * items
        ordinal = _native.fastest_ordinal(_native.borrow(filters), native, items, threads or 0)
    return "cpu" if ordinal == HOST else f"cuda:{ordinal}"
