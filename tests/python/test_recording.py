"""Arrays as continuous inputs of the file job."""

import os
from datetime import datetime, timedelta, timezone
from pathlib import Path

import h5py
import numpy as np
import pytest

import lagwise

START = "2024-03-05T10:00:00"
DATA = Path(os.environ.get("LAGWISE_TEST_DATA", Path(__file__).parents[3] / "shared/data"))
SAMPLES = np.random.default_rng(0).integers(-999, 999, (20000, 70), np.int16)


@pytest.fixture(autouse=True)
def shots(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("shots.csv").write_text("shot,time\n1,2024-03-05T10:00:16.1\n2,2024-03-05T10:00:03\n")


def cut(inputs, **options):
    lagwise.convert_files(inputs, "out.npy", shots="shots.csv", length=1, overwrite=True, **options)
    return np.load("out.npy")


CUT = np.concatenate([SAMPLES[8050:8551].T, SAMPLES[1500:2001].T])


class Watched:
    """Slices, and counts the values that it gave."""

    def __init__(self, array):
        self.array, self.shape, self.dtype, self.values = array, array.shape, array.dtype, 0

    def __getitem__(self, where):
        self.values += self.array[where].size
        return self.array[where]


@pytest.mark.parametrize("dtype", ["i2", ">f4", "f8"])
def test_time_is_on_either_axis(dtype):
    array = SAMPLES.astype(dtype)
    for recording in (
        lagwise.Recording(array, START, 0.002),
        lagwise.Recording(array.T, START, 0.002, axis=-1),
    ):
        result = cut(recording)
        np.testing.assert_array_equal(result, CUT)
        assert result.dtype == (np.float64 if dtype == "f8" else np.float32)


@pytest.mark.parametrize(
    ("start", "interval"),
    [
        (datetime(2024, 3, 5, 10), timedelta(milliseconds=2)),
        (datetime(2024, 3, 5, 10, tzinfo=timezone.utc), np.timedelta64(2, "ms")),
        (datetime(2024, 3, 5, 12, tzinfo=timezone(timedelta(hours=2))), np.float32(0.002)),
        (np.datetime64("2024-03-05T10"), 1 / 500),
        (b"2024-03-05T09:00:00.000000-01:00", 0.002),
    ],
)
def test_times_as_users_hold_them(start, interval):
    np.testing.assert_array_equal(cut(lagwise.Recording(SAMPLES, start, interval)), CUT)


def test_recordings_join_by_time():
    later = lagwise.Recording(SAMPLES[8200:], "2024-03-05T10:00:16.4", 0.002)
    earlier = lagwise.Recording(SAMPLES[:8200].T, START, 0.002, axis=1)
    np.testing.assert_array_equal(cut([later, earlier]), CUT)


def test_without_shots_each_channel_is_a_trace():
    lagwise.convert_files(lagwise.Recording(SAMPLES, START, 0.002), "out.npy")
    np.testing.assert_array_equal(np.load("out.npy"), SAMPLES.T)


@pytest.mark.parametrize("gather", ["shot", "receiver"])
def test_overlapping_shots_read_each_value_once(gather):
    Path("shots.csv").write_text(
        "shot,time\n" + "".join(f"{i},2024-03-05T10:00:{i / 2:04.1f}\n" for i in range(60))
    )
    pilot = np.random.default_rng(1).standard_normal(2000)
    np.save("pilot.npy", pilot)
    array = Watched(SAMPLES)
    options = {"shots": "shots.csv", "sweep": "pilot.npy", "listen": 0.5, "gather": gather}
    lagwise.correlate_files(lagwise.Recording(array, START, 0.002), "out.npy", **options)
    result = np.load("out.npy")[59 * 70 + 3 if gather == "shot" else 3 * 60 + 59]
    np.testing.assert_allclose(result, np.correlate(SAMPLES[14750:17000, 3], pilot), atol=0.1)
    assert array.values <= SAMPLES.size


@pytest.mark.parametrize("gap", [2, 13])
def test_shots_of_a_continuous_record_on_any_device(device, gap):
    """Shots 2 s apart overlap, and so are correlated as one stretch."""
    times = [f"{shot + 1},2024-03-05T10:00:{3 + gap * shot:02}\n" for shot in range(3)]
    Path("shots.csv").write_text("shot,time\n" + "".join(times))
    pilot = np.sin(2e-4 * np.arange(2000) ** 2).astype(np.float32)
    np.save("pilot.npy", pilot)
    recording = lagwise.Recording(SAMPLES, START, 0.002)
    options = {"shots": "shots.csv", "sweep": "pilot.npy", "listen": 1, "device": device}
    lagwise.correlate_files(recording, "out.npy", **options)
    windows = [SAMPLES[1500 + 500 * gap * shot :][:2500].T.astype(float) for shot in range(3)]
    expected = [np.correlate(row, pilot, "valid") for row in np.concatenate(windows)]
    np.testing.assert_allclose(np.load("out.npy"), expected, atol=1e-5 * np.abs(expected).max())


def test_masked_values_are_not_finite():
    masked = np.ma.array(SAMPLES)
    masked[1600, 5] = np.ma.masked
    with pytest.warns(lagwise.FileWarning, match="finite"):
        assert np.argwhere(np.isnan(cut(lagwise.Recording(masked, START, 0.002)))).tolist() == [
            [75, 100]
        ]


def test_an_error_in_reading_stops_the_job():
    class Broken(Watched):
        def __getitem__(self, where):
            raise KeyError("no such chunk")

    with pytest.raises(KeyError, match="no such chunk"):
        cut(lagwise.Recording(Broken(SAMPLES), START, 0.002))
    assert os.listdir() == ["shots.csv"]


def test_an_output_cannot_replace_the_arrays_file():
    np.save("out.npy", SAMPLES)
    with pytest.raises(lagwise.ArgumentError, match="would be lost"):
        cut(lagwise.Recording(np.load("out.npy", mmap_mode="r"), START, 0.002))


def test_slips():
    for arguments, error, phrase in [
        ((SAMPLES, START, 2), lagwise.ArgumentError, "milliseconds"),
        ((SAMPLES, START, float("nan")), lagwise.ArgumentError, "above 0"),
        ((SAMPLES, "05/03/2024", 0.002), lagwise.ArgumentError, "start such as"),
        ((SAMPLES, 1709632800, 0.002), TypeError, "datetime"),
        ((SAMPLES[0], START, 0.002), lagwise.ArgumentError, "two axes"),
        ((SAMPLES + 1j, START, 0.002), TypeError, "real numbers"),
        ((SAMPLES, START, 0.002, 2), lagwise.ArgumentError, "axis"),
    ]:
        with pytest.raises(error, match=phrase):
            lagwise.Recording(*arguments)
    with pytest.raises(lagwise.Error, match="records run from"):
        cut(lagwise.Recording(SAMPLES, START, 0.002, axis=1))
    with pytest.raises(TypeError, match="only paths or only recordings"):
        cut([lagwise.Recording(SAMPLES, START, 0.002), "a.sgy"])


def test_a_real_prodml_file():
    path = DATA / "recorders/das_hdf5/silixa_prodml21.h5"
    if not path.exists():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"no {path}")
    Path("shots.csv").write_text("shot,time\n1,2019-05-31T08:38:50.726928\n")
    with h5py.File(path) as file:
        raw = file["Acquisition/Raw[0]"]
        data = raw["RawData"]
        fibre = lagwise.Recording(
            data, data.attrs["PartStartTime"], 1 / raw.attrs["OutputDataRate"]
        )
        lagwise.convert_files(fibre, "out.npy", shots="shots.csv", length=0.5)
        np.testing.assert_array_equal(np.load("out.npy"), data[100:601].T)
