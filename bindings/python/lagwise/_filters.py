"""Least-squares filters: predictive deconvolution and matching filters."""

import enum
import math
import operator
from typing import Literal, NamedTuple, overload

import numpy as np

from . import _native
from ._call import (
    FLOAT64,
    INT32,
    Call,
    ending_with,
    first_and_last,
    normalized_axes,
    real_working_type,
)
from ._errors import ArgumentError, DataError, LinAlgError, item_name
from ._libraries import Array, Dtype, as_array, dtype_of, to_numpy
from ._native import Tensor
from ._plans import Table, links_of

Window = tuple[int, int] | range | None


class TraceStatus(enum.IntEnum):
    """What became of a trace. Unless it is FINE, the trace passed through unchanged."""

    FINE = 0
    DEAD = 1
    SINGULAR = 2
    NOT_FINITE = 3


class Deconvolution(NamedTuple):
    traces: Array
    operators: Array
    status: Array


@overload
def predictive_decon(
    x: Array,
    length: int,
    gap: int = ...,
    window: Window = ...,
    prewhitening: float = ...,
    *,
    axis: int = ...,
    full_output: Literal[True],
    device: str | None = ...,
    threads: int | None = ...,
) -> Deconvolution: ...
@overload
def predictive_decon(
    x: Array,
    length: int,
    gap: int = ...,
    window: Window = ...,
    prewhitening: float = ...,
    *,
    axis: int = ...,
    full_output: bool = ...,
    device: str | None = ...,
    threads: int | None = ...,
) -> Array: ...
def predictive_decon(
    x: Array,
    length: int,
    gap: int = 1,
    window: Window = None,
    prewhitening: float = 1e-3,
    *,
    axis: int = -1,
    full_output: bool = False,
    device: str | None = None,
    threads: int | None = None,
) -> Array:
    """Takes from each trace what its own samples, `gap` to `length` earlier, predict.

    Each operator is designed in float64 from the autocorrelation of `window`, (first, last) with
    both ends included, whose lag 0 is multiplied by 1 + prewhitening. A gap of 1 is spiking
    deconvolution. Dead traces pass through.

    A trace that is singular or not finite raises an error. With `full_output` it does not, and the
    result is (traces, operators, status): a float64 prediction-error filter of length + 1 taps and
    a `TraceStatus` for each trace.

    >>> lagwise.predictive_decon(0.5 ** np.arange(30), 1, prewhitening=0)[:3].round(6) + 0
    array([1., 0., 0.])
    """
    x = as_array(x)
    order = ending_with(normalized_axes([axis], x.ndim), x.ndim)
    leading = tuple(x.shape[other] for other in order[:-1])
    call = Call(x, device, threads)
    dtype = call.library.supported(real_working_type(dtype_of(x)))
    result, results = call.empty(tuple(x.shape), dtype)
    status, codes = call.empty(leading or (1,), INT32)
    operators, taps = None, None
    if full_output:
        operators, taps = call.empty((*leading, max(length, 0) + 1), FLOAT64)
    _native.deconvolve(
        call.device,
        call.read(x, dtype).transposed(order),
        results.transposed(order),
        taps,
        codes,
        operator.index(length),
        operator.index(gap),
        _window(window),
        float(prewhitening),
    )
    call.finish()
    if full_output:
        return Deconvolution(result, operators, status.reshape(leading))
    _raise_failures(status, "pass full_output=True")
    return result


def matching_filter(
    inputs: Array,
    desired: Array,
    length: int,
    *,
    lag: int = 0,
    window: Window = None,
    prewhitening: float = 1e-12,
    device: str | None = None,
    threads: int | None = None,
) -> Array:
    """The float64 filters that best turn `inputs` into `desired`. See `MatchingFilter`.

    >>> lagwise.matching_filter([1, 2, 0, 0], [3, 5, -2, 0], 2).round(6)
    array([ 3., -1.])
    """
    return MatchingFilter(
        length, lag=lag, window=window, prewhitening=prewhitening, device=device, threads=threads
    ).design(inputs, desired)


class MatchingFilter:
    """Least-squares filters f of `length` taps, designed anew for each item of a batch.

    They minimise the sum over `window` of (desired[t] - y[t])^2, where y[t] is the sum over the
    channels c and the taps j of f[c, j] inputs[c, t + lag - j].

    ==========  ===========  ===========  =====================
    Channels    inputs       desired      filters
    ==========  ===========  ===========  =====================
    one         [..., N]     [..., N']    [..., length]
    several     [..., C, N]  [..., N']    [..., C, length]
    a `table`   [..., C, N]  [..., O, N'] [..., links, length]
    ==========  ===========  ===========  =====================

    table[o] lists the (input, filter) pairs that feed desired trace o. `prewhitening` is the share
    of each channel's energy that is added to its diagonal. A trace that is singular or not finite
    raises an error, unless `return_status` asks for (result, `TraceStatus` of each desired trace).

    >>> lagwise.MatchingFilter(2).subtract([1, 2, 0, 0], [3, 5, -2, 9]).round(6) + 0
    array([0., 0., 0., 9.])
    """

    def __init__(
        self,
        length: int,
        *,
        table: Table | None = None,
        lag: int = 0,
        window: Window = None,
        prewhitening: float = 1e-12,
        device: str | None = None,
        threads: int | None = None,
    ) -> None:
        self._length = operator.index(length)
        self._table = None if table is None else links_of(table)
        self._options = operator.index(lag), _window(window), float(prewhitening)
        self._device, self._threads = device, threads

    def design(self, inputs: Array, desired: Array, *, return_status: bool = False) -> Array:
        """The filters, which are zero for a dead channel."""
        return self._fit(inputs, desired, False, return_status)

    def subtract(self, inputs: Array, desired: Array, *, return_status: bool = False) -> Array:
        """Adaptive subtraction: desired - y."""
        return self._fit(inputs, desired, True, return_status)

    def apply(self, inputs: Array, filters: Array, samples: int | None = None) -> Array:
        """y, for `samples` samples or as many as the inputs have.

        Without a table, each channel's filter is applied and the channels are summed, so give a
        batch of single channels as [..., 1, N] and [..., 1, length].
        """
        inputs, filters = as_array(inputs), as_array(filters)
        real_working_type(dtype_of(filters))
        if inputs.ndim == 0 or filters.ndim == 0:
            raise ArgumentError("expected inputs and filters with at least one axis")
        call, dtype, native = self._start(inputs, inputs)
        length = inputs.shape[-1] if samples is None else operator.index(samples)
        leading = np.broadcast_shapes(inputs.shape[:-2], filters.shape[:-2])
        outputs = () if self._table is None else (len(self._table),)
        result, matched = call.empty((*leading, *outputs, length), dtype)
        native.apply(
            _channels(call.read(inputs, dtype), inputs.ndim > 1),
            _channels(call.read(filters, FLOAT64), filters.ndim > 1),
            _channels(matched, bool(outputs)),
        )
        call.finish()
        return result

    def _start(self, inputs: Array, desired: Array) -> tuple[Call, Dtype, "_native.Matching"]:
        call = Call(inputs, self._device, self._threads)
        dtype = call.library.supported(real_working_type(dtype_of(inputs), dtype_of(desired)))
        build = _native.Matching64 if dtype == FLOAT64 else _native.Matching32
        return call, dtype, build(call.device, self._length, self._table, *self._options)

    def _fit(self, inputs: Array, desired: Array, subtracts: bool, return_status: bool) -> Array:
        inputs, desired = as_array(inputs), as_array(desired)
        has_table = self._table is not None
        leading = tuple(desired.shape[: -2 if has_table else -1])
        several = inputs.ndim == len(leading) + 2
        if (
            desired.ndim < 1 + has_table
            or inputs.ndim == 0
            or tuple(inputs.shape[: -2 if several else -1]) != leading
        ):
            raise ArgumentError(
                f"expected inputs of shape {leading} + (samples,) or + (channels, samples) for "
                f"desired traces of shape {tuple(desired.shape)}, but got {tuple(inputs.shape)}"
            )
        call, dtype, native = self._start(inputs, desired)
        if subtracts:
            result, target = call.empty(tuple(desired.shape), dtype)
            target = _channels(target, has_table)
        else:
            links = (sum(map(len, self._table or ())),) if has_table else inputs.shape[-2:-1]
            rows = tuple(links) if has_table or several else ()
            result, target = call.empty((*leading, *rows, self._length), FLOAT64)
            target = _channels(target, bool(rows))
        traces = tuple(desired.shape[:-1])
        status, codes = call.empty(traces if has_table else (*traces, 1), INT32)
        (native.subtract if subtracts else native.design)(
            _channels(call.read(inputs, dtype), several),
            _channels(call.read(desired, dtype), has_table),
            target,
            codes,
        )
        call.finish()
        if return_status:
            return result, status.reshape(traces)
        _raise_failures(status.reshape(traces), "pass return_status=True to MatchingFilter")
        return result


def _channels(tensor: Tensor, has_them: bool) -> Tensor:
    return tensor if has_them else tensor.expanded(len(tensor.shape) - 1)


def _window(window: Window) -> tuple[int, int] | None:
    return None if window is None else first_and_last("the window", window)


def _raise_failures(status: Array, way_round: str) -> None:
    codes = to_numpy(status)
    failed = codes.reshape(-1) >= TraceStatus.SINGULAR
    if not failed.any():
        return
    first = int(failed.argmax())
    start = (
        f"{failed.sum()} of {math.prod(codes.shape)} traces failed: "
        f"trace {item_name(first, codes.shape)}"
    )
    if codes.flat[first] == TraceStatus.SINGULAR:
        raise LinAlgError(f"{start} has singular equations; raise prewhitening, or {way_round}")
    raise DataError(f"{start} is not finite; repair it, or {way_round} to get the others")
