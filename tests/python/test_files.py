import csv
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import segyio
from numpy.testing import assert_allclose, assert_array_equal

import lagwise
from lagwise import io

ROOT = Path(__file__).resolve().parents[2]
SEGY = Path(os.environ.get("LAGWISE_TEST_DATA", ROOT.parent / "shared/data")).resolve() / "segy"
REFUSED = ("made_truncated.sgy", "Format4msb.sgy")


@pytest.fixture
def outside():
    if not SEGY.exists():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"no {SEGY}")
    return SEGY


@pytest.mark.filterwarnings("ignore::lagwise.FileWarning")
def test_outside_files_are_read_and_copied_in_chunks(outside):
    with open(outside / "expected.tsv") as table:
        rows = [row for row in csv.DictReader(table, delimiter="\t") if row["traces"].isdigit()]
    rows = [row for row in rows if row["file"] not in REFUSED and int(row["traces"])]
    assert len(rows) > 40
    for row in rows:
        name = row["file"]
        with io.Reader(outside / name) as reader:
            chunks = list(reader.chunks(100))
            lengths = {chunk.samples.shape[1] for chunk in chunks}
            with io.Writer(name, like=reader, one_length=len(lengths) == 1) as writer:
                for chunk in chunks:
                    writer.write(*chunk)
        assert sum(len(chunk.headers) for chunk in chunks) == int(row["traces"]), name
        squares = sum(np.nansum(np.square(chunk.samples, dtype=float)) for chunk in chunks)
        assert squares == pytest.approx(float(row["sumsq_f64"]), rel=1e-6), name
        for chunk, copy in zip(chunks, io.Reader(name).chunks(100), strict=True):
            assert_array_equal(copy.samples, chunk.samples.astype("f4"), name)
            kept = [field for field in chunk.headers.dtype.names if field not in ("ns", "dt")]
            assert all(copy.headers[f].tobytes() == chunk.headers[f].tobytes() for f in kept), name


@pytest.mark.parametrize("name", ["f3.sgy", "small-lsb.sgy"])
def test_header_fields_are_segyios(name, outside):
    headers = io.read(outside / name).headers
    endian = "little" if "lsb" in name else "big"
    with segyio.open(outside / name, ignore_geometry=True, endian=endian) as file:
        shared = [field for field in headers.dtype.names if hasattr(segyio.su, field)]
        assert len(shared) > 75
        for field in shared:
            position = getattr(segyio.su, field)
            assert headers.dtype.fields[field][1] + 1 == position, field
            assert_array_equal(headers[field], file.attributes(position)[:], field)


@pytest.mark.parametrize("ibm", [False, True])
def test_segyio_reads_what_is_written(ibm, rng):
    x = rng.standard_normal((5, 30))
    io.write("a.sgy", x, {"iline": 7, "offset": range(5)}, interval_us=500, ibm=ibm, text="Mine")
    with segyio.open("a.sgy", ignore_geometry=True) as file:
        assert_allclose(file.trace.raw[:], x, rtol=1e-6)
        assert (segyio.dt(file), int(file.format)) == (500, 1 if ibm else 5)
        assert file.header[3][segyio.su.iline, segyio.su.offset] == {189: 7, 37: 3}
        assert b"Mine" in bytes(file.text[0]) or b"MINE" in bytes(file.text[0])


def test_fields_that_differ_between_formats_are_not_carried():
    io.write("a.sgy", np.eye(3), {"fldr": 9, "cdpx": 5}, interval_us=2000)
    io.write("a.su", *io.read("a.sgy"))
    io.write("a.npy", *io.read("a.su"))
    reader = io.Reader("a.su")
    (_, headers), *_ = reader
    assert (headers["fldr"][0], headers["d1"][0], reader.interval_us) == (9, 0, 2000)
    assert_array_equal(np.load("a.npy"), np.eye(3))
    assert_array_equal(io.read("a.npy").samples, np.eye(3))


def test_part_of_a_file_that_states_its_traces_is_a_sound_file(outside):
    with io.Reader(outside / "made_rev2_trailer.sgy") as reader:
        io.write("a.sgy", *next(reader.chunks(1)), like=reader)
    assert len(io.read("a.sgy").samples) == 1


def test_an_older_file_survives_refusal_and_failure():
    Path("a.sgy").write_text("older")
    with pytest.raises(FileExistsError, match="overwrite=True"):
        io.Writer("a.sgy")
    with (
        pytest.raises(ValueError, match="one_length"),
        io.Writer("a.sgy", overwrite=True) as writer,
    ):
        writer.write(np.ones(4))
        writer.write(np.ones(5))
    with pytest.warns(lagwise.FileWarning, match="never closed"):
        io.Writer("b.sgy").write(np.ones(4))
    assert (os.listdir(), Path("a.sgy").read_text()) == (["a.sgy"], "older")


@pytest.mark.parametrize(
    ("headers", "words"),
    [
        ({"ofset": 1}, "no field"),
        ({"trid": 1 << 20}, "do not fit"),
        ({"sx": [1, 2, 3]}, "2 values"),
    ],
)
def test_bad_headers_are_refused(headers, words):
    with pytest.raises(ValueError, match=words):
        io.write("a.su", np.eye(2), headers)


def test_bad_files_are_refused():
    with pytest.raises(FileNotFoundError):
        io.read("absent.sgy")
    io.write("a.sgy", np.eye(3))
    os.truncate("a.sgy", os.path.getsize("a.sgy") - 5)
    with pytest.raises(lagwise.DataError, match="cut short"):
        io.read("a.sgy")


def test_a_file_is_known_by_its_content():
    io.write("a.sgy", np.eye(3))
    np.save("a.npy", np.eye(3))
    for name, file_type in [("a.sgy", "segy"), ("a.npy", "npy")]:
        os.replace(name, "a.dat")
        assert io.Reader("a.dat").file_type == file_type
        assert_array_equal(io.read("a.dat").samples, np.eye(3))


def test_messages_name_keywords():
    io.write("a.sgy", np.eye(3))
    os.truncate("a.sgy", os.path.getsize("a.sgy") - 5)
    with pytest.raises(lagwise.DataError, match=r"salvage=True.*sample_format.*file_type") as error:
        io.read("a.sgy")
    assert not {"`", "-"} & set(str(error.value).replace("SEG-Y", ""))
    with pytest.warns(lagwise.FileWarning, match="left 247 bytes"):
        assert_array_equal(io.read("a.sgy", salvage=True).samples, np.eye(3)[:2])
    io.write("a.su", np.zeros((2, 257)), interval_us=2000)
    with pytest.raises(lagwise.DataError, match="byte_order='big'"):
        io.read("a.su")
    with pytest.raises(ValueError, match="leave out ibm=True"):
        io.Writer("b.su", ibm=True)
    with pytest.raises(ValueError, match="file_type"):
        io.Writer("b.dat")
    with pytest.raises(ValueError, match=r"^sample_format: expected"):
        io.read("a.sgy", sample_format="real")


@pytest.mark.parametrize("name", ["b.sgy", "b.su"])
def test_another_dt_is_obeyed_or_refused(name):
    io.write("a.sgy", np.ones((4, 8)), interval_us=2000)
    with io.Reader("a.sgy") as reader, io.Writer(name, like=reader) as writer:
        samples, headers = next(reader.chunks(2))
        headers["dt"] = 4000
        writer.write(samples[:, ::2], headers)
        with pytest.raises(ValueError, match=r"4000 us.*got 2000"):
            writer.write(samples[:, ::2], next(reader.chunks(2)).headers)
    assert io.Reader(name).interval_us == 4000
    assert io.read(name).headers["dt"].tolist() == [4000, 4000]
    with pytest.raises(ValueError, match=r"2000 us.*got 500"):
        io.write("c.sgy", np.ones(4), {"dt": 500}, interval_us=2000)


def test_a_given_interval_replaces_that_of_the_source():
    io.write("a.sgy", np.ones((4, 8)), interval_us=2000)
    with io.Reader("a.sgy", interval_us=1000) as reader:
        io.write("b.sgy", *next(reader.chunks()), like=reader)
    with io.Reader("a.sgy") as reader:
        io.write("c.sgy", *next(reader.chunks()), like=reader, interval_us=1000)
    io.write("d.sgy", *io.read("a.sgy"), interval_us=1000)
    for name in ("b.sgy", "c.sgy", "d.sgy"):
        assert set(io.read(name).headers["dt"]) == {io.Reader(name).interval_us} == {1000}


def test_values_past_float32_are_refused():
    x = np.array([[1, np.inf], [np.nan, -1e50]])
    for name, options in [("a.sgy", {}), ("a.sgy", {"ibm": True}), ("a.su", {})]:
        with pytest.raises(lagwise.DataError, match=r"trace 2 holds -1e\+50"):
            io.write(name, x, **options)
    assert not os.listdir()
    io.write("a.npy", x)
    assert_array_equal(np.load("a.npy"), x)


@pytest.mark.parametrize("before", [0, 1])
def test_a_forked_child_leaves_the_file_alone(before):
    script = f"""
import os, sys, numpy as np, lagwise
with lagwise.io.Writer("a.sgy") as writer:
    for _ in range({before}):
        writer.write(np.ones(4))
    for ending in ("exit", "leave"):
        if (child := os.fork()) == 0:
            if ending == "exit":
                sys.exit()
            break
        assert os.waitpid(child, 0)[1] == 0
    else:
        writer.write(np.ones(4))
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)
    assert (os.listdir(), len(io.read("a.sgy").samples)) == (["a.sgy"], before + 1)


def test_a_little_endian_file_keeps_its_order_and_its_vendors_bytes():
    io.write("a.sgy", np.eye(3), interval_us=2000, byte_order="little")
    content = bytearray(Path("a.sgy").read_bytes())
    content[3780:3814] = range(34)
    content[3816:3840] = range(24)
    Path("a.sgy").write_bytes(content)
    with io.Reader("a.sgy") as reader:
        io.write("b.sgy", *next(reader.chunks()), like=reader)
    assert Path("b.sgy").read_bytes() == content


@pytest.mark.parametrize(
    ("name", "file_type"),
    [("mseed/three_channels_v2.mseed", "mseed"), ("seg2/geometrics_geode_3ch.dat", "seg2")],
)
@pytest.mark.filterwarnings("ignore")
def test_a_recorders_traces_get_segy_headers(outside, name, file_type):
    import obspy

    path = outside.parent / "recorders" / name
    expected = obspy.read(path)
    with io.Reader(path) as reader, io.Writer("a.sgy", like=reader) as writer:
        assert reader.file_type == file_type
        for chunk in reader:
            assert set(chunk.headers["ns"]) == {chunk.samples.shape[1]}
            writer.write(*chunk)
    written = obspy.read("a.sgy", "SEGY")
    for ours, theirs in zip(written, expected, strict=True):
        assert ours.stats.npts == theirs.stats.npts
        assert io.Reader("a.sgy").interval_us == pytest.approx(theirs.stats.delta * 1e6)
        assert ours.stats.starttime.timetuple()[:6] == theirs.stats.starttime.timetuple()[:6]
