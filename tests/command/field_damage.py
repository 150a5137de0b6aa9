"""What goes wrong on a field day.

Each function damages a survey and returns True, or returns False where the damage would leave no
evidence in the headers, the auxiliary traces or the pilots. Those cases are:

- A sweep of another band or length, unless the headers state the sweep or a reference records it.
- A pilot of another phase, or another shot's pilot, unless a reference records the sweep.
- The only pilot in a file aborted or delayed, unless a reference records the sweep.
- A stale source point in a stack by source, unless the record's coordinates contradict it.
- A geophone's trace marked as dead or auxiliary, which is taken at its word.
- A trace with the stale header of one that is lost.
- A record with blank receivers, in a stack within which the spread rolls.
- Records out of order, or several lost or repeated, where only their order tells their stack or
  their pilot.
"""

from dataclasses import replace

import numpy as np
from field_surveys import SAMPLES, pick, placed

KINDS = []
# These rest on evidence that more damage could remove, so they come alone.
ALONE = []


def damage(function):
    KINDS.append(function)
    return function


def alone(function):
    ALONE.append(function)
    return function


def any_trace(rng, survey):
    """A record and a place in it. Auxiliary traces matter most, so they are taken more often."""
    record = pick(rng, *survey.records)
    auxiliary = [i for i, trace in enumerate(record) if not trace.sensor]
    return record, pick(rng, *auxiliary) if auxiliary and rng.random() < 0.4 else rng.integers(
        len(record)
    )


def two_records(rng, survey):
    first = rng.integers(len(survey.records) - 1)
    return survey.records[first : first + 2]


def pilots_go_by_order(survey):
    return survey.pilot == "files" and not all(pilot.header["ffid"] for pilot in survey.pilots)


def order_is_evidence(survey):
    """Whether nothing but its place in the input gives a record its pilot or its stack."""
    shares_numbers = survey.numbering in ("none", "by point")
    pilots_differ = survey.pilot == "files" and survey.sweeps != "same" and not survey.has_reference
    if pilots_differ and (pilots_go_by_order(survey) or shares_numbers):
        return True
    return survey.stack == "count" and not survey.source_fields and survey.numbering == "none"


def may_change_count(survey):
    """A second lost or repeated record can put the count back in step."""
    has_changed = bool({"lose_record", "repeat_record"} & set(survey.damage))
    goes_by_count = survey.stack == "count" and not survey.source_fields
    return not (has_changed and (goes_by_count or order_is_evidence(survey)))


@damage
def lose_trace(rng, survey):
    record, place = any_trace(rng, survey)
    headers = [trace.header | {"tag": 0} for trace in record]
    if "stale_trace_header" in survey.damage and headers.count(headers[place]) > 1:
        return False
    return len(record) > 2 and bool(record.pop(place))


@damage
def repeat_trace(rng, survey):
    record, place = any_trace(rng, survey)
    record.insert(pick(rng, place, place, len(record)), record[place].copy())
    return True


@damage
def swap_traces(rng, survey):
    record, place = any_trace(rng, survey)
    record.insert(rng.integers(len(record)), record.pop(place))
    return True


@damage
def stray_trace(rng, survey):
    """A trace comes after the next record has begun."""
    if survey.numbering in ("none", "by point"):
        return False
    early, late = two_records(rng, survey)
    if len(early) > 2:
        late.insert(rng.integers(1, len(late) + 1), early.pop())
    return True


@damage
def lose_record(rng, survey):
    if len(survey.records) < 3 or not may_change_count(survey):
        return False
    del survey.records[rng.integers(len(survey.records))]
    return True


@damage
def repeat_record(rng, survey):
    if not may_change_count(survey):
        return False
    place = rng.integers(len(survey.records))
    survey.records.insert(place, [trace.copy() for trace in survey.records[place]])
    return True


@damage
def swap_records(rng, survey):
    if order_is_evidence(survey):
        return False
    records = survey.records
    records.insert(rng.integers(len(records)), records.pop(rng.integers(len(records))))
    return True


@damage
def blank_trace_header(rng, survey):
    record, place = any_trace(rng, survey)
    header = record[place].header
    for key in pick(rng, list(header), ["ffid"], ["channel"], ["code"], ["gx"], ["point", "sx"]):
        header[key] = header[key] if key == "tag" else 0
    return True


@damage
def blank_record_fields(rng, survey):
    keys = pick(rng, ["ffid"], ["channel"], ["gx"], ["point"], ["sx"], ["f1", "f2", "sweep_ms"])
    if keys == ["gx"] and survey.stack and survey.rolls_in_point:
        return False
    for trace in pick(rng, *survey.records):
        trace.header |= dict.fromkeys(keys, 0)
    return True


@damage
def stale_trace_header(rng, survey):
    """A trace has the header of the one before it."""
    traces = survey.traces()
    place = rng.integers(1, len(traces))
    if traces[place].sensor and traces[place - 1].header["code"] not in (0, 1, 12, 13, 14):
        return False
    traces[place].header = traces[place - 1].header | {"tag": traces[place].header["tag"]}
    return True


def make_stale(early, late, *keys):
    for trace in late:
        trace.header |= {key: early[0].header.get(key, 0) for key in keys}
    return True


@damage
def stale_record_fields(rng, survey):
    keys = pick(rng, ["ffid"], ["f1", "f2", "sweep_ms"])
    if keys == ["ffid"] and survey.pilot == "files" and not survey.has_reference:
        return False
    return make_stale(*two_records(rng, survey), *keys)


@alone
def stale_source_point(rng, survey):
    is_contradicted = len(survey.source_fields) == 2 and not (
        survey.moves_up and survey.spacing < 99
    )
    if survey.stack == "source" and not is_contradicted:
        return False
    return make_stale(*two_records(rng, survey), "point")


@damage
def misfire(rng, survey):
    """The vibrator does not shake or stops early, or one channel is open."""
    if not survey.diversity or "misfire" in survey.damage:
        return False
    data = [trace for trace in pick(rng, *survey.records) if trace.sensor and trace.samples.any()]
    tags = [trace.header["tag"] for trace in survey.traces()]
    if data and tags.count(data[0].header["tag"]) > 1:
        return False  # the record would be no copy any more
    start, level = pick(rng, (0, 0.05), (0, 1e-3), (rng.integers(100, 200), 0.05))
    for trace in data[:1] if level < 0.01 else data:
        trace.samples = np.r_[trace.samples[:start], level * rng.standard_normal(SAMPLES - start)]
        trace.signal = None
    return True


def any_pilot(rng, survey):
    if survey.pilot in ("file", "files"):
        return pick(rng, *survey.pilots)
    pilots = [trace for trace in survey.traces() if trace.is_pilot]
    return pick(rng, *pilots) if pilots and not survey.typed else None


def overwrite(pilot, samples):
    pilot.samples = placed(samples)[: len(pilot.samples)]
    return True


@damage
def pilot_is_no_sweep(rng, survey):
    pilot, hiss = any_pilot(rng, survey), rng.standard_normal(SAMPLES)
    signals = [0 * hiss, 0 * hiss + 3, placed(np.ones(3)) + 1e-3 * hiss]
    # In a file, noise that is shorter than the record is a filter like any other.
    if not survey.pilots:
        signals += [1e-3 * hiss, hiss, np.sin(2 * np.pi * 50 * 0.004 * np.arange(SAMPLES))]
    return bool(pilot) and overwrite(pilot, pick(rng, *signals))


def has_witness(survey):
    """A reference that is marked, and is not itself the pilot."""
    return survey.has_reference and survey.pilot in ("file", "files", "typed")


@alone
def pilot_is_late_or_aborted(rng, survey):
    pilot = any_pilot(rng, survey)
    has_twin = survey.pilot != "file" and survey.sweeps in ("same", "rotated")
    if not pilot or not (has_twin or has_witness(survey)):
        return False
    wave = pilot.sweep.samples()
    late = placed(wave, rng.integers(2, 40))
    return overwrite(pilot, pick(rng, late, wave[: rng.integers(40, len(wave) - 40)]))


@alone
def pilot_is_a_geophone(rng, survey):
    if survey.pilot not in ("channel", "header") or survey.codes != "data":
        return False
    record = pick(rng, *survey.records)
    geophone = pick(rng, *[trace for trace in record if trace.sensor])
    return overwrite(record[survey.sweep_channel - 1], geophone.samples)


def replace_sweep(rng, survey, **changes):
    if survey.typed:
        survey.typed = replace(survey.typed, **changes)
        return True
    pilot = any_pilot(rng, survey)
    return overwrite(pilot, replace(pilot.sweep, **changes).samples())


@alone
def pilot_of_another_sweep(rng, survey):
    if not (survey.states_sweep or has_witness(survey)):
        return False
    changes = [{"f1": 40, "f2": 120}, {"seconds": 0.64}]
    if not survey.records[0][0].sweep.seed:
        changes += [{"f2": 105}, {"f1": 28}, {"f1": 100, "f2": 20}]
    return replace_sweep(rng, survey, **pick(rng, *changes))


@alone
def pilot_of_another_phase(rng, survey):
    return has_witness(survey) and replace_sweep(rng, survey, degrees=pick(rng, 40, -90, 180))


@alone
def file_of_pilots_out_of_step(rng, survey):
    pilots = survey.pilots
    if len(pilots) < 3:
        return False
    place, change = rng.integers(len(pilots) - 1), pick(rng, "lose", "repeat", "swap")
    if change == "swap" and order_is_evidence(survey):
        return False
    one, other = pilots[place : place + 2]
    changed = {"lose": [other], "repeat": [one, one, other], "swap": [other, one]}
    pilots[place : place + 2] = changed[change]
    return True


def spoil(rng, survey):
    kinds, count = (ALONE, 1) if rng.random() < 0.25 else (KINDS, pick(rng, 1, 1, 2, 3))
    for _ in range(20):
        kind = pick(rng, *kinds)
        if len(survey.damage) < count and kind(rng, survey):
            survey.damage.append(kind.__name__)
