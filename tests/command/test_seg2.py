"""SEG-2, written from the description of the standard."""

import struct

import numpy as np
import pytest
from conversions import COUNTS, TIMED, assert_traces, column, converted, cut_shot, damaged, patched
from harness import (
    field,
    info,
    noise,
    save,
)
from recorder_files import (
    seg2,
    seg2_samples,
)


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
    damaged(content[:40], "file block")
    damaged(content[:-1], "trace 6 of 6", f"offset {pointers[5]}", "--salvage")
    damaged(patched(content, 6, b"\5"), "5 traces", f"offset {pointers[5]}")
    damaged(patched(content, 6, b"\xff\xff"), "65535 traces")
    damaged(patched(content, 36, content[32:36]), "trace 2 of 6", "overlaps")
    damaged(patched(content, 36, b"\xff" * 4), "trace 2 of 6", "missing")
    damaged(patched(content, pointers[2] + 8, b"\xff" * 4), "trace 3 of 6", "4294967295 samples")
    damaged(patched(content, pointers[2] + 8, b"\x28"), "40 samples", "200 bytes")
    damaged(patched(content, pointers[2] + 12, b"\7"), "format 7")
    damaged(content + b"more than padding", f"offset {len(content)}")
    damaged(seg2(COUNTS, strings=["DESCALING_FACTOR 1.0.0"]), 'DESCALING_FACTOR "1.0.0"')
    assert_traces(converted(content[:-1], "--salvage"), COUNTS[:5])
    # The size of the data is not needed where the samples fill their place.
    for size in (b"\x32", b"\xff"):
        wrong = patched(patched(content, pointers[2] + 4, size), pointers[5] + 4, size)
        assert_traces(converted(wrong), COUNTS)
