"""Races template matching against ObsPy on one core: templates_obspy.py BENCH_TEMPLATES_CPU

ObsPy takes one template in each call, so a few calls are timed and scaled to all the templates.
Exits with 1 if the scores differ or the target is missed.
"""

import importlib
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

TAPS = 400
TIMED_TEMPLATES = 3
TARGET = 20


def main(program: str) -> int:
    correlate_template = importlib.import_module(
        "obspy.signal.cross_correlation"
    ).correlate_template
    with tempfile.TemporaryDirectory() as folder:
        report = subprocess.run([program, folder], check=True, capture_output=True, text=True)
        record, templates, scores = (
            np.fromfile(Path(folder) / name, np.float32)
            for name in ("record", "templates", "scores")
        )
    print(report.stdout, end="")
    ours = float(re.findall(r"plain day: scores (\S+) s", report.stdout)[0])
    rows = templates.reshape(-1, TAPS)

    medians = {}
    for method in ("fft", "direct"):
        seconds = []
        for row in rows[:TIMED_TEMPLATES]:
            start = time.perf_counter()
            correlate_template(record, row, method=method)
            seconds.append(time.perf_counter() - start)
        medians[method] = statistics.median(seconds)
        print(f"ObsPy, {method}: {medians[method]:.3f} s for each template")
    ratio = min(medians.values()) * len(rows) / ours

    exact = correlate_template(record.astype(np.float64), rows[0].astype(np.float64), method="fft")
    error = float(np.abs(scores - exact).max())
    print(f"{ratio:.1f} times as fast; largest difference from ObsPy in float64 {error:.1e}")
    return 0 if ratio >= TARGET and error <= 1e-4 else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
