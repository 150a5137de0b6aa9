"""Full 2-D correlation on one core, against the fastest of FFTW, OpenCV and SciPy.

usage: image_rivals.py PATH/TO/bench_image_cpu

Exits with 1 if a result is wrong or a target is missed.
"""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
import scipy.fft
import scipy.signal

Floats = np.ndarray[Any, np.dtype[np.float32]]
Rival = Callable[[Floats, Floats], None]

PIXELS = 24 << 20


def opencv(images: Floats, taps: Floats) -> tuple[Floats, Rival]:
    """filter2D gives the input's shape, so its images are padded before the clock starts."""
    margin = len(taps) - 1

    def run(padded: Floats, results: Floats) -> None:
        for image, result in zip(padded, results, strict=True):
            cv2.filter2D(image, -1, taps, result, (margin, margin), 0, cv2.BORDER_CONSTANT)

    return np.pad(images, ((0, 0), (0, margin), (0, margin))), run


def scipy_fft(images: Floats, taps: Floats) -> tuple[Floats, Rival]:
    """A precomputed spectrum, the shortest fast length, and chunks that stay in cache."""
    lags = images.shape[1] + len(taps) - 1
    shape = (scipy.fft.next_fast_len(lags, real=True),) * 2
    spectrum = scipy.fft.rfft2(taps[::-1, ::-1], shape)
    chunk = max(1, (1 << 16) // lags**2)

    def run(batch: Floats, results: Floats) -> None:
        for first in range(0, len(batch), chunk):
            product = scipy.fft.rfft2(batch[first : first + chunk], shape)
            product *= spectrum
            whole = scipy.fft.irfft2(product, shape, overwrite_x=True)
            results[first : first + chunk] = whole[:, :lags, :lags]

    return images, run


def microseconds(images: Floats, taps: Floats, inputs: Floats, run: Rival) -> float:
    """The median for one image, over four parts of the batch, so that none is in cache."""
    lags = images.shape[1] + len(taps) - 1
    results = np.full((len(images), lags, lags), np.nan, np.float32)
    times = []
    for part, out in zip(np.array_split(inputs, 4), np.array_split(results, 4), strict=True):
        start = time.perf_counter()
        run(part, out)
        times.append(1e6 * (time.perf_counter() - start) / len(part))
    exact = scipy.signal.correlate(images[-1].astype(float), taps.astype(float))
    np.testing.assert_allclose(results[-1], exact, atol=1e-5 * np.abs(exact).max())
    return statistics.median(times)


def main(program: str) -> int:
    cv2.setNumThreads(1)
    native = subprocess.run([program], stdout=subprocess.PIPE, text=True, check=False)
    print(native.stdout)
    passed = native.returncode == 0
    random = np.random.default_rng(1)
    pixels = random.random(PIXELS, np.float32) - np.float32(0.5)
    print(f"OpenCV {cv2.__version__}, SciPy {scipy.__version__}")
    print(" side  taps   lagwise      FFTW    OpenCV     SciPy  ratio")
    for line in native.stdout.splitlines()[2:]:
        fields = line.split()
        side, length, ours = int(fields[0]), int(fields[1]), float(fields[2])
        images = pixels.reshape(-1, side, side)
        taps = random.random((length, length), np.float32) - np.float32(0.5)
        theirs = [float(fields[3])]
        theirs += [microseconds(images, taps, *make(images, taps)) for make in (opencv, scipy_fft)]
        ratio = min(theirs) / ours
        passed = passed and ratio >= (1.0 if length == 3 else 1.5)
        print(f"{side:5} {length:5}", *(f"{t:9.2f}" for t in [ours, *theirs]), f"{ratio:6.2f}")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)
