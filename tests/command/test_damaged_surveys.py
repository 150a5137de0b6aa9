"""Every run is right or stops, and no sound survey is refused.

LAGWISE_SURVEYS is the number of surveys, or the seeds as FIRST:END. With -s it prints the counts.
"""

import csv
import os
import subprocess
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import pytest
from field_damage import spoil
from field_surveys import LAGS, make_survey, write
from harness import COMMAND
from surveys import diversity_weights

OUTPUT = np.dtype(
    {
        "names": ["tag", "fold", "samples"],
        "formats": ["i4", "i2", ("f4", LAGS)],
        "offsets": [20, 30, 240],
    }
)


def correlation(samples, sweep):
    wave = sweep.samples()
    return np.correlate(samples, wave, "valid")[:LAGS] / (wave @ wave)


def kept_traces(survey, folder):
    """Those of the shots that the log does not call skipped."""
    if not survey.skips:
        return survey.traces()
    with Path(folder, "log.csv").open(newline="") as log:
        kept = [
            row["status"] == "ok" for row in csv.DictReader(log) for _ in range(int(row["traces"]))
        ]
    return [trace for trace, is_kept in zip(survey.traces(), kept, strict=True) if is_kept]


def differs(result, expected, share):
    return not np.abs(result - expected).max() <= share * max(np.abs(expected).max(), 0.1)


def fault_in_traces(geophones, results):
    if [trace.header["tag"] for trace in geophones] != [row["tag"] for row in results]:
        return "traces are lost, added or out of order"
    for trace, row in zip(geophones, results, strict=True):
        if differs(row["samples"], correlation(trace.samples, trace.sweep), 0.02):
            return f"trace {row['tag']} had the wrong pilot"
    return None


def is_diversity_stack(result, traces):
    """By the definition. It can lie far from the mean where sweeps are loud only in patches."""
    if any(trace.signal is None for trace in traces):
        return False
    samples = np.array([[trace.samples] for trace in traces])
    weighted = (diversity_weights(samples, 50) * samples)[:, 0]
    sweeps = [trace.sweep for trace in traces]
    return not differs(result, sum(map(correlation, weighted, sweeps)), 0.02)


def fault_in_stacks(survey, geophones, results):
    """A sensor's live traces at a point must be summed, each once, and with no others."""
    by_tag = {trace.header["tag"]: trace for trace in survey.traces()}
    stacks, done = defaultdict(dict), set()
    counts = Counter((trace.point, trace.sensor, trace.header["tag"]) for trace in geophones)
    copied = {(point, sensor) for (point, sensor, _), count in counts.items() if count > 1}
    for trace in geophones:
        if trace.samples.any():
            stacks[trace.point, trace.sensor][trace.header["tag"]] = trace
    for row in results:
        if not row["samples"].any():
            continue
        key = by_tag[row["tag"]].point, by_tag[row["tag"]].sensor
        if survey.stack == "count" and row["fold"] == 1 and key in done:
            continue  # a copy of the last record makes a short stack of its own
        done.add(key)
        traces = list(stacks.pop(key, {}).values())
        # Copies of a single record are that record.
        if row["fold"] != len(traces) and not (len(traces) == 1 and key in copied):
            return f"trace {row['tag']} has a fold of {row['fold']}, not {len(traces)}"
        if survey.diversity and is_diversity_stack(row["samples"], traces):
            continue
        if survey.diversity:
            traces = [trace for trace in traces if trace.signal is not None] or traces
        expected = np.mean([correlation(trace.samples, trace.sweep) for trace in traces], axis=0)
        if differs(row["samples"], expected, 0.2 if survey.diversity else 0.02):
            return f"the stack of trace {row['tag']} is wrong"
    return f"the stacks {list(stacks)} are missing" if stacks else None


def outcome(seed, folder):
    """The verdict, and what is needed to understand it."""
    rng = np.random.default_rng(seed)
    survey = make_survey(rng)
    if rng.random() < 0.7:
        spoil(rng, survey)
    words, piped = write(rng, survey, folder)
    run = subprocess.run(
        [COMMAND, "correlate", *words, "--output-type", "su", "-o", "-"],
        input=piped,
        cwd=folder,
        capture_output=True,
        timeout=120,
        check=False,
    )
    story = f"seed {seed}, {survey.damage}, {' '.join(words)}: "
    if run.returncode != 0:
        is_clean = run.returncode in (1, 2) and b"lagwise: error" in run.stderr
        verdict = "stopped" if survey.damage else "sound but refused"
        return verdict if is_clean else "wrong", story + run.stderr.decode()

    kept = kept_traces(survey, folder)
    if not survey.damage and len(kept) < len(survey.traces()):
        return "sound but refused", story + Path(folder, "log.csv").read_text()
    tags = {trace.header["tag"] for trace in survey.traces() if trace.sensor}
    results = [row for row in np.frombuffer(run.stdout, OUTPUT) if row["tag"] in tags]
    geophones = [trace for trace in kept if trace.sensor]
    if survey.stack:
        fault = fault_in_stacks(survey, geophones, results)
    else:
        fault = fault_in_traces(geophones, results)
    if fault:
        return "wrong", story + fault
    return "right, damaged" if survey.damage else "right, sound", story


def test_every_run_is_right_or_stops(tmp_path):
    seeds = range(*map(int, os.environ.get("LAGWISE_SURVEYS", "400").split(":")))
    counts, faults = Counter(), []
    for seed in seeds:
        verdict, story = outcome(seed, tmp_path)
        counts[verdict] += 1
        if verdict in ("wrong", "sound but refused"):
            faults.append(f"{verdict}: {story}")
    print(dict(counts))
    assert not faults, "\n".join(faults[:20])
    # Stopping at all damage would be safe, but no use.
    assert counts["right, damaged"] >= counts["stopped"] // 4


@pytest.mark.parametrize(
    "seed",
    [
        *(1063, 1875, 2339, 2944, 3060, 7074, 10950, 11772, 12083, 18861),
        *(6405, 9874, 18432, 3788, 4894, 11525, 7810, 4005, 11420, 5138, 11276, 7313, 12459, 10169),
        *(24708, 24780, 28702, 30556, 31134, 36521, 37558, 44817, 45142),
    ],
)
def test_rare_surveys(seed, tmp_path):
    verdict, story = outcome(seed, tmp_path)
    assert verdict not in ("wrong", "sound but refused"), story
