"""Races PairCorrelator and NetworkMatcher on the CPU against what a user would write instead.

usage: pairs_race.py [P|Q|network] [THREADS] [CHANNELS]

Needs lagwise on PYTHONPATH, and OMP_NUM_THREADS set to THREADS for BLAS. PyTorch runs if it is
installed. Exits with 1 if a result is wrong.
"""

import importlib
import importlib.util
import math
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy.fft
import scipy.signal
from scipy.linalg.blas import cherk

import lagwise

# Channels, windows, samples and the largest lag.
WORKLOADS = {"P": (512, 120, 15_000, 1000), "Q": (100, 47, 72_000, 4000)}


def timed(run: Callable[[], Any], threads: int) -> tuple[float, Any]:
    """The better of two. One thread is timed by its own clock, which other programs move less."""
    clock = time.process_time if threads == 1 else time.perf_counter
    best = math.inf
    for _ in range(2):
        start = clock()
        result = run()
        best = min(best, clock() - start)
    return best, result


def cropped(irfft: Any, cross: Any, length: int, reach: int, out: Any) -> Any:
    """From [bins, pairs], a few pairs at a time so that they stay in cache."""
    for first in range(0, len(out), 64):
        circular = irfft(cross[:, first : first + 64].T, length)
        out[first : first + 64, :reach] = circular[:, -reach:]
        out[first : first + 64, reach:] = circular[:, : reach + 1]
    return out


def with_scipy(x: Any, length: int, reach: int) -> Any:
    """BLAS computes one triangle for each bin."""
    windows, channels, _ = x.shape
    spectra = np.empty((length // 2 + 1, channels, windows), np.complex64)
    for channel in range(channels):
        spectra[:, channel] = scipy.fft.rfft(x[:, channel], length).T
    a, b = np.triu_indices(channels)
    upper = b * channels + a
    cross = np.empty((len(spectra), len(upper)), np.complex64)
    products = np.zeros((channels, channels), np.complex64, order="F")
    for matrix, row in zip(spectra, cross, strict=True):
        cherk(1, matrix.T, trans=2, c=products, overwrite_c=True)
        products.ravel("K").take(upper, out=row, mode="clip")
    return cropped(scipy.fft.irfft, cross, length, reach, np.empty((len(a), 2 * reach + 1), "f4"))


def with_torch(torch: Any, x: Any, length: int, reach: int) -> Any:
    windows, channels, _ = x.shape
    spectra = torch.empty((length // 2 + 1, channels, windows), dtype=torch.complex64)
    for channel in range(channels):
        spectra[:, channel] = torch.fft.rfft(torch.from_numpy(x[:, channel]), length).T
    a, b = torch.triu_indices(channels, channels)
    upper = a * channels + b
    cross = torch.empty((len(spectra), len(upper)), dtype=torch.complex64)
    for some, rows in zip(spectra.split(16), cross.split(16), strict=True):
        torch.index_select(torch.bmm(some.conj(), some.mT).flatten(1), 1, upper, out=rows)
    return cropped(
        torch.fft.irfft, cross, length, reach, torch.empty(len(a), 2 * reach + 1)
    ).numpy()


def race_pairs(name: str, threads: int, channels: int) -> bool:
    usual, windows, samples, reach = WORKLOADS[name]
    x = np.random.default_rng(0).random((windows, channels or usual, samples), np.float32)
    x -= 0.5
    correlator = lagwise.PairCorrelator(samples, lags=reach, threads=threads)
    length = correlator.transform_length
    seconds, ours = timed(partial(correlator, x), threads)
    square = np.ones((2048, 2048), np.float32)
    sgemm = 2 * 2048**3 / timed(lambda: square @ square, threads)[0]
    rate = 8 * (length // 2 + 1) * windows * len(ours) / seconds
    print(
        f"{name}, {x.shape[1]} channels: {seconds:.2f} s. Its products in that time are "
        f"{rate / sgemm:.2f} of SGEMM's {sgemm / 1e9:.0f} GFLOP/s"
    )

    rivals = {"SciPy with BLAS": partial(with_scipy, x, length, reach)}
    if importlib.util.find_spec("torch"):
        torch = importlib.import_module("torch")
        torch.set_num_threads(threads)
        rivals["PyTorch"] = partial(with_torch, torch, x, length, reach)
    right = True
    for rival, run in rivals.items():
        taken, theirs = timed(run, threads)
        agrees = bool(abs(ours - theirs).max() <= 16 * np.finfo("f4").eps * ours.max())
        print(f"  {taken / seconds:.2f} x {rival}{'' if agrees else '; WRONG'}", flush=True)
        right &= agrees
    return right


def race_network(threads: int, channels: int) -> bool:
    count, taps, samples, spread = 64, 400, 1_000_000, 1500
    rng = np.random.default_rng(0)
    x = rng.standard_normal((channels or 12, samples), np.float32)
    moveouts = rng.integers(0, spread, (count, len(x)))
    starts = moveouts + 10_000 * np.arange(1, count + 1)[:, None]
    templates = x[np.arange(len(x))[:, None], starts[..., None] + np.arange(taps)]
    network = lagwise.NetworkMatcher(templates, moveouts, threads=threads)
    matchers = [lagwise.TemplateMatcher(each, threads=threads) for each in templates.swapaxes(0, 1)]

    def loop() -> list[tuple[int, int]]:
        sums, scores = np.zeros((2, count, samples - taps + 1), np.float32)
        for matcher, record, shifts in zip(matchers, x, moveouts.T, strict=True):
            matcher(record, out=scores)
            for total, row, shift in zip(sums, scores, shifts, strict=True):
                total[: len(row) - shift] += row[shift:]
        found = []
        for template, total in enumerate(sums):
            median = np.median(total)
            height = median + 10 * np.median(abs(total - median))
            found += [(template, lag) for lag in scipy.signal.find_peaks(total, height)[0]]
        return found

    seconds, ours = timed(partial(network.peaks, x, 10), threads)
    taken, theirs = timed(loop, threads)
    right = bool(ours[["template", "lag"]].tolist() == theirs)
    print(
        f"{count} templates on {len(x)} channels: {seconds:.2f} s, {taken / seconds:.2f} x a loop "
        f"over TemplateMatcher with NumPy's medians{'' if right else '; WRONG'}"
    )
    return right


def main(name: str = "Q", threads: str = "1", channels: str = "0") -> int:
    race = race_network if name == "network" else partial(race_pairs, name)
    with scipy.fft.set_workers(int(threads)):
        return 0 if race(int(threads), int(channels)) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
