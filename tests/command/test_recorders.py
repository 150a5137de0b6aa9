"""What holds for every recorder's format: real files, and the jobs that read them."""

import csv
import os
import re
import shutil
import subprocess
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest
import test_mpi as mpi
from conversions import (
    COUNTS,
    TIMED,
    assert_traces,
    by_obspy,
    column,
    converted,
    mseed_by_obspy,
    scaled,
)
from harness import (
    COMMAND,
    assert_correlation,
    field,
    info,
    lagwise,
    load,
    noise,
    outside,
    refused,
    save,
    segy_bytes,
    su_bytes,
)
from recorder_files import (
    ChannelSet,
    mseed2,
    seg2,
    segd,
)

SWEEP = np.sin(2 * np.pi * (10 + 100 * (TIME := np.arange(300) * 0.002)) * TIME).astype("f4")


def test_every_real_file_gives_its_published_figures():
    rows = csv.DictReader(outside("recorders/expected.tsv").open(), delimiter="\t")
    rows = [row for row in rows if not row["file"].startswith("das_hdf5")]
    assert len(rows) == 18
    for row in rows:
        path = outside("recorders") / row["file"]
        facts, file = info(path), converted(path)
        assert facts["type"] == path.parent.name
        assert facts["traces"] == len(file.samples) == int(row["traces"]), path
        assert facts["auxiliary_traces"] == int(row["aux_traces"])
        assert facts["non_finite"] == int(row["non_finite"])
        assert facts["interval_us"] == float(row["interval_us"])
        assert datetime.fromisoformat(facts["start"]) == datetime.fromisoformat(row["start"] + "Z")
        lengths = np.resize(np.array(row["samples_per_trace"].split(","), int), len(file.samples))
        assert [len(trace) for trace in file.samples] == list(lengths)
        kind = "raw" if row["descale"] == "-" else "descaled"
        factors = np.array(
            row["descale"].replace("-", "1") if kind == "raw" else row["descale"].split(","),
            float,
            ndmin=1,
        )
        samples, size = np.concatenate(file.samples).astype(float), float(row[f"sum_abs_{kind}"])
        assert np.nansum(samples) == pytest.approx(float(row[f"sum_{kind}"]), abs=1e-6 * size)
        assert np.nansum(np.abs(samples)) == pytest.approx(size, rel=1e-6)
        first = np.nansum(np.abs(file.samples[0], dtype=float)) / factors[0]
        assert first == pytest.approx(float(row["first_trace_sum_abs_raw"]), rel=1e-6)
        assert samples[-1] / factors[-1] == pytest.approx(float(row["last_sample_raw"]), rel=1e-6)


def test_real_files_agree_with_obspy_in_every_sample():
    folder = outside("recorders")
    for path in [*folder.glob("seg2/[dg][me]*[!s].*"), *folder.glob("segd/*.fcnt")]:
        stream = by_obspy(path)
        factors = [float(t.stats.get("seg2", {}).get("DESCALING_FACTOR", 1)) for t in stream]
        assert_traces(converted(path), [t.data * f for t, f in zip(stream, factors, strict=True)])


def test_real_headers_reach_segy():
    file = converted(outside("recorders/segd/sercel_aux_nan.segd"))
    assert column(file, 9, "i") == column(file, 17, "i") == [100] * 86
    assert column(file, 13, "i") == list(range(1, 87))
    assert column(file, 29) == [9, 9] + [11] * 84
    assert [field(file.headers[0], at) for at in range(157, 167, 2)] == [2007, 52, 13, 4, 15]

    file = converted(outside("recorders/segd/fairfield_3c_2ms.fcnt"))
    assert column(file, 29) == [14, 14, 13, 13, 12, 12]
    assert (scaled(file, 81)[0], scaled(file, 85)[0]) == (469565.2, 5280709.7)

    file = converted(outside("recorders/seg2/geometrics_smartseis_20bit.seg2"))
    assert (column(file, 9, "i"), column(file, 31), column(file, 109)) == ([1068], [8], [-10])
    assert (scaled(file, 73), scaled(file, 81), column(file, 37, "i")) == ([1000], [1004], [4])
    assert column(file, 165) == [45]
    assert column(converted(outside("recorders/seg2/dmt_summit_x_one.seg2")), 109) == [-200] * 60


def test_no_other_file_is_taken_for_a_recorders():
    # Trace numbers that are the marks of SEG-2 and SEG-D, and text that starts as they do.
    marks = [(0x3A55, "<"), (0x3A550001, ">"), (0x8058, ">"), (0x15, ">")]
    for i, (number, order) in enumerate(marks):
        fields = {1: ("i", number), 5: ("i", number), 9: ("i", 1), 25: ("i", 1), 29: 1}
        save(f"{i}.su", su_bytes(COUNTS, order, fields=fields))
    for i, text in enumerate([b"U:\\line 7", b"000001D ", b"000001V 010", b"", b"MS"]):
        save(f"{i}.sgy", segy_bytes(COUNTS, text=text))
    save("pilot.txt", "U: volts\n" + "1.5\n" * 50)
    for path in [*Path().iterdir(), *outside("segy").iterdir(), *outside("field").iterdir()]:
        os.symlink(path.resolve(), "unnamed")
        result = subprocess.run([COMMAND, "info", "unnamed"], capture_output=True, check=False)
        assert not re.search(rb"Type +(segd|seg2|mseed)|unnamed: ", result.stdout + result.stderr)
        os.remove("unnamed")


def shot_files():
    """The same four traces in each format."""
    traces = np.round(noise(4, 500) * 50 + np.pad(SWEEP, (40, 160)) * 1000)
    save("in.sgy", segy_bytes(traces))
    save("in.segd", segd([ChannelSet(traces * 4, mp=-2)], code=8036))
    save("in.seg2", seg2(traces * 2, 2, strings=[*TIMED, "DESCALING_FACTOR 0.5"]))
    np.save("sweep.npy", SWEEP)
    return traces


@pytest.mark.parametrize("name", ["in.segd", "in.seg2"])
def test_shots_are_correlated_and_deconvolved_as_segy_is(name):
    traces = shot_files()
    lagwise(f"correlate {name} --sweep sweep.npy -o out.sgy")
    assert_correlation(load("out.sgy").samples, traces, SWEEP)
    for source in ("in.sgy", name):
        lagwise(f"decon {source} --length 0.08 -o {source}.npy")
    np.testing.assert_array_equal(np.load(f"{name}.npy"), np.load("in.sgy.npy"))


def test_a_pilot_may_come_from_a_recorders_file():
    traces = shot_files()
    save("pilot.seg2", seg2([SWEEP], strings=TIMED))
    save("pilot.segd", segd([ChannelSet(SWEEP[None], kind=0x90)]))
    save("pilot.mseed", mseed_by_obspy(SWEEP, "FLOAT32"))
    for name in ("pilot.seg2", "pilot.segd", "pilot.mseed"):
        lagwise(f"correlate in.segd --sweep {name} -o out.sgy --overwrite")
        assert_correlation(load("out.sgy").samples, traces, SWEEP)


@pytest.mark.parametrize("flags", ["", "--sweep-channel 2", "--sweep sweep.npy"])
def test_auxiliary_sets_need_not_be_as_long_as_the_data_or_sampled_alike(flags):
    traces = shot_files()
    time_break = ChannelSet(np.eye(1, 64), kind=0x20, subscans=2)
    sets = [time_break, ChannelSet(SWEEP[None], kind=0x98), ChannelSet(traces)]
    save("two.segd", segd(sets, 1, 3.0) + segd(sets, 2, 3.0))
    lagwise(f"correlate two.segd -o out.sgy --drop-aux {flags}")
    assert_correlation(load("out.sgy").samples, [*traces] * 2, SWEEP)
    refused(f"correlate two.segd -o no.sgy {flags}", "trace 1 of two.segd", "--drop-aux")


def test_reading_options():
    shot_files()
    save("in.mseed", mseed2(COUNTS[0, :40]))
    for name in ("in.segd", "in.seg2", "in.mseed"):
        assert set(column(converted(name, "--interval 4"), 117)) == {4000}
        refused(f"info {name} --samples 9", "--samples", name, status=2)


@pytest.mark.skipif(*mpi.pytestmark[1].args, **mpi.pytestmark[1].kwargs)
@mpi.faults.not_instrumented
def test_ranks_write_the_bytes_of_one_process():
    traces = shot_files()
    sets = [ChannelSet(SWEEP[None], kind=0x98), ChannelSet(traces)]
    save("three.segd", b"".join(segd(sets, record, 3.0) for record in (1, 2, 3)))
    shutil.copy("in.seg2", "again.seg2")
    stations = [mseed_by_obspy(row.astype("i4"), station=f"S{i}") for i, row in enumerate(traces)]
    save("in.mseed", b"".join(stations))
    save("shots.csv", "shot,time\n1,2024-03-05T10:20:30.1Z\n2,2024-03-05T10:20:30.201Z\n")
    for inputs in (
        "three.segd",
        "in.seg2 again.seg2 --sweep sweep.npy",
        "in.mseed --shots shots.csv --sweep sweep.npy --listen 0.1",
    ):
        line = f"correlate {inputs} --device cpu --overwrite -o"
        lagwise(f"{line} one.sgy")
        mpi.run(mpi.words_for(2, f"{line} two.sgy"))
        assert Path("one.sgy").read_bytes() == Path("two.sgy").read_bytes()
