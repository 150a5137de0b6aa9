"""Takes one small earthquake as a template, and finds its repeats on three stations.

The records come with ObsPy.
"""

from pathlib import Path

import numpy as np
import obspy

import lagwise

DATA = Path(obspy.__file__).parent / "signal/tests/data"
RATE, LENGTH = 50, 150  # samples a second, and in a template
ORIGIN = 1450  # a sample just before the known event
MOVEOUTS = [18, 12, 8]  # from there to just before each station's arrival

names = [f"BW.UH{station}._.SHZ.D.2010.147.cut.slist.gz" for station in (1, 2, 3)]
traces = [obspy.read(DATA / name)[0] for name in names]
record = np.array([trace.filter("bandpass", freqmin=5, freqmax=20).data for trace in traces])

template = [row[ORIGIN + late :][:LENGTH] for row, late in zip(record, MOVEOUTS, strict=True)]
matcher = lagwise.NetworkMatcher([template], [MOVEOUTS])
events = matcher.peaks(record, 10, separation=LENGTH)

for event in events:
    time = traces[0].stats.starttime + event["lag"] / RATE
    print(f"{time}: score {event['score']:.2f}, {event['deviations']:.0f} deviations")
if ORIGIN not in events["lag"]:
    raise SystemExit("the template did not find its own event")
print(f"found the template's event and {len(events) - 1} repeats")
