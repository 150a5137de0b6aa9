"""Normalised template matching."""

import operator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._cache import cached
from ._call import FLOAT64, Call, real_working_type
from ._errors import ArgumentError
from ._libraries import Array, Dtype, as_array, dtype_of, to_numpy
from ._plans import spectrum_bytes


def match_template(
    x: Array, template: Array, *, device: str | None = None, threads: int | None = None
) -> Array:
    """The Pearson coefficient of the template and each window of `x`, or 0 where either is flat.

    [..., N] and a template of M samples give [..., N - M + 1]. With F templates in the rows of
    `template`, they give [..., F, N - M + 1].

    >>> lagwise.match_template([5, 5, 5, 6, 8, 6], [0, 2, 0]).round(2)
    array([ 0.  , -0.5 , -0.19,  1.  ])
    """
    return TemplateMatcher(template, device=device, threads=threads)(x)


class TemplateMatcher:
    """Finds copies of one template, or of each row of `templates`, in records of any length.

    >>> matcher = lagwise.TemplateMatcher([0, 2, 0])
    >>> matcher.peaks([5, 5, 5, 6, 8, 6, 5], 0.9)["lag"]
    array([3])
    """

    def __init__(
        self, templates: Array, *, device: str | None = None, threads: int | None = None
    ) -> None:
        self._templates = to_numpy(templates).copy()
        if self._templates.ndim not in (1, 2):
            raise ArgumentError(
                f"expected a template or one in each row, but got the shape {self._templates.shape}"
            )
        self._device, self._threads = device, threads

    def __call__(self, x: Array) -> Array:
        """Every score, as from `match_template`."""
        x = as_array(x)
        call, dtype, matcher = self._start(x)
        *several, taps = self._templates.shape
        result, scores = call.empty((*x.shape[:-1], *several, x.shape[-1] - taps + 1), dtype)
        matcher.run(
            call.device, call.read(x, dtype), scores if several else scores.expanded(x.ndim - 1)
        )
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
    ) -> NDArray[np.void]:
        """The local maxima above `threshold`, found without storing the other scores.

        Returns a NumPy array with the fields record, template, lag and score, in that order of
        sorting. `record` counts the leading axes of `x` as one. Of two peaks of a template that are
        fewer than `separation` lags apart, the lower is dropped. `absolute` also finds reversed
        copies. A search that meets more than `most` peaks is refused.
        """
        x = as_array(x)
        call, dtype, matcher = self._start(x)
        records = call.read_flat(x, dtype, 1)
        limits = operator.index(separation), bool(absolute), operator.index(most)
        found = matcher.peaks(call.device, records, float(threshold), *limits)
        fields = [("record", "i8"), ("template", "i8"), ("lag", "i8"), ("score", dtype)]
        return np.frombuffer(found, np.dtype(fields, align=True)).copy()

    def _start(self, x: Array) -> tuple[Call, Dtype, "_native.Matcher"]:
        if x.ndim == 0:
            raise ArgumentError("expected records with at least one axis, but got a number")
        call = Call(x, self._device, self._threads)
        dtype = call.library.supported(real_working_type(dtype_of(x), self._templates.dtype))
        rows: NDArray[Any] = np.atleast_2d(self._templates.astype(dtype))
        samples = int(x.shape[-1])
        build = _native.Matcher64 if dtype == FLOAT64 else _native.Matcher32
        matcher = cached(
            (build, call.place, samples, rows.shape, rows.tobytes()),
            (len(rows) + 2) * spectrum_bytes((samples,), rows.shape[1:]),
            lambda: build(call.device, _native.borrow(rows), samples),
        )
        return call, dtype, matcher
