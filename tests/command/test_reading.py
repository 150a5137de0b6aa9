"""Files as they come, from disk and through pipes."""

import csv
import io
import os
from pathlib import Path

import numpy as np
import pytest
from harness import (
    DATA,
    assert_correlation,
    field,
    info,
    lagwise,
    load,
    noise,
    outside,
    pack,
    refused,
    save,
    segy_bytes,
    su_bytes,
)

TABLE = DATA / "segy/expected.tsv"
ROWS = (
    list(csv.DictReader(TABLE.read_text().splitlines(), delimiter="\t")) if TABLE.exists() else []
)
REFUSALS = {
    "Format4msb.sgy": ["format 4", "obsolete"],
    "made_truncated.sgy": ["trace 3", "100 bytes"],
}


def both_ways(name, content):
    """Saves the file, and returns the arguments that read it from disk and from a pipe."""
    save(name, content)
    kind = {".sgy": "segy", ".su": "su", ".npy": "npy"}[Path(name).suffix]
    return [(name, {}), (f"- --input-type {kind}", {"input": content})]


def assert_reads_as(name, content, traces, flags=""):
    for source, options in both_ways(name, content):
        found = info(*f"{source} {flags}".split(), **options)
        values = np.concatenate(traces).astype(float)
        assert (found["traces"], found["samples"]) == (len(traces), len(values))
        assert found["rms"] == pytest.approx(np.sqrt(np.mean(values**2)), rel=1e-12)


def assert_refused(name, content, *phrases):
    for source, options in both_ways(name, content):
        refused(f"info {source}", *phrases, **options)


def test_the_table_of_outside_files_is_whole():
    assert {row["file"] for row in ROWS} == set(os.listdir(outside("segy"))) - {TABLE.name}


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["file"])
def test_outside_file(row):
    name, content = row["file"], outside("segy/" + row["file"]).read_bytes()
    if name in REFUSALS:
        return assert_refused(name, content, *REFUSALS[name])
    traces = int(row["traces"])
    lengths = [int(length) for length in row["samples_per_trace"].split(",") if length != "-"]
    save("one.txt", "1")
    for source, options in both_ways(name, content):
        found = info(*source.split(), **options)
        assert found["traces"] == traces
        assert found["samples"] == (lengths[0] * traces if len(lengths) == 1 else sum(lengths))
        assert found["byte_order"] == row["endian"]
        interval = None if row["dt_us"] == "unknown" else pytest.approx(float(row["dt_us"]))
        assert found["interval_us"] == interval
        finite = found["samples"] - found["non_finite"]
        assert (found["mean"] or 0) * finite == pytest.approx(float(row["sum_f64"]), rel=1e-9)
        assert (found["rms"] or 0) ** 2 * finite == pytest.approx(float(row["sumsq_f64"]), rel=1e-9)

        run = lagwise(f"correlate {source} --sweep one.txt -o out.sgy --overwrite", **options)
        assert ("--interval" in run.stderr) == ("dt conflict" in row["note"])
        copy = info("out.sgy")
        assert (copy["samples"], copy["interval_us"]) == (found["samples"], interval)
        if traces and not found["non_finite"]:
            assert copy["rms"] == pytest.approx(found["rms"], rel=1e-6)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("dtype", ["i2", "i4", "f4", "f8"])
def test_sample_formats(pilot, order, dtype):
    traces = np.round(noise(3, 101) * 3000)
    save("IN.SEGY", segy_bytes(traces, order, dtype=dtype))
    lagwise("correlate IN.SEGY --sweep pilot.npy -o out.su")
    assert_correlation(load("out.su").samples, traces, pilot)


def test_lengths_that_vary_only_deep_in_the_file():
    traces = [noise(length) for length in [100] * 2000 + [50, 150] + [100] * 5]
    assert_reads_as("in.sgy", segy_bytes(traces, binary={3503: 0}), traces)


def test_trace_headers_that_lie_yield_to_the_binary_header():
    traces = noise(9, 75)
    for fixed in (0, 1):
        content = segy_bytes(traces, fields={115: 462}, binary={3503: fixed})
        assert_reads_as("in.sgy", content, traces)


@pytest.mark.parametrize("lie", [{}, {115: 9999}])
def test_a_pipe_longer_than_the_look_ahead(lie):
    traces = list(noise(2, 30000)) * 150 + ([] if lie else [noise(77)])
    content = segy_bytes(traces, fields=lie, binary={3503: 0, 3221: 30000 if lie else 77})
    assert_reads_as("in.sgy", content, traces)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(("count", "length"), [(1, 257), (3, 257), (31, 8), (62, 8), (1, 2048)])
@pytest.mark.parametrize("size", [1e-30, 1, 1e33])
def test_su_byte_order(order, count, length, size):
    traces = noise(count, length) * np.float32(size)
    assert_reads_as("in.su", su_bytes(traces, order), traces)


def test_su_that_reads_both_ways_asks():
    content = su_bytes(np.zeros((2, 257)))
    assert_refused("in.su", content, "--byte-order")
    assert info("in.su", "--byte-order", "little")["interval_us"] == 2000


def test_ieee_samples_labelled_ibm():
    traces = noise(2, 900)
    assert_refused("in.sgy", segy_bytes(traces, binary={3225: 1}), "--sample-format")
    assert_reads_as("in.sgy", segy_bytes(traces, binary={3225: 1}), traces, "--sample-format ieee")
    for encoding in ("ascii", "cp037"):
        content = segy_bytes(traces, binary={3225: 1}, text="C 1 ieee".encode(encoding))
        assert_reads_as("in.sgy", content, traces)
        assert "IEEE" in lagwise("info in.sgy").stderr


def test_overrides_replace_wrong_headers():
    traces = noise(3, 50)
    content = segy_bytes(traces, "<", fields={115: 7}, binary={3221: 9, 3225: 0})
    assert_refused("in.sgy", content, "--sample-format")
    flags = "--samples 50 --sample-format ieee --byte-order little --interval 0.5"
    assert_reads_as("in.sgy", content, traces, flags)
    assert info("in.sgy", *flags.split())["interval_us"] == 500


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("counts", [(0, 2), (3, 2), (3, -1)], ids=str)
def test_revision_2_parts_are_carried_over(pilot, order, counts):
    traces, text, trailer = noise(3, 60), b"T" * 3200 + b"gap!", b"E" * 6400
    binary = {3501: ("B", 2), 3505: 1, 3507: 1, 3513: ("Q", counts[0]), 3521: ("Q", 6804)}
    binary |= {3529: ("i", counts[1]), 3297: ("I", 0x01020304)}
    content = segy_bytes(traces, order, binary=binary)[:3600] + text
    for trace, kind in zip(traces, (1, 4, 1), strict=True):
        plain = su_bytes([trace], order, fields={29: kind})
        content += plain[:240] + pack(240, {1: ("Q", 77), 137: ("I", 60)}, order) + plain[240:]
    for source, options in both_ways("in.sgy", content + trailer):
        out = lagwise(f"correlate {source} --sweep pilot.npy -o - --drop-aux", **options).stdout
        assert out[3600:6804] == text and out[6804 + 2 * (480 + 84) :] == trailer
        assert field(out, 3513, "Q", order) == (2 if counts[1] < 0 else 0)
        assert field(out, 3297, "I", order) == 0x01020304
        extension = out[6804 + 240 :]
        assert (field(extension, 1, "Q", order), field(extension, 137, "I", order)) == (77, 21)
        assert_correlation(np.frombuffer(out, order + "f4", 21, 6804 + 480), traces[0], pilot)
        assert info("-", "--input-type", "segy", input=out)["traces"] == 2


@pytest.mark.parametrize("count", [1, 16448, -1])
def test_revision_0_may_hold_junk_for_its_count_of_extended_texts(pilot, count):
    traces = noise(6, 740)  # each as long as a block of text
    assert_reads_as("in.sgy", segy_bytes(traces, binary={3501: 0, 3503: 0, 3505: count}), traces)
    lagwise("correlate in.sgy --sweep pilot.npy -o out.sgy")
    assert field(load("out.sgy").start, 3505) == 0


@pytest.mark.parametrize("encoding", ["ascii", "cp037"])
@pytest.mark.parametrize("padding", " \0")
def test_revision_0_may_have_extended_text(encoding, padding):
    traces, text = noise(6, 740), "C 1 more\r\n".ljust(3200, padding).encode(encoding)
    content = segy_bytes(traces, binary={3501: 0, 3505: 1})
    assert_reads_as("in.sgy", content[:3600] + text + content[3600:], traces)


@pytest.mark.parametrize("length", [50, 3001])
def test_a_wrong_extension_is_named(length):
    traces = noise(4, length)
    for text in (b"", "C 1".ljust(3200).encode("cp037")):
        assert_refused("in.su", segy_bytes(traces, text=text), "SEG-Y", "--input-type segy")
    assert_refused("in.su", segy_bytes(traces, text=bytes(3200)), "--input-type")
    assert_refused("in.sgy", su_bytes(traces), "--input-type")
    assert info("in.sgy", "--input-type", "su")["traces"] == 4


def test_files_cut_short():
    traces = noise(3, 100)
    assert_refused("in.sgy", segy_bytes(traces)[:-100], "trace 3", " 100 bytes")
    assert_refused("in.sgy", segy_bytes(traces, binary={3503: 0})[:-600], "trace 3", "600 bytes")
    assert_refused("in.su", su_bytes(traces)[:-4], "trace 3", " 4 bytes")
    assert_refused("in.su", su_bytes(traces[:1], ">")[:-4], "trace 1", " 4 bytes")
    assert_refused("in.sgy", segy_bytes(traces)[:3000], "cut short")
    assert_refused("in.npy", npy_bytes(traces)[:-10], "trace 3", " 10 bytes")


def test_npy_headers_that_other_writers_make():
    def save_with(descr, order):
        text = f"{{'descr': '{descr}', 'fortran_order':\t{order}, 'shape': (2,\n\t3)}}\n".encode()
        values = np.arange(6, dtype=descr).tobytes()
        save("in.npy", b"\x93NUMPY\x01\x00" + bytes([len(text), 0]) + text + values)

    np.save("spike.npy", [1.0])
    for descr in ("f4", "<f", ">d", "float32", "float64"):
        save_with(descr, True)
        lagwise("correlate in.npy --sweep spike.npy -o out.npy --overwrite")
        assert_correlation(np.load("out.npy"), np.load("in.npy"), [1.0])
    save_with("<f4", "true")
    refused("info in.npy", "damaged")


def test_an_unknown_npy_version_is_refused():
    save("in.npy", b"\x93NUMPY\x04" + bytes(121))
    refused("info in.npy", "version 4")


def test_a_file_over_4_gib_is_checked_at_once():
    save("in.sgy", segy_bytes(noise(1, 1000)))
    os.truncate("in.sgy", 3600 + 4240 * 1_100_000 - 8)
    refused("info in.sgy", "trace 1100000", " 8 bytes")


def npy_bytes(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


@pytest.mark.parametrize("dtype", ["<f4", ">f4", "<f8", ">f8", "<f2", "i1", ">i2", "<u2", "<i8"])
@pytest.mark.parametrize("layout", ["C", "F", "1-D"])
def test_npy(pilot, dtype, layout):
    array = np.abs(noise(700, 90) * 20).astype(dtype)
    array = {"C": array, "F": np.asfortranarray(array), "1-D": array[0]}[layout]
    precision = np.dtype("f8" if dtype.endswith("f8") else "f4")
    for source, options in both_ways("in.npy", npy_bytes(array)):
        run = lagwise(f"correlate {source} --sweep pilot.npy -o -", **options)
        result = np.load(io.BytesIO(run.stdout))
        assert (result.dtype, result.ndim) == (precision, array.ndim)
        assert_correlation(result, array, pilot, eps=np.finfo(precision).eps)


def test_npy_of_unknown_height_goes_down_a_pipe(pilot):
    traces = noise(7, 90)
    job = "correlate - --input-type su --sweep pilot.npy -o - --output-type npy"
    result = np.load(io.BytesIO(lagwise(job, input=su_bytes(traces)).stdout))
    assert_correlation(result, traces, pilot)


def test_no_traces_give_an_empty_result_of_the_right_width(pilot):
    np.save("in.npy", np.zeros((0, 100), "f4"))
    lagwise("correlate in.npy --sweep pilot.npy -o out.npy")
    assert np.load("out.npy").shape == (0, 61)
    assert info("out.npy")["mean"] is None


def test_npy_that_holds_no_traces():
    assert_refused("in.npy", npy_bytes(np.zeros((2, 2, 2))), "axes", "3")
    assert_refused("in.npy", npy_bytes(np.zeros(4, "c8")), "dtype", "c8")
    assert_refused("in.npy", npy_bytes(np.zeros(4, "f4,i4")), "structured")
    assert_refused("in.npy", npy_bytes(np.zeros((3, 0))), "no samples")
    assert_refused("in.npy", b"1\n2\n3\n" * 9, "numpy.save")
    huge = npy_bytes(np.zeros((2, 3))).replace(b"(2, 3), }" + b" " * 20, b"(%d, 999), }" % 2**62)
    assert_refused("in.npy", huge, "cut short")
