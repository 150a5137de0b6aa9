"""Makes a vibroseis survey, then correlates it from file to file, and again a chunk at a time."""

import sys
import tempfile
from pathlib import Path

import numpy as np

import lagwise

SAMPLES, LAGS, INTERVAL_US = 7501, 2501, 2000
REFLECTORS = [400, 1100, 1900]


def main() -> int:
    time = np.arange(SAMPLES - LAGS + 1) * INTERVAL_US * 1e-6
    sweep = np.cos(2 * np.pi * (8 * time + 4 * time**2)).astype(np.float32)
    earth = np.zeros(LAGS, np.float32)
    earth[REFLECTORS] = 1
    noise = np.random.default_rng(0).standard_normal((200, SAMPLES), np.float32)

    with tempfile.TemporaryDirectory() as folder:
        raw, correlated = Path(folder, "raw.sgy"), Path(folder, "correlated.sgy")
        records = lagwise.convolve(earth, sweep) + noise
        lagwise.io.write(raw, records, {"offset": 25 * np.arange(200)}, interval_us=INTERVAL_US)

        pilot, whole = Path(folder, "pilot.sgy"), Path(folder, "whole.sgy")
        lagwise.io.write(pilot, sweep[None], interval_us=INTERVAL_US)
        summary = lagwise.correlate_files(
            raw, whole, sweep=pilot, scale="energy", qc=Path(folder, "qc.html")
        )
        print(f"correlated {summary.traces} traces on {summary.device}")

        # A loop of your own has room for other processing.
        correlator = lagwise.Correlator(sweep, SAMPLES, lags=(0, LAGS - 1), scale="energy")
        with (
            lagwise.io.Reader(raw) as reader,
            lagwise.io.Writer(correlated, like=reader, correlated=True) as writer,
        ):
            for samples, headers in reader.chunks(64):
                writer.write(correlator(samples), headers)
        results = lagwise.io.read(correlated).samples
        np.testing.assert_allclose(lagwise.io.read(whole).samples, results, atol=1e-5)
        stack = results.mean(axis=0)

    found = sorted(np.argsort(stack)[-len(REFLECTORS) :].tolist())
    print(correlator.explain())
    print(f"found all {len(found)} reflectors" if found == REFLECTORS else f"WRONG: {found}")
    return 0 if found == REFLECTORS else 1


if __name__ == "__main__":
    sys.exit(main())
