"""A correlation that is planned once and called many times."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ._call import (
    Call,
    ending_with,
    normalized_axes,
    out_type,
    result_order,
    working_type,
)
from ._errors import ArgumentError, check_keywords
from ._libraries import LAYOUTS, Array, Dtype, Shape, as_array, dtype_of, to_numpy
from ._plans import (
    ImageLags,
    Lags,
    Method,
    Mode,
    Operation,
    Pairing,
    Plan,
    Scale,
    Table,
    TraceLags,
    fastest_device,
    make_request,
    plan_for,
)
from ._ragged import as_ragged, is_ragged
from ._repeats import Repeats

if TYPE_CHECKING:
    from typing_extensions import Unpack


Axis: TypeAlias = int | tuple[int, int] | None


class Options(TypedDict, total=False):
    lags: TraceLags | ImageLags | None
    axis: Axis
    operation: Operation
    circular: bool
    scale: Scale
    method: Method
    longest_transform: int
    dtype: DTypeLike | None
    device: str | None
    threads: int | None


class Correlator:
    """Correlates or convolves batches with filters that it has prepared. Call it from any thread.

    `shape` is that of one item: a number of samples, or (rows, columns) for images. `h` is copied.

    - One filter: [..., N] gives [..., lags].
    - A filter in each row of `h`: the last leading axis has `per_filter` consecutive items for each
      filter, or just one item for them all.
    - With a `table`, [..., C, N] gives [..., O, lags]. Output channel o is the sum over the
      (input, filter) pairs in table[o].

    `lags`, `circular`, `scale`, `device` and `threads` are as for `correlate`. `operation` may be
    "convolve". `dtype` fixes the working type, which otherwise follows each call's input and `h`.
    `method` and `longest_transform` override the planner.

    `axis`, here or in a call, says where the samples lie if not at the end; for images it is a
    pair. The lags take their place, and a bank's axis of filters comes just before them.

    >>> correlator = lagwise.Correlator([1, 10], 3, "valid")
    >>> correlator([[1, 2, 3], [0, 1, 0]])
    array([[21., 32.],
           [10.,  1.]])
    >>> correlator.lags
    (0, 1)
    """

    _axis: Axis = None  # The pickles of version 0.1 have none.

    def __init__(
        self,
        h: Array,
        shape: int | Sequence[int],
        mode: Mode = "full",
        *,
        table: Table | None = None,
        per_filter: int = 1,
        **options: Unpack[Options],
    ) -> None:
        check_keywords("Correlator", options, [*Options.__annotations__, "table", "per_filter"])
        filters, item = to_numpy(h), _item_shape(shape)
        pairing = Pairing.BY_ITEM if filters.ndim > len(item) else Pairing.SHARED
        pairing, links = (pairing, ()) if table is None else (Pairing.TABLE, table)
        self._set_up(pairing, filters, item, mode, table=links, per_filter=per_filter, **options)

    @classmethod
    def bank(
        cls, h: Array, shape: int | Sequence[int], mode: Mode = "full", **options: Unpack[Options]
    ) -> Correlator:
        """Every filter on every item, which is transformed once: [..., N] gives [..., F, lags].

        >>> lagwise.Correlator.bank([[1, 1], [1, -1]], 3, "valid")([1, 2, 4])
        array([[ 3.,  6.],
               [-1., -2.]])
        """
        check_keywords("Correlator.bank", options, Options.__annotations__)
        made = cls.__new__(cls)
        made._set_up(Pairing.BANK, to_numpy(h), _item_shape(shape), mode, **options)
        return made

    @classmethod
    def autocorrelation(
        cls, shape: int | Sequence[int], mode: Mode = "full", **options: Unpack[Options]
    ) -> Correlator:
        """Each item is its own filter.

        >>> lagwise.Correlator.autocorrelation(3, lags=(0, 2))([1, 2, 3]).round(6)
        array([14.,  8.,  3.])
        """
        check_keywords("Correlator.autocorrelation", options, Options.__annotations__)
        made = cls.__new__(cls)
        made._set_up(Pairing.SELF, np.empty(0), _item_shape(shape), mode, **options)
        return made

    def _set_up(
        self,
        pairing: Pairing,
        filters: NDArray[Any],
        shape: Shape,
        mode: Mode,
        *,
        axis: Axis = None,
        dtype: DTypeLike | None = None,
        device: str | None = None,
        threads: int | None = None,
        **options: Any,
    ) -> None:
        axes = len(shape) + (pairing is not Pairing.SHARED)
        if pairing is not Pairing.SELF and filters.ndim != axes:
            raise ArgumentError(
                f"expected filters with {axes} axes for items of shape {shape}, "
                f"but got the shape {filters.shape}"
            )
        self._request = make_request(pairing, shape, mode, **options)
        self._filters = filters.copy()
        self._dtype = None if dtype is None else self._working_type(np.dtype(dtype))
        if filters.dtype.kind == "c" and self._dtype is not None and self._dtype.kind != "c":
            raise TypeError(f"the filters are {filters.dtype}, but dtype asks for {self._dtype}")
        self._axis, self._device, self._threads = axis, device, threads
        self._plans: dict[tuple[int, Dtype], Plan] = {}
        self._repeats = Repeats()
        self._usual()

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_plans": {}, "_repeats": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _repeats=Repeats())

    def __call__(self, x: Array, *, axis: Axis = None, out: Array | None = None) -> Array:
        """The lags of each item. Ragged traces may have any lengths up to the planned one."""
        if axis is None:
            axis = self._axis
        if type(x) not in LAYOUTS:
            if is_ragged(x):
                return self._run_ragged(x, axis, out)
            x = as_array(x)
        if (result := self._repeats.run(axis, x, None, out)) is not None:
            return result
        request = self._request
        rank = len(request.shape)
        shape = tuple(x.shape)
        if axis is not None:
            axes = _item_axes(axis, rank, x.ndim)
            x_order = ending_with(axes, x.ndim)
            shape = tuple(shape[each] for each in x_order)
        if shape[-rank:] != request.shape:
            raise ArgumentError(
                f"this correlator takes items of shape {request.shape} on "
                f"{'the last axes' if axis is None else f'axis {axis}'}, "
                f"but got the shape {tuple(x.shape)}"
            )
        call, dtype, plan = self._start(x, out)
        items = call.read(x, dtype)
        leading = shape[:-rank]
        if request.pairing is not Pairing.SHARED:
            leading = self._result_axes(leading)
        order = None
        if axis is not None:
            items = items.transposed(x_order)
            order = result_order(axes, x.ndim, len(leading) + rank)
        result, results = call.result(out, leading + plan.extents, dtype, (items,), order)
        if request.pairing is Pairing.BY_ITEM and len(shape) == rank:
            items = items.expanded(0)
        plan.routine.run(call.device, items, results)
        call.finish()
        self._repeats.remember(
            axis, call, plan.routine, (items, results), dtype, result, x, None, out
        )
        return result

    @property
    def lags(self) -> Lags | tuple[Lags, ...]:
        """(first, last), or that for rows and for columns. Index i of a result is lag first + i."""
        lags = self._usual()[1].lags
        return lags[0] if len(lags) == 1 else lags

    def explain(self) -> str:
        """The device, method, transform length and passes over memory, for data on the host."""
        call, plan = self._usual()
        return plan.native.explain(call.device)

    def _usual(self) -> tuple[Call, Plan]:
        """For host data in the filters' own type."""
        call = Call(self._filters, self._device, self._threads)
        usual = self._filters.dtype if self._dtype is None else self._dtype
        return call, self._plan(call, self._working_type(usual))

    def _start(self, x: Array, out: Array | None) -> tuple[Call, Dtype, Plan]:
        operands = [] if self._request.pairing is Pairing.SELF else [self._filters.dtype]
        dtype = promoted = self._working_type(dtype_of(x), *operands)
        if self._dtype is not None:
            dtype = self._dtype
        elif out is not None:
            dtype = self._working_type(out_type(out))
        if promoted.kind == "c" and dtype.kind != "c":
            raise TypeError(f"the result is {promoted}, but out or dtype asks for {dtype}")
        device = self._device
        if device == "auto":
            device = fastest_device(x, self._filters.astype(dtype), self._request, self._threads)
        call = Call(x, device, self._threads)
        dtype = call.library.supported(dtype)
        return call, dtype, self._plan(call, dtype)

    def _working_type(self, *dtypes: Dtype) -> Dtype:
        dtype = working_type(*dtypes)
        if dtype.kind == "c" and self._request.pairing is Pairing.TABLE:
            raise TypeError(
                f"a connection table takes real signals, but got the type {dtype}; use a bank and "
                "add its results"
            )
        return dtype

    def _plan(self, call: Call, dtype: Dtype) -> Plan:
        key = call.place, dtype
        if not (plan := self._plans.get(key)):
            plan = self._plans[key] = plan_for(call, self._filters.astype(dtype), self._request)
        return plan

    def _result_axes(self, leading: Shape) -> Shape:
        pairing = self._request.pairing
        if pairing is Pairing.BANK:
            return (*leading, len(self._filters))
        if pairing is Pairing.TABLE:
            if not leading:
                raise ArgumentError("a table needs an axis of channels, but got only one item")
            return (*leading[:-1], len(self._request.table))
        if pairing is Pairing.BY_ITEM and leading[-1:] in ((), (1,)):
            return (*leading[:-1], len(self._filters))
        return leading

    def _run_ragged(self, x: Any, axis: Axis, out: Array | None) -> Any:
        if axis not in (None, -1):
            raise ArgumentError("ragged traces lie along their last axis; leave out `axis`")
        if out is not None:
            raise ArgumentError("ragged results are always new; leave out `out`")
        traces, restore = as_ragged(x)
        call, dtype, plan = self._start(traces.values, None)
        return restore(plan.run_ragged(call, traces, dtype))


def _item_axes(axis: Any, rank: int, ndim: int) -> list[int]:
    axes = normalized_axes(list(axis) if np.iterable(axis) else [axis], ndim)
    if len(axes) != rank:
        wanted = "one axis for traces" if rank == 1 else "a pair of axes for images"
        raise ArgumentError(f"expected {wanted}, but got axis={axis!r}")
    return axes


def _item_shape(shape: Any) -> Shape:
    item = tuple(map(operator.index, shape if np.iterable(shape) else [shape]))
    if len(item) not in (1, 2):
        raise ArgumentError(f"expected samples or (rows, columns) as the shape, but got {shape}")
    return item
