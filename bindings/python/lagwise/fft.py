"""Fourier transforms with the signatures of scipy.fft. This module is also a back end for it.

>>> import scipy.fft
>>> with scipy.fft.set_backend(lagwise.fft):
...     scipy.fft.rfft([1.0, 2.0, 3.0, 4.0]).real
array([10., -2., -2.])

Inputs are never changed, whatever `overwrite_x` says. By default `workers` is every core, and
`device` is where `x` lives.
"""

import functools
import math
import operator
import os
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from . import _native
from ._cache import cached
from ._call import FLOAT32, Call, ending_with, normalized_axes, working_type
from ._errors import ArgumentError, choice
from ._libraries import HOST, Array, Dtype, Shape, as_array, dtype_of
from ._repeats import repeats

__all__ = [
    "fft",
    "fft2",
    "fftn",
    "ifft",
    "ifft2",
    "ifftn",
    "irfft",
    "irfft2",
    "irfftn",
    "rfft",
    "rfft2",
    "rfftn",
]

Norm = Literal["backward", "ortho", "forward"] | None
Integers = int | Sequence[int] | None

_LAST_TWO = (-2, -1)


class AxisTransform(Protocol):
    def __call__(
        self,
        x: Array,
        n: int | None = None,
        axis: int = -1,
        norm: Norm = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        *,
        plan: None = None,
        device: str | None = None,
    ) -> Array: ...


class AxesTransform(Protocol):
    def __call__(
        self,
        x: Array,
        s: Integers = None,
        axes: Integers = ...,
        norm: Norm = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        *,
        plan: None = None,
        device: str | None = None,
    ) -> Array: ...


def _along_axis(name: str, doc: str) -> AxisTransform:
    def transform(
        x: Array,
        n: int | None = None,
        axis: int = -1,
        norm: Norm = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        *,
        plan: None = None,
        device: str | None = None,
    ) -> Array:
        if n is not None:
            _check_points(n)
        return _transform(name, x, n, axis, norm, workers, plan, device)

    _name(transform, name, doc)
    return transform


def _along_axes(name: str, doc: str) -> AxesTransform:
    def transform(
        x: Array,
        s: Integers = None,
        axes: Integers = _LAST_TWO if name.endswith("2") else None,  # noqa: B008
        norm: Norm = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        *,
        plan: None = None,
        device: str | None = None,
    ) -> Array:
        return _transform(name, x, s, axes, norm, workers, plan, device)

    _name(transform, name, doc)
    return transform


def _name(function: Callable[..., Any], name: str, doc: str) -> None:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = doc


fft = _along_axis(
    "fft",
    """The transform along `axis`, after cropping it or padding it with zeros to `n` points.

    >>> lagwise.fft.fft([1, 2], 4).real
    array([ 3.,  1., -1.,  1.])
    """,
)
ifft = _along_axis("ifft", "The inverse of `fft`.")
rfft = _along_axis("rfft", "The first n // 2 + 1 bins of the `fft` of a real signal.")
irfft = _along_axis(
    "irfft",
    """The inverse of `rfft`. By default `n` is even: 2 (bins - 1).

    >>> lagwise.fft.irfft(lagwise.fft.rfft([1, 2, 3]), 3).round(6)
    array([1., 2., 3.])
    """,
)
fft2 = _along_axes("fft2", "`fft` along two axes, with the lengths `s`.")
ifft2 = _along_axes("ifft2", "The inverse of `fft2`.")
rfft2 = _along_axes("rfft2", "`fft2` of a real image, with half the bins of the last axis.")
irfft2 = _along_axes("irfft2", "The inverse of `rfft2`.")
fftn = _along_axes("fftn", "`fft` along `axes`, by default all, with the lengths `s`.")
ifftn = _along_axes("ifftn", "The inverse of `fftn`.")
rfftn = _along_axes("rfftn", "`fftn` of a real array, with half the bins of the last axis.")
irfftn = _along_axes("irfftn", "The inverse of `rfftn`.")

__ua_domain__ = "numpy.scipy.fft"


def __ua_function__(method: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """Declines other transforms, plans, and types that we would round or cannot read."""
    if method.__name__ not in __all__ or kwargs.get("plan") is not None:
        return NotImplemented
    options = dict(kwargs)
    x = as_array(args[0] if args else options.pop("x"))
    if dtype_of(x).kind not in "biufc" or dtype_of(x).char in "gG":
        return NotImplemented
    return globals()[method.__name__](x, *args[1:], **options)


def _check_points(points: int) -> None:
    if operator.index(points) < 1:
        raise ArgumentError(f"invalid number of data points ({points}); expected at least 1")


def _integers(name: str, values: Any) -> list[int]:
    try:
        return [operator.index(value) for value in (values if np.iterable(values) else [values])]
    except TypeError:
        raise ArgumentError(f"expected {name} to be integers, but got {values!r}") from None


def _axes_and_lengths(
    shape: Sequence[int], s: Integers, axes: Integers, name: str
) -> tuple[list[int], list[int]]:
    ndim = len(shape)
    given = None if s is None else _integers("the lengths", s)
    if axes is None:
        axes = range(ndim) if given is None else range(-len(given), 0)
    chosen = normalized_axes(_integers("the axes", axes), ndim)
    if given is None:
        lengths = [shape[axis] for axis in chosen]
        if name.startswith("irfft") and lengths:
            # SciPy refuses one bin in irfft, but gives one point for it in irfft2 and irfftn.
            lengths[-1] = 1 if lengths[-1] == 1 and name != "irfft" else 2 * (lengths[-1] - 1)
    elif len(given) == len(chosen):
        lengths = [shape[a] if n == -1 else n for a, n in zip(chosen, given, strict=True)]
    else:
        raise ArgumentError(f"expected a length for each of the axes {axes}, but got {s}")
    for length in lengths:
        _check_points(length)
    return chosen, lengths


def _threads(workers: int | None) -> int | None:
    if workers is None or operator.index(workers) > 0:
        return workers
    cores = os.cpu_count() or 1
    if not -cores <= workers < 0:
        raise ArgumentError(
            f"workers value out of range: workers must not be zero or under {-cores}; got {workers}"
        )
    return cores + 1 + workers


def _table_size(length: int) -> int:
    """The most complex numbers that a plan holds, for either real or complex signals."""
    is_smooth = pow(2 * 3 * 5 * 7, length.bit_length(), length) == 0
    return length * (12 if length <= 1 << 14 else 2 if is_smooth else 5)


class _Pass(NamedTuple):
    """A transform of one or two axes."""

    # Each axis that is cropped, with what is read of it.
    crops: list[tuple[int, int]]
    # None if the axes are the last already.
    order: list[int] | None
    shape: Shape
    dtype: Dtype
    # Its plan's name in the cache, what that holds, and the arguments of `plan_fft`.
    key: str
    table_bytes: int
    request: tuple[bool, bool, list[int], int]

    def routines(self, call: Call) -> tuple[_native.Routine, _native.Routine]:
        """Forward and inverse."""
        build = functools.partial(_native.plan_fft, call.device, *self.request)
        is_double, _, size, _ = self.request
        # A GPU has tables for every point of an image that fits in shared memory.
        points = min(math.prod(size), 1 << 16) if call.place > HOST and len(size) > 1 else 0
        return cached((self.key, call.place), self.table_bytes + (16 << is_double) * points, build)


class _Route(NamedTuple):
    source_type: Dtype
    inverse: bool
    passes: list[_Pass]


@functools.lru_cache(1024)
def _route(
    name: str, shape: Shape, given: Dtype, s: Integers, axes: Integers, scaling: int
) -> _Route:
    """Working this out takes longer than a short transform."""
    given = working_type(given)
    forward, real = not name.startswith("i"), "rfft" in name
    if real and forward and given.kind == "c":
        raise TypeError(f"{name} needs a real signal, but got {given}; use {name[1:]}")
    chosen, lengths = _axes_and_lengths(shape, s, axes, name)
    if real and not chosen:
        raise ArgumentError("at least 1 axis must be transformed")
    spectral: Dtype = np.result_type(given, np.complex64)
    precision = np.finfo(spectral).dtype

    # Two axes at a time. The real pass has the last axis, and meets the real array.
    passes, extents, ends = [], list(shape), range(len(chosen), 0, -2)
    for end in ends if forward else reversed(ends):
        own, size = chosen[max(0, end - 2) : end], lengths[max(0, end - 2) : end]
        is_real = real and end == len(chosen)
        bins = [*size[:-1], size[-1] // 2 + 1] if is_real else size
        most_read, written = (size, bins) if forward else (bins, size)
        crops = [(a, most) for a, most in zip(own, most_read, strict=True) if most < extents[a]]
        for axis, extent in zip(own, written, strict=True):
            extents[axis] = extent
        order = ending_with(own, len(shape))
        moved = None if order == sorted(order) else order
        dtype = precision if is_real and not forward else spectral
        request = precision != FLOAT32, is_real, size, scaling
        key = f"fft {request}"
        table_bytes = spectral.itemsize * sum(map(_table_size, size))
        passes.append(_Pass(crops, moved, tuple(extents), dtype, key, table_bytes, request))
    source_type = given if real and forward else spectral
    return _Route(source_type, not forward, passes)


def _transform(
    name: str,
    x: Array,
    s: Integers,
    axes: Integers,
    norm: Norm,
    workers: int | None,
    plan: None,
    device: str | None,
) -> Array:
    if plan is not None:
        raise NotImplementedError("expected no plan; recent plans are cached without one")
    if s is not None and type(s) is not int:
        s = tuple(_integers("the lengths", s))
    if axes is not None and type(axes) is not int and axes is not _LAST_TWO:
        axes = tuple(_integers("the axes", axes))
    options = name, s, axes, norm, type(workers), workers, device
    if (result := repeats.run(options, x)) is not None:
        return result

    scaling = 0 if norm is None else choice("norm", norm, ("backward", "ortho", "forward"))
    threads = _threads(workers)
    result = x = as_array(x)
    call = Call(x, device, threads)
    given = call.library.supported(working_type(call.library.dtype(x)))
    route = _route(name, tuple(x.shape), given, s, axes, scaling)
    if not route.passes:
        return x
    target = call.read(x, route.source_type)
    for step in route.passes:
        source = target
        for axis, most in step.crops:
            source = source.sliced(axis, 0, most)
        result, target = call.empty(step.shape, step.dtype)
        routine = step.routines(call)[route.inverse]
        tensors = [t.transposed(step.order) if step.order else t for t in (source, target)]
        routine.run(call.device, *tensors)
    call.finish()
    if len(route.passes) == 1:
        repeats.remember(options, call, routine, tensors, route.source_type, result, x)
    return result
