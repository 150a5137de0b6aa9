"""Shots with their headers, and the one-pass steps in float64."""

import numpy as np
from harness import assert_correlation, exact, noise, save, segy_bytes
from scipy import signal


def fields_of(shots, channels, kinds=None, more=None):
    """Trace headers. `kinds` maps a row of each shot to its kind."""
    return [
        {9: ("i", shot), 13: ("i", row + 1), 29: (kinds or {}).get(row, 1), **(more or {})}
        for shot in shots
        for row in range(channels)
    ]


def with_pilots(records, pilots, row):
    """Puts each shot's pilot, padded to the record's length, on one of its channels."""
    records = np.array(records)
    for record, pilot in zip(records, pilots, strict=True):
        record[row] = np.pad(pilot, (0, records.shape[2] - len(pilot)))
    return records


def shots_with_pilots(shots, channels, row, samples=300, taps=40):
    pilots = noise(shots, taps)
    return with_pilots(noise(shots, channels, samples), pilots, row), pilots


def flat(records):
    return np.reshape(records, (-1, np.shape(records)[-1]))


def chirp(taps=1001, phase=0):
    """10 to 80 Hz at 2 ms, with tapers."""
    times = np.arange(taps) * 0.002
    sweep = signal.chirp(times, 10, times[-1], 80, phi=phase) * signal.windows.tukey(taps, 0.2)
    return sweep.astype(np.float32)


def diversity_weights(records, window):
    """For [records, channels, samples]. The last window takes the remainder."""
    records = np.asarray(records, float)
    edges = window * np.arange(1, records.shape[2] // window)
    weights = []
    for part in np.split(records, edges, axis=2):
        power = np.var(part, axis=2, keepdims=True)
        inverse = np.divide(1, power, out=np.zeros_like(power), where=power > 0)
        weights.append(np.broadcast_to(inverse / inverse.sum(axis=0), part.shape))
    return np.concatenate(weights, axis=2)


def minimum_phase_wavelet(pilot, floor, points=1 << 17):
    """Kolmogorov's factorisation of |S|^2 plus its floor, and |S|^2."""
    power = np.abs(np.fft.rfft(np.asarray(pilot, float), points)) ** 2
    cepstrum = np.fft.irfft(np.log(power + floor * power.max()))
    cepstrum[1 : points // 2] *= 2
    cepstrum[points // 2 + 1 :] = 0
    return np.exp(np.fft.rfft(cepstrum)), power


def minimum_phase_operator(pilot, floor=1e-3, lead=250):
    """From time -lead to lead, scaled to keep the pilot's energy."""
    wavelet, _ = minimum_phase_wavelet(pilot, floor)
    times = np.arange(-lead, lead + 1)
    taper = np.cos(np.pi / 2 * np.maximum(2 * np.abs(times) / (lead + 1) - 1, 0)) ** 2
    operator = np.fft.irfft(wavelet / np.abs(wavelet))[times] * taper
    pilot = np.asarray(pilot, float)
    return operator * np.linalg.norm(pilot) / np.linalg.norm(np.convolve(pilot, operator))


def at_minimum_phase(traces, pilot, last, floor=1e-3, lead=250):
    """Correlates, and then convolves with the operator."""
    operator = minimum_phase_operator(pilot, floor, lead)
    wide = exact(traces, pilot, -lead, last + lead)
    return np.array([np.convolve(row, operator, "valid") for row in wide])


def assert_by_shot(records, pilots, first=0, last=None, name="out.npy"):
    ends = np.cumsum([len(record) for record in records])
    results = np.split(np.load(name), ends[:-1])
    for result, record, pilot in zip(results, records, pilots, strict=True):
        assert_correlation(result, record, pilot, first, last)


def assert_close(result, expected, tolerance=1e-5):
    """Relative to each trace's peak."""
    result, expected = np.atleast_2d(result), np.atleast_2d(expected)
    assert result.shape == expected.shape
    assert np.all(np.abs(result - expected) <= tolerance * np.abs(expected).max(1, keepdims=True))


def placed(samples, lag=0, length=1500):
    return np.pad(samples, (lag, length - lag - len(samples)))


def save_survey(records, more=None, **options):
    """Writes in.sgy. A trace is its code, its samples, and perhaps more of its header."""
    fields = [
        {9: ("i", shot), 13: ("i", channel), 29: code, **(more or {}), **(own[0] if own else {})}
        for shot, record in enumerate(records, 1)
        for channel, (code, _, *own) in enumerate(record, 1)
    ]
    traces = [trace[1] for record in records for trace in record]
    save("in.sgy", segy_bytes(traces, fields=fields, **options))


def assert_events(lags):
    """Each trace of out.npy has a peak of 1 at its lag."""
    result = np.load("out.npy")
    assert list(np.abs(result).argmax(1)) == list(lags)
    np.testing.assert_allclose(result.max(1), 1, atol=0.01)
