"""Headers that change what the samples mean or where they are: the right traces, or a stop."""

import bz2
import gzip
import io
import lzma
import zipfile
from pathlib import Path

import numpy as np
import pytest
from harness import field, info, lagwise, load, noise, refused, save, says, segy_bytes, su_bytes
from numpy.testing import assert_allclose, assert_array_equal

TYPES = {".sgy": "segy", ".su": "su", ".npy": "npy"}
REVISION_2 = {3501: ("B", 2)}


def sources(name, content):
    save(name, content)
    return [(name, {}), (f"- --input-type {TYPES[Path(name).suffix]}", {"input": content})]


def assert_gives(name, content, traces, flags="", warns=(), rtol=0):
    """From disk and from a pipe. It leaves out.su."""
    for source, options in sources(name, content):
        message = lagwise(
            f"convert {source} {flags} --quiet -o out.su --overwrite", **options
        ).stderr
        assert says(message, *warns) if warns else not message
        for found, expected in zip(load("out.su").samples, traces, strict=True):
            assert_allclose(found, np.float32(expected), rtol=rtol)


def assert_stops(name, content, *phrases, flags=""):
    for source, options in sources(name, content):
        refused(f"convert {source} {flags} -o refused.su", *phrases, **options)


def with_blocks(content, blocks):
    return content[:3600] + blocks + content[3600:]


def as_ibm(values):
    """IBM words, in an array that claims to hold floats."""
    size = np.abs(values).astype(float)
    exponent = -(-np.frexp(size)[1] // 4)
    words = (values < 0) * 2**31 + (exponent + 64) * 2**24 + size / 16.0**exponent * 2**24
    return words.astype("u4").view("f4")


def test_the_weighting_factor_scales_integers_only():
    counts = np.round(noise(3, 50) * 3000)
    fields = [{169: n} for n in (0, 12, -3)]
    content = segy_bytes(counts, fields=fields, dtype="i2")
    assert_gives("in.sgy", content, counts * [[1], [2**-12], [8]])
    assert [field(header, 169, order="=") for header in load("out.su").headers] == [0, 0, 0]
    assert_gives("in.sgy", segy_bytes(counts, fields={169: 9999}), counts)
    absurd = segy_bytes(counts, fields=[{}, {169: 9999}, {}], dtype="i4")
    assert_stops("in.sgy", absurd, "trace 2", "9999", "--ignore-weighting")
    assert_gives("in.sgy", absurd, counts, "--ignore-weighting")


@pytest.mark.parametrize("revision", [1, 2])
@pytest.mark.parametrize(("stated", "present"), [(1, 0), (3, 1), (0, 2), (1, 2)])
def test_a_wrong_count_of_extended_texts(revision, stated, present):
    traces = noise(6, 740)  # each as long as a block of text
    content = segy_bytes(traces, binary={3501: ("B", revision), 3505: stated})
    content = with_blocks(content, b"C 1 more".ljust(3200) * present)
    assert_gives("in.sgy", content, traces, warns=["binary header"])
    lagwise("convert in.sgy -o out.sgy")
    assert field(Path("out.sgy").read_bytes(), 3505) == present


def test_a_first_trace_offset_that_hides_a_trace():
    traces = noise(4, 100)
    content = segy_bytes(traces, binary=REVISION_2 | {3521: ("Q", 3600 + 640)})
    assert_gives("in.sgy", content, traces, warns=["binary header"])


@pytest.mark.parametrize("fields", [{}, {115: 0, 117: 0}], ids=["filled", "blank"])
def test_extended_texts_of_revision_0_need_not_be_printable(fields):
    traces = noise(6, 300)
    blocks = (b"C 1 more".ljust(1600) + bytes(range(200)) * 8) * 3
    content = segy_bytes(traces, fields=fields, binary={3501: 0, 3503: 0, 3505: 3})
    assert_gives("in.sgy", with_blocks(content, blocks), traces)


@pytest.mark.parametrize(
    "counts",
    [{3513: ("Q", 2)}, {3513: ("Q", 2), 3529: ("i", -1)}, {3513: ("Q", 9)}, {3529: ("i", 1)}],
    ids=str,
)
@pytest.mark.parametrize("fields", [{}, {115: 0, 117: 0}], ids=["filled", "blank"])
def test_counts_never_hide_traces(counts, fields):
    traces = noise(6, 740)
    content = segy_bytes(traces, fields=fields, binary=REVISION_2 | counts)
    assert_stops("in.sgy", content, "--salvage")
    assert_gives("in.sgy", content, traces, "--salvage", ["6 whole"])
    lagwise("convert in.sgy --salvage -o out.sgy")
    assert info("out.sgy")["traces"] == 6


def test_a_stale_length_in_the_binary_header_yields_to_the_traces():
    traces = noise(6, 260)  # also the size of twelve traces of 100
    assert_gives("in.sgy", segy_bytes(traces, binary={3221: 100}), traces)
    assert_gives("in.sgy", segy_bytes(traces, binary={3221: 580}), traces)


@pytest.mark.parametrize("interval", [2000, 0])
def test_trace_headers_that_lie_by_a_whole_trace_hide_none(interval):
    traces = noise(6, 100)
    assert_gives(
        "in.sgy", segy_bytes(traces, fields={115: 260, 117: interval}, binary={3503: 0}), traces
    )


def test_files_that_were_joined_are_not_read_as_one():
    content = segy_bytes(noise(3, 840), text=b"C 1")  # a file header is as long as a trace
    assert_stops("in.sgy", content * 2, "trace 4", "joined")


@pytest.mark.parametrize("name", ["in.sgy", "in.su", "in.npy"])
@pytest.mark.parametrize(
    "ending", [-1, -500, b"\n", bytes(4096), b"junk" * 900], ids=lambda e: str(e)[:9]
)
def test_salvage_takes_the_whole_traces_and_says_what_it_left(name, ending):
    traces = noise(5, 150)
    np.save(array := io.BytesIO(), traces)
    content = {"in.sgy": segy_bytes(traces), "in.su": su_bytes(traces), "in.npy": array.getvalue()}[
        name
    ]
    if isinstance(ending, int):
        content, whole, left = content[:ending], 4, (600 if name == "in.npy" else 840) + ending
    else:
        content, whole, left = content + ending, 5, len(ending)
    assert_stops(name, content, "--salvage")
    warns = [f" {whole} whole", f" {left} byte"]
    assert_gives(name, content, traces[:whole], "--salvage", warns)


def test_salvage_follows_lengths_that_vary():
    traces = [noise(length) for length in (100, 100, 50, 150, 300)]
    content = segy_bytes(traces, binary={3503: 0})
    assert_gives("in.sgy", content[:-8], traces[:4], "--salvage", ["4 whole"])
    content = segy_bytes([*traces[:2], traces[4]], binary={3503: 0})
    assert_gives("in.sgy", content[:-8], traces[:2], "--salvage", ["2 whole"])


@pytest.mark.parametrize("fields", [{}, {117: 0}, {115: 0, 117: 0}], ids=str)
@pytest.mark.parametrize("count", [1, 5])
def test_salvage_does_not_excuse_a_wrong_sample_format(fields, count):
    traces = noise(count, 400)
    content = segy_bytes(traces, fields=fields, binary={3225: 3})
    assert_stops("in.sgy", content, "--sample-format", flags="--salvage")
    content = segy_bytes(traces, fields=fields) + b"\n"
    assert_gives("in.sgy", content, traces, "--salvage", [" 1 byte"])


def test_salvage_keeps_a_trace_with_a_blank_header():
    traces = noise(5, 100)
    content = segy_bytes(traces, fields=[{}, {115: 0, 117: 0}, {115: 0, 117: 0}, {}, {}])
    assert_gives("in.sgy", content[:-8], traces[:4], "--salvage", ["4 whole"])


@pytest.mark.parametrize(("name", "make"), [("in.sgy", segy_bytes), ("in.su", su_bytes)])
@pytest.mark.parametrize("added", [b"", bytes(300)], ids=["lost", "added"])
@pytest.mark.parametrize("trace", [2, 5])
def test_salvage_stops_at_damage_in_the_middle(name, make, added, trace):
    content = make(noise(6, 100))
    at = len(content) - (6 - trace) * 640 - 200
    content = content[:at] + added + content[at + 100 :]
    assert_stops(name, content, f"in trace {trace}", flags="--salvage")


@pytest.mark.parametrize(("name", "make"), [("in.sgy", segy_bytes), ("in.su", su_bytes)])
def test_samples_that_are_not_ieee(name, make):
    traces = 500 * noise(2, 2000)
    assert_stops(name, make(as_ibm(traces)), "--sample-format ibm")
    assert_gives(name, make(as_ibm(traces)), traces, "--sample-format ibm", rtol=1e-6)
    counts = traces.astype("i4")
    assert_stops(name, make(counts.view("f4")), "--sample-format int32")
    swapped = make(counts.astype("f4").byteswap(), "<")
    assert_stops(name, swapped, "--sample-byte-order big")
    assert_gives(name, swapped, counts, "--sample-byte-order big")


def test_sound_ieee_samples_are_never_suspected():
    x, t = noise(4000), np.arange(4000)
    kinds = [
        np.round(3 * x), np.round(3e4 * x), np.sign(x), x * 1e-30, x * 1e-41, x * 1e-44, 1000 + x,
        np.where(t < 3900, 0, x), np.sin(np.pi * t / 10), np.clip(x, -0.1, 0.1), 0 * x + 1e-40,
        np.where(t < 2000, 1500 + t / 4, 2400 + t), np.where(t % 3, np.nan, x), t - 1000,
    ]  # fmt: skip
    for values in kinds:
        save("in.sgy", segy_bytes([values]))
        lagwise("convert in.sgy -o out.npy --overwrite")
        assert_array_equal(np.load("out.npy")[0], np.float32(values))


def test_a_blank_interval_is_not_evidence():
    fields = [{117: 0}] * 99 + [{117: 500}]
    for name, make in [("in.sgy", segy_bytes), ("in.su", su_bytes)]:
        save(name, make(noise(100, 30), interval=0, fields=fields))
        assert info(name)["interval_us"] == 500


def test_other_formats_are_named():
    content = segy_bytes(noise(4, 500))
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as file:
        file.writestr("a.sgy", content)
    for packed, words in [
        (gzip.compress(content, mtime=0), "gzip -dc"),
        (bz2.compress(content), "bzip2 -dc"),
        (lzma.compress(content), "xz -dc"),
        (archive.getvalue(), "unzip"),
        (b"\x89HDF\r\n\x1a\n" + bytes(5000), "HDF5"),
    ]:
        assert_stops("in.sgy", packed, words)
        assert_stops("in.su", packed, words)
        save("in.other", packed)
        refused("info in.other", words)


def test_su_may_start_with_the_signature_of_gzip():
    traces = noise(3, 50)
    assert_gives("in.su", su_bytes(traces, fields={1: ("i", 0x088B1F)}), traces)


def test_a_name_that_tells_nothing_leaves_it_to_the_content():
    save("tape.001", segy_bytes(noise(3, 50), text=bytes(3200)))
    assert info("tape.001")["type"] == "segy"
    save("tape.002", su_bytes(noise(30, 50)))
    refused("info tape.002", "--input-type", status=2)
