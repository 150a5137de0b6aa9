#!/usr/bin/env python3
"""Races `lagwise correlate` on a SEG-Y file of workload B against copying that file.

Both read from the page cache and write a new file in the same folder. The copy reads and writes
every byte; it does not clone blocks. The runs alternate, the figures are medians, and traces of
every output are checked against float64. With --pipe the job reads what `cat` writes, and is raced
against the bare pipe, which `dd` empties.
"""

import argparse
import json
import os
import shlex
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

SAMPLES, TAPS, INTERVAL_US = 7501, 5001, 2000
LAGS = SAMPLES - TAPS + 1
DISTINCT_TRACES = 251
TRACE_BYTES = 240 + 4 * SAMPLES
TARGET, PIPE_TARGET = 1.7, 1.3
FORMAT_CODES = {"ibm": 1, "ieee": 5}


def make_traces(sample_format: str, random: np.random.Generator) -> tuple[Array, Array]:
    """Random traces as big-endian words, and their exact values."""
    shape = (DISTINCT_TRACES, SAMPLES)
    if sample_format == "ieee":
        values = random.standard_normal(shape).astype(">f4")
        return values.view(">u4"), values.astype(float)
    sign, exponent = random.integers(0, 2, shape), random.integers(63, 66, shape)
    fraction = random.integers(1 << 20, 1 << 24, shape)
    words = (sign << 31 | exponent << 24 | fraction).astype(">u4")
    return words, (1 - 2 * sign) * fraction * 16.0 ** (exponent - 70)


def write_file_header(path: str, sample_format: str) -> None:
    start = bytearray(3600)
    struct.pack_into(">HxxHxxH", start, 3216, INTERVAL_US, SAMPLES, FORMAT_CODES[sample_format])
    struct.pack_into(">BxH", start, 3500, 1, 1)
    Path(path).write_bytes(start)


def write_input(path: str, sample_format: str, words: Array, traces: int) -> None:
    write_file_header(path, sample_format)
    header = bytes(114) + struct.pack(">HH", SAMPLES, INTERVAL_US) + bytes(122)
    records = [header + row.tobytes() for row in words]
    with open(path, "ab") as file:
        file.writelines(records[i % DISTINCT_TRACES] for i in range(traces))


def map_traces(path: str, samples: int, mode: Literal["r", "r+"] = "r") -> Array:
    layout = [("start", "V8"), ("shot", ">i4"), ("channel", ">i4"), ("rest", "V224")]
    return np.memmap(path, np.dtype([*layout, ("samples", ">f4", samples)]), mode, 3600)


def check_traces(results: Array, values: Array, pilot: Array) -> None:
    """Compares a few results with float64. The traces are `values`, again and again."""
    pilot = pilot.astype(float)
    for i in np.linspace(0, len(results) - 1, 5, dtype=int):
        trace = values[i % len(values)].astype(float)
        error = np.abs(results[i] - np.correlate(trace, pilot, "valid")).max()
        if not error <= 8 * 2.0**-23 * np.linalg.norm(trace) * np.linalg.norm(pilot):
            sys.exit(f"trace {i + 1} is wrong by {error}")


def check_output(path: str, values: Array, pilot: Array, traces: int) -> None:
    results = map_traces(path, LAGS)["samples"]
    if len(results) != traces:
        sys.exit(f"expected {traces} traces, but got {len(results)}")
    check_traces(results, values, pilot)


def measure(words: list[str]) -> tuple[float, float]:
    """The CPU and wall seconds of a command."""
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(words[0], words, os.environ), 0)
    if status != 0:
        raise subprocess.CalledProcessError(status, words)
    return usage.ru_utime + usage.ru_stime, time.perf_counter() - start


def race(folder: str, sample_format: str, options: argparse.Namespace) -> dict[str, list[float]]:
    """Prints a line for each contestant, and returns their CPU and wall seconds."""
    random = np.random.default_rng(1)
    words, values = make_traces(sample_format, random)
    pilot = random.standard_normal(TAPS).astype(np.float32)
    traces = int(options.gigabytes * 1e9) // TRACE_BYTES
    source, target, sweep = (f"{folder}/{name}" for name in ("in.sgy", "out.sgy", "pilot.npy"))
    write_input(source, sample_format, words, traces)
    np.save(sweep, pilot)

    job = [options.command, "correlate", "--sweep", sweep, "-o", target, "--quiet"]
    if options.pipe:
        job += ["-", "--input-type", "segy"]
        commands = {"pipe": ["dd", "of=/dev/null", "bs=1M", "status=none"]}
    else:
        job += [source]
        commands = {"copy": ["cp", "--reflink=never", source, target]}
    (rival,) = commands
    for device in options.devices:
        for threads in options.threads:
            name = f"{device}, threads: {threads or 'all'}"
            commands[name] = [*job, "--device", device, "--threads", str(threads)]
            if options.other:
                commands[f"other {name}"] = [options.other, *commands[name][1:]]
    runs: dict[str, list[tuple[float, float]]] = {name: [] for name in commands}
    for _ in range(options.repeats):
        for name, command in commands.items():
            piped = ["sh", "-c", f"cat {shlex.quote(source)} | {shlex.join(command)}"]
            runs[name].append(measure(piped if options.pipe else command))
            if name != rival:
                check_output(target, values, pilot, traces)
            Path(target).unlink(missing_ok=True)

    medians = {name: np.median(run, axis=0).tolist() for name, run in runs.items()}
    rival_cpu, rival_wall = medians[rival]
    print(f"{sample_format}: {traces} traces, {options.gigabytes:g} GB")
    for name, (cpu, wall) in medians.items():
        print(
            f"  {name:26} CPU {cpu:6.3f} s ({cpu / rival_cpu:4.2f} x {rival})"
            f"   wall {wall:6.3f} s ({wall / rival_wall:4.2f} x {rival})",
            flush=True,
        )
    return medians


def common_options(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    built = Path(__file__).resolve().parents[1] / "build/release/bin/lagwise"
    parser.add_argument("--command", default=os.environ.get("LAGWISE_COMMAND", str(built)))
    parser.add_argument("--folder", help="needs twice the file's size (default TMPDIR)")
    parser.add_argument("--gigabytes", type=float, default=3)
    parser.add_argument("--repeats", type=int, default=3)
    return parser


def main() -> int:
    parser = common_options(__doc__)
    parser.add_argument("--json", action="store_true", help="end with the medians as JSON")
    parser.add_argument("--formats", nargs="+", choices=FORMAT_CODES, default=list(FORMAT_CODES))
    parser.add_argument("--devices", nargs="+", default=["cpu"])
    parser.add_argument("--threads", nargs="+", type=int, default=[0], help="0 is all")
    parser.add_argument("--other", metavar="COMMAND", help="race another build of lagwise too")
    parser.add_argument("--pipe", action="store_true", help="feed the job through a pipe")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        results = {name: race(folder, name, options) for name in options.formats}
    if options.pipe:
        clock, ratio, target = 1, "Wall time over the bare pipe's", PIPE_TARGET
    else:
        clock, ratio, target = 0, "CPU time over the copy's", TARGET
    times = [list(each.values()) for each in results.values()]
    worst = max(job[clock] / rival[clock] for rival, job, *_ in times)
    print(f"{ratio}: {worst:.2f} at worst; the target is at most {target}")
    if options.json:
        print(json.dumps(results))
    return 0 if worst <= target else 1


if __name__ == "__main__":
    sys.exit(main())
