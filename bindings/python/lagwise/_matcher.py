"""Normalised template matching."""

import operator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._cache import cached
from ._call import (
    FLOAT64,
    Call,
    ending_with,
    normalized_axes,
    out_type,
    real_working_type,
    result_order,
)
from ._errors import ArgumentError
from ._libraries import Array, Dtype, as_array, dtype_of, to_numpy
from ._plans import spectrum_bytes


def match_template(
    x: Array,
    template: Array,
    *,
    axis: int = -1,
    out: Array | None = None,
    device: str | None = None,
    threads: int | None = None,
) -> Array:
    """The Pearson coefficient of the template and each window of `x`, or 0 where either is flat.

    [..., N] and a template of M samples give [..., N - M + 1]. With F templates in the rows of
    `template`, they give [..., F, N - M + 1]. If the samples lie along another `axis`, these new
    axes take its place. `out` is as for `correlate`.

    >>> lagwise.match_template([5, 5, 5, 6, 8, 6], [0, 2, 0]).round(2)
    array([ 0.  , -0.5 , -0.19,  1.  ])
    """
    return TemplateMatcher(template, device=device, threads=threads)(x, axis=axis, out=out)


class TemplateMatcher:
    """Finds copies of one template, or of each row of `templates`, in records of any length.

    `axis`, here or in a call, is the one along which the records' samples lie.

    >>> matcher = lagwise.TemplateMatcher([0, 2, 0])
    >>> matcher.peaks([5, 5, 5, 6, 8, 6, 5], 0.9)["lag"]
    array([3])
    """

    _axis = -1  # The pickles of version 0.1 have none.

    def __init__(
        self,
        templates: Array,
        *,
        axis: int = -1,
        device: str | None = None,
        threads: int | None = None,
    ) -> None:
        self._templates = to_numpy(templates).copy()
        if self._templates.ndim not in (1, 2):
            raise ArgumentError(
                f"expected a template or one in each row, but got the shape {self._templates.shape}"
            )
        self._axis, self._device, self._threads = axis, device, threads

    def __call__(self, x: Array, *, axis: int | None = None, out: Array | None = None) -> Array:
        """Every score, as from `match_template`."""
        x = as_array(x)
        axis = self._sample_axis(x, axis)
        call, dtype, matcher = self._start(x, axis, out)
        records = call.read(x, dtype).transposed(ending_with([axis], x.ndim))
        *several, taps = self._templates.shape
        shape = (*records.shape[:-1], *several, records.shape[-1] - taps + 1)
        order = result_order([axis], x.ndim, len(shape))
        result, scores = call.result(out, shape, dtype, [records], order)
        matcher.run(call.device, records, scores if several else scores.expanded(x.ndim - 1))
        call.finish()
        return result

    def peaks(
        self,
        x: Array,
        threshold: float,
        *,
        separation: int = 1,
        absolute: bool = False,
        most: int = 1 << 24,
        axis: int | None = None,
    ) -> NDArray[np.void]:
        """The local maxima above `threshold`, found without storing the other scores.

        Returns a NumPy array with the fields record, template, lag and score, in that order of
        sorting. `record` counts the other axes of `x` as one. Of two peaks of a template that are
        fewer than `separation` lags apart, the lower is dropped. `absolute` also finds reversed
        copies. A search that meets more than `most` peaks is refused.
        """
        x = as_array(x)
        # Every library has swapaxes, but each has its own way to move an axis.
        for place in range(self._sample_axis(x, axis), x.ndim - 1):
            x = x.swapaxes(place, place + 1)
        call, dtype, matcher = self._start(x, -1, None)
        records = call.read_flat(x, dtype, 1)
        limits = operator.index(separation), bool(absolute), operator.index(most)
        found = matcher.peaks(call.device, records, float(threshold), *limits)
        fields = [("record", "i8"), ("template", "i8"), ("lag", "i8"), ("score", dtype)]
        return np.frombuffer(found, np.dtype(fields, align=True)).copy()

    def _sample_axis(self, x: Array, axis: int | None) -> int:
        if x.ndim == 0:
            raise ArgumentError("expected records with at least one axis, but got a number")
        return normalized_axes([self._axis if axis is None else axis], x.ndim)[0]

    def _start(
        self, x: Array, axis: int, out: Array | None
    ) -> tuple[Call, Dtype, "_native.Matcher"]:
        call = Call(x, self._device, self._threads)
        dtype = real_working_type(dtype_of(x), self._templates.dtype)
        dtype = call.library.supported(dtype if out is None else real_working_type(out_type(out)))
        rows: NDArray[Any] = np.atleast_2d(self._templates.astype(dtype))
        samples = int(x.shape[axis])
        build = _native.Matcher64 if dtype == FLOAT64 else _native.Matcher32
        matcher = cached(
            (build, call.place, samples, rows.shape, rows.tobytes()),
            (len(rows) + 2) * spectrum_bytes((samples,), rows.shape[1:]),
            lambda: build(call.device, _native.borrow(rows), samples),
        )
        return call, dtype, matcher
