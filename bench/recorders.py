#!/usr/bin/env python3
"""Races `lagwise correlate` on SEG-D shots of workload B against the same data as SEG-Y.

The SEG-D is laid out as Sercel's is, with seven extensions to a trace and samples to descale. The
runs alternate, the figures are medians of CPU time, and every output is checked against float64.
"""

import os
import struct
import sys
import tempfile

import numpy as np
from file_to_file import (
    DISTINCT_TRACES,
    INTERVAL_US,
    SAMPLES,
    TAPS,
    TRACE_BYTES,
    Array,
    check_output,
    common_options,
    measure,
    write_input,
)

TARGET = 1.15
CHANNELS = 4 * DISTINCT_TRACES
MP, MP_BYTES = -13.8564453125, b"\x6d\xb7"


def write_segd(path: str, code: int, counts: Array, records: int) -> None:
    rows = counts.astype(">f4" if code == 8058 else ">i4").view("u1").reshape(len(counts), -1, 4)
    stored = [row[:, 0 if code == 8058 else 1 :].tobytes() for row in rows]
    extensions = (bytes(7) + SAMPLES.to_bytes(3, "big")).ljust(7 * 32, b"\0")
    descriptor = b"\1\1" + bytes(4) + MP_BYTES + bytes.fromhex(f"{CHANNELS:04}10")
    with open(path, "wb") as file:
        for record in range(1, records + 1):
            file.write(bytes.fromhex(f"{record:04}{code}{0:012}24106510203013{0:010}"))
            file.write(
                struct.pack("B", INTERVAL_US * 16 // 1000) + bytes.fromhex("00008FFF0101000000")
            )
            file.write((bytes(10) + b"\2\1").ljust(32, b"\0") + descriptor.ljust(32, b"\0"))
            for i in range(CHANNELS):
                header = bytes.fromhex(f"{record:04}0101{i + 1:04}00000007").ljust(20, b"\0")
                file.write(header + extensions + stored[i % DISTINCT_TRACES])


def main() -> int:
    options = common_options(__doc__).parse_args()
    random = np.random.default_rng(1)
    counts = np.round(random.standard_normal((DISTINCT_TRACES, SAMPLES)) * 1e5)
    values = (counts * 2**MP).astype(">f4")
    pilot = random.standard_normal(TAPS).astype(np.float32)
    records = max(int(options.gigabytes * 1e9 / 3) // (CHANNELS * TRACE_BYTES), 1)
    traces = records * CHANNELS

    seconds: dict[str, list[float]] = {"in.sgy": [], "8058.segd": [], "8036.segd": []}
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        write_input(f"{folder}/in.sgy", "ieee", values.view(">u4"), traces)
        for code in (8058, 8036):
            write_segd(f"{folder}/{code}.segd", code, counts, records)
        sweep, target = f"{folder}/pilot.npy", f"{folder}/out.sgy"
        np.save(sweep, pilot)
        flags = ["--sweep", sweep, "-o", target, "--quiet", "--device", "cpu"]
        for _ in range(options.repeats):
            for name, runs in seconds.items():
                runs.append(measure([options.command, "correlate", f"{folder}/{name}", *flags])[0])
                check_output(target, values, pilot, traces)
                os.remove(target)

    medians = {name: float(np.median(runs)) for name, runs in seconds.items()}
    print(f"{traces} traces in {records} records")
    for name, cpu in medians.items():
        print(f"  {name:10} CPU {cpu:6.3f} s ({cpu / medians['in.sgy']:4.2f} x SEG-Y)")
    worst = max(medians.values()) / medians["in.sgy"]
    print(f"CPU time over SEG-Y's: {worst:.2f} at worst; the target is at most {TARGET}")
    return 0 if worst <= TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
