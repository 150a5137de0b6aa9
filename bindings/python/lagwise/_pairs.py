"""Pairs of channels, stacked over windows."""

import operator
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._call import FLOAT32, INT64, Call, integer_array, out_type, real_working_type
from ._errors import ArgumentError
from ._libraries import Array, Dtype, as_array, dtype_of
from ._plans import Lags, TraceLags, lag_ranges


class PairStack(NamedTuple):
    """[P, lags] sums, and the [P] numbers of windows in them as int64."""

    sums: Array
    counts: Array


class PairCorrelator:
    """Correlates pairs of channels, and sums over windows: [W, C, samples] gives [P, lags].

    For pair p = (a, b), y[p, k] is the sum over w and j of x[w, a, j] x[w, b, j + k]. `pairs` is a
    list of (a, b), or "all" for every a <= b in the order of `numpy.triu_indices`. A window that is
    flat or not finite is left out of its pairs.

    Each window of each channel first goes through these, in order:

    - `demean` removes its mean.
    - `taper` is the share at each end, up to 0.5, that a cosine ramp covers.
    - `one_bit` keeps only the signs.
    - `whiten` divides the spectrum by the running mean of its amplitude over that many bins, or by
      `whiten_floor` times its mean amplitude where that is more. 1 keeps only the phase.
    - `band` is four corners in hertz, and needs the `interval` between samples in seconds.

    `scratch_bytes` bounds the memory that a call takes for spectra.

    >>> correlator = lagwise.PairCorrelator(3, [(0, 1)], lags=1)
    >>> correlator([[[0, 1, 0], [1, 2, 3]], [[1, 0, 0], [4, 5, 6]]]).round(6)
    array([[1., 6., 8.]])
    """

    def __init__(
        self,
        samples: int,
        pairs: Literal["all"] | Sequence[tuple[int, int]] | NDArray[np.integer[Any]] = "all",
        *,
        lags: TraceLags,
        demean: bool = False,
        taper: float = 0,
        one_bit: bool = False,
        whiten: int = 0,
        whiten_floor: float = 1e-4,
        band: Sequence[float] | None = None,
        interval: float = 0,
        scratch_bytes: int = 5 << 30,
        device: str | None = None,
        threads: int | None = None,
    ) -> None:
        if band is not None and np.shape(band) != (4,):
            raise ArgumentError(f"expected a band of four corners in hertz, but got {band!r}")
        self._samples, self._pairs = operator.index(samples), _pair_bytes(pairs)
        self._device, self._threads = device, threads
        self._options = (
            lag_ranges(lags, 1)[0],
            bool(demean),
            float(taper),
            bool(one_bit),
            operator.index(whiten),
            float(whiten_floor),
            None if band is None else tuple(map(float, band)),
            float(interval),
            operator.index(scratch_bytes),
        )
        self._length = self._build(_native.reference(), FLOAT32).transform_length()
        self._plans: dict[tuple[int, Dtype], _native.Pairs] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_plans": {}}

    @property
    def lags(self) -> Lags:
        """The first and the last: column c of a result is lag `lags[0] + c`."""
        return self._options[0]

    @property
    def transform_length(self) -> int:
        """Whitening and the band are defined on a transform of this length, on every device."""
        return self._length

    def __call__(self, x: Array, *, step: int | None = None, out: Array | None = None) -> Array:
        """The sums. `out` is as for `correlate`.

        With `step`, `x` is a record of shape [C, any], and its whole windows start that many
        samples apart. They may overlap, and are not copied.
        """
        return self._run(x, step, out, None).sums

    def stack(
        self, x: Array, *, step: int | None = None, onto: PairStack | None = None
    ) -> PairStack:
        """The sums with their counts. `onto` is an earlier result, which is added to in place."""
        if onto is None:
            return self._run(x, step, None, None)
        if not isinstance(onto, tuple) or len(onto) != 2 or any(each is None for each in onto):
            raise TypeError("expected onto to be the (sums, counts) of an earlier call of stack")
        return self._run(x, step, *onto)

    def _run(self, x: Array, step: int | None, sums: Array, counts: Array) -> PairStack:
        x = as_array(x)
        self._check(tuple(x.shape), step)
        call = Call(x, self._device, self._threads)
        dtype = real_working_type(dtype_of(x))
        dtype = call.library.supported(dtype if sums is None else real_working_type(out_type(sums)))
        # Not in the cache, since a plan keeps its scratch memory.
        if not (plan := self._plans.get((call.place, dtype))):
            plan = self._plans[call.place, dtype] = self._build(call.device, dtype)
        adds = counts is not None
        source = call.read(x, dtype)
        shape = plan.pair_count(x.shape[-2]), self.lags[1] - self.lags[0] + 1
        sums, sums_tensor = call.result(sums, shape, dtype, [source])
        counts, counts_tensor = call.result(counts, shape[:1], INT64, [source])
        plan.run(call.device, source, self._samples, step or 0, sums_tensor, counts_tensor, adds)
        return PairStack(sums, counts)

    def _check(self, shape: tuple[int, ...], step: int | None) -> None:
        if step is None and shape[2:] != (self._samples,):
            raise ArgumentError(
                f"expected the shape [windows, channels, {self._samples}], but got {shape}; for a "
                "record of shape [channels, samples], pass the step between its windows"
            )
        if step is not None and (
            len(shape) != 2 or shape[1] < self._samples or operator.index(step) < 1
        ):
            raise ArgumentError(
                f"expected a step of 1 or more, and a record of shape [channels, {self._samples} "
                f"or more], but got {step} and {shape}"
            )

    def _build(self, device: _native.Device, dtype: Dtype) -> "_native.Pairs":
        listed = None
        if self._pairs is not None:
            listed = _native.borrow(np.frombuffer(self._pairs, INT64).reshape(-1, 2))
        kind = _native.Pairs32 if dtype == FLOAT32 else _native.Pairs64
        return kind(device, self._samples, listed, _native.PairOptions(*self._options))


def _pair_bytes(pairs: Any) -> bytes | None:
    """None for all."""
    if isinstance(pairs, str):
        if pairs == "all":
            return None
        raise ArgumentError(f"expected pairs to be 'all' or a list of (a, b), but got {pairs!r}")
    if isinstance(pairs, tuple) and any(
        np.ndim(each) == 1 and not isinstance(each, tuple | list) for each in pairs
    ):
        raise ArgumentError(
            "expected a list of (a, b), but got a tuple of arrays; if they are the channels a and "
            "the channels b, pass numpy.transpose(pairs)"
        )
    listed = integer_array("pairs", pairs)
    if listed.shape != (0,) and listed.shape[1:] != (2,):
        raise ArgumentError(f"expected pairs as a list of (a, b), but got the shape {listed.shape}")
    return listed.tobytes()
