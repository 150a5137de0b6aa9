#!/usr/bin/env python3
"""Races trace correlation against every rival, and writes the results into docs/performance.md.

The steps are `build`, which installs the rivals from PyPI beside a configured build; `measure`,
which needs only that build's bin/ and rivals/ folders, NumPy and SciPy, and no network; and
`render`, which needs only the files in bench/results. Exits with 1 if a part fails or a result of
Lagwise is wrong. Missed targets are marked in the page.
"""

import argparse
import importlib
import sys
from pathlib import Path

from rivals import parts
from rivals.build import build_rivals
from rivals.machine import Machine, slug, this_machine
from rivals.measure import PARTS, measure

ROOT = Path(__file__).resolve().parents[1]
RESULTS = ROOT / "bench" / "results"
STEPS = ["build", "measure", "render"]


def parse(machine: Machine) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--steps", nargs="+", choices=STEPS, default=STEPS)
    add("--build", type=Path, default=ROOT / "build/release")
    name = slug(f"{machine.cpu} {machine.gpu or ''}")
    add("--results", type=Path, default=RESULTS / f"{name}.jsonl")
    add("--parts", nargs="+", choices=PARTS, help="keeps the file's other results")
    add("--workloads", nargs="+", help="A to D, a length of the series, standard or series")
    add("--rivals", nargs="*", help="by their names in the tables")
    add("--patience", type=float, default=600, help="the most seconds for FFTW's PATIENT plans")
    add("--overlap", action="store_true", help="on many cores, runs one-core and GPU races at once")
    add("--folder", default="/dev/shm", help="a RAM disk, for the file-to-file race")
    add("--gigabytes", type=float, default=3, help="the size of its file")
    add("--part", help=argparse.SUPPRESS)
    options = parser.parse_args()
    options.build = options.build.resolve()
    options.wisdom = options.build / "rivals" / "wisdom" / slug(machine.cpu)
    options.threads = machine.threads
    return options


def main() -> int:
    machine = this_machine()
    options = parse(machine)
    if options.part:
        return 0 if parts.run(options) else 1
    if "build" in options.steps:
        build_rivals(options.build, machine)
    passed = "measure" not in options.steps or measure(options, machine)
    if "render" in options.steps:  # only this step needs Matplotlib
        pages = ROOT / "docs" / "performance.md", ROOT / "README.md"
        importlib.import_module("rivals.page").render(RESULTS, *pages)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
