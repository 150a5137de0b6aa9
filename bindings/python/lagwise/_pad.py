"""Padding, in one pass over memory."""

import operator
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from . import _native
from ._call import Call, integer_pair
from ._errors import ArgumentError, choice
from ._libraries import Array, as_array, dtype_of

_FILLS = ("zero", "constant", "wrap", "edge", "reflect")


def pad(
    x: Array,
    widths: int | tuple[int, int] | Sequence[tuple[int, int]],
    mode: Literal["zero", "constant", "wrap", "edge", "reflect"] = "constant",
    *,
    value: complex = 0,
    device: str | None = None,
    threads: int | None = None,
) -> Array:
    """Pads the last axes, and keeps the type. The modes are those of numpy.pad.

    `widths` has a (before, after) for each padded axis. Unlike in numpy.pad, a lone pair or number
    pads only the last axis, since the others are the batch.

    >>> lagwise.pad([[1, 2, 3]], (2, 1), "reflect")
    array([[3, 2, 1, 2, 3, 2]])
    >>> lagwise.pad([[1]], [(0, 1), (1, 0)], value=7)
    array([[7, 1],
           [7, 7]])
    """
    x = as_array(x)
    dtype = dtype_of(x).newbyteorder("=")
    if dtype.kind not in "biufc" or dtype.char in "gG":
        raise TypeError(f"expected numbers of up to 64 bits, but got the type {dtype}")
    sides = _sides(widths)
    if len(sides) > x.ndim or any(min(side) < 0 for side in sides):
        raise ArgumentError(
            f"expected widths of 0 or more for at most {x.ndim} axes, but got {widths}"
        )
    fill = choice("mode", mode, _FILLS)
    if value != 0 and mode != "constant":
        raise ArgumentError(f"got value={value!r}, which needs mode='constant', not {mode!r}")
    shape = list(x.shape)
    for axis, side in enumerate(sides, x.ndim - len(sides)):
        shape[axis] += sum(side)
    while len(sides) > 1 and sides[0] == (0, 0):
        del sides[0]

    call = Call(x, device, threads)
    result, target = call.empty(tuple(shape), dtype)
    constant = _native.borrow(np.array([value], dtype))
    _native.pad(call.device, call.read(x, dtype), target, sides, fill, constant)
    call.finish()
    return result


def _sides(widths: Any) -> list[tuple[int, int]]:
    if not np.iterable(widths):
        return [(operator.index(widths),) * 2]
    pairs = widths if all(map(np.iterable, widths)) else [widths]
    return [integer_pair("the widths (before, after) of an axis", pair) for pair in pairs]
