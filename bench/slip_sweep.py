#!/usr/bin/env python3
"""Races `lagwise correlate --shots` on continuous records against the same shots already cut.

The sweep is 16 s long, with 4 s of listening, and a shot starts every 2 s, between samples. The
files are in the page cache, the runs alternate, and the figures are medians of CPU seconds.
"""

import os
import struct
import subprocess
import sys
import tempfile
from datetime import datetime, timedelta, timezone
from pathlib import Path

import numpy as np
import obspy
from file_to_file import INTERVAL_US, common_options, map_traces, measure, write_file_header

START = datetime(2024, 3, 5, tzinfo=timezone.utc)
RATE = 1_000_000 // INTERVAL_US
SWEEP, LISTEN, SLIP, PIECE = 16, 4, 2, 30
TARGETS = {"SEG-Y pieces": 2.5, "SEG-Y pieces, by receiver": 2.5, "Steim-2": 1.5}
TOLERANCE = 1e-3


def write_survey(folder: Path, receivers: int, shots: int) -> None:
    """A file of each format for each receiver, with the same counts, and the table."""
    folder.mkdir()
    random = np.random.default_rng(1)
    times = 1 + SLIP * np.arange(shots) + random.uniform(0, 0.01, shots)
    rows = (f"{i},{(START + timedelta(seconds=t)).isoformat()}\n" for i, t in enumerate(times, 1))
    (folder / "shots.csv").write_text("shot,time\n" + "".join(rows))
    pieces = int(times[-1] + SWEEP + LISTEN + 1) // PIECE + 1
    for receiver in range(1, receivers + 1):
        counts = (1000 * random.standard_normal((pieces, PIECE * RATE))).astype(np.int32)
        stats = {"station": f"{receiver:05}", "sampling_rate": RATE, "starttime": START}
        name = f"{folder}/{receiver:05}"
        obspy.Trace(counts.ravel(), stats).write(name + ".mseed", "MSEED", encoding="STEIM2")
        write_file_header(name + ".sgy", "ieee")
        with open(name + ".sgy", "r+b") as file:
            file.seek(3220)
            file.write(struct.pack(">H", PIECE * RATE))
            file.seek(3600)
            for i, piece in enumerate(counts):
                time = (START + timedelta(seconds=PIECE * i)).timetuple()
                clock = (time.tm_year, time.tm_yday, *time[3:6])
                sizes = (len(piece), INTERVAL_US)
                file.write(struct.pack(">12xi98xHH38x5h74x", receiver, *sizes, *clock))
                file.write(piece.astype(">f4").tobytes())


def main() -> int:
    parser = common_options(__doc__)
    parser.add_argument("--receivers", type=int, default=200)
    parser.add_argument("--shots", type=int, default=200)
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    receivers, shots = options.receivers, options.shots

    with tempfile.TemporaryDirectory(dir=options.folder) as name:
        folder = Path(name)
        output = f"{folder}/out.sgy"

        def inputs(survey: str, extension: str) -> list[str]:
            files = sorted(map(str, (folder / survey).glob(f"*.{extension}")))
            return [*files, "--shots", f"{folder}/{survey}/shots.csv"]

        def seconds(words: list[str]) -> float:
            if os.path.exists(output):
                os.remove(output)
            job = f"--sweep-linear 8:96:{SWEEP} --listen {LISTEN} --device cpu --quiet --threads"
            line = [options.command, "correlate", *words, *job.split(), str(options.threads)]
            return measure([*line, "-o", output])[0]

        write_survey(folder / "all", receivers, shots)
        write_survey(folder / "few receivers", receivers // 10, shots)
        write_survey(folder / "few shots", receivers, shots // 10)
        cut = ["--length", str(SWEEP + LISTEN), "-o", f"{folder}/cut.sgy", "--quiet"]
        subprocess.run([options.command, "convert", *inputs("all", "sgy"), *cut], check=True)
        jobs = {
            "already cut": [f"{folder}/cut.sgy"],
            "SEG-Y pieces": inputs("all", "sgy"),
            "SEG-Y pieces, by receiver": [*inputs("all", "sgy"), "--gather", "receiver"],
            "Steim-2": inputs("all", "mseed"),
            "a tenth of the receivers": inputs("few receivers", "sgy"),
            "a tenth of the shots": inputs("few shots", "sgy"),
        }

        errors = {}
        for job in ["already cut", *TARGETS]:
            seconds(jobs[job])
            results = map_traces(output, LISTEN * RATE + 1)["samples"]
            if "--gather" in jobs[job]:
                sample = results.reshape(receivers, shots, -1)[::7, ::3].swapaxes(0, 1).copy()
            else:
                sample = results.reshape(shots, receivers, -1)[::3, ::7].copy()
            if job == "already cut":
                truth = sample
            errors[job] = (np.abs(sample - truth).max(axis=2) / np.abs(truth).max(axis=2)).max()
        runs = [[seconds(words) for words in jobs.values()] for _ in range(options.repeats)]

    medians = dict(zip(jobs, np.median(runs, axis=0), strict=True))
    print(f"{shots} shots of {receivers} receivers; threads: {options.threads}")
    missed = False
    for job, cpu in medians.items():
        line = f"  {job:26} CPU {cpu:6.3f} s"
        if job in TARGETS:
            gain = medians["already cut"] / cpu
            missed |= gain < TARGETS[job] or not errors[job] <= TOLERANCE
            line += f"   {gain:4.2f} x as fast (target {TARGETS[job]}), error {errors[job]:.0e}"
        elif job != "already cut":
            line += f"   all take {medians['SEG-Y pieces'] / cpu:4.1f} x as long"
        print(line)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
