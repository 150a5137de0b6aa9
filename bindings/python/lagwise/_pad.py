"""Padding, in one pass over memory."""

import operator
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from . import _native
from ._cache import cached
from ._call import Call, integer_pair
from ._errors import ArgumentError, choice
from ._libraries import Array, as_array, dtype_of
from ._repeats import repeats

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
    fill_value = type(value), repr(value)  # which tells -0.0 from 0.0
    given = tuple(widths) if type(widths) is list else widths
    options = "pad", given, mode, fill_value, device, threads
    if (result := repeats.run(options, x)) is not None:
        return result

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
    constant = np.array([value], dtype)
    routine = cached(
        ("pad", *sides, fill, dtype, constant.tobytes()),
        0,
        lambda: _native.plan_padding(sides, fill, _native.borrow(constant)),
    )
    source = call.read(x, dtype)
    routine.run(call.device, source, target)
    call.finish()
    if type(value) in (int, float, complex):
        repeats.remember(options, call, routine, (source, target), dtype, result, x)
    return result


def _sides(widths: Any) -> list[tuple[int, int]]:
    if not np.iterable(widths):
        return [(operator.index(widths),) * 2]
    pairs = widths if all(map(np.iterable, widths)) else [widths]
    return [integer_pair("the widths (before, after) of an axis", pair) for pair in pairs]
