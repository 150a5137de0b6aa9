"""Calls that have run before on arrays of the same layouts, and need not be worked out again.

Checking arguments and finding a plan take ten times as long as a short correlation, and several
times as long as starting a kernel.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import _native
from ._call import Call
from ._libraries import HOST, LAYOUTS, NUMPY, Array, Dtype, Library, dtype_of, to_numpy

# On the CPU longer calls gain nothing, and should count the cores anew.
_MOST_HOST_ELEMENTS = 1 << 18
_LEAST_ROOM, _MOST_ROOM = 16, 1024

# The run, whether its plan lives, the arrays' library, what makes a result, the working type,
# which inputs are converted to it if any is, and the filter that the plan has prepared.
_Repeat = tuple[
    Callable[..., bool],
    Callable[[], bool],
    Library,
    Callable[[], Array],
    Dtype,
    list[bool],
    bytes | None,
]


class Repeats:
    """`options` are a call's other arguments. Plans live no longer for being here."""

    def __init__(self) -> None:
        self._known: dict[object, _Repeat] = {}
        self._room = _LEAST_ROOM

    def run(self, options: object, x: Array, h: Array = None, out: Array = None) -> Array | None:
        """The result, or None if the call has to go the general way."""
        try:
            run, _, library, allocate, dtype, converts, taps = self._known[_key(options, x, h, out)]
        except (KeyError, TypeError):  # the latter for lags in a list, say
            return None
        if taps is not None:
            filters, h = to_numpy(h), None
            if filters.astype(dtype, copy=False).tobytes() != taps:
                return None
            is_on_host = out is not None and library.ordinal(out) == HOST
            if is_on_host and np.may_share_memory(filters, library.to_numpy(out)):
                return None
        if converts:
            x = library.converted(x, dtype) if converts[0] else x
            h = library.converted(h, dtype) if h is not None and converts[1] else h
        if library is NUMPY:
            out = allocate() if out is None else out
            return out if run(x, 0 if h is None else h, out) else None
        if out is None:
            out = allocate()
        else:
            library.mark_changed(out)
        at = library.address
        return out if run(at(x), 0 if h is None else at(h), at(out)) else None

    def remember(
        self,
        options: object,
        call: Call,
        routine: _native.Routine,
        tensors: Sequence[_native.Tensor],
        dtype: Dtype,
        result: Array,
        x: Array,
        h: Array = None,
        out: Array = None,
        taps: bytes | None = None,
    ) -> None:
        """After `routine` has run on `tensors`, whose inputs are of type `dtype`.

        If the routine has prepared `h`, that has no tensor, and `taps` are its bytes in `dtype`.
        """
        library = call.library
        inputs = (x, h)[: len(tensors) - 1]
        sizes = [math.prod(tensor.shape) for tensor in tensors]
        if (
            call.waits
            or not _is_constant(options)
            or not all(type(each) is type(x) for each in (*inputs, result))
            or max(len(tensor.shape) for tensor in tensors) > _native.most_axes
            or min(sizes) == 0
            or (call.place <= HOST and max(sizes) > _MOST_HOST_ELEMENTS)
        ):
            return
        try:
            key = _key(options, x, h, out)
        except KeyError:
            return
        repeat = _native.Repeat(routine, call.device, *tensors)
        converted = [library.dtype(each) != dtype for each in inputs]
        # Any other copy was made for the array's address, or for something that its layout omits.
        if not all(
            converted[i] or repeat.used(i, library.address(a)) for i, a in enumerate(inputs)
        ):
            return
        if len(self._known) >= self._room:
            self._prune()
        self._known[key] = (
            repeat.run,
            repeat.has_plan,
            library,
            library.allocator(tuple(result.shape), dtype_of(result), x),
            dtype,
            converted if any(converted) else [],
            taps,
        )

    def _prune(self) -> None:
        """Those that outlast their plans would keep the heap from reusing the plans' memory."""
        live = {key: known for key, known in self._known.copy().items() if known[1]()}
        self._known = live if 2 * len(live) <= _MOST_ROOM else {}
        self._room = max(_LEAST_ROOM, 2 * len(self._known))


def _key(options: object, x: Array, h: Array, out: Array) -> object:
    return (
        options,
        LAYOUTS[type(x)](x),
        h is not None and LAYOUTS[type(h)](h),
        out is not None and LAYOUTS[type(out)](out),
    )


def _is_constant(value: Any) -> bool:
    if type(value) is tuple:
        return all(map(_is_constant, value))
    return value is None or isinstance(value, int | str | range | type | np.integer)


# Of the package's functions, whose options begin with their name.
repeats = Repeats()
