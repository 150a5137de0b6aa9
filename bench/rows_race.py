"""Races row with row, complex filters and delays against SciPy, PyTorch and cuFFT.

usage: rows_race.py [cpu|cuda] [THREADS] [MEGABYTES]

Needs lagwise on PYTHONPATH. PyTorch runs if it is installed, and a GPU needs it and CuPy. Each
rival gets its fastest transform length and chunk size. Exits with 1 if a result is wrong.
"""

import importlib
import importlib.util
import math
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import scipy.fft

import lagwise

Run = Callable[[], Any]


class Case(NamedTuple):
    name: str
    samples: int
    taps: int
    lags: tuple[int, int]
    dtype: str = "float32"
    shared: bool = False  # one filter, which a Correlator and the rivals prepare beforehand
    rows: int = 0  # or as many as fill the megabytes


def valid(name: str, samples: int, taps: int, **more: Any) -> Case:
    return Case(name, samples, taps, (0, samples - taps), **more)


CASES = [
    *(
        valid("rows", n, 2 * n // 3)
        for n in (1024, 2048, 4096, 7501, 12_000, 16_384, 30_000, 72_000)
    ),
    *(Case("rows, full", n, n, (1 - n, n - 1)) for n in (1024, 7501, 72_000)),
    Case("rows, 8,001 lags", 72_000, 72_000, (-4000, 4000)),
    *(valid("rows", n, 2 * n // 3, dtype="float64") for n in (1024, 7501, 72_000)),
    *(valid("complex", n, n // 8, dtype="complex64", shared=True) for n in (1024, 8192, 30_000)),
    valid("complex", 8192, 1024, dtype="complex128", shared=True),
    Case("one pair, 11 lags", 10**6, 10**6, (-5, 5), rows=1),
    Case("one pair, full", 10**6, 10**6, (1 - 10**6, 10**6 - 1), rows=1),
]


class Race:
    def __init__(self, device: str, threads: int) -> None:
        self.on_gpu, self.threads = device == "cuda", threads
        self.torch: Any = importlib.util.find_spec("torch") and importlib.import_module("torch")
        self.cupy: Any = self.on_gpu and importlib.import_module("cupy")
        if self.torch:
            self.torch.set_num_threads(threads)

    def seconds(self, run: Run) -> float:
        """The best of several. One thread is timed by its own clock, which others do not move."""
        clock = time.process_time if self.threads == 1 and not self.on_gpu else time.perf_counter
        calls = 4 if self.on_gpu else 1
        times = []
        for _ in range(4):
            start = clock()
            for _ in range(calls):
                run()
            if self.on_gpu:
                self.torch.cuda.synchronize()
            times.append((clock() - start) / calls)
        return min(times)

    def noise(self, rows: int, samples: int, dtype: str) -> Any:
        if self.on_gpu:
            return self.torch.randn(rows, samples, dtype=getattr(self.torch, dtype), device="cuda")
        real = np.finfo(dtype).dtype
        width = samples * np.dtype(dtype).itemsize // real.itemsize
        return np.random.default_rng(samples).standard_normal((rows, width), real).view(dtype)

    def rivals(self, case: Case, x: Any, h: Any, out: Any) -> Iterator[tuple[str, Run]]:
        needed = max(case.samples - case.lags[0], case.lags[1] + case.taps)
        lengths = {scipy.fft.next_fast_len(needed, True), 1 << (needed - 1).bit_length()}
        for length in lengths:
            if self.on_gpu:
                views = [self.cupy.asarray(each) for each in (x, h, out)]
                yield "cuFFT", self.cufft_pipeline(case, length, *views)
                yield "PyTorch", by_chunks(self.torch.fft, case, length, x, h, out, len(x))
                continue
            for points in (1 << 16, 1 << 19):
                chunk = self.threads * max(4, points // length)
                yield "SciPy", by_chunks(scipy.fft, case, length, x, h, out, chunk)
                if self.torch:
                    a, b, to = map(self.torch.from_numpy, (x, h, out))
                    yield "PyTorch", by_chunks(self.torch.fft, case, length, a, b, to, chunk)
        if case.rows == 1 and out.shape[1] < 100 and not self.on_gpu:
            yield "BLAS", partial(dot_products, case, x[0], h[0], out[0])

    def cufft_pipeline(self, case: Case, length: int, x: Any, h: Any, out: Any) -> Run:
        """Kept plans and padded buffers, and one kernel for the conjugate, product and scale."""
        cupy, cufft = self.cupy, importlib.import_module("cupy.cuda.cufft")
        kinds = {"float32": "R2C C2R", "float64": "D2Z Z2D", "complex64": "C2C C2C"}
        forward, inverse = (
            cufft.Plan1d(length, getattr(cufft, f"CUFFT_{kind}"), len(x))
            for kind in kinds.get(case.dtype, "Z2Z Z2Z").split()
        )
        bins = length if x.dtype.kind == "c" else length // 2 + 1
        padded_x, padded_h, lags = cupy.zeros((3, len(x), length), x.dtype)
        of_x, of_h = cupy.zeros((2, len(x), bins), np.result_type(x.dtype, "c8"))
        multiply = cupy.ElementwiseKernel("T h, T scale", "T x", "x *= conj(h) * scale")
        if case.shared:
            of_h = cupy.fft.fft(h, length)

        def run() -> None:
            padded_x[:, : case.samples] = x
            forward.fft(padded_x, of_x, cufft.CUFFT_FORWARD)
            if not case.shared:
                padded_h[:, : case.taps] = h
                forward.fft(padded_h, of_h, cufft.CUFFT_FORWARD)
            multiply(of_h, of_x.dtype.type(1 / length), of_x)
            inverse.fft(of_x, lags, cufft.CUFFT_INVERSE)
            crop(case, lags, out)

        return run

    def run(self, case: Case, megabytes: int) -> bool:
        size = np.dtype(case.dtype).itemsize
        rows = case.rows or max(4, (megabytes << 20) // (case.samples * size))
        x = self.noise(rows, case.samples, case.dtype)
        h = self.noise(1 if case.shared else rows, case.taps + 1, case.dtype)[:, 1:]
        ours, theirs = (self.noise(rows, case.lags[1] - case.lags[0] + 1, case.dtype) for _ in "ab")
        options: dict[str, Any] = {"lags": case.lags, "threads": self.threads}
        if case.shared:
            call = partial(lagwise.Correlator(h[0], case.samples, **options), x, out=ours)
        else:
            call = partial(lagwise.correlate, x, h, out=ours, **options)
        seconds = self.seconds(call)
        tolerance = 16 * np.finfo(case.dtype).eps * math.sqrt(case.samples * case.taps)
        best: dict[str, float] = {}
        right = True
        for name, run in self.rivals(case, x, h, theirs):
            theirs[...] = 0
            best[name] = min(best.get(name, math.inf), self.seconds(run))
            right &= bool(abs(ours - theirs).max() <= tolerance)
        notes = [f"{taken / seconds:.2f} x {name}" for name, taken in best.items()]
        if self.on_gpu:
            copy = x.clone()
            share = (x.numel() + h.numel() + ours.numel()) / (2 * x.numel())
            floor = share * self.seconds(partial(copy.copy_, x))
            notes.append(f"{seconds / floor:.2f} x the floor")
        if case.name == "rows, 8,001 lags":
            delays = self.seconds(partial(lagwise.delay, x, h, **options))
            notes.append(f"delay takes {delays / seconds:.2f} x as long")
        print(
            f"{case.name:18}{case.dtype:11}{case.samples:>9,}{seconds / rows * 1e6:10.3f} us/row: "
            f"{', '.join(notes)}{'' if right else '; WRONG'}",
            flush=True,
        )
        return right


def crop(case: Case, wrapped: Any, out: Any) -> None:
    first, last = case.lags
    if first < 0:
        out[:, :-first] = wrapped[:, first:]
    out[:, -first:] = wrapped[:, : last + 1]


def by_chunks(fft: Any, case: Case, length: int, x: Any, h: Any, out: Any, chunk: int) -> Run:
    forward, inverse = (fft.fft, fft.ifft) if "complex" in case.dtype else (fft.rfft, fft.irfft)
    kept = forward(h, length).conj() + 0 if case.shared else None

    def run() -> None:
        for first in range(0, len(x), chunk):
            rows = slice(first, first + chunk)
            spectra = forward(x[rows], length)
            spectra *= forward(h[rows], length).conj() if kept is None else kept
            crop(case, inverse(spectra, length), out[rows])

    return run


def dot_products(case: Case, x: Any, h: Any, out: Any) -> None:
    for column, lag in enumerate(range(case.lags[0], case.lags[1] + 1)):
        begin, end = max(0, -lag), min(case.taps, case.samples - lag)
        out[column] = x[begin + lag : end + lag] @ h[begin:end]


def main(device: str = "cpu", threads: str = "1", megabytes: str = "64") -> int:
    race = Race(device, int(threads))
    with scipy.fft.set_workers(race.threads):
        verdicts = [race.run(case, int(megabytes)) for case in CASES]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
