#!/usr/bin/env python3
"""Compares the CPU time of `lagwise correlate` with each step against that of the plain job.

Shots have 1,000 channels of workload B, with their own pilots and forces. Every trace has hum, and
one in ten a spike. The jobs take turns on one thread and write a file. Each figure is the median of
its ratios to the plain job of the same round. Every output is checked against float64.
"""

import argparse
import os
import sys
import tempfile

import numpy as np
from file_to_file import (
    INTERVAL_US,
    LAGS,
    SAMPLES,
    TAPS,
    Array,
    map_traces,
    measure,
    write_file_header,
)

CHANNELS = 1000
POINTS = 1 << 16
EVENT_LAG = 600
# The flags, and the most that they may cost.
JOBS = {
    "": 1.0,
    "--ground-force": 1.3,
    "--despike --hum 50": 2.0,
    "--band 5:10:60:70": 1.1,
    "--resample 4": 0.95,
}


def sweep(harmonics: tuple[float, ...] = ()) -> Array:
    times = np.arange(TAPS) * INTERVAL_US / 1e6
    phase = 2 * np.pi * (8 + 3.6 * times) * times
    taper = np.sin(np.pi / 2 * np.minimum(4 * np.minimum(times, times[::-1]), 1)) ** 2
    waves = np.sum([size * np.sin(k * phase) for k, size in enumerate([1, *harmonics], 1)], axis=0)
    return np.pad(waves * taper, (0, SAMPLES - TAPS))


def write_survey(path: str, shots: int) -> tuple[Array, Array]:
    """Returns the last shot, and its traces without hum and spikes."""
    random = np.random.default_rng(0)
    force = sweep((0.3, 0.2))
    clean = np.roll(force, EVENT_LAG) + 0.1 * random.standard_normal((CHANNELS, SAMPLES))
    phase = 2 * np.pi * 50.07 * np.arange(SAMPLES) * INTERVAL_US / 1e6
    phase = phase + random.uniform(0, 7, (CHANNELS, 1))
    shot = clean + 20 * np.sin(phase) + 4 * np.sin(3 * phase)
    shot[9::10, 3333] += 3000
    shot[:2] = sweep(), force
    headers = np.zeros((CHANNELS, 120), ">i2")
    headers[:, 7] = np.arange(CHANNELS) + 1
    headers[:, 14] = [6, 20] + [1] * (CHANNELS - 2)
    headers[:, 57:59] = SAMPLES, INTERVAL_US
    write_file_header(path, "ieee")
    with open(path, "ab") as file:
        for number in range(1, shots + 1):
            headers[:, 5] = number
            shot[1] = force * (1 + 0.001 * number)
            np.hstack([headers.view("u1"), shot.astype(">f4").view("u1")]).tofile(file)
    return shot, clean


def check(path: str, flags: str, shot: Array, clean: Array) -> None:
    pilot, force = np.fft.rfft(shot[:2], POINTS)
    response = np.conj(pilot)
    if "force" in flags:
        power = np.abs(force) ** 2
        response = np.abs(pilot) ** 2 * np.conj(force) / (power + 1e-3 * power.max())
    if "band" in flags:
        hz = np.fft.rfftfreq(POINTS, INTERVAL_US / 1e6)
        response *= np.sin(np.pi / 2 * np.interp(hz, [5, 10, 60, 70], [0, 1, 1, 0])) ** 2
    trace = (clean if "hum" in flags else shot)[-2]
    expected = np.fft.irfft(np.fft.rfft(trace, POINTS) * response)[:LAGS]
    expected = expected[:: 2 if "resample" in flags else 1]
    error = np.abs(map_traces(path, len(expected))["samples"][-2] - expected).max()
    if not error < (0.01 if "hum" in flags else 0.001) * np.abs(expected).max():
        sys.exit(f"the result of `{flags}` is wrong")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--command", default="build/release/bin/lagwise")
    parser.add_argument("--shots", type=int, default=20)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--folder", help="where the files go; by default the temporary folder")
    options = parser.parse_args()
    seconds: dict[str, list[float]] = {flags: [] for flags in JOBS}
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        source, output = os.path.join(folder, "in.sgy"), os.path.join(folder, "out.sgy")
        shot, clean = write_survey(source, options.shots)
        job = [options.command, "correlate", source, "-o", output, "--device=cpu", "--threads=1"]
        for _ in range(options.rounds):
            for flags in JOBS:
                seconds[flags].append(measure([*job, "--quiet", *flags.split()])[0])
                check(output, flags, shot, clean)
                os.remove(output)
    missed = False
    print(f"{'Job':20} {'us a trace':>10} {'Ratio':>6} {'Target':>6}")
    for flags, target in JOBS.items():
        each = np.median(seconds[flags]) / (options.shots * CHANNELS) * 1e6
        ratio = float(np.median(np.divide(seconds[flags], seconds[""])))
        missed |= ratio > target
        print(f"{flags or 'plain':20} {each:10.1f} {ratio:6.2f} {target:6.2f}")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
