"""Continuous records whose value is known at every instant, and tables of their shots."""

from datetime import datetime, timedelta

import numpy as np
import obspy
import scipy.signal
from harness import save, segy_bytes

START = datetime(2024, 3, 5, 10)
INTERVAL = 0.002
SWEEP = scipy.signal.chirp(np.arange(501) * INTERVAL, 10, 1, 80).astype(np.float32)


def ground(receiver, seconds):
    """Tones up to 0.8 of the Nyquist frequency, of amplitude 1 in all."""
    random = np.random.default_rng(receiver)
    hertz, phases = random.uniform(2, 200, 12), random.uniform(0, 7, 12)
    return np.sin(2 * np.pi * np.multiply.outer(seconds, hertz) + phases).mean(axis=-1)


def recorded(receiver, first, last):
    """From one time up to another, in seconds after the start."""
    return ground(receiver, first + np.arange(round((last - first) / INTERVAL)) * INTERVAL)


def expected(times, receivers, samples):
    """Shots by receivers by samples."""
    after = np.arange(samples) * INTERVAL
    return np.array([[ground(receiver, time + after) for receiver in receivers] for time in times])


def iso(seconds):
    return (START + timedelta(seconds=float(seconds))).isoformat(timespec="microseconds")


def save_shots(times, name="shots.csv", **columns):
    rows = zip(range(1, len(times) + 1), map(iso, times), *columns.values(), strict=True)
    lines = [["shot", "time", *columns], *rows]
    save(name, "".join(",".join(map(str, line)) + "\n" for line in lines))


def save_pieces(name, pieces, **options):
    """SEG-Y, from each piece's channel, whole seconds after the start, samples and other fields."""
    fields = []
    for channel, seconds, _, *others in pieces:
        time = (START + timedelta(seconds=seconds)).timetuple()
        clock = {157: time.tm_year, 159: time.tm_yday, 161: time.tm_hour, 163: time.tm_min}
        fields.append({13: ("i", channel), 165: time.tm_sec, **clock, **dict(*others)})
    save(
        name, segy_bytes([piece[2] for piece in pieces], fields=fields, binary={3503: 0}, **options)
    )


def slices(receivers, first, last, length=2, overlap=0):
    """Pieces for `save_pieces`, time by time."""
    return [
        (receiver, start, recorded(receiver, start, start + length + overlap * INTERVAL))
        for start in range(first, last, length)
        for receiver in receivers
    ]


def save_miniseed(name, station, *pieces, delta=INTERVAL, **options):
    """From each piece's seconds after the start, and its samples."""
    stats = {"network": "XX", "station": station, "channel": "DPZ", "delta": delta}
    traces = [
        obspy.Trace(samples, {**stats, "starttime": obspy.UTCDateTime(START) + seconds})
        for seconds, samples in pieces
    ]
    obspy.Stream(traces).write(name, "MSEED", **options)
