"""What `lagwise bench` measures and prints. No test depends on a speed."""

import json
import os

import numpy as np
import pytest
from harness import lagwise, noise, refused, save, says, segy_bytes

QUICK = "bench --seconds 0.02 --memory 4 --device cpu"


def bench(flags="", **options):
    return json.loads(lagwise(f"{QUICK} --json {flags}", **options).stdout)


def shape_of(report):
    keys = ["samples", "taps", "first_lag", "last_lag", "circular", "float64", "traces"]
    return tuple(report["shape"][key] for key in keys)


def test_the_default_is_a_vibroseis_record_at_each_thread_count():
    report = bench()
    assert shape_of(report) == (7501, 5001, 0, 2500, False, False, None)
    assert 3.9e6 < report["batch_bytes"] <= 4e6
    allowed = len(os.sched_getaffinity(0))
    assert report["allowed"]["hardware_threads"] == allowed
    counts = [row["threads"] for row in report["cpu"]]
    assert (counts[0], counts[-1]) == (1, min(allowed, report["cpu_quota"] or allowed))
    for row in report["cpu"]:
        lower = min(row["cache_ceiling"], row["memory_ceiling"])
        assert row["speed"] > 0
        assert row["share_of_ceiling"] == pytest.approx(row["speed"] / lower)
    assert report["cpu_verdict"]["sentence"].endswith(".")
    assert (report["gpus"], report["gpu_verdict"]) == ([], None)


@pytest.mark.parametrize(
    ("flags", "shape"),
    [
        ("--samples 512 --taps 512 --circular", (512, 512, 0, 511, True, False)),
        ("--samples 30 --taps 700 --circular --float64", (30, 700, 0, 29, True, True)),
        ("--samples 301 --taps 11 --lags=-100:900", (301, 11, -100, 900, False, False)),
        ("--samples 1 --taps 1", (1, 1, 0, 0, False, False)),
        ("--lags 9000:9001", (7501, 5001, 9000, 9001, False, False)),
    ],
)
def test_flags_give_the_shape(flags, shape):
    assert shape_of(bench(flags))[:-1] == shape


def test_a_file_and_its_pilot_give_the_shape(pilot):
    save("raw.sgy", segy_bytes(noise(7, 300)))
    np.save("wide.npy", noise(3, 100).astype(float))
    assert shape_of(bench("raw.sgy --sweep pilot.npy")) == (300, 40, 0, 260, False, False, 7)
    assert shape_of(bench("wide.npy --sweep pilot.npy")) == (100, len(pilot), 0, 60, False, True, 3)
    report = bench("raw.sgy --sweep-linear 10:80:0.2 --listen 0.1")
    assert shape_of(report)[:4] == (300, 101, 0, 50)

    lines = lagwise(f"{QUICK} raw.sgy --sweep pilot.npy").stdout.decode().splitlines()
    assert says(lines[0], "300", "40", "0 to 260")
    assert "7 traces" in lines[-2]
    assert "limit" in lines[-1]


def test_the_affinity_mask_and_threads_are_respected():
    one = {min(os.sched_getaffinity(0))}
    report = bench(preexec_fn=lambda: os.sched_setaffinity(0, one))
    assert report["allowed"]["cores"] == 1
    assert report["installed"]["hardware_threads"] == os.cpu_count()
    assert [row["threads"] for row in report["cpu"]] == [1]
    assert [row["threads"] for row in bench("--threads 1")["cpu"]] == [1]


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        ("--samples 100", "--samples and --taps go together"),
        ("--samples 100 --taps 101", "--lags"),
        ("--samples 5000000 --taps 1", "4,194,304"),
        ("--lags 0:100000000", "8,388,608"),
        ("--samples 2000000 --taps 1 --memory 4", "more --memory"),
        ("--memory 1000000000", "--memory"),
        ("--seconds 1e9", "600"),
        ("--sweep pilot.npy", " IN"),
        ("--listen 5", " IN"),
        ("raw.sgy --taps 5", "excludes"),
    ],
)
def test_a_request_that_cannot_be_measured_is_refused(flags, phrase):
    refused(f"bench {flags}", phrase, status=2)


def test_a_missing_gpu_is_named():
    refused("bench --device cuda:99", "cuda:99")
