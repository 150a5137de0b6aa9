#!/usr/bin/env python3
"""Races deconvolution on one core against a NumPy and SciPy loop: decon_rival.py [BENCH_DECON_CPU]

The loop takes the quickest of several ways to do each step. The runs alternate, the figures are
medians, and the two results are compared.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
from numpy.typing import NDArray
from scipy import fft, linalg, signal

Array = NDArray[Any]

TRACES, SAMPLES, LENGTH, ROUNDS = 2000, 2501, 80, 11
TARGET = 8.0
PROGRAM = Path(__file__).resolve().parents[1] / "build/release/bin/bench_decon_cpu"
POINTS = fft.next_fast_len(SAMPLES + LENGTH, real=True)

AUTOCORRELATIONS: list[Callable[..., Array]] = [
    lambda x: np.correlate(np.concatenate([x, np.zeros(LENGTH)]), x, "valid"),
    lambda x: fft.irfft(np.abs(fft.rfft(x, POINTS)) ** 2, POINTS)[: LENGTH + 1],
]
CONVOLUTIONS: list[Callable[..., Array]] = [
    lambda x, taps: np.convolve(x, taps)[:SAMPLES],
    lambda x, taps: signal.lfilter(taps, 1, x),
    lambda x, taps: fft.irfft(fft.rfft(x, POINTS) * fft.rfft(taps, POINTS), POINTS)[:SAMPLES],
]


def quickest(ways: list[Callable[..., Array]], *arguments: Array) -> Callable[..., Array]:
    return min(ways, key=lambda way: min(timeit.repeat(lambda: way(*arguments), number=50)))


def main(program: str) -> int:
    noise = np.random.default_rng(0).standard_normal((TRACES, SAMPLES))
    traces = signal.lfilter([1], [1, -1.2, 0.8], noise).astype(np.float32)
    autocorrelate = quickest(AUTOCORRELATIONS, noise[0])
    convolve = quickest(CONVOLUTIONS, traces[0], traces[1, : LENGTH + 1])
    expected, taps = np.zeros_like(traces), np.ones(LENGTH + 1, np.float32)
    ours, theirs = [], []
    with tempfile.TemporaryDirectory() as folder:
        files = [f"{folder}/traces.f32", f"{folder}/results.f32"]
        traces.tofile(files[0])
        for _ in range(ROUNDS):
            ours.append(
                float(subprocess.check_output([program, f"{SAMPLES}", f"{LENGTH}", *files]))
            )
            start = time.perf_counter()
            for trace, result in zip(traces, expected, strict=True):
                r = autocorrelate(trace.astype(float))
                r[0] *= 1.001
                taps[1:] = -linalg.solve_toeplitz(r[:-1], r[1:], check_finite=False)
                result[:] = convolve(trace, taps)
            theirs.append(time.perf_counter() - start)
        results = np.fromfile(files[1], np.float32).reshape(traces.shape)

    error = np.abs(results - expected).max() / np.abs(expected).max()
    our_us, their_us = (1e6 * statistics.median(times) / TRACES for times in (ours, theirs))
    print(
        f"{SAMPLES} samples, {LENGTH} lags: {our_us:.1f} us a trace against {their_us:.1f}, "
        f"{their_us / our_us:.1f} times as fast (target {TARGET:g}); they differ by {error:.1e}"
    )
    return 0 if error < 1e-5 and their_us / our_us >= TARGET else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1] if len(sys.argv) > 1 else str(PROGRAM)))
