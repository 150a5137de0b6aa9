"""Races Python and C# against C++ on a batch of workload B: languages.py BUILD."""

import importlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tools"))
from conda_forge import MissingToolError
from dotnet_package import ROOT, Workspace

SOURCES = ROOT / "bench" / "dotnet"
TARGET = 0.95
TRACES = 2000
ROUNDS = 41

# Runs one batch into memory that it reuses, and returns its seconds and a checksum.
Turn = Callable[[], tuple[float, float]]


def turn_of(program: subprocess.Popen[str]) -> Turn:
    def turn() -> tuple[float, float]:
        assert program.stdin is not None and program.stdout is not None
        print(file=program.stdin, flush=True)
        seconds, checksum = map(float, program.stdout.readline().split())
        return seconds, checksum

    return turn


def python_turn(threads: int) -> Turn:
    signal = (np.arange(TRACES * 7501) % 1009 * 37 % 101 - 50).astype(np.float32)
    traces, results = signal.reshape(TRACES, -1), np.zeros((TRACES, 2501), np.float32)
    lagwise = importlib.import_module("lagwise")
    correlator = lagwise.Correlator(signal[:5001], 7501, lags=(0, 2500), threads=threads)

    def turn() -> tuple[float, float]:
        start = time.perf_counter()
        correlator(traces, out=results)
        return time.perf_counter() - start, float(results[0, 0]) + float(results[-1, -1])

    return turn


def race(commands: list[list[str]], environment: dict[str, str], threads: int) -> list[float]:
    """The median seconds of each, and of Python. They take turns, so drift affects all alike."""
    pipe = subprocess.PIPE
    with ExitStack() as stack:
        programs = [
            subprocess.Popen(
                [*words, str(threads)], stdin=pipe, stdout=pipe, text=True, env=environment
            )
            for words in commands
        ]
        turns = [*(turn_of(stack.enter_context(each)) for each in programs), python_turn(threads)]
        rounds = [[turn() for turn in turns] for _ in range(ROUNDS)]
    if len({checksum for results in rounds for _, checksum in results}) != 1:
        sys.exit("The languages gave different results.")
    return [statistics.median(each for each, _ in own) for own in zip(*rounds, strict=True)]


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    sys.path.insert(0, str(build / "python"))
    with tempfile.TemporaryDirectory() as folder:
        try:
            workspace = Workspace(Path(folder), build)
        except MissingToolError as error:
            sys.exit(f"Cannot run: {error}.")
        workspace.pack()
        managed = [str(workspace.dotnet), str(workspace.build_program(SOURCES))]
        native = f"{folder}/workload_b"
        compiler = ["c++", "-std=c++20", "-O2", f"-I{ROOT}/include", "-o", native]
        library = [f"-L{build}/lib", f"-Wl,-rpath,{build}/lib", "-llagwise"]
        subprocess.run([*compiler, SOURCES / "workload_b.cpp", *library], check=True)

        ratios = []
        for threads in sorted({1, len(os.sched_getaffinity(0))}):
            cpp, *others = race([[native], managed], workspace.environment, threads)
            print(f"{threads} threads: C++ {TRACES / cpp:,.0f} traces/s")
            for language, seconds in zip(("C#", "Python"), others, strict=True):
                ratios.append(cpp / seconds)
                print(f"  {language}: {ratios[-1]:.3f} of that (target {TARGET})")
    return 0 if min(ratios) >= TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
