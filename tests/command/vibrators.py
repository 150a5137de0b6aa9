"""Records of distorting vibrators, and the steps that mend them, in float64."""

import numpy as np
from harness import noise, save, segy_bytes
from scipy import signal
from surveys import fields_of, flat

INTERVAL, SAMPLES, TAPS, LAGS = 0.002, 7501, 5001, 2501
TIMES = np.arange(SAMPLES) * INTERVAL
POINTS = 1 << 16
CODES = [[0, 0, 0], [0, 180, 0], [0, 0, 180], [0, 180, 180]]
ALL_STEPS = "--despike --hum 50 --ground-force --band 5:10:60:70 --resample 4 --min-phase"
JOBS = [ALL_STEPS, f"{ALL_STEPS} --separate --decon 0.1"]


def sweep(degrees=0, harmonics=(), interval=INTERVAL):
    """8 to 80 Hz in 10 s, with harmonics from the second up."""
    times = np.arange(round(10 / interval) + 1) * interval
    phase = 2 * np.pi * (8 + 3.6 * times) * times + np.radians(degrees)
    waves = sum(size * np.sin(k * phase) for k, size in enumerate([1, *harmonics], 1))
    return waves * signal.windows.tukey(len(times), 0.05)


PILOT = sweep()


def echoes(source, *events):
    """A record with the source at each (lag, size)."""
    record = np.zeros(SAMPLES)
    for lag, size in events:
        record[lag : lag + len(source)] += size * source
    return record


def hum(hz, size, harmonics=(0.3, 0.2)):
    return size * sum(
        part * np.sin(2 * np.pi * k * hz * TIMES + k) for k, part in enumerate([1, *harmonics], 1)
    )


def spectrum(traces):
    return np.fft.rfft(np.asarray(traces, float), POINTS)


def lags_of(spectra):
    return np.fft.irfft(spectra)[..., :LAGS]


def correlated(traces, response=1):
    return lags_of(spectrum(traces) * np.conj(spectrum(PILOT)) * response)


def band(*corners):
    hz = np.fft.rfftfreq(POINTS, INTERVAL)
    return np.sin(np.pi / 2 * np.interp(hz, corners, [0, 1, 1, 0])) ** 2


def separated(records, forces, floor=1e-3, response=1):
    """[S, channels, N] and [S, V, N] give [V, channels, lags]."""
    g, x = np.moveaxis(spectrum(forces), -1, 0), np.moveaxis(spectrum(records), -1, 0)
    adjoint = np.conj(np.swapaxes(g, 1, 2))
    products = adjoint @ g
    vibrators = g.shape[2]
    damping = floor * np.trace(products, axis1=1, axis2=2).real.max() / vibrators
    solved = np.linalg.solve(products + damping * np.eye(vibrators), adjoint @ x)
    return lags_of(np.moveaxis(solved, 0, -1) * np.abs(spectrum(PILOT)) ** 2 * response)


def deconvolved(traces, force, **options):
    return separated([traces], [[force]], **options)[0]


def decibels(error, reference):
    return 20 * np.log10(np.abs(error).max() / np.abs(reference).max())


def save_shots(records, forces=None, points=None, name="in.sgy", **options):
    """Each shot has the pilot, its forces and its record. Shots are numbered from 11."""
    forces = forces if forces is not None else [[]] * len(records)
    traces, fields = [], []
    for i, (record, own) in enumerate(zip(records, forces, strict=True)):
        rows = [echoes(PILOT, (0, 1)), *(echoes(force, (0, 1)) for force in own), *record]
        codes = {0: 6} | dict.fromkeys(range(1, len(own) + 1), 20)
        fields += fields_of([11 + i], len(rows), codes, {17: ("i", points[i] if points else 1)})
        traces += rows
    save(name, segy_bytes(flat(traces), fields=fields, **options))


def coded_shots(codes, earths, seed=0):
    """For phases [S, V] and events [V, channels]: records [S, channels, N] and forces [S, V, M]."""
    random = np.random.default_rng(seed)
    forces = [
        [random.uniform(0.9, 1.1) * sweep(code + random.normal(0, 4), (0.3, 0.2)) for code in row]
        for row in codes
    ]
    records = [
        np.sum([[echoes(f, *e) for e in earth] for f, earth in zip(row, earths, strict=True)], 0)
        for row in forces
    ]
    return np.array(records), np.array(forces)


def with_spike(traces, size, width=1, at=3333):
    traces = np.array(traces)
    traces[..., at : at + width] += size
    return traces


def save_busy_survey(flags):
    """Two points of four sweeps, with 40 channels."""
    earths = [[[(100 + 600 * v + 13 * c, 1)] for c in range(40)] for v in range(3)]
    records, forces = coded_shots(CODES * 2 if "separate" in flags else [[0, 0, 0]] * 8, earths)
    records = with_spike(records + hum(50.1, 5) + 0.1 * noise(*records.shape), 999)
    save_shots(records, forces, [1] * 4 + [2] * 4)
