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

    def __str__(self) -> str:
        words = (f"{key}={value}".replace(" ", "") for key, value in self.arguments.items())
        return " ".join([self.contest.__name__, *words])


def case(contest: Callable[..., Contest], *targets: float, **arguments: Any) -> Case:
    return Case(contest, arguments, (targets[0], targets[-1]) if targets else (1, 1))


def valid(samples: int, taps: int, *targets: float, **more: Any) -> Case:
    lags = (0, samples - taps)
    return case(contests.correlation, *targets, samples=samples, taps=taps, lags=lags, **more)


def pair(samples: int, most_lag: int, **more: Any) -> Case:
    lags = (-most_lag, most_lag)
    return case(contests.correlation, samples=samples, taps=samples, lags=lags, **more)


GROUPS = {
    "rows": [
        *(valid(n, 2 * n // 3, 2.5, 3) for n in (1024, 4096, 7501, 16_384, 30_000, 72_000)),
        *(valid(n, 2 * n // 3, 2.5, 3, dtype="float64") for n in (1024, 7501, 72_000)),
        *(pair(n, n - 1) for n in (1024, 7501, 72_000)),
        pair(72_000, 4000),
        *(pair(10**6, most, rows=1) for most in (5, 10**6 - 1)),
    ],
    "complex": [
        valid(n, n // 8, 2.5, 3, call="plan", dtype="complex64") for n in (1024, 8192, 30_000)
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
        *(case(contests.transform, name=name, points=3375) for name in ("rfft", "irfft")),
    ],
    "images": [
        case(contests.images, 1 if taps == 3 else 1.5, side=side, taps=taps)
        for side, taps in ((64, 3), (64, 15), (64, 63), (256, 31), (1024, 65))
    ],
    "decon": [case(contests.deconvolution, 8, samples=2501, length=80)],
    "templates": [case(contests.templates, 20, samples=8_640_000, taps=400, count=8)],
    "pairs": [
        case(contests.pairs, 4, 2.5, channels=100, windows=47, samples=72_000, reach=4000),
        case(contests.pairs, 4, 2.5, channels=256, windows=120, samples=15_000, reach=1000),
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
        batch = {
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
            shape = {"samples": length, "taps": taps, "lags": lags}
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
