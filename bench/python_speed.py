"""Times a tiny call, and races C++ on a batch of workload B: python_speed.py BUILD."""

import importlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from dotnet_speed import ROUNDS, SOURCES, TRACES, time_batch
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parent.parent
TARGET_RATIO = 0.95
TARGET_MICROSECONDS = 10


def signal_of(count: int) -> NDArray[np.float32]:
    return (np.arange(count) % 1009 * 37 % 101 - 50).astype(np.float32)


def microseconds(call: Any) -> float:
    return statistics.median(timeit.repeat(call, number=1000, repeat=21)) * 1e3


def tiny_call_is_quick(lagwise: Any) -> bool:
    x, h = signal_of(32), signal_of(4)
    correlator = lagwise.Correlator(h, len(x))
    if not np.allclose(correlator(x), np.correlate(x, h, "full")):
        sys.exit("The tiny result is wrong.")
    planned = microseconds(partial(correlator, x))
    print(f"32 samples, reused Correlator: {planned:.1f} us (target {TARGET_MICROSECONDS})")
    print(f"32 samples, correlate(): {microseconds(partial(lagwise.correlate, x, h)):.1f} us")
    return planned < TARGET_MICROSECONDS


def ratio_to_cpp(lagwise: Any, native: Path, threads: int) -> float:
    """Both write to memory that they reuse. They take turns, so that drift affects both alike."""
    traces = signal_of(TRACES * 7501).reshape(TRACES, -1)
    results = np.zeros((TRACES, 2501), np.float32)
    correlator = lagwise.Correlator(signal_of(5001), 7501, lags=(0, 2500), threads=threads)
    rounds = []
    pipe = subprocess.PIPE
    with subprocess.Popen([native, str(threads)], stdin=pipe, stdout=pipe, text=True) as program:
        for _ in range(ROUNDS):
            seconds, checksum = time_batch(program)
            times = [time.perf_counter()]
            for out in (results, None):
                correlator(traces, out=out)
                times.append(time.perf_counter())
            rounds.append([seconds, *np.diff(times)])
            if checksum != float(results[0, 0]) + float(results[-1, -1]):
                sys.exit("Python and C++ gave different results.")
    cpp, python, allocating = np.median(rounds, axis=0)
    print(
        f"{threads} threads: C++ {TRACES / cpp:,.0f} and Python {TRACES / python:,.0f} traces/s, "
        f"ratio {cpp / python:.3f} (target {TARGET_RATIO}); {cpp / allocating:.3f} without out="
    )
    return float(cpp / python)


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    sys.path.insert(0, str(build / "python"))
    lagwise = importlib.import_module("lagwise")
    quick = tiny_call_is_quick(lagwise)
    with tempfile.TemporaryDirectory() as folder:
        native = Path(folder, "workload_b")
        compiler = ["c++", "-std=c++20", "-O2", f"-I{ROOT}/include", "-o", str(native)]
        library = [f"-L{build}/lib", f"-Wl,-rpath,{build}/lib", "-llagwise"]
        subprocess.run([*compiler, SOURCES / "workload_b.cpp", *library], check=True)
        counts = sorted({1, len(os.sched_getaffinity(0))})
        ratios = [ratio_to_cpp(lagwise, native, threads) for threads in counts]
    return 0 if quick and min(ratios) >= TARGET_RATIO else 1


if __name__ == "__main__":
    sys.exit(main())
