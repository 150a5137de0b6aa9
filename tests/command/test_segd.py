"""SEG-D, written from the descriptions of the standard and of its vendors."""

import struct

import numpy as np
import pytest
from conversions import COUNTS, assert_traces, column, converted, cut_shot, damaged, patched, scaled
from harness import (
    info,
    lagwise,
    noise,
    refused,
    save,
    says,
)
from recorder_files import (
    WHEN,
    ChannelSet,
    block,
    gps_us,
    segd,
    segd_label,
    segd_samples,
)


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
    damaged(record[:100], "offset 96")
    damaged(record[:-1], "trace 6 ", "field record 7", "251", "252", "--salvage")
    damaged(record[:-size], "trace 6 ", "missing")
    damaged(record + bytes(100), f"offset {len(record)}", "--salvage")
    damaged(patched(record, 104, b"\0\5"), "channel sets")
    damaged(patched(record, 104, b"\x99\x99"), "trace 7 of the 9999")
    damaged(patched(record, 104, b"\0\x0a"), "decimal")
    damaged(patched(record, first + 27, b"\xff\xff\xff"), "trace 1 of the 6", "cut short")
    damaged(patched(record, first + 3 * size + 3, b"\2"), "trace 4 of the 6", "--salvage")
    damaged(patched(record, 44, b"\0\2") + record, "trailer")
    damaged(patched(record, 2, b"\0"), "multiplexed")
    damaged(patched(patched(record, 27, b"\x99\xff"), 35, b"\xff\xff"), "65535")
    third = segd([ChannelSet(COUNTS)], revision=3.0, third={9: (1 << 50, 8)})
    assert len(converted(third * 2).samples) == 12
    damaged(patched(third, 192 + 44, b"\xff" * 4), "4294967295 samples")

    file = converted(record + record[:-300], "--salvage")
    assert_traces(file, [*COUNTS, *COUNTS[:4]])
    assert says(file.messages, " 10 ", "204 bytes")
