import csv
import os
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
