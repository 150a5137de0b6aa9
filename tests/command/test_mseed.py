"""miniSEED, against ObsPy's files and readings, and written from the standard."""

import os
from pathlib import Path

import numpy as np
import obspy
import pytest
from conversions import (
    COUNTS,
    assert_traces,
    by_obspy,
    column,
    converted,
    cut_shot,
    damaged,
    mseed_by_obspy,
    patched,
)
from harness import (
    OLDER_ISAS,
    field,
    info,
    noise,
    refused,
    save,
    says,
)
from recorder_files import (
    mseed2,
    mseed3,
)

OBSPY_DATA = Path(obspy.__file__).parent / "io/mseed/tests/data"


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


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("encoding", ["INT16", "INT32", "FLOAT32", "FLOAT64", "STEIM1", "STEIM2"])
def test_miniseed_encodings(encoding, order):
    dtype = {"INT16": "i2", "FLOAT32": "f4", "FLOAT64": "f8"}.get(encoding, "i4")
    # Differences of every width.
    samples = (noise(3000) * np.geomspace(1, 5e3 if dtype == "i2" else 5e7, 3000)).astype(dtype)
    content = mseed_by_obspy(samples[:1000], encoding, order)
    content += mseed_by_obspy(samples[1000:], encoding, order, reclen=4096, late=2)
    assert_traces(converted(content), [samples])
    for isa in OLDER_ISAS if encoding.startswith("STEIM") else []:
        assert_traces(converted(content, env=os.environ | {"LAGWISE_ISA": isa}), [samples])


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
    assert says(file.messages, "1 record", "XX.S1..LOG")


def test_damaged_miniseed():
    counts = np.round(noise(1000) * 900).astype("i4")
    content = mseed_by_obspy(counts)
    lengths = [field(content, at + 31) for at in range(0, len(content), 256)]
    wrong_sum = patched(content, 256 + 75, bytes([content[256 + 75] ^ 1]))
    damaged(content[:-10], f"offset {len(content) - 256}", "246", "--salvage")
    damaged(wrong_sum, "offset 256", "last sample", "--salvage")
    damaged(patched(content, 256 + 30, b"\xff\xff"), "offset 256", "65535 samples")
    damaged(patched(content, 256 + 30, b"\1\0"), "offset 256", "fewer samples")
    damaged(patched(content, 256 + 54, b"\x09"), "offset 256", "512 bytes")
    damaged(patched(content, 256 + 54, b"\x40"), "offset 256", "limit")
    damaged(patched(content, 256 + 50, b"\0\x30"), "offset 256", "blockettes")
    damaged(patched(content, 256 + 52, b"\x10"), "offset 256", "encoding 16")
    damaged(content + bytes(512), f"offset {len(content)}", "header")
    for broken in (wrong_sum, content[:400] + content[512:]):
        file = converted(broken, "--salvage")
        assert_traces(file, [counts[: lengths[0]], counts[sum(lengths[:2]) :]])
        assert "offset 256" in file.messages
