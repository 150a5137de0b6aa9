"""SEG-D, SEG-2 and miniSEED: real files, ObsPy's readings, and files written from descriptions."""

import csv
import io
import os
import platform
import re
import resource
import shutil
import struct
import subprocess
import warnings
from datetime import datetime
from pathlib import Path

import numpy as np
import obspy
import pytest
import test_mpi as mpi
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
    WHEN,
    ChannelSet,
    block,
    gps_us,
    mseed2,
    mseed3,
    seg2,
    seg2_samples,
    segd,
    segd_label,
    segd_samples,
)

OBSPY_DATA = Path(obspy.__file__).parent / "io/mseed/tests/data"
COUNTS = np.round(noise(6, 50) * 900)
TIMED = ["SAMPLE_INTERVAL 0.002"]
SWEEP = np.sin(2 * np.pi * (10 + 100 * (TIME := np.arange(300) * 0.002)) * TIME).astype("f4")


def converted(content, flags="", **options):
    """A file, or bytes under a name that tells nothing, as SEG-Y."""
    if isinstance(content, bytes):
        save("in.dat", content)
    name = "in.dat" if isinstance(content, bytes) else content
    result = lagwise(f"convert {name} -o out.sgy --overwrite {flags}", **options)
    file = load("out.sgy")
    file.messages = result.stderr
    return file


def column(file, position, code="h"):
    return [field(header, position, code) for header in file.headers]


def scaled(file, position, scalar_position=71, code="i"):
    pairs = zip(column(file, position, code), column(file, scalar_position), strict=True)
    return [value / -scalar if scalar < 0 else value * (scalar or 1) for value, scalar in pairs]


def assert_traces(file, expected):
    assert [len(trace) for trace in file.samples] == [len(trace) for trace in expected]
    for trace, wanted in zip(file.samples, expected, strict=True):
        np.testing.assert_allclose(trace, wanted, rtol=2e-7)


def patched(content, offset, new):
    return content[:offset] + new + content[offset + len(new) :]


def damaged(content, *phrases):
    """The file is refused, within 2 GB of address space, by a message that names it."""

    def limit():
        if "LAGWISE_SANITIZERS" not in os.environ:
            resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))

    save("bad.dat", content)
    refused("convert bad.dat -o no.sgy --threads 1", "bad.dat", *phrases, preexec_fn=limit)


def by_obspy(*arguments, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return obspy.read(*arguments, **options)


def mseed_by_obspy(samples, encoding="STEIM2", order=">", reclen=256, late=0.0, **stats):
    file = io.BytesIO()
    stats = {"delta": 0.002, "starttime": obspy.UTCDateTime(WHEN) + late} | stats
    obspy.Trace(samples, stats).write(
        file, "MSEED", encoding=encoding, byteorder=order, reclen=reclen
    )
    return file.getvalue()


# Real files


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


@pytest.mark.parametrize(
    "name",
    [
        "bizarre/endiantest.le-header.be-data.mseed",
        "bizarre/mseed_no_blkt_1000.mseed",
        "fullseed.mseed",
        "microsecond_wrap.mseed",
        "one_record_already_applied_time_correction.mseed",
        "record_with_invalid_word_order.mseed",
        "single_record_negative_sr_fact_and_mult.mseed",
        "various_noise_records.mseed",
    ],
)
def test_odd_miniseed_files_agree_with_obspy(name):
    stream, facts = by_obspy(OBSPY_DATA / name), info(OBSPY_DATA / name)
    assert_traces(converted(OBSPY_DATA / name), [trace.data for trace in stream])
    assert facts["interval_us"] == pytest.approx(stream[0].stats.delta * 1e6)
    assert obspy.UTCDateTime(facts["start"]) == min(trace.stats.starttime for trace in stream)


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


# SEG-D


@pytest.mark.parametrize(
    "code", [8015, 8022, 8024, 8036, 8038, 8042, 8044, 8048, 8058, 8080, 9036, 9038, 9058, 9080]
)
def test_segd_sample_formats_are_descaled(code):
    values = np.clip(noise(3, 37) * np.geomspace(0.1, 3000, 37), -3900, 3900)
    revision = 3.1 if code > 9000 else 1.0
    file = converted(segd([ChannelSet(values, mp=-13.8564453125)], code=code, revision=revision))
    assert_traces(file, [segd_samples(row, code)[1] * 2**-13.8564453125 for row in values])


@pytest.mark.parametrize(
    ("code", "stored", "values"),
    [
        (8015, "01F2 4000 BFFF 0001 FFFF", [0.5, -1, 1, 0]),
        (8022, "08 F7 9E 7F", [0.5, -8192, -0.25, 15360]),
        (8024, "0800 F7FF 9FFE 7FFF", [0.5, -8192, -(2**-10), 16380]),
        (8042, "10 F0 A1 7F", [0.5, -2048, -0.5, 3968]),
        (8044, "1000 F000 A001 7FFF", [0.5, -2048, -(2**-9), 4095.5]),
    ],
)
def test_segd_words_have_the_values_that_the_standard_defines(code, stored, values):
    words = bytes.fromhex(stored)
    content = segd([ChannelSet(np.zeros((1, 4)))], code=code)
    assert_traces(converted(content[: -len(words)] + words), [values])


@pytest.mark.parametrize("revision", [1.0, 2.0, 2.1, 3.0, 3.1])
def test_segd_records_in_one_file_or_a_pipe(revision):
    sets = [
        ChannelSet(COUNTS[:1, :20], kind=0x20, subscans=1),
        ChannelSet(COUNTS[1:5], mp=2, start_ms=8, sensor=2, stack=3, edits={2: 2}, line=-2.5),
        ChannelSet(COUNTS[5:], mp=-1, sensor=8),
    ]
    more = {"skew": 2, "padding_sets": 100, "external": bytes(3200), "trailer": bytes(64)}
    content = segd_label() + b"".join(
        segd(sets, record, revision, source=(7, point), **more)
        for record, point in [(9999, 101), (10000, 102)]
    )
    file = converted(content)
    assert_traces(file, [COUNTS[0, :20], *COUNTS[1:5] * 4, COUNTS[5] / 2] * 2)
    assert column(file, 9, "i") == [9999] * 6 + [10000] * 6
    assert column(file, 13, "i") == [1, 2, 3, 4, 5, 6] * 2
    assert column(file, 17, "i") == [101] * 6 + [102] * 6
    assert column(file, 29) == [4, 12, 12, 2, 12, 13] * 2
    assert column(file, 31) == [1, 3, 3, 3, 3, 1] * 2
    assert column(file, 109) == [0, 8, 8, 8, 8, 0] * 2
    assert column(file, 117) == [1000, 2000, 2000, 2000, 2000, 2000] * 2
    piped = converted("-", input=content)
    assert_traces(piped, file.samples)
    assert piped.headers == file.headers
    facts = info("in.dat")
    assert (facts["records"], facts["interval_us"]) == (2, 2000)
    assert facts["start"] == "2024-03-05T10:20:30" + (".25Z" if revision >= 3 else "Z")


@pytest.mark.parametrize("has_end_sample", [False, True])
def test_segd_traces_that_do_not_state_their_length(has_end_sample):
    sets = [ChannelSet(COUNTS[:5]), ChannelSet(COUNTS[5:, :30])]
    record = segd(sets, revision=0, has_extension=False, has_end_sample=has_end_sample)
    assert_traces(converted(record * 2), [*COUNTS[:5], COUNTS[5, :30]] * 2)


def test_segd_revision_3_blocks():
    def position(x, y, kind):
        return block({1: struct.pack(">3d", x, y, 12), 27: "01", 32: kind})

    kinds = [0x98, 0x96, 0x99, 0x95, 0x21, 0x30, 0xB1, 0xC0, 0x10]
    places = position(8.5, 47.1, "51") + position(500300, 4000400, "52")
    sets = [ChannelSet(COUNTS[:1], kind, extensions=[places]) for kind in kinds]
    general = [position(500000, 4000000, "51"), *[block({32: "B0"})] * 20]
    record = segd(sets, revision=3.0, source=(1, 2), general=general, third={9: (7168, 8)})
    added_trailer = block({5: (2, 4), 32: "70"}) + b"notes".ljust(64)
    file = converted((record + added_trailer).ljust(7168, b"\0") * 2)
    assert column(file, 29) == [6, 21, 18, 19, 4, 5, 21, 9, 1] * 2
    assert (scaled(file, 73), scaled(file, 85)) == ([500000] * 18, [4000400] * 18)
    assert column(file, 37, "i") == [500] * 18


def test_segd_in_blocks_of_a_fixed_size():
    record = segd([ChannelSet(COUNTS)]).ljust(2048, b"\0")
    assert_traces(converted(segd_label("FIXREC", 1024).ljust(1024) + record * 2), [*COUNTS] * 2)


def sercel(sets, process=1, **more):
    fields = {5: (2000, 4), 29: (2, 4), 141: (process, 4), 401: (4, 4), 505: (600, 4)}
    fields |= {573: struct.pack(">ddf", 1000.5, 2000, 30), 877: (gps_us() + 123456, 8)}
    return segd(sets, maker=13, extended=block(fields, 1024), padding_sets=14, **more)


def test_sercel_headers(pilot):
    receiver = block({1: struct.pack(">ddf", 1300.5, 2400, np.nan)})
    sets = [ChannelSet(COUNTS, extensions=[receiver] * 6)]
    file = converted(sercel(sets, process=2))
    assert (scaled(file, 73)[0], scaled(file, 81)[0], scaled(file, 45, 69)[0]) == (
        1000.5,
        1300.5,
        30,
    )
    assert [column(file, at)[0] for at in (31, 39, 125, 131)] == [4, 500, 1, 600]
    assert info("in.dat")["start"] == "2024-03-05T10:20:30.123456Z"
    for process in (3, 4):
        save("done.segd", sercel(sets) + sercel(sets, process))
        refused("correlate done.segd --sweep pilot.npy -o no.sgy", "correlated")
    assert column(converted("done.segd"), 125) == [1] * 6 + [2] * 6


def test_early_sercel_swaps_mp_and_has_twos_complement():
    content = segd([ChannelSet(np.zeros((1, 4)))], revision=0, maker=13, code=8015)
    content = patched(content[:-10], 38, b"\x84\x00") + bytes.fromhex("FFFF FFFF 0001 8000 0000")
    assert_traces(converted(content), [[-0.5, 0.5, -16384, 0]])


def smartsolo(samples, serial, first_slice=0, point=0):
    """Slices of 50 samples, from a node that by default was not told its point."""
    stamps = [gps_us() + 100_000 * (first_slice + i) for i in range(len(samples))]
    unit = block({2: (serial, 4), 6: "01"})
    extensions = [block({1: (stamp, 8)}, 128) + unit for stamp in stamps]
    sets = [ChannelSet(samples, extensions=extensions, points=[point] * len(samples))]
    return segd(sets, maker=61, first={24: "02"}, extended=bytes(1024))


def cut_shot(names, seconds, length):
    save("shots.csv", f"shot,time\n1,2024-03-05T10:20:{30 + seconds}Z\n")
    return converted(names, f"--shots shots.csv --length {length}")


def test_a_swapped_node_is_one_receiver():
    save("8.Z.segd", smartsolo(COUNTS[:3], 8, point=5))
    save("9.Z.segd", smartsolo(COUNTS[3:], 9, first_slice=3, point=5))
    assert_traces(cut_shot("8.Z.segd 9.Z.segd", 0.25, 0.2), [COUNTS.ravel()[125:226]])


@pytest.mark.parametrize("copy", ["copy.sgy", "copy.su"])
def test_a_converted_node_is_one_receiver(copy):
    save("8.Z.segd", smartsolo(COUNTS, 8))
    lagwise(f"convert 8.Z.segd -o {copy}")
    assert_traces(cut_shot(copy, 0.25, 0.2), [COUNTS.ravel()[125:226]])


def test_relative_times_cannot_be_cut():
    save("in.segd", segd([ChannelSet(COUNTS)], revision=3.0, third={30: "01"}))
    save("shots.csv", "shot,time\n1,2024-03-05T10:20:30.01Z\n")
    refused("convert in.segd --shots shots.csv --length 0.02 -o no.sgy", "in.segd", "relative")


def test_a_clock_may_drift_by_half_a_sample_in_a_record():
    ramp = np.arange(44 * 250)
    for name, ppm in [("slow.mseed", 25), ("fast.mseed", 75)]:
        stamps = np.round(ramp[::44] * 2000 * (1 + ppm / 1e6)).astype(int).tolist()
        save(name, b"".join(map(mseed2, ramp.reshape(-1, 44), stamps)))
    true_places = (500 + np.arange(10001)) / (1 + 25e-6)
    np.testing.assert_allclose(cut_shot("slow.mseed", 1, 20).samples[0], true_places, atol=0.5)
    refused("convert fast.mseed --shots shots.csv --length 20 -o no.sgy", "XX.S1..DPZ", "drifts")


def test_stamps_that_jitter_make_one_run():
    records = [mseed2(row[:40], 80_000 * i + 100 * (i % 2)) for i, row in enumerate(COUNTS[:5])]
    assert_traces(converted(b"".join(records)), [COUNTS[:5, :40].ravel()])


def test_nodes_are_told_apart_by_serial_number_and_component():
    save("8.1.Z.segd", smartsolo(COUNTS[:3], 8))
    save("8.2.Z.segd", smartsolo(COUNTS[3:], 8, first_slice=3))
    save("8.1.E.segd", smartsolo(-COUNTS, 8))
    save("10.segd", smartsolo(2 * COUNTS, 10))
    file = cut_shot("10.segd 8.2.Z.segd 8.1.E.segd 8.1.Z.segd", 0.25, 0.2)
    assert_traces(file, np.outer([1, -1, 2], COUNTS.ravel()[125:226]))
    assert column(file, 29) == [12, 13, 1]


def test_fairfield_components_that_take_turns():
    unix_us = round(WHEN.timestamp() * 1e6)
    stamps = [block({33: (unix_us + 100_000 * i, 8)}, 64) for i in range(6)]
    sets = [
        ChannelSet(COUNTS * sensor, sensor=sensor, points=[1] * 6, extensions=stamps)
        for sensor in (2, 3)
    ]
    extended = block({48: "01", 49: (6, 4)}, 96)
    content = segd(sets, revision=1.6, maker=20, extended=extended, interleaved=True)
    # Each descriptor then counts one slice.
    content = patched(patched(content, 96 + 8, b"\0\1"), 128 + 8, b"\0\1")
    save("node.fcnt", content)
    assert_traces(cut_shot("node.fcnt", 0.25, 0.2), np.outer([2, 3], COUNTS.ravel()[125:226]))


def test_fairfield_slices_of_shots():
    shots = [block({1: (3, 4), 5: (200 + i, 4), 77: (70 + i, 4)}, 96) for i in range(6)]
    content = segd(
        [ChannelSet(COUNTS, extensions=shots)], revision=1.6, maker=20, extended=bytes(96)
    )
    file = converted(content)
    assert (column(file, 9, "i"), column(file, 17, "i")) == ([*range(70, 76)], [*range(200, 206)])
    assert info("in.dat")["records"] == 6


def test_revision_3_nodes_are_timed_by_their_traces():
    stamps = [block({1: (gps_us() + 100_000 * i, 8), 32: "42"}) for i in range(6)]
    save("node.segd", segd([ChannelSet(COUNTS, points=[5] * 6, extensions=stamps)], revision=3.0))
    assert_traces(cut_shot("node.segd", 0.25, 0.2), [COUNTS.ravel()[125:226]])


def test_damaged_segd():
    record = segd([ChannelSet(COUNTS)], 7)
    first, size = 128, 252
    damaged(record[:100], "channel set descriptor at offset 96")
    damaged(record[:-1], "trace 6 of the 6 in field record 7", "251 of its 252", "--salvage")
    damaged(record[:-size], "trace 6 of the 6", "is missing")
    damaged(record + bytes(100), f"offset {len(record)}", "--salvage")
    damaged(patched(record, 104, b"\0\5"), "more traces than")
    damaged(patched(record, 104, b"\x99\x99"), "trace 7 of the 9999")
    damaged(patched(record, 104, b"\0\x0a"), "not decimal")
    damaged(patched(record, first + 27, b"\xff\xff\xff"), "trace 1 of the 6", "cut short")
    damaged(patched(record, first + 3 * size + 3, b"\2"), "trace 4 of the 6", "--salvage")
    damaged(patched(record, 44, b"\0\2") + record, "where its trailer should be")
    damaged(patched(record, 2, b"\0"), "multiplexed")
    damaged(patched(patched(record, 27, b"\x99\xff"), 35, b"\xff\xff"), "limit is 65535")
    third = segd([ChannelSet(COUNTS)], revision=3.0, third={9: (1 << 50, 8)})
    assert len(converted(third * 2).samples) == 12
    damaged(patched(third, 192 + 44, b"\xff" * 4), "4294967295 samples")

    file = converted(record + record[:-300], "--salvage")
    assert_traces(file, [*COUNTS, *COUNTS[:4]])
    assert "10 whole traces, and left 204 bytes" in file.messages


# SEG-2


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("code", [1, 2, 3, 4, 5])
def test_seg2_sample_formats_are_descaled(code, order):
    values = np.round(noise(2, 36) * np.geomspace(1, 5e3 if code == 1 else 1e8, 36))
    each = [["DESCALING_FACTOR 2.5E-004"], []]
    file = converted(seg2(values, code, order, TIMED, each))
    held = [seg2_samples(row, code, order)[1] for row in values]
    assert_traces(file, [held[0] * 2.5e-4, held[1]])


def test_seg2_keywords():
    strings = ["sample_interval\t0,0005", "DELAY -0.02", "STACK 4", "SOURCE_LOCATION 10 20 3"]
    strings += ["SHOT_SEQUENCE_NUMBER 12", "SOURCE_STATION_NUMBER 1001"]
    each = [
        ["TRACE_TYPE SWEEP", "CHANNEL_NUMBER 24"],
        ["TRACE_TYPE DEAD"],
        ["RECEIVER_LOCATION 40.0 60.0", "RECEIVER VERTICAL_GEOPHONE 1"],
    ]
    dates = ["ACQUISITION_DATE 29/feb/24", "ACQUISITION_TIME 1:02:03.5 PM"]
    traces = [COUNTS[0, :20], *COUNTS[1:3]]
    content = seg2(traces, strings=strings, each=each, file_strings=dates)
    file = converted("-", input=content * 2)
    assert_traces(file, traces * 2)
    assert (column(file, 13, "i"), column(file, 29)) == ([24, 2, 3] * 2, [6, 2, 12] * 2)
    assert [field(file.headers[2], at, "i") for at in (9, 17, 37)] == [12, 1001, 50]
    assert [field(file.headers[2], at) for at in (31, 109, 117)] == [4, -20, 500]
    facts = info("-", input=content * 2)
    assert (facts["records"], facts["start"]) == (2, "2024-02-29T13:02:03.5Z")


def test_shots_are_cut_from_seg2_by_its_time_and_delay():
    dates = ["ACQUISITION_DATE 05/03/2024", "ACQUISITION_TIME 10:20:30"]
    save("long.seg2", seg2([COUNTS.ravel()], strings=[*TIMED, "DELAY -0.1"], file_strings=dates))
    assert_traces(cut_shot("long.seg2", 0.25, 0.2), [COUNTS.ravel()[175:276]])


def test_damaged_seg2():
    content = seg2(COUNTS, strings=TIMED)
    pointers = struct.unpack_from("<6I", content, 32)
    damaged(content[:40], "ends within the file block")
    damaged(content[:-1], f"trace 6 of 6, at offset {pointers[5]}", "cut short", "--salvage")
    damaged(patched(content, 6, b"\5"), "counts 5 traces, but another")
    damaged(patched(content, 6, b"\xff\xff"), "65535 traces")
    damaged(patched(content, 36, content[32:36]), "trace 2 of 6", "overlaps")
    damaged(patched(content, 36, b"\xff" * 4), "trace 2 of 6", "is missing")
    damaged(patched(content, pointers[2] + 8, b"\xff" * 4), "trace 3 of 6", "4294967295 samples")
    damaged(patched(content, pointers[2] + 8, b"\x28"), "40 samples in 200 bytes")
    damaged(patched(content, pointers[2] + 12, b"\7"), "format 7")
    damaged(content + b"more than padding", f"offset {len(content)}")
    damaged(seg2(COUNTS, strings=["DESCALING_FACTOR 1.0.0"]), 'DESCALING_FACTOR "1.0.0"')
    assert_traces(converted(content[:-1], "--salvage"), COUNTS[:5])
    # The size of the data is not needed where the samples fill their place.
    for size in (b"\x32", b"\xff"):
        wrong = patched(patched(content, pointers[2] + 4, size), pointers[5] + 4, size)
        assert_traces(converted(wrong), COUNTS)


# miniSEED


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("encoding", ["INT16", "INT32", "FLOAT32", "FLOAT64", "STEIM1", "STEIM2"])
def test_miniseed_encodings(encoding, order):
    dtype = {"INT16": "i2", "FLOAT32": "f4", "FLOAT64": "f8"}.get(encoding, "i4")
    # Differences of every width.
    samples = (noise(3000) * np.geomspace(1, 5e3 if dtype == "i2" else 5e7, 3000)).astype(dtype)
    content = mseed_by_obspy(samples[:1000], encoding, order)
    content += mseed_by_obspy(samples[1000:], encoding, order, reclen=4096, late=2)
    assert_traces(converted(content), [samples])
    if encoding.startswith("STEIM") and platform.machine() == "x86_64":
        assert_traces(converted(content, env=os.environ | {"LAGWISE_ISA": "sse4"}), [samples])


def test_miniseed_3():
    counts = COUNTS.astype("i4").ravel()
    frames = mseed_by_obspy(counts[:100], reclen=512)[64:]
    parts = [(frames, 100, 11), (counts[100:150].astype("<i2").tobytes(), 50, 1)]
    parts += [(counts[150:200].astype("<i4").tobytes(), 50, 3), (b"", 0, 3)]
    parts += [(counts[200:].astype("<f8").tobytes(), 100, 5)]
    starts = 7 + 2_000_000 * np.array([0, 100, 150, 200, 200])
    records = [
        mseed3(*part, rate=-0.002, nanoseconds=int(start), extra=b"{}")
        for part, start in zip(parts, starts, strict=True)
    ]
    content = b"".join(records)
    assert_traces(converted(content), [counts])
    assert info("in.dat")["start"] == "2024-03-05T10:20:30.000000007Z"
    damaged(content[:-1] + b"\1", f"offset {len(content) - len(records[-1])}", "CRC")
    damaged(patched(content, 36, b"\xff" * 4), "offset 0", "limit")


def test_miniseed_channels_that_take_turns_in_both_versions():
    counts = np.round(noise(3, 44_000) * 100)
    records = [
        mseed2(counts[channel, at : at + 44], 2000 * at, f"S{channel}")
        for at in range(0, 43_956, 44)
        for channel in range(3)
    ]
    save("a.mseed", b"".join(records))
    assert_traces(converted("a.mseed"), counts[:, :43_956])
    last = counts[1, 43_956:].astype("<i4").tobytes()
    save("b.mseed", mseed3(last, 44, 3, nanoseconds=43_956 * 2_000_000))
    assert_traces(cut_shot("a.mseed b.mseed", 15, 4), counts[:, 7500:9501])
    save("shots.csv", "shot,time\n1,2024-03-05T10:21:57.5Z\n")
    file = converted("a.mseed b.mseed", "--shots shots.csv --length 0.45")
    assert column(file, 29) == [2, 12, 2]
    np.testing.assert_array_equal(file.samples[1], counts[1, 43_750:43_976])


def test_miniseed_records_are_put_in_the_order_of_time():
    records = [mseed2(row[:40], 80_000 * i) for i, row in enumerate(COUNTS)]
    file = converted(b"".join(records[i] for i in (5, 2, 0, 3, 1)))
    assert_traces(file, [COUNTS[:4, :40].ravel(), COUNTS[5, :40]])


def test_miniseed_times_and_rates():
    def facts(*records):
        return info("-", input=b"".join(records))

    row = COUNTS[0, :40]
    assert facts(mseed2(row, 1234, correction=-15))["start"] == "2024-03-05T10:20:29.999734Z"
    assert facts(mseed2(row, correction=15, flags=2))["start"] == "2024-03-05T10:20:30Z"
    assert facts(mseed2(row, rate=(-10, 1), actual_rate=0.1))["interval_us"] == 1e7
    assert facts(mseed2(row, rate=(32000, -80), actual_rate=400.5))["interval_us"] == 1e6 / 400.5
    # Stamps that are rounded to 0.1 ms do not break a run, but one missing sample does.
    rounded = [mseed2(row[:39], 39 * 250 * i, rate=(4000, 1), exact=False) for i in range(9)]
    assert facts(*rounded)["traces"] == 1
    assert (
        facts(mseed2(row), mseed2([], 5), mseed2(row, 80_000), mseed2(row, 162_000))["traces"] == 2
    )


def test_a_drifting_clock_starts_new_runs_before_its_error_adds_up():
    # Each record is only 30 us late for the one before.
    content = b"".join(mseed2(COUNTS[0, :40], 80_030 * i) for i in range(40))
    assert [len(trace) for trace in converted(content).samples] == [160] * 10
    assert info("in.dat")["end"] == "2024-03-05T10:20:33.19908Z"


def test_miniseed_text_is_left_out_with_a_warning():
    file = converted(mseed2([1, 2], channel="LOG", encoding=0) + mseed2(COUNTS[0, :40]))
    assert_traces(file, [COUNTS[0, :40]])
    assert "1 record(s) with text" in file.messages
    assert "XX.S1..LOG" in file.messages


def test_damaged_miniseed():
    counts = np.round(noise(1000) * 900).astype("i4")
    content = mseed_by_obspy(counts)
    lengths = [field(content, at + 31) for at in range(0, len(content), 256)]
    wrong_sum = patched(content, 256 + 75, bytes([content[256 + 75] ^ 1]))
    damaged(content[:-10], f"offset {len(content) - 256}", "246 of its 256", "--salvage")
    damaged(wrong_sum, "offset 256", "last sample", "--salvage")
    damaged(patched(content, 256 + 30, b"\xff\xff"), "offset 256", "65535 samples")
    damaged(patched(content, 256 + 30, b"\1\0"), "offset 256", "fewer samples")
    damaged(patched(content, 256 + 54, b"\x09"), "offset 256", "has another within")
    damaged(patched(content, 256 + 54, b"\x40"), "offset 256", "limit")
    damaged(patched(content, 256 + 50, b"\0\x30"), "offset 256", "blockettes")
    damaged(patched(content, 256 + 52, b"\x10"), "offset 256", "encoding 16")
    damaged(content + bytes(512), f"offset {len(content)}", "no miniSEED header")
    for broken in (wrong_sum, content[:400] + content[512:]):
        file = converted(broken, "--salvage")
        assert_traces(file, [counts[: lengths[0]], counts[sum(lengths[:2]) :]])
        assert "offset 256" in file.messages


# The jobs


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
