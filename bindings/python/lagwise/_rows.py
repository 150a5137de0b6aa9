"""Correlation where both operands are data: nothing is planned for a filter."""

import functools
import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _native
from ._cache import cached
from ._call import FLOAT32, FLOAT64, Call, ending_with, normalized_axes, real_working_type
from ._errors import ArgumentError
from ._libraries import Array, Dtype, Shape, as_array, dtype_of, library_of
from ._native import Tensor
from ._plans import Mode, Pairing, Request, TraceLags, fastest_device, make_request, spectrum_bytes
from ._repeats import repeats


class Operand(NamedTuple):
    """The shape of x or h with all the result's axes, and the order that puts an item's last."""

    padded: Shape
    order: list[int]
    is_in_order: bool

    def moved(self, tensor: Tensor) -> Tensor:
        if self.is_in_order:
            return tensor
        return tensor.broadcast(self.padded).transposed(self.order)


class Alignment:
    """How the axes of x and h meet, once the axes of an item have been moved to the end."""

    def __init__(self, x: Shape, h: Shape, axes: Sequence[int]) -> None:
        rank = len(axes)
        if min(len(x), len(h)) < rank:
            raise ArgumentError(
                f"expected at least {rank} axes in both x and h, but got the shapes {x} and {h}"
            )
        ndim = max(len(x), len(h))
        order, usual = ending_with(normalized_axes(axes, ndim), ndim), list(range(ndim))
        self.order = None if order == usual else order

        def operand(shape: Shape) -> Operand:
            # A lone item lies along the chosen axes, wherever they are.
            own = usual if len(shape) == rank < ndim else order
            return Operand(
                (1,) * (ndim - len(shape)) + shape, own, own == usual and len(shape) == ndim
            )

        self.x, self.h = operand(x), operand(h)
        x, h = (tuple(each.padded[axis] for axis in each.order) for each in (self.x, self.h))
        self.item, self.taps = x[-rank:], h[-rank:]
        self.leading = _broadcast(x[:-rank], h[:-rank])
        self.varying = [axis for axis in range(ndim - rank) if h[axis] != 1]
        self.is_bank = all(x[axis] == 1 for axis in self.varying)


# Working it out takes longer than a short correlation.
_recent_alignments = functools.lru_cache(1024)(Alignment)


def align(x: Array, h: Array, axes: Sequence[int]) -> Alignment:
    return _recent_alignments(tuple(x.shape), tuple(h.shape), tuple(map(operator.index, axes)))


def _broadcast(first: Shape, second: Shape) -> Shape:
    pairs = list(zip(first, second, strict=True))
    if any(a != b and 1 not in (a, b) for a, b in pairs):
        raise ArgumentError(
            f"the batch axes of x, {first}, and of h, {second}, do not broadcast; "
            "for every filter on every trace, pass x[..., None, :]"
        )
    return tuple(b if a == 1 else a for a, b in pairs)


def start_call(
    x: Array, taps: Shape, dtype: Dtype, request: Request, device: str | None, threads: int | None
) -> Call:
    if device == "auto":
        device = fastest_device(x, np.empty(taps, dtype), request, threads)
    return Call(x, device, threads)


@functools.lru_cache(1024)
def _table_bytes(request: Request, taps: Shape, dtype: Dtype) -> int:
    """A few lags of a long filter take only a short transform."""
    # Images are traces with their padded rows end to end.
    samples, *row = (n + m for n, m in zip(request.shape, taps, strict=True))
    reach = min([taps[0], *(abs(last - first) + 1 for first, last in request.ranges[:1])])
    pitch = math.prod(row)
    return spectrum_bytes((samples * pitch,), (reach * pitch,)) * (2 if dtype.kind == "c" else 1)


def correlate_rows(
    call: Call,
    x: Array,
    h: Array,
    axes: Alignment,
    request: Request,
    dtype: Dtype,
    out: Any,
    options: object,
) -> Array:
    """`options` are the caller's other arguments, by which the call can be repeated."""
    inputs = call.read(x, dtype), call.read(h, dtype)
    items, filters = axes.x.moved(inputs[0]), axes.h.moved(inputs[1])
    routine, extents = cached(
        ("rows", request, call.place, dtype, axes.taps),
        _table_bytes(request, axes.taps, dtype),
        lambda: _native.plan_rows(call.device, filters, _native.Request(*request)),
    )
    result, results = call.result(out, (*axes.leading, *extents), dtype, inputs, axes.order)
    routine.run(call.device, items, filters, results)
    call.finish()
    repeats.remember(options, call, routine, (items, filters, results), dtype, result, x, h, out)
    return result


class Delay(NamedTuple):
    """For each row, the lag in samples as float64, and the correlation coefficient there."""

    lag: Array
    score: Array


def delay(
    x: Array,
    h: Array,
    mode: Mode = "full",
    *,
    lags: TraceLags | None = None,
    circular: bool = False,
    absolute: bool = False,
    axis: int = -1,
    device: str | None = None,
    threads: int | None = None,
) -> Delay:
    """By how many samples `x` lags behind `h`, to a fraction of one. The other axes broadcast.

    That is the lag of the largest coefficient of `correlate`, refined by band-limited
    interpolation. `mode` or `lags` limits the search. With `absolute` the largest in size wins,
    which finds a reversed copy too. A dead row has a NaN lag and a score of 0, and for a row that
    is not finite both are NaN.

    >>> time = np.arange(200)
    >>> pulse = lambda centre: np.exp(-(((time - centre) / 4) ** 2))
    >>> lagwise.delay([pulse(103.25), pulse(90)], pulse(100), lags=20).lag.round(2)
    array([  3.25, -10.  ])
    """
    x, h = as_array(x), as_array(h)
    dtype = library_of(x).supported(real_working_type(dtype_of(x), dtype_of(h)))
    axes = align(x, h, [axis])
    request = make_request(Pairing.SHARED, axes.item, mode, lags=lags, circular=circular)
    call = start_call(x, axes.taps, dtype, request, device, threads)
    kind = _native.Delays32 if dtype == FLOAT32 else _native.Delays64
    plan = cached(
        (kind, request, call.place, axes.taps, bool(absolute)),
        _table_bytes(request, axes.taps, dtype),
        lambda: kind(call.device, axes.taps[0], _native.Request(*request), bool(absolute)),
    )
    (lag, lag_tensor), (score, score_tensor) = (
        call.empty(axes.leading, each) for each in (FLOAT64, dtype)
    )
    traces, filters = axes.x.moved(call.read(x, dtype)), axes.h.moved(call.read(h, dtype))
    plan.run(call.device, traces, filters, lag_tensor, score_tensor)
    call.finish()
    return Delay(lag[()], score[()]) if isinstance(lag, np.ndarray) else Delay(lag, score)
