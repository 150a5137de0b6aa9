"""Correlation and convolution in one call, with NumPy's broadcasting."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._call import Call, out_type, working_type
from ._correlator import Correlator, Options
from ._errors import ArgumentError
from ._libraries import HOST, LAYOUTS, NUMPY, Array, Dtype, as_array, dtype_of, library_of, to_numpy
from ._native import Tensor
from ._plans import (
    ImageLags,
    Mode,
    Operation,
    Pairing,
    Request,
    Scale,
    TraceLags,
    make_request,
    plan_for,
    spectrum_bytes,
)
from ._ragged import as_ragged, is_ragged
from ._repeats import repeats
from ._rows import Alignment, align, correlate_rows, start_call

# Many filters are planned in groups of this size, so that memory does not grow with their number.
_GROUP_BYTES = 64 << 20
# On the CPU, a plan for a real image pays even if it is used once: past this padded size, or with
# so few taps on so many pixels.
_CACHED_IMAGE_BYTES = 3 << 20
_DIRECT_TAPS, _DIRECT_PIXELS = 25, 64 * 64
# The host takes longer to plan more than a GPU takes over most batches.
_MOST_PLANNED_TAPS = 1 << 15


def correlate(
    x: Array,
    h: Array,
    mode: Mode = "full",
    *,
    lags: TraceLags | None = None,
    circular: bool = False,
    scale: Scale = None,
    axis: int = -1,
    out: Array | None = None,
    device: str | None = None,
    threads: int | None = None,
) -> Array:
    """y[k] = sum over j of conj(h[j]) x[k + j] along `axis`. The other axes broadcast.

    Args:
        x: The traces: an array, a `Ragged`, a list of arrays or an Arrow list array.
        h: One filter, or filters that broadcast against `x`. The two are never swapped.
        mode: "full", "same" or "valid", as in scipy.signal.fftconvolve.
        lags: (first, last) values of k, both included, in place of a mode. 5 is (-5, 5).
        circular: Takes k + j modulo the trace's length. "full" is then lags 0 to N - 1.
        scale: With E the sum of the filter's squares, "norm" divides by sqrt(E), "energy" by E,
            and "coefficient" by sqrt(E) and the trace's own norm. Zeros give zeros.
        out: Receives the result, and its type becomes the working type. It must not overlap `x`
            or `h`.
        device: "cpu", "cuda", "cuda:N", "auto" for whichever should finish first, or "reference"
            for slow float64 sums. By default the work runs where `x` lives.
        threads: The most cores to use. By default all.

    >>> lagwise.correlate([1, 2, 3], [1, 10], "same")
    array([10., 21., 32.])
    >>> lagwise.correlate([[1, 0, 0, 0]], [1, 2], lags=(0, 3), circular=True)
    array([[1., 0., 0., 2.]])
    """
    return _filter("correlate", x, h, mode, lags, circular, scale, (axis,), out, device, threads)


def convolve(
    x: Array,
    h: Array,
    mode: Mode = "full",
    *,
    lags: TraceLags | None = None,
    circular: bool = False,
    scale: Scale = None,
    axis: int = -1,
    out: Array | None = None,
    device: str | None = None,
    threads: int | None = None,
) -> Array:
    """y[k] = sum over j of h[j] x[k - j]. The arguments are those of `correlate`.

    >>> lagwise.convolve([1, 2, 3], [[1, 10], [1, -1]])
    array([[ 1., 12., 23., 30.],
           [ 1.,  1.,  1., -3.]])
    """
    return _filter("convolve", x, h, mode, lags, circular, scale, (axis,), out, device, threads)


def correlate2d(
    x: Array,
    h: Array,
    mode: Mode = "full",
    *,
    lags: ImageLags | None = None,
    circular: bool = False,
    scale: Scale = None,
    axes: tuple[int, int] = (-2, -1),
    out: Array | None = None,
    device: str | None = None,
    threads: int | None = None,
) -> Array:
    """`correlate` along two axes at once. `lags` has a (first, last) for each, or is one number.

    >>> lagwise.correlate2d([[1, 2, 3], [4, 5, 6]], [[1, 0], [0, 10]], "valid")
    array([[51., 62.]])
    """
    return _filter("correlate", x, h, mode, lags, circular, scale, _two(axes), out, device, threads)


def convolve2d(
    x: Array,
    h: Array,
    mode: Mode = "full",
    *,
    lags: ImageLags | None = None,
    circular: bool = False,
    scale: Scale = None,
    axes: tuple[int, int] = (-2, -1),
    out: Array | None = None,
    device: str | None = None,
    threads: int | None = None,
) -> Array:
    """`convolve` along two axes at once. `lags` has a (first, last) for each, or is one number.

    >>> lagwise.convolve2d([[1, 2, 3], [4, 5, 6]], [[1, 0], [0, 10]], "valid")
    array([[15., 26.]])
    """
    return _filter("convolve", x, h, mode, lags, circular, scale, _two(axes), out, device, threads)


def _two(axes: Sequence[int]) -> tuple[int, ...]:
    if len(axes) != 2:
        raise ArgumentError(f"expected two axes, but got {axes}")
    return tuple(axes)


def _filter(
    operation: Operation,
    x: Array,
    h: Array,
    mode: Mode,
    lags: TraceLags | ImageLags | None,
    circular: bool,
    scale: Scale,
    axes: tuple[int, ...],
    out: Array | None,
    device: str | None,
    threads: int | None,
) -> Array:
    if type(x) not in LAYOUTS:
        if is_ragged(x):
            options = Options(
                operation=operation,
                lags=lags,
                circular=circular,
                scale=scale,
                device=device,
                threads=threads,
            )
            return _filter_ragged(x, to_numpy(h), mode, options, axes, out)
        x = as_array(x)
    if type(h) not in LAYOUTS:
        h = as_array(h)
    key = operation, mode, type(lags), lags, circular, scale, axes, device, threads
    if (result := repeats.run(key, x, h, out)) is not None:
        return result

    aligned = align(x, h, axes)
    dtype = working_type(dtype_of(x), dtype_of(h))
    if out is not None:
        if working_type(out_type(out)).kind != dtype.kind:
            raise TypeError(f"the result is {dtype}, but out is {out.dtype}")
        dtype = working_type(out_type(out))
    dtype = library_of(x).supported(dtype)
    request = make_request(
        Pairing.SHARED,
        aligned.item,
        mode,
        lags=lags,
        operation=operation,
        circular=circular,
        scale=scale,
    )
    call = start_call(x, aligned.taps, dtype, request, device, threads)
    if dtype.kind == "c" or not _is_worth_planning(call, x, h, aligned, dtype):
        return correlate_rows(call, x, h, aligned, request, dtype, out, key)
    return _filter_planned(call, x, h, aligned, request, dtype, out, key)


def _filter_ragged(
    x: Any, h: NDArray[Any], mode: Mode, options: Options, axes: Sequence[int], out: Array | None
) -> Any:
    if list(axes) != [-1] or h.ndim != 1:
        raise ArgumentError("ragged traces take one filter, along their last axis")
    traces, restore = as_ragged(x)
    longest = max(int(np.diff(traces.offsets[-1]).max(initial=1)), len(h))
    return restore(Correlator(h, longest, mode, **options)(traces, out=out))


def _is_worth_planning(call: Call, x: Array, h: Array, axes: Alignment, dtype: Dtype) -> bool:
    """Whether prepared filters would be faster.

    That is a bank, one short filter for a batch on a GPU, or on the CPU an image that is either
    beyond the cache as one trace or suits the direct sum. The size of the batch has no say, because
    an item's bits must not depend on it.
    """
    is_quickly_planned = call.place > HOST and math.prod(axes.taps) <= _MOST_PLANNED_TAPS
    if x.ndim > h.ndim and axes.is_bank and (axes.varying or is_quickly_planned):
        return True
    if len(axes.item) == 1 or call.place != HOST:
        return False
    (rows, columns), (m, n) = axes.item, axes.taps
    is_large = (rows + m) * (columns + n) * dtype.itemsize > _CACHED_IMAGE_BYTES
    return is_large or (m * n <= _DIRECT_TAPS and rows * columns >= _DIRECT_PIXELS)


def _filter_planned(
    call: Call,
    x: Array,
    given: Array,
    axes: Alignment,
    request: Request,
    dtype: Dtype,
    out: Array | None,
    key: object,
) -> Array:
    h = NUMPY.converted(to_numpy(given), dtype)
    filters = h.reshape(axes.h.padded).transpose(axes.h.order)
    first = filters[(0,) * len(axes.leading)] if h.size else np.ones(axes.taps, h.dtype)
    plan = plan_for(call, first, request)
    shape = axes.leading + plan.extents
    items = call.read(x, h.dtype)
    result, results = call.result(out, shape, h.dtype, [items, _native.borrow(h)], axes.order)
    items = axes.x.moved(items)

    if not axes.varying:
        plan.routine.run(call.device, items, results)
        if plan.taps == h.tobytes():  # unless the axes have turned it
            tensors = items, results
            repeats.remember(
                key, call, plan.routine, tensors, dtype, result, x, given, out, plan.taps
            )
    elif math.prod(shape):
        filters_first = axes.varying + [i for i in range(len(shape)) if i not in axes.varying]
        _run_groups(
            call,
            request._replace(pairing=Pairing.BANK if axes.is_bank else Pairing.BY_ITEM),
            items.broadcast(axes.leading + request.shape).transposed(filters_first),
            filters.reshape(*(filters.shape[axis] for axis in axes.varying), *axes.taps),
            results.transposed(filters_first),
        )
    call.finish()
    return result


def _run_groups(
    call: Call, request: Request, items: Tensor, filters: NDArray[Any], results: Tensor
) -> None:
    """The leading axes of `filters` are the first axes of `items` and `results`."""
    rank = len(request.shape)
    axes, taps = filters.ndim - rank, filters.shape[-rank:]
    flat_items, flat_results = items.merged(axes), results.merged(axes)
    if not (flat_items and flat_results):
        for index, inner in enumerate(filters):
            _run_groups(call, request, items.item(index), inner, results.item(index))
        return
    filters = filters.reshape(-1, *taps)
    step = max(1, _GROUP_BYTES // spectrum_bytes(request.shape, taps))
    for begin in range(0, len(filters), step):
        end = min(begin + step, len(filters))
        group_items, group_results = (t.sliced(0, begin, end) for t in (flat_items, flat_results))
        _run_group(call, request, group_items, filters[begin:end], group_results)


def _run_group(
    call: Call, request: Request, items: Tensor, filters: NDArray[Any], results: Tensor
) -> None:
    """Axis 0 of all three goes with the filters."""

    def run(request: Request, filters: NDArray[Any], items: Tensor, results: Tensor) -> None:
        plan_for(call, filters, request).routine.run(call.device, items, results)

    ndim = len(items.shape)
    leading = ndim - len(request.shape)
    per_filter = math.prod(items.shape[1:leading])
    filters_last = [*range(1, leading), 0, *range(leading, ndim)]
    flat_items, flat_results = items.merged(leading), results.merged(leading)
    if request.pairing is Pairing.BANK:
        run(request, filters, items.item(0), results.transposed(filters_last))
    elif per_filter >= len(filters):
        shared = request._replace(pairing=Pairing.SHARED)
        for index, taps in enumerate(filters):
            run(shared, taps, items.item(index), results.item(index))
    elif flat_items and flat_results:
        run(request._replace(per_filter=per_filter), filters, flat_items, flat_results)
    else:
        run(request, filters, items.transposed(filters_last), results.transposed(filters_last))
