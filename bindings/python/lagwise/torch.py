"""Correlation and convolution with gradients, as operations of PyTorch 2.4 or later.

The functions take tensors, and the arguments of their namesakes in `lagwise`. They can be
differentiated in `x` and `h` any number of times, and traced by `torch.compile`.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from ._errors import ArgumentError
from ._plans import ImageLags, Lags, Mode, Operation, Pairing, Scale, Table, TraceLags, make_request
from ._torch_operations import correlate_lags, correlate_links

__all__ = ["convolve", "convolve2d", "correlate", "correlate2d"]


def correlate(
    x: Tensor,
    h: Tensor,
    mode: Mode = "full",
    *,
    lags: TraceLags | None = None,
    circular: bool = False,
    scale: Scale = None,
    axis: int = -1,
    table: Table | None = None,
) -> Tensor:
    """`lagwise.correlate`. With a `table` as for `Correlator`, [..., C, N] gives [..., O, lags].

    >>> import torch
    >>> h = torch.tensor([1.0, 10.0], requires_grad=True)
    >>> lagwise.torch.correlate(torch.tensor([1.0, 2.0, 3.0]), h, "valid").sum().backward()
    >>> h.grad
    tensor([3., 5.])
    """
    return _filter("correlate", x, h, mode, lags, circular, scale, [axis], table)


def convolve(
    x: Tensor,
    h: Tensor,
    mode: Mode = "full",
    *,
    lags: TraceLags | None = None,
    circular: bool = False,
    scale: Scale = None,
    axis: int = -1,
    table: Table | None = None,
) -> Tensor:
    """`lagwise.convolve`, with the arguments of `correlate`."""
    return _filter("convolve", x, h, mode, lags, circular, scale, [axis], table)


def correlate2d(
    x: Tensor,
    h: Tensor,
    mode: Mode = "full",
    *,
    lags: ImageLags | None = None,
    circular: bool = False,
    scale: Scale = None,
    axes: tuple[int, int] = (-2, -1),
    table: Table | None = None,
) -> Tensor:
    """`correlate` along two axes at once."""
    rows, columns = axes
    return _filter("correlate", x, h, mode, lags, circular, scale, [rows, columns], table)


def convolve2d(
    x: Tensor,
    h: Tensor,
    mode: Mode = "full",
    *,
    lags: ImageLags | None = None,
    circular: bool = False,
    scale: Scale = None,
    axes: tuple[int, int] = (-2, -1),
    table: Table | None = None,
) -> Tensor:
    """`convolve` along two axes at once."""
    rows, columns = axes
    return _filter("convolve", x, h, mode, lags, circular, scale, [rows, columns], table)


def _filter(
    operation: Operation,
    x: Tensor,
    h: Tensor,
    mode: Mode,
    lags: TraceLags | ImageLags | None,
    circular: bool,
    scale: Scale,
    axes: list[int],
    table: Table | None,
) -> Tensor:
    """PyTorch's own operations turn every case into a plain correlation along the last axes."""
    if not (isinstance(x, Tensor) and isinstance(h, Tensor)):
        raise TypeError(f"expected tensors, but got {type(x).__name__} and {type(h).__name__}")
    rank = len(axes)
    if min(x.ndim, h.ndim) < rank or (table is not None and not x.ndim > rank == h.ndim - 1):
        raise ArgumentError(
            f"expected items with {rank} axes, and for a table an axis of channels in x and one of "
            f"filters in h, but got the shapes {tuple(x.shape)} and {tuple(h.shape)}"
        )
    last = list(range(-rank, 0))
    ndim = max(x.ndim, h.ndim)
    dtype = torch.promote_types(torch.promote_types(x.dtype, h.dtype), torch.float32)
    x, h = (each if each.dtype == dtype else each.to(dtype) for each in (x, h))
    x = _with_axes_last(x, axes, ndim)
    h = h if table is not None else _with_axes_last(h, axes, ndim)

    request = make_request(Pairing.SHARED, tuple(x.shape[-rank:]), mode, lags=lags, scale=scale)
    if scale == "coefficient":
        if table is not None:
            raise ArgumentError("a table sums several filters, so it takes no 'coefficient' scale")
        x = x / _norm(x, last)
    if request.scale != 0:
        norm = _norm(h, last)
        h = h / norm / norm if scale == "energy" else h / norm

    first, count = _window(
        operation, request.shape, h.shape[-rank:], mode, request.ranges, circular
    )
    if circular:
        for axis in last:
            reached = torch.arange(count[axis] + h.shape[axis] - 1, device=x.device) + first[axis]
            x = x.index_select(axis, reached % x.shape[axis])
        first = [0] * rank
    convolves = operation == "convolve"
    if table is None:
        if convolves:
            first = [first[axis] + h.shape[axis] - 1 for axis in last]
        return _moved(correlate_lags(x, h, first, count, convolves), last, axes)
    if convolves:
        h = h.conj().flip(last)
    rows = list(table)
    links = [n for o, row in enumerate(rows) for c, f in row for n in (o, int(c), int(f))]
    return _moved(correlate_links(x, h, first, count, links, len(rows)), last, axes)


def _moved(array: Tensor, source: list[int], target: list[int]) -> Tensor:
    """Even a view that changes nothing costs a step forward and a step backward."""
    return array if source == target else array.movedim(source, target)


def _with_axes_last(array: Tensor, axes: list[int], ndim: int) -> Tensor:
    """A lone item lies along the chosen axes, wherever they are."""
    last = list(range(-len(axes), 0))
    if axes == last or array.ndim == len(axes) < ndim:
        return array
    return array[(None,) * (ndim - array.ndim)].movedim(axes, last)


def _norm(array: Tensor, axes: list[int]) -> Tensor:
    """1 for zeros, which stay zeros. The squares of float32 samples need the range of float64."""
    wide = torch.promote_types(array.dtype, torch.float64)
    norm = torch.linalg.vector_norm(array, dim=axes, keepdim=True, dtype=wide)
    return torch.where(norm == 0, 1, norm).to(array.real.dtype)


def _window(
    operation: Operation,
    shape: Sequence[int],
    taps: Sequence[int],
    mode: Mode,
    given: Sequence[Lags],
    circular: bool,
) -> tuple[list[int], list[int]]:
    """For each axis, the first lag of the equivalent correlation, and the number of lags."""
    firsts, counts = [], []
    for axis in range(len(shape)):
        n, m = shape[axis], taps[axis]
        shift = m - 1 if operation == "convolve" else 0
        if given:
            first, count = given[axis][0] - shift, given[axis][1] - given[axis][0] + 1
        elif mode == "full":
            first, count = (-shift, n) if circular else (1 - m, n + m - 1)
        else:
            first, count = (-(m // 2), n) if mode == "same" else (0, n - m + 1)
        if min(n, m, count) < 1:
            raise ArgumentError(
                f"items of shape {tuple(shape)} and filters of shape {tuple(taps)} have no lags in "
                f"{given or mode!r}; the two are never swapped"
            )
        firsts.append(first)
        counts.append(count)
    return firsts, counts
