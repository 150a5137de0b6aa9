#!/usr/bin/env python3
"""Measures what a field survey's features cost `lagwise correlate`, on traces of workload B.

Each comparison alternates its runs on files in the page cache, and takes medians. Every run
spot-checks itself, and each output is also compared with float64 or with its rival's.
"""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from file_to_file import (
    LAGS,
    SAMPLES,
    TAPS,
    TRACE_BYTES,
    Array,
    check_traces,
    common_options,
    map_traces,
    measure,
    write_file_header,
)

STACK = 4
SMALL_SHOT = 200
MIN_PHASE_LEAD = 250


@dataclass
class Bench:
    command: str
    folder: str
    repeats: int
    channels: int
    threads: int
    missed: bool = False

    def path(self, name: str) -> str:
        return f"{self.folder}/{name}"

    def words(self, line: str) -> list[str]:
        """A command line, in which names with an extension lie in the folder."""
        own = [self.path(w) if w.endswith((".sgy", ".npy")) else w for w in line.split()]
        return [self.command, *own, "--device", "cpu", "--threads", str(self.threads), "--quiet"]

    def race(self, *contestants: list[str], rounds: int = 1) -> Array:
        """The CPU and wall seconds of each list of command lines. The last outputs are kept."""
        # The first round is not counted, since memory that was never used is slower to get.
        runs = np.zeros((1 + rounds * self.repeats, len(contestants), 2))
        for repeat in runs:
            for times, lines in zip(repeat, contestants, strict=True):
                for words in map(self.words, lines):
                    output = words[words.index("-o") + 1]
                    if os.path.exists(output):
                        os.remove(output)
                    times += measure(words)
        return np.asarray(np.median(runs[1:], axis=0))

    def judge(self, what: str, figure: float, target: str, met: Callable[[float], bool]) -> None:
        self.missed |= not met(figure)
        print(f"{what:58}{figure:8.3f}   {target:12}{'' if met(figure) else 'MISSED'}", flush=True)

    def write_survey(self, name: str, shots: int) -> Array:
        """Each shot has a pilot of its own on its last channel. Returns the traces."""
        random = np.random.default_rng(1)
        write_file_header(self.path(name), "ieee")
        os.truncate(self.path(name), 3600 + shots * self.channels * TRACE_BYTES)
        traces = map_traces(self.path(name), SAMPLES, "r+").reshape(shots, self.channels)
        traces["shot"] = np.arange(1, shots + 1)[:, None]
        traces["channel"] = np.arange(1, self.channels + 1)
        traces["samples"] = random.standard_normal((self.channels, SAMPLES)).astype(">f4")
        traces["samples"][:, -1] = 0
        traces["samples"][:, -1, :TAPS] = random.standard_normal((shots, TAPS))
        np.save(self.path("pilot.npy"), traces["samples"][0, -1, :TAPS])
        return np.asarray(traces["samples"])


def own_pilots(bench: Bench, shots: Array) -> None:
    one, own = bench.race(
        ["correlate in.sgy --sweep pilot.npy -o out.sgy"],
        [f"correlate in.sgy --sweep-channel {bench.channels} -o out.sgy"],
        rounds=4,  # a few percent take many runs to tell from noise
    )
    last = map_traces(bench.path("out.sgy"), LAGS)["samples"][-bench.channels :]
    check_traces(last, shots[-1], shots[-1, -1, :TAPS])
    for kind, ratio in zip(("CPU", "wall"), own / one, strict=True):
        what = f"A pilot in each shot of {bench.channels} over one pilot, {kind} time"
        bench.judge(what, ratio, "under 1.10", lambda value: value < 1.10)


def pilot_checks(bench: Bench, shots: int) -> None:
    """Recorded pilots with their own noise, checked against the headers and a reference."""
    bench.write_survey("checked.sgy", shots)
    traces = map_traces(bench.path("checked.sgy"), SAMPLES, "r+").reshape(shots, bench.channels)
    fields = traces.view(">u2").reshape(shots, bench.channels, -1)
    fields[:, -2:, 14], fields[:, :, 63:66] = (21, 6), (10, 80, 10_000)
    times = np.arange(SAMPLES) * 0.002
    taper = np.clip(np.minimum(times, 10 - times) / 0.25, 0, 1)
    noise = 0.01 * np.random.default_rng(2).standard_normal((shots, 2, SAMPLES))
    for label, phases in (("one sweep", 0), ("rotated sweeps", np.arange(shots)[:, None, None])):
        angle = 2 * np.pi * (10 * times + 3.5 * times**2 + phases / 4)
        traces["samples"][:, -2:] = taper * np.cos(angle) + noise
        job = "correlate checked.sgy -o out.sgy"
        checked, trusted = bench.race([job], [job + " --trust-pilot"], rounds=4)
        what = f"Checking each shot's pilot, {label}, % of the CPU time"
        bench.judge(what, 100 * (1 - trusted[0] / checked[0]), "under 3", lambda value: value < 3)
    os.remove(bench.path("checked.sgy"))


def spot_check(bench: Bench) -> None:
    for line in ("correlate in.sgy --sweep pilot.npy", "decon out.sgy --length 0.16"):
        shares = []
        for _ in range(bench.repeats):
            words = bench.words(line + " -o checked.sgy --report")
            report = subprocess.run(words, check=True, capture_output=True, text=True).stderr
            os.remove(bench.path("checked.sgy"))
            seconds = {k: float(v) for k, v in re.findall(r"(?m)^  (\w+) +(\S+) s", report)}
            shares.append(100 * seconds["checking"] / (sum(seconds.values()) - seconds["waiting"]))
        what = f"The spot check in {line.split()[0]}, % of the threads' work"
        bench.judge(what, float(np.median(shares)), "under 2", lambda value: value < 2)


def one_pass(bench: Bench) -> None:
    # A spike as the pilot makes `correlate` a plain stack, and the operator as the pilot a filter.
    np.save(bench.path("spike.npy"), [1.0])
    lags = f"--lags -{MIN_PHASE_LEAD}:{LAGS - 1 + MIN_PHASE_LEAD}"
    write_operator(bench)
    together, apart = bench.race(
        [f"correlate in.sgy --sweep pilot.npy --stack {STACK} --min-phase --decon 0.16 -o all.sgy"],
        [
            f"correlate in.sgy --sweep spike.npy --stack {STACK} -o 1.sgy",
            f"correlate 1.sgy --sweep pilot.npy --recorrelate {lags} -o 2.sgy",
            "correlate 2.sgy --sweep operator.npy --trust-pilot --recorrelate -o 3.sgy",
            "decon 3.sgy --length 0.16 -o 4.sgy",
        ],
    )
    mine, theirs = (map_traces(bench.path(n), LAGS)["samples"][:9] for n in ("all.sgy", "4.sgy"))
    if not np.abs(mine - theirs).max() <= 1e-4 * np.abs(mine).max():
        sys.exit("one pass differs from its steps")
    for name in ("all", "1", "2", "3", "4"):
        os.remove(bench.path(name + ".sgy"))
    for kind, ratio in zip(("CPU", "wall"), apart / together, strict=True):
        what = f"Four steps through files over one pass, {kind} time"
        bench.judge(what, ratio, "1.5 or more", lambda value: value >= 1.5)


def write_operator(bench: Bench) -> None:
    """Fits the minimum-phase operator to what the command makes of a spike."""
    pilot = np.load(bench.path("pilot.npy")).astype(float)
    lags = f"--lags -{TAPS - 1 + MIN_PHASE_LEAD}:{MIN_PHASE_LEAD}"
    line = f"correlate spike.npy --interval 2 --sweep pilot.npy --min-phase {lags} -o filter.npy"
    subprocess.run(bench.words(line + " --trust-pilot"), check=True)
    spectrum = np.fft.rfft(np.load(bench.path("filter.npy"))[::-1], 8192) / np.fft.rfft(pilot, 8192)
    np.save(bench.path("operator.npy"), np.fft.irfft(spectrum)[: 2 * MIN_PHASE_LEAD + 1])


def peak_megabytes(words: list[str]) -> float:
    # A child's peak starts at its parent's, so the parent must be a small process.
    script = (
        "import os, sys; pid = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ);"
        "_, status, usage = os.wait4(pid, 0); print(usage.ru_maxrss); sys.exit(status != 0)"
    )
    return int(subprocess.check_output([sys.executable, "-S", "-c", script, *words])) / 1024


def growth(bench: Bench, shots: int) -> None:
    bench.write_survey("tenth.sgy", shots // 10)
    flags = f"--sweep-channel {bench.channels} --decon 0.16 -o"
    lines = [f"correlate tenth.sgy {flags} short.sgy", f"correlate in.sgy {flags} long.sgy"]
    short, long = bench.race(lines[:1], lines[1:])
    what = "Ten times the file, wall time"
    bench.judge(what, long[1] / short[1], "under 11", lambda value: value < 11)
    peaks = [peak_megabytes(bench.words(line + " --overwrite")) for line in lines]
    what = f"Ten times the file, MB more than {peaks[0]:.0f} at the peak"
    bench.judge(what, peaks[1] - peaks[0], "under 8", lambda value: value < 8)


def main() -> int:
    parser = common_options(__doc__)
    parser.add_argument("--channels", type=int, default=1000, help="in each shot")
    parser.add_argument("--threads", type=int, default=0, help="0 is all")
    options = parser.parse_args()
    shots = 20 * max(round(options.gigabytes * 1e9 / (20 * options.channels * TRACE_BYTES)), 1)
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        bench = Bench(options.command, folder, options.repeats, options.channels, options.threads)
        print(f"{shots} shots of {options.channels} channels")
        own_pilots(bench, bench.write_survey("in.sgy", shots))
        spot_check(bench)
        pilot_checks(bench, shots)
        one_pass(bench)
        growth(bench, shots)
        small = replace(bench, channels=SMALL_SHOT)
        own_pilots(small, small.write_survey("in.sgy", shots * bench.channels // SMALL_SHOT))
    return 1 if small.missed else 0


if __name__ == "__main__":
    sys.exit(main())
