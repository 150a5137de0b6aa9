"""Template matching across a network of channels."""

import operator

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._call import (
    FLOAT32,
    Call,
    ending_with,
    integer_array,
    normalized_axes,
    out_type,
    real_working_type,
)
from ._errors import ArgumentError
from ._libraries import Array, Dtype, as_array, dtype_of, to_numpy


class NetworkMatcher:
    """Finds events in the records of many channels at once.

    `templates` is [T, C, M]. `moveouts`, in samples, and `weights` are [T, C], and the weights
    default to 1 / C. The score of template t at lag k is the weighted sum over channels of the
    Pearson score at lag k + moveouts[t, c]. A window that is flat, is not finite or leaves the
    record scores 0. `axis`, here or in a call, is the one along which a record's samples lie.

    >>> matcher = lagwise.NetworkMatcher([[[0, 2, 0], [1, 0, 1]]], [[0, 1]])
    >>> matcher([[5, 5, 6, 5, 5], [3, 3, 3, 1, 3]]).round(2)
    array([[-0.5 ,  1.  , -0.25]])
    """

    def __init__(
        self,
        templates: Array,
        moveouts: Array,
        weights: Array | None = None,
        *,
        axis: int = -1,
        device: str | None = None,
        threads: int | None = None,
    ) -> None:
        self._templates = to_numpy(templates).copy()
        shape = self._templates.shape
        if len(shape) != 3 or 0 in shape:
            raise ArgumentError(
                f"expected templates of shape [templates, channels, samples], but got {shape}"
            )
        self._moveouts = integer_array("moveouts in samples", moveouts)
        self._weights = (
            np.full(shape[:2], 1 / shape[1]) if weights is None else to_numpy(weights).copy()
        )
        real_working_type(self._templates.dtype, self._weights.dtype)
        for name, array in ("moveouts", self._moveouts), ("weights", self._weights):
            if array.shape != shape[:2]:
                raise ArgumentError(
                    f"expected {name} of shape {shape[:2]}, which is [templates, channels], but "
                    f"got {array.shape}"
                )
        self._axis, self._device, self._threads = axis, device, threads
        # A plan can outgrow the shared cache, so the last for each place and type is kept here.
        self._plans: dict[tuple[int, Dtype], tuple[int, _native.Network]] = {}

    def __getstate__(self) -> dict[str, object]:
        return self.__dict__ | {"_plans": {}}

    def __call__(self, x: Array, *, axis: int | None = None, out: Array | None = None) -> Array:
        """Every score: [C, N] gives [T, N - M + 1], and along axis 0 both are transposed.

        `out` is as for `correlate`.
        """
        x, order = self._by_channels(x, axis)
        call, dtype, matcher = self._start(x, out)
        record = call.read(x, dtype)
        count, _, taps = self._templates.shape
        result, scores = call.result(out, (count, x.shape[1] - taps + 1), dtype, [record], order)
        matcher.run(call.device, record, scores)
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
        """The local maxima over `threshold` median absolute deviations above their template's
        median score, found without storing the other scores. 8 to 12 is usual.

        Returns a NumPy array with the fields template, lag, score and deviations, sorted by the
        first two. The other arguments are those of `TemplateMatcher.peaks`.
        """
        x, _ = self._by_channels(x, axis)
        call, dtype, matcher = self._start(x, None)
        limits = operator.index(separation), bool(absolute), operator.index(most)
        found = matcher.peaks(call.device, call.read(x, dtype), float(threshold), *limits)
        fields = [("template", "i8"), ("lag", "i8"), ("score", dtype), ("deviations", dtype)]
        return np.frombuffer(found, np.dtype(fields)).copy()

    def _by_channels(self, x: Array, axis: int | None) -> tuple[Array, list[int]]:
        """The record as [C, N], and the order of axes that made it so."""
        x = as_array(x)
        order = ending_with(normalized_axes([self._axis if axis is None else axis], 2), 2)
        channels = self._templates.shape[1]
        if x.ndim != 2 or x.shape[order[0]] != channels:
            expected = f"{channels}, samples" if order[0] == 0 else f"samples, {channels}"
            raise ArgumentError(
                f"expected a record of shape [{expected}], but got {tuple(x.shape)}"
            )
        return x if order[0] == 0 else x.T, order

    def _start(self, x: Array, out: Array | None) -> tuple[Call, Dtype, "_native.Network"]:
        call = Call(x, self._device, self._threads)
        dtype = real_working_type(dtype_of(x), self._templates.dtype)
        dtype = call.library.supported(dtype if out is None else real_working_type(out_type(out)))
        kept = self._plans.get((call.place, dtype))
        if kept is None or kept[0] != x.shape[1]:
            arrays = self._templates.astype(dtype), self._moveouts, self._weights.astype(dtype)
            templates, moveouts, weights = map(_native.borrow, arrays)
            kind = _native.Network32 if dtype == FLOAT32 else _native.Network64
            plan = kind(call.device, templates, moveouts, x.shape[1], weights)
            kept = self._plans[call.place, dtype] = x.shape[1], plan
        return call, dtype, kept[1]
