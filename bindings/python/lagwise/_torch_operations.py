"""The two operations that PyTorch is told of. The gradients of each are that operation again.

With y[i] = sum over j of conj(h[j]) x[first + i + j], and g the gradient of y, that of h is x
correlated with g, and that of x is g convolved with h. Those of a convolution are g correlated with
each operand.
"""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ._correlate import convolve, convolve2d, correlate, correlate2d
from ._correlator import Correlator

_FUNCTIONS: dict[tuple[int, bool], Callable[..., Tensor]] = {
    (1, False): correlate,
    (1, True): convolve,
    (2, False): correlate2d,
    (2, True): convolve2d,
}
_MOST_COPIED = 1 << 24


def _lags(first: list[int], count: list[int]) -> Any:
    ends = tuple((lag, lag + n - 1) for lag, n in zip(first, count, strict=True))
    return ends[0] if len(ends) == 1 else ends


def _run_lags(x: Tensor, h: Tensor, first: list[int], count: list[int], convolves: bool) -> Tensor:
    """`count` lags from `first`, along each of the last axes. The other axes broadcast."""
    rank = len(first)
    x, h = x.detach(), h.detach()
    if x.is_cuda and x.ndim > h.ndim:  # or it would be planned on the host, at every step
        h = h[(None,) * (x.ndim - h.ndim)]
    # Filters that repeat along an outer axis take a call for each turn, unless they are copied.
    if (
        x.is_cuda
        and x.ndim == h.ndim > rank + 1
        and h.shape[0] == 1 < min(x.shape[0], h.shape[-rank - 1])
        and x.shape[0] * h.numel() <= _MOST_COPIED
    ):
        h = h.expand(x.shape[0], *h.shape[1:]).contiguous()
    function = _FUNCTIONS[rank, convolves]
    return function(x, h, lags=_lags(first, count)).contiguous()


def _run_links(
    x: Tensor, h: Tensor, first: list[int], count: list[int], links: list[int], outputs: int
) -> Tensor:
    """A correlation through a table. `links` holds (output, input, filter), one after another."""
    table: list[list[tuple[int, int]]] = [[] for _ in range(outputs)]
    for output, channel, taps in _triples(links):
        table[output].append((channel, taps))
    item = x.shape[-len(first) :]
    layer = Correlator(h.detach(), item, table=table, lags=_lags(first, count))
    return layer(x.detach()).contiguous()


def _triples(links: list[int]) -> list[tuple[int, int, int]]:
    return list(zip(links[::3], links[1::3], links[2::3], strict=True))


def _empty_lags(
    x: Tensor, h: Tensor, first: list[int], count: list[int], convolves: bool
) -> Tensor:
    leading = torch.broadcast_shapes(x.shape[: -len(first)], h.shape[: -len(first)])
    return x.new_empty((*leading, *count))


def _empty_links(
    x: Tensor, h: Tensor, first: list[int], count: list[int], links: list[int], outputs: int
) -> Tensor:
    return x.new_empty((*x.shape[: -len(first) - 1], outputs, *count))


def _save(ctx: Any, inputs: tuple[Any, ...], output: Tensor | None) -> None:
    x, h, ctx.first, _, *ctx.rest = inputs
    ctx.save_for_backward(x, h)


def _adjoint(x: Tensor, h: Tensor, first: list[int]) -> tuple[Tensor, list[int], list[int]]:
    """The filters and the lags of the correlation that takes g to the gradient of x."""
    axes = list(range(-len(first), 0))
    lags = [1 - h.shape[axis] - first[axis] for axis in axes]
    return h.conj().flip(axes), lags, [x.shape[axis] for axis in axes]


def _lags_backward(ctx: Any, g: Tensor) -> tuple[Tensor | None, ...]:
    x, h = ctx.saved_tensors
    (convolves,) = ctx.rest
    back = [-lag for lag in ctx.first]
    samples, taps = (list(each.shape[-len(back) :]) for each in (x, h))
    of_x = of_h = None
    if ctx.needs_input_grad[0]:
        of_x = correlate_lags(g, h, back, samples, not convolves).sum_to_size(x.shape)
    if ctx.needs_input_grad[1]:
        trace, other, first = (g, x, back) if convolves else (x, g, ctx.first)
        of_h = correlate_lags(trace, other, first, taps, False).sum_to_size(h.shape)
    return of_x, of_h, None, None, None


def _links_backward(ctx: Any, g: Tensor) -> tuple[Tensor | None, ...]:
    x, h = ctx.saved_tensors
    links, outputs = _triples(ctx.rest[0]), ctx.rest[1]
    channel_axis = x.ndim - h.ndim
    batch, channels = math.prod(x.shape[:channel_axis]), x.shape[channel_axis]
    of_x = of_h = None
    if batch > 0 and ctx.needs_input_grad[0]:
        backwards = [n for o, c, f in links for n in (c, o, f)]
        of_x = correlate_links(g, *_adjoint(x, h, ctx.first), backwards, channels)
    if batch > 0 and ctx.needs_input_grad[1]:
        # One table over the whole batch's channels, so that each is transformed only once.
        summed = [
            n
            for b in range(batch)
            for o, c, f in links
            for n in (f, b * channels + c, b * outputs + o)
        ]
        inputs, filters = x.flatten(0, channel_axis), g.flatten(0, channel_axis)
        of_h = correlate_links(inputs, filters, ctx.first, list(h.shape[1:]), summed, len(h))
    return of_x, of_h, None, None, None, None


class _EagerLags(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, *inputs: Any) -> Tensor:
        _save(ctx, inputs, None)
        return _run_lags(*inputs)

    backward = staticmethod(_lags_backward)


def _is_watched(x: Tensor, h: Tensor) -> bool:
    """Whether a compiler, a tracer, a transform or a subclass has to see the operation."""
    return (
        torch.compiler.is_compiling()
        or torch.jit.is_tracing()
        or torch.overrides.has_torch_function((x, h))
        or torch._C._len_torch_dispatch_stack() > 0
        or torch._C._are_functorch_transforms_active()
        or not all(map(_holds_samples, (x, h)))
    )


def _holds_samples(array: Tensor) -> bool:
    """Meta tensors do not, nor the zeros that some gradients are."""
    is_plain = type(array) in (Tensor, torch.nn.Parameter)
    return (
        is_plain and torch._C._has_storage(array) and not (array.is_meta or array._is_zerotensor())
    )


def correlate_lags(
    x: Tensor, h: Tensor, first: list[int], count: list[int], convolves: bool
) -> Tensor:
    """The way through PyTorch's dispatcher takes longer than most kernels."""
    run: Callable[..., Tensor] = _registered_lags
    if not _is_watched(x, h):
        run = _EagerLags.apply if torch.is_grad_enabled() else _run_lags
    return run(x, h, first, count, convolves)


_registered_lags = torch.library.custom_op("lagwise::correlate_lags", _run_lags, mutates_args=())
_registered_lags.register_fake(_empty_lags)
_registered_lags.register_autograd(_lags_backward, setup_context=_save)

correlate_links = torch.library.custom_op("lagwise::correlate_links", _run_links, mutates_args=())
correlate_links.register_fake(_empty_links)
correlate_links.register_autograd(_links_backward, setup_context=_save)
