"""The cases that race.py runs: named groups, and a seeded map of random ones."""

import math
import random
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import contests
import scipy.fft
from timing import Contest


class Case(NamedTuple):
    contest: Callable[..., Contest]
    arguments: dict[str, Any]
    # By how much it must lead its best rival, on the CPU and on a GPU.
    targets: tuple[float, float] = (1, 1)
    # How many times its floor it may take on an H200.
    floors: float = math.inf

    def __str__(self) -> str:
        words = (f"{key}={value}".replace(" ", "") for key, value in self.arguments.items())
        return " ".join([self.contest.__name__, *words])


def case(
    contest: Callable[..., Contest], *targets: float, floors: float = math.inf, **arguments: Any
) -> Case:
    return Case(contest, arguments, (targets[0], targets[-1]) if targets else (1, 1), floors)


def valid(samples: int, taps: int, *targets: float, **more: Any) -> Case:
    lags = (0, samples - taps)
    return case(contests.correlation, *targets, samples=samples, taps=taps, lags=lags, **more)


def planned(samples: int, floors: float, taps: int = 0, **more: Any) -> Case:
    return valid(samples, taps or 2 * samples // 3, call="plan", floors=floors, **more)


def pair(samples: int, most_lag: int, **more: Any) -> Case:
    lags = (-most_lag, most_lag)
    return case(contests.correlation, samples=samples, taps=samples, lags=lags, **more)


GROUPS = {
    "workloads": [
        planned(7501, 2, 5001),
        planned(22_001, 2, 16_001),
        case(contests.correlation, samples=3001, taps=101, lags=(-100, 3000), call="plan"),
    ],
    "short": [valid(32, 4, call=call, rows=1) for call in ("plan", "function")],
    "ragged": [case(contests.ragged, shortest=500, longest=8000, taps=400, lags=500)],
    "padding": [case(contests.padding, side=64, rows=rows) for rows in (500, 0)],
    "rows": [
        *(valid(n, 2 * n // 3, 2.5, 3) for n in (1024, 4096, 7501, 16_384, 30_000, 72_000)),
        *(valid(n, 2 * n // 3, 2.5, 3, dtype="float64") for n in (1024, 7501, 72_000)),
        *(pair(n, n - 1) for n in (1024, 7501, 72_000)),
        pair(72_000, 4000),
        valid(1_000_000, 666_666),
        *(pair(10**6, most, rows=1) for most in (5, 10**6 - 1)),
    ],
    "complex": [
        valid(n, n // 8, 2.5, 3, call="plan", dtype="complex64", floors=floors)
        for n, floors in ((1024, 2), (4096, 2), (8192, 2), (30_000, math.inf))
    ],
    "lengths": [
        *(planned(n, 2) for n in (100, 257, 513, 1025, 1537, 2305, 4097, 6145, 8193, 12_289)),
        *(planned(n, 2) for n in (16_385, 20_481, 24_577)),
        *(planned(n, 4) for n in (32_769, 49_153, 65_537, 100_001, 131_073)),
        planned(1_000_001, 5),
        *(planned(4_000_000, 4, taps) for taps in (8001, 60_001)),
        *(planned(n, 3.5, dtype="float64") for n in (1001, 7501, 10_001, 22_001)),
    ],
    "banks": [
        case(contests.bank, floors=5, samples=7501, taps=5001, count=16),
        *(
            case(contests.autocorrelation, floors=5, samples=n, lags=lags)
            for n in (2501, 30_000)
            for lags in ((0, n // 10), (1 - n, n - 1))
        ),
    ],
    "cholesky": [
        *(
            case(contests.cholesky, floors=2 if n <= 32 else math.inf, order=n, dtype=dtype)
            for n in (8, 16, 32, 100, 256, 300, 512)
            for dtype in ("float32", "float64")
        ),
        *(
            case(contests.cholesky, 0.9, order=4032, rows=1, dtype=t)
            for t in ("float32", "float64")
        ),
    ],
    "layouts": [
        *(valid(n, 2 * n // 3, call="plan", axis=a) for n in (1001, 7501, 60_001) for a in (-1, 0)),
        *(
            case(contests.transform, name="rfft", points=n, axis=a)
            for n in (512, 7500)
            for a in (-1, 0)
        ),
    ],
    "transforms": [
        *(case(contests.transform, name=name, points=1024, rows=1) for name in ("fft", "rfft")),
        *(
            case(contests.transform, name=name, points=points)
            for name in ("fft", "rfft", "irfft")
            for points in (64, 625, 1009, 3375, 4096, 7500)
        ),
    ],
    "images": [
        case(contests.images, 1 if taps == 3 else 1.5, side=side, taps=taps)
        for side, taps in ((64, 3), (64, 15), (64, 63), (256, 31), (1024, 65))
    ],
    "decon": [case(contests.deconvolution, 8, samples=2501, length=80)],
    "templates": [case(contests.templates, 2, samples=8_640_000, taps=400, count=8)],
    "pairs": [
        case(contests.pairs, 4, 2.5, channels=100, windows=47, samples=72_000, reach=4000),
        case(contests.pairs, 4, 2.5, channels=512, windows=120, samples=15_000, reach=1000),
    ],
    "network": [case(contests.network, 2, channels=12, samples=10**6, taps=400, count=64)],
    "gradients": [case(contests.gradients, 3, 2, batch=4, channels=128, samples=8192)],
}


def random_cases(seed: int) -> Iterator[Case]:
    """Sizes are even on a log scale, so short and odd ones come as often as users bring them."""
    rng = random.Random(seed)

    def size(least: float, most: float) -> int:
        return round(math.exp(rng.uniform(math.log(least), math.log(most))))

    while True:
        batch: dict[str, Any] = {
            "rows": rng.choice([0, 0, 1, size(2, 300)]),
            "dtype": rng.choice(["float32", "float32", "float64", "complex64"]),
        }
        length = size(16, 10**7 if rng.random() < 0.2 else 10**5)
        axis, call = rng.choice([-1, -1, 0]), rng.choice(["rows", "function", "plan"])
        kind = rng.random()
        if kind < 0.5:
            taps = rng.choice([size(2, length), size(length / 8, length), length])
            few = size(1, taps) // 2
            lags = rng.choice([(0, length - taps), (1 - taps, length - 1), (-few, few)])
            shape: dict[str, Any] = {"samples": length, "taps": taps, "lags": lags}
            yield case(contests.correlation, **shape, call=call, **batch, axis=axis)
        elif kind < 0.8:
            name = rng.choice(["fft", "rfft", "rfft", "irfft", "fft2", "rfft2"])
            if name.endswith("2"):
                length, axis = size(8, 2000), -1
            points = rng.choice(
                [length, scipy.fft.next_fast_len(length), 1 << length.bit_length() - 1]
            )
            batch["dtype"] = rng.choice(["float32", "float64"])
            yield case(contests.transform, name=name, points=points, **batch, axis=axis)
        elif kind < 0.92:
            side = size(8, 1000)
            call = "function" if call == "plan" and "complex" in str(batch["dtype"]) else call
            yield case(contests.images, side=side, taps=size(2, side), call=call, **batch)
        else:
            yield case(contests.cholesky, order=size(2, 1000), **batch)
