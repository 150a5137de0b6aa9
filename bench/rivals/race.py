"""Tunes, checks and times contestants, in turns, on one pool of noise."""

import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import numpy as np

# An array of NumPy or of CuPy.
Array = Any


@dataclass(frozen=True)
class Workload:
    name: str
    samples: int
    taps: int
    first_lag: int
    lags: int
    circular: bool
    # Transforms that hold a whole trace and are likely to be fast, from the shortest.
    lengths: list[int]

    @property
    def is_standard(self) -> bool:
        return not self.name.isdigit()


@dataclass(frozen=True)
class Job:
    workload: Workload
    filter: Array
    threads: int = 1
    # On a GPU, the traces and results of every run.
    batch: tuple[Array, Array] | None = None

    def cyclic_taps(self, length: int) -> Array:
        """What to convolve a padded trace with, so that its first outputs are the lags."""
        taps = np.zeros(length)
        taps[(-np.arange(self.workload.taps) - self.workload.first_lag) % length] = self.filter
        return taps


@dataclass
class Contestant:
    description: str
    run: Callable[[Array, Array], None]
    # Fewer rows would not show it at its best.
    least_rows: int = 4
    # For each trace, in its latest turn.
    seconds: float = float("inf")


# Builds a numbered variant, or gives None after the last.
Entrant = Callable[[Job, int], Contestant | None]


class Track:
    """The memory that a race runs in, and its clock."""

    def __init__(self, arrays: Any, elements: int) -> None:
        self.arrays = arrays
        # D has a few more lags than samples.
        self.traces, self.results = self._pool(elements), self._pool(elements * 17 // 16)

    def _pool(self, elements: int) -> Array:
        period = 1_000_003
        noise = np.random.default_rng(elements).uniform(-1, 1, period).astype(np.float32)
        return self.arrays.tile(self.arrays.asarray(noise), elements // period + 1)

    def job(self, workload: Workload, threads: int) -> Job:
        taps = np.random.default_rng(workload.taps).uniform(-1, 1, workload.taps)
        return Job(workload, taps.astype(np.float32), threads)

    def batch(self, job: Job, rows: int) -> tuple[Array, Array]:
        raise NotImplementedError

    def turn(self, job: Job, contestant: Contestant, seconds: float) -> float:
        """The seconds for each trace, in a turn of about that length."""
        raise NotImplementedError

    def to_host(self, array: Array) -> Array:
        return array


class HostTrack(Track):
    """Each batch starts where the last one ended, so its rows have long left the caches."""

    def __init__(self, elements: int) -> None:
        super().__init__(np, elements)
        self._next = [0, 0]

    def _take(self, side: int, rows: int, columns: int) -> Array:
        pool = (self.traces, self.results)[side]
        start = self._next[side] if self._next[side] + rows * columns + 16 < len(pool) else 0
        start += -(pool.ctypes.data // 4 + start) % 16  # to a cache line
        self._next[side] = start + rows * columns
        return pool[start : self._next[side]].reshape(rows, columns)

    def batch(self, job: Job, rows: int) -> tuple[Array, Array]:
        samples = job.workload.samples
        rows = min(rows, len(self.traces) // samples - 1) // 2 * 2
        return self._take(0, rows, samples), self._take(1, rows, job.workload.lags)

    def turn(self, job: Job, contestant: Contestant, seconds: float) -> float:
        rows = max(contestant.least_rows, 4 * job.threads, int(seconds / contestant.seconds))
        warm_up, timed = self.batch(job, 2 * job.threads), self.batch(job, rows)
        contestant.run(*warm_up)  # wakes its threads, and brings its tables back into cache
        start = time.perf_counter()
        contestant.run(*timed)
        return (time.perf_counter() - start) / len(timed[0])


class CardTrack(Track):
    """Every turn takes the whole batch: 2 GB for a standard workload, and 1 GB in the series."""

    def __init__(self, cupy: Any) -> None:
        super().__init__(cupy, 500_000_000)
        self._spare = cupy.empty_like(self.results)

    def job(self, workload: Workload, threads: int) -> Job:
        elements = 500_000_000 if workload.is_standard else 250_000_000
        rows = elements // workload.samples // 2 * 2
        traces = self.traces[: rows * workload.samples].reshape(rows, -1)
        results = self.results[: rows * workload.lags].reshape(rows, -1)
        return replace(super().job(workload, threads), batch=(traces, results))

    def batch(self, job: Job, rows: int) -> tuple[Array, Array]:
        assert job.batch
        return job.batch

    def turn(self, job: Job, contestant: Contestant, seconds: float) -> float:
        # A card at its power limit slows its clock, so no contestant starts in another's heat.
        time.sleep(seconds)
        batch = self.batch(job, 0)
        marks = [self.arrays.cuda.Event() for _ in range(2)]
        for mark in marks:  # the first run hides the launch of the second
            contestant.run(*batch)
            mark.record()
        marks[-1].synchronize()
        return 1e-3 * float(self.arrays.cuda.get_elapsed_time(*marks)) / len(batch[0])

    def to_host(self, array: Array) -> Array:
        return array.get()

    def floor(self) -> Contestant:
        """A plain copy that reads and writes as many bytes as a correlation does."""

        def copy(traces: Array, results: Array) -> None:
            size = (traces.nbytes + results.nbytes) // 2 // 512 * 512
            self._spare.data.copy_from_device_async(self.results.data, size)

        return Contestant("copy", copy)


def medians(
    track: Track, job: Job, contestants: Sequence[Contestant], rounds: int, seconds: float
) -> list[float]:
    """They take turns, so that drift affects all alike."""
    times: list[list[float]] = [[] for _ in contestants]
    for _ in range(rounds):
        for contestant, its_times in zip(contestants, times, strict=True):
            contestant.seconds = track.turn(job, contestant, seconds)
            its_times.append(contestant.seconds)
    return [statistics.median(each) for each in times]


def is_right(track: Track, job: Job, contestant: Contestant) -> bool:
    """Runs into poisoned results. All must be finite, and three rows within the promised bound."""
    workload = job.workload
    traces, results = track.batch(job, max(contestant.least_rows, 8 * job.threads))
    results.fill(np.nan)
    contestant.run(traces, results)
    rows = [0, len(traces) // 4 * 2 + 1, len(traces) - 1]
    x, y = (np.array([track.to_host(side[i]) for i in rows], float) for side in (traces, results))
    length = workload.lengths[-1]
    exact = np.fft.irfft(np.fft.rfft(x, length) * np.fft.rfft(job.cyclic_taps(length)))
    bounds = 8 * 2.0**-23 * np.linalg.norm(x, axis=1) * np.linalg.norm(job.filter)
    errors = np.abs(y - exact[:, : workload.lags]).max(axis=1)
    return bool((errors <= bounds).all() and track.arrays.isfinite(results).all())


def at_its_best(track: Track, job: Job, entrant: Entrant) -> Contestant | None:
    """The fastest variant that gives right results, or None if it has no variant for this job."""
    alone = replace(job, threads=1)
    variants = []
    for number in count():
        variant = entrant(alone, number)
        if variant is None:
            break
        variants.append(variant)
    if not variants:
        return None

    order = list(range(len(variants)))
    # Quick heats leave three, and longer ones put those in order.
    for raced, kept, seconds in ((len(order), 3, 0.0005), (3, 1, 0.002)):
        if len(order) > kept:
            times = medians(track, alone, [variants[i] for i in order[:raced]], 3, seconds)
            order[:raced] = [i for _, i in sorted(zip(times, order, strict=False))]
    for number in order:
        contestant = variants[number] if job.threads == 1 else entrant(job, number)
        if contestant and is_right(track, job, contestant):
            return contestant
        print(f"{job.workload.name}: {variants[number].description} gave wrong results")
    raise ArithmeticError("its results are wrong")
