"""Finds a station's clock error by correlating an hour of ambient noise with its neighbour's.

The records come with ObsPy. They are from two seismometers side by side, so the waves reach both
at once, and a lag shows how far their clocks differ.
"""

from pathlib import Path

import numpy as np
import obspy

import lagwise

DATA = Path(obspy.__file__).parent / "signal/tests/data"
CLOCK_ERROR = 0.35  # seconds, which we give the second station

traces = [obspy.read(DATA / name)[0] for name in ("ref_STS2", "ref_unknown")]
interval = traces[0].stats.delta
record = np.array([trace.data for trace in traces], np.float32)
record[1] = np.roll(record[1], round(CLOCK_ERROR / interval))
record[0, 300_000:310_000] = np.nan  # a gap

minute = round(60 / interval)
correlator = lagwise.PairCorrelator(
    minute,
    [(0, 1)],
    lags=round(2 / interval),
    demean=True,
    taper=0.05,
    whiten=21,
    band=(0.2, 0.5, 5, 8),
    interval=interval,
)
sums, counts = correlator.stack(record, step=minute // 2)

seconds = (correlator.lags[0] + sums[0].argmax()) * interval
if abs(seconds - CLOCK_ERROR) > 0.02:
    raise SystemExit(f"expected a clock error of {CLOCK_ERROR} s, but found {seconds:.3f} s")
print(f"{counts[0]} windows show a clock error of {seconds:.2f} s")
