"""Short calls on NumPy arrays that have run before, and need not be worked out again.

Checking arguments and finding a plan takes ten times as long as a short correlation.
"""

import math
import weakref
from typing import TypeAlias

import numpy as np

from . import _native
from ._call import Call
from ._libraries import HOST, Array, Dtype, Shape

# Longer calls gain nothing, and have to listen for Ctrl-C.
_MOST_ELEMENTS = 1 << 18
_MOST_REPEATS = 1024

Plan: TypeAlias = _native.RowPlan | _native.CorrelationPlan

# The cache of plans alone decides how long one lives, so these are weak references.
_repeats: dict[object, tuple["weakref.ref[Plan]", bytes, _native.Device, Shape, Dtype]] = {}


def is_repeatable(rank: int, *shapes: Shape) -> bool:
    """Whether operands of these shapes are small, and have at most one batch axis."""
    return all(len(shape) <= rank + 1 and math.prod(shape) <= _MOST_ELEMENTS for shape in shapes)


def remember(key: object, plan: Plan, call: Call, result: Array, taps: bytes = b"") -> None:
    """A plan that has prepared its filter serves only those `taps`."""
    if call.place != HOST or type(result) is not np.ndarray or not _is_constant(key):
        return
    if len(_repeats) >= _MOST_REPEATS:
        _repeats.clear()
    _repeats[key] = weakref.ref(plan), taps, call.device, result.shape, result.dtype


def _is_constant(value: object) -> bool:
    if type(value) is tuple:
        return all(map(_is_constant, value))
    return value is None or isinstance(value, int | str | range | type | np.integer | np.dtype)


def run_again(key: object, x: Array, h: Array, out: Array | None) -> Array | None:
    """The result, or None if the call has to go the general way."""
    try:
        repeat = _repeats.get(key)
    except TypeError:  # such as lags in a list
        return None
    if repeat is None:
        return None
    reference, taps, device, shape, dtype = repeat
    plan = reference()
    if out is None:
        out = np.empty(shape, dtype)
    elif out.shape != shape or (taps and np.may_share_memory(h, out)):
        return None
    x = x if x.dtype is dtype else x.astype(dtype, copy=False)
    h = h if h.dtype is dtype else h.astype(dtype, copy=False)
    if type(plan) is _native.RowPlan:
        return out if plan.run_numpy(device, x, h, out) else None
    if type(plan) is _native.CorrelationPlan and h.tobytes() == taps:
        return out if plan.run_numpy(device, x, out) else None
    return None
