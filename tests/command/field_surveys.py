"""Small seeded surveys as crews record them, with the truth about every trace."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from harness import segy_bytes, su_bytes

STEP = 0.004
SAMPLES = 400
LAGS = 101
WORDS = {"ffid": 9, "channel": 13, "point": 17, "tag": 21, "sx": 73, "gx": 81}
SHORTS = {"code": 29, "f1": 127, "f2": 129, "sweep_ms": 131}


@dataclass(frozen=True)
class Sweep:
    f1: int = 10
    f2: int = 70
    seconds: float = 1.0
    degrees: int = 0
    seed: int = 0  # of a pseudo-random one

    def samples(self):
        t = np.arange(round(self.seconds / STEP) + 1) * STEP
        cycles = self.f1 * t + (self.f2 - self.f1) * t * t / (2 * self.seconds)
        wave = np.exp(2j * np.pi * cycles)
        if self.seed:
            hertz = np.fft.fftfreq(len(t), STEP)
            phases = np.exp(2j * np.pi * np.random.default_rng(self.seed).random(len(t)))
            wave = np.fft.ifft(phases * (hertz > self.f1) * (hertz < self.f2))
            wave /= np.abs(wave).mean()
        taper = np.clip(np.minimum(t, self.seconds - t) / 0.1, 0, 1)
        return (wave * np.exp(1j * np.radians(self.degrees))).real * taper

    def fields(self):
        return {"f1": self.f1, "f2": self.f2, "sweep_ms": round(1000 * self.seconds)}


@dataclass
class Trace:
    header: dict
    samples: np.ndarray
    # The truth, whatever becomes of the header. Only a geophone has a sensor.
    sweep: Sweep
    point: int = 0
    sensor: tuple = ()
    is_pilot: bool = False
    signal: np.ndarray = None

    def copy(self):
        return replace(self, header=dict(self.header))


@dataclass
class Survey:
    """The choices of a crew and a processor, and then what came of them."""

    pilot: str  # marked, channel, header, file, files or typed
    sweeps: str  # same, rotated, fleets or random
    stack: str  # empty, count or source
    diversity: bool
    per_point: int
    codes: str  # of the auxiliary traces: marked, other or data
    has_reference: bool
    states_sweep: bool
    numbering: str  # rising, gaps, by point or none
    source_fields: tuple
    moves_up: bool
    spacing: int
    has_receivers: bool
    components: bool
    skips: bool
    records: list = field(default_factory=list)
    pilots: list = field(default_factory=list)  # in a file
    typed: Sweep = None
    sweep_channel: int = 0
    rolls_in_point: bool = False
    damage: list = field(default_factory=list)

    def traces(self):
        return [trace for record in self.records for trace in record]


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def placed(signal, lag=0):
    result = np.zeros(SAMPLES)
    result[lag : lag + len(signal)] = signal[: SAMPLES - lag]
    return result


def choose(rng):
    pilot = pick(rng, "marked", "marked", "channel", "channel", "header", "file", "files", "typed")
    stack = pick(rng, "", "", "count", "source")
    sources = [("point",), ("sx",), ("point", "sx"), ("point", "sx")] + [()] * (stack != "source")
    source_fields = pick(rng, *sources)
    sweeps = ["same"] + ["rotated", "fleets", "random"] * (pilot not in ("file", "typed"))
    in_records = pilot in ("marked", "channel", "header")
    return Survey(
        pilot=pilot,
        sweeps=pick(rng, *sweeps),
        stack=stack,
        diversity=bool(stack) and rng.random() < 0.4,
        per_point=pick(rng, 2, 2, 3, 4) if stack else pick(rng, 1, 1, 2),
        codes=pick(rng, "marked", "other", "data") if pilot in ("channel", "header") else "marked",
        has_reference=in_records or rng.random() < 0.5,
        states_sweep=rng.random() < 0.5,
        numbering=pick(rng, "rising", "rising", "rising", "gaps", "by point", "none"),
        source_fields=source_fields,
        moves_up="point" in source_fields and rng.random() < 0.3,
        spacing=pick(rng, 50, 2000),
        has_receivers=rng.random() < 0.6,
        components=rng.random() < 0.2,
        skips=rng.random() < 0.25,
    )


def sweep_for(survey, base, point, turn):
    if survey.sweeps == "rotated":
        return replace(base, degrees=360 * turn // survey.per_point + 90 * point)
    if survey.sweeps == "random":
        return replace(base, seed=1 + 10 * point + turn)
    if survey.sweeps == "fleets":
        rate = round((base.f2 - base.f1) / 5)
        others = [{"f1": base.f2, "f2": base.f1}, {"f1": base.f1 + 6, "f2": base.f2 + 6}]
        return replace(base, **[{}, *others, {"f2": base.f2 - rate, "seconds": 0.8}][point % 4])
    return base


def auxiliary_signals(sweep):
    """By their codes: the time break, the baseplate, and the ground force."""
    force = 0.9 * replace(sweep, degrees=sweep.degrees + 25).samples()
    return {4: placed(np.ones(2)), 19: placed(-sweep.samples(), 3), 20: placed(force)}


def shooting_order(rng, survey):
    points = range(1, pick(rng, 2, 2, 3, 4, 6) + 1)
    order = [(point, turn) for point in points for turn in range(survey.per_point)]
    if survey.stack == "source" and rng.random() < 0.5:  # two fleets take turns
        order.sort(key=lambda shot: ((shot[0] - 1) // 2, shot[1]))
    return order


def make_survey(rng):
    survey = choose(rng)
    base = Sweep(pick(rng, 8, 10, 15), pick(rng, 60, 70, 90))
    if survey.pilot == "file" and rng.random() < 0.3:
        base = replace(base, seed=7)
    kinds = [code for code in (4, 19, 20) if rng.random() < 0.3]
    if survey.has_reference:
        kinds.insert(rng.integers(len(kinds) + 1), pick(rng, 6, 21))
    receivers = pick(rng, 2, 3) if survey.components else pick(rng, 3, 4, 6, 8)
    receivers = 70 if rng.random() < 0.01 else receivers
    layout = [
        (k, code) for k in range(receivers) for code in [[1], [12, 13, 14]][survey.components]
    ]
    # A spread may roll between points, and within one if the headers say where it is.
    roll, survey.rolls_in_point = pick(rng, 0, 1), survey.has_receivers and rng.random() < 0.2
    auxiliary_first, numbers_apart = (
        rng.random() < 0.7,
        survey.codes != "data" and rng.random() < 0.3,
    )
    pilot_noise = pick(rng, 0, 1e-3, 1e-2)
    responses, ffid, tag = {}, 100, 0

    for point, turn in shooting_order(rng, survey):
        sweep = sweep_for(survey, base, point, turn)
        wave, others = sweep.samples(), auxiliary_signals(sweep)
        ffid += 1 + 10 * (survey.numbering == "gaps" and turn == 0)
        shared = {"ffid": {"none": 0, "by point": point}.get(survey.numbering, ffid)}
        source = {"point": 500 + point, "sx": survey.spacing * point + 8 * turn * survey.moves_up}
        shared |= {key: source[key] for key in survey.source_fields}
        shared |= sweep.fields() if survey.states_sweep else {}
        auxiliary, data = [], []
        for code in kinds:
            samples = others.get(code, placed(wave)) + pilot_noise * rng.standard_normal(SAMPLES)
            header = {"code": {"marked": code, "other": 9, "data": 1}[survey.codes]}
            auxiliary.append(Trace(header, samples, sweep, point, is_pilot=code not in others))
        for k, code in layout:
            station = 1 + k + roll * point + survey.rolls_in_point * (turn // 2)
            lags = responses.setdefault((point, station, code), rng.integers(20, LAGS, 2))
            signal = placed(wave, lags[0]) + 0.4 * placed(wave, lags[1])
            header = {"code": code, "gx": (1000 + 25 * station) * survey.has_receivers}
            samples = signal + 0.05 * rng.standard_normal(SAMPLES)
            data.append(Trace(header, samples, sweep, point, (station, code), signal=signal))
        if rng.random() < 0.1:
            dead = pick(rng, *data)
            dead.samples, dead.header["code"] = np.zeros(SAMPLES), pick(rng, 2, dead.header["code"])
        record = auxiliary + data if auxiliary_first else data + auxiliary
        for part in (auxiliary, data) if numbers_apart else (record,):
            for channel, trace in enumerate(part, 1):
                tag += 1
                trace.header |= shared | {"channel": channel, "tag": tag}
        survey.records.append(record)
    add_pilots(rng, survey, base)
    return survey


def add_pilots(rng, survey, base):
    if survey.pilot in ("channel", "header"):
        survey.sweep_channel = 1 + [trace.is_pilot for trace in survey.records[0]].index(True)
    elif survey.pilot == "typed":
        survey.typed = base
    elif survey.pilot == "file":
        survey.pilots = [Trace({"code": pick(rng, 1, 6)}, base.samples(), base)]
    elif survey.pilot == "files":
        is_numbered = rng.random() < 0.6
        for first, *_ in survey.records:
            header = {"code": 6, "ffid": first.header["ffid"] * is_numbered}
            survey.pilots.append(Trace(header, placed(first.sweep.samples())[:300], first.sweep))


def encoded(traces, kind, **options):
    def fields(header):
        words = {WORDS[key]: ("i", int(value)) for key, value in header.items() if key in WORDS}
        return words | {SHORTS[key]: value for key, value in header.items() if key in SHORTS}

    return {"su": su_bytes, "sgy": segy_bytes}[kind](
        [trace.samples for trace in traces],
        interval=round(1e6 * STEP),
        fields=[fields(trace.header) for trace in traces],
        **options,
    )


def write(rng, survey, folder):
    """The command's words, and what to pipe in."""
    kind = "sgy" if survey.pilot == "header" else pick(rng, "sgy", "su")
    options = {"binary": {3241: survey.sweep_channel}} if survey.pilot == "header" else {}
    traces, words, piped = survey.traces(), [], b""
    route = pick(rng, "file", "file", "pipe", "files")
    if route == "pipe":
        piped = encoded(traces, kind, **options)
        words += ["-", "--input-type", {"sgy": "segy", "su": "su"}[kind]]
    else:
        starts = np.cumsum([len(record) for record in survey.records[:-1]], dtype=int)
        cuts = [start for start in starts if route == "files" and rng.random() < 0.5]
        for i, (begin, end) in enumerate(zip([0, *cuts], [*cuts, len(traces)], strict=True)):
            if begin < end:
                words.append(f"{i}.{kind}")
                Path(folder, words[-1]).write_bytes(encoded(traces[begin:end], kind, **options))

    if survey.pilots:
        Path(folder, "pilot.su").write_bytes(encoded(survey.pilots, "su"))
        words += ["--sweep", "pilot.su"]
    if sweep := survey.typed:
        words += ["--sweep-linear", f"{sweep.f1}:{sweep.f2}:{sweep.seconds}", "--taper", "0.1"]
        words += ["--phase", sweep.degrees]
    words += ["--sweep-channel", survey.sweep_channel] * (survey.pilot == "channel")
    words += ["--stack", {"count": survey.per_point}.get(survey.stack, "source")] * bool(
        survey.stack
    )
    words += ["--diversity", "--diversity-window", 0.2] * survey.diversity
    words += ["--skip-bad-shots", "--shot-log", "log.csv", "--overwrite"] * survey.skips
    words += ["--drop-aux"] * pick(rng, 0, 1) + ["--threads", pick(rng, 1, 1, 2)]
    words += ["--lags", f"0:{LAGS - 1}", "--scale", "energy", "--device", "cpu"]
    return [str(word) for word in words], piped
