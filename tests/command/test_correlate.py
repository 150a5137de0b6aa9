"""The definitions: lags, pilots, scales and bad traces."""

import io
import os

import numpy as np
import pytest
import scipy.signal
from harness import (
    assert_correlation,
    lagwise,
    load,
    noise,
    outside,
    refused,
    save,
    says,
    segy_bytes,
    su_bytes,
)

JOB = "correlate in.sgy --sweep pilot.npy -o out.npy "


@pytest.fixture
def traces(pilot):
    samples = noise(5, 300)
    save("in.sgy", segy_bytes(samples))
    return samples


@pytest.mark.parametrize("name", ["surendorf_sweep.su", "surendorf_sweep_10_80_le.txt"])
def test_field_record(name):
    raw, sweep = outside("field/surendorf_raw.su"), outside(f"field/{name}")
    run = lagwise("correlate -o out.sgy", raw, "--sweep", sweep)
    [result] = load("out.sgy").samples
    assert (len(result), result.argmax()) == (5120, 1434)
    assert result.max() == pytest.approx(195636.83, abs=0.1)
    assert "1 trace " in run.stderr and says(run.stderr, "traces/s", "cpu")


@pytest.mark.parametrize(
    ("flags", "first", "last"),
    [("", 0, 260), ("--lags -39:299", -39, 299), ("--lags=-500:-3", -500, -3),
     ("--lags 7:7", 7, 7), ("--listen 0.1", 0, 50), ("--listen 1", 0, 500)],
)  # fmt: skip
def test_lags(traces, pilot, flags, first, last):
    lagwise(JOB + flags)
    assert_correlation(np.load("out.npy"), traces, pilot, first, last)


def test_lags_far_beyond_the_overlap_are_named(traces):
    job = JOB + "--overwrite --quiet "
    refused(job + "--listen 4", "1701", "2001", "--listen", "seconds", status=2)
    assert "-39 to 299" in lagwise(job + "--lags 500:600").stderr
    assert "101 of the 101" in lagwise(job + "--lags=-200:-100").stderr
    for flags in ("--lags=-39:299", "--listen 0.7", "--listen 4 --circular"):
        assert lagwise(job + flags).stderr == ""


def test_sweep_delay_moves_events_by_its_sign(traces, pilot):
    lagwise(JOB + "--sweep-delay 6")
    assert_correlation(np.load("out.npy"), traces, pilot[6:])
    lagwise(JOB + "--sweep-delay -6 --overwrite")
    assert_correlation(np.load("out.npy"), traces, np.pad(pilot, (6, 0)))


def test_only_circular_wraps_round():
    np.save("in.npy", np.float32([1, 0, 0, 0]))
    save("pilot.txt", "1\n2\n")
    for flags, expected in [("--circular", [1, 0, 0, 2]), ("--lags 0:3", [1, 0, 0, 0])]:
        run = lagwise(f"correlate in.npy --sweep pilot.txt -o - {flags}")
        np.testing.assert_allclose(np.load(io.BytesIO(run.stdout)), expected, atol=1e-6)


@pytest.mark.parametrize("scale", ["norm", "energy", "coefficient"])
def test_scales(traces, pilot, scale):
    lagwise(JOB + f"--scale {scale}")
    norm = np.linalg.norm(pilot)
    own = np.linalg.norm(traces, axis=1, keepdims=True)
    divisor = {"norm": norm, "energy": norm**2, "coefficient": norm * own}[scale]
    assert_correlation(np.load("out.npy") * divisor, traces, pilot)


def test_a_pilot_that_fills_the_record_is_cut_to_its_sweep(traces, pilot):
    noisy = np.concatenate([pilot, 0.1 * noise(260)])
    job = "correlate in.sgy --sweep pilot.su -o out.npy --overwrite "
    for samples, fields, flags in [
        (np.pad(pilot, (0, 260)), {}, ""),
        (noisy, {131: 78}, ""),
        (noisy, {}, "--sweep-length 0.078"),
    ]:
        save("pilot.su", su_bytes([samples], fields=fields))
        lagwise(job + flags)
        assert_correlation(np.load("out.npy"), traces, pilot)
    refused(job, "--sweep-length", "--listen")
    lagwise(job + "--listen 0.02")
    assert_correlation(np.load("out.npy"), traces, noisy, 0, 10)
    save("in.sgy", segy_bytes(traces, binary={3237: 78}))
    lagwise(job)
    assert_correlation(np.load("out.npy"), traces, pilot)


def test_the_sweep_trace_of_a_record_is_its_pilot(traces, pilot):
    save("aux.su", su_bytes([noise(40), pilot, noise(40)], fields=[{}, {29: 6}, {}]))
    lagwise("correlate in.sgy --sweep aux.su -o out.npy")
    assert_correlation(np.load("out.npy"), traces, pilot)


@pytest.mark.parametrize(
    ("content", "phrases"),
    [
        (b"", ["empty"]),
        (su_bytes([np.zeros(40)]), ["empty", "zeros"]),
        (su_bytes([noise(40)], fields={29: 2}), ["dead"]),
        (su_bytes([[1, np.nan, 2]]), ["sample 2", "not finite"]),
        (su_bytes([noise(40)], interval=1000), ["interval", "1000", "2000"]),
        (su_bytes(noise(3, 40)), ["3 traces"]),
    ],
    ids=["no bytes", "zeros", "dead", "nan", "interval", "several"],
)
def test_bad_pilots(traces, content, phrases):
    save("bad.su", content)
    refused("correlate in.sgy --sweep bad.su -o out.sgy", "bad.su", *phrases)


def test_bad_traces_are_named_and_spare_their_neighbours(pilot):
    traces = noise(6, 300)
    traces[1, 100], traces[3, 0], traces[4] = np.nan, np.inf, 3e38
    save("in.sgy", segy_bytes(traces, fields=[{}, {}, {}, {29: 2}, {}, {}]))
    refused(JOB, "overflow", "trace 5", "--keep-failed-traces")
    message = lagwise(JOB + "--keep-failed-traces").stderr
    result = np.load("out.npy")
    assert_correlation(result[[0, 2, 5]], traces[[0, 2, 5]], pilot)
    assert not np.isfinite(result[1, 61:101]).any()
    assert result[3].tobytes() == bytes(4 * 261)
    assert says(message, "non-finite", "(trace 2)")
    assert "zeros: 1 trace (trace 4)" in message
    assert says(message, "overflow", "(trace 5)")
    assert "(trace 2)" in lagwise(JOB + "--keep-failed-traces --quiet --overwrite").stderr


@pytest.mark.parametrize("output", ["out.sgy", "out.su", "out.sgy --output-format ibm"])
def test_float64_results_too_large_for_the_output_are_named(pilot, output):
    traces = noise(4, 300).astype(float)
    traces[1:3] *= 1e100
    traces[2, 7] = np.nan
    np.save("in.npy", traces)
    job = "correlate in.npy --sweep pilot.npy --interval 2 --quiet -o "
    refused(job + output, "trace 2", "npy", "float64")
    message = lagwise(job + output, "--keep-failed-traces").stderr
    assert says(message, "overflow", "(trace 2)")
    assert says(message, "non-finite", "(trace 3)")
    assert "overflowed" not in lagwise(job + "out.npy").stderr


def test_threads_and_pipes_give_the_same_bytes(pilot):
    traces = noise(3000, 211)
    content = segy_bytes(traces)
    save("in.sgy", content)
    job = "correlate --sweep pilot.npy -o - --quiet "
    first = lagwise(job + "in.sgy --threads 1")
    assert first.stderr == ""
    assert lagwise(job + "in.sgy").stdout == first.stdout
    assert lagwise(job + "- --input-type segy", input=content).stdout == first.stdout
    save("out.sgy", first.stdout)
    assert_correlation(load("out.sgy").samples, traces, pilot)


def test_traces_of_many_lengths(pilot):
    traces = [noise(length) for length in [100, 100, *range(400, 40, -1)]]
    save("in.su", su_bytes(traces))
    lagwise("correlate in.su --sweep pilot.npy -o out.sgy")
    for result, trace in zip(load("out.sgy").samples, traces, strict=True):
        assert_correlation(result, trace, pilot)
    refused("correlate in.su --sweep pilot.npy -o out.npy", "trace 3", "--listen")
    save("in.su", su_bytes([noise(100), noise(39)]))
    refused("correlate in.su --sweep pilot.npy -o short.su", "trace 2", "39")


def test_traces_too_long_for_one_thread_each(pilot):
    traces = noise(2, 3_000_001)
    np.save("in.npy", traces)
    lagwise("correlate in.npy --sweep pilot.npy -o out.npy")
    assert_correlation(np.load("out.npy"), traces, pilot)


@pytest.mark.parametrize(
    "flags",
    ["--lags 5:1", "--lags 5", "--lags 0:2000000000", "--lags 0:5 --listen 1", "--listen -1",
     "--listen nan", "--listen 1e30", "--scale loud", "--device tpu", "--threads -1", "--taper 1",
     "--sweep-delay 40", "--sweep-linear 1:2:3", "--interval 0", "--output-format ibm",
     "--nothing"],
)  # fmt: skip
def test_bad_usage(traces, flags):
    refused(JOB + flags, "lagwise: error", status=2)


def test_missing_arguments(traces):
    refused("", "correlate", status=2)
    refused("correlate in.sgy -o out.sgy", "--sweep", status=2)
    refused("correlate in.sgy --sweep pilot.npy -o out.dat", "--output-type", status=2)
    refused("correlate - --sweep pilot.npy -o out.sgy", "--input-type", status=2, input=b"")
    refused("correlate absent.sgy --sweep pilot.npy -o out.sgy", "absent.sgy", "No such file")
    assert lagwise("--version").stdout.startswith(b"lagwise 0.")


def test_an_absent_gpu_is_an_error(traces):
    refused(JOB + "--device cuda", "cuda", env=os.environ | {"CUDA_VISIBLE_DEVICES": ""})


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_cuda_streams_many_chunks(gpu, dtype):
    traces, pilot = noise(700, 7501), noise(5001)
    traces[650, 3000] = np.nan
    np.save("pilot.npy", pilot)
    save("in.sgy", segy_bytes(traces, dtype=dtype))
    run = lagwise(JOB + "--device cuda:0 --overwrite")
    assert "on cuda:0" in run.stderr and "(trace 651)" in run.stderr
    result, traces = np.delete(np.load("out.npy"), 650, 0), np.delete(traces, 650, 0).astype(float)
    expected = scipy.signal.fftconvolve(traces, pilot[None, ::-1].astype(float), "valid", axes=1)
    bound = 8 * np.finfo(dtype).eps * np.linalg.norm(traces, axis=1) * np.linalg.norm(pilot)
    assert np.all(np.abs(result - expected).max(axis=1) <= bound)


def test_cuda_takes_pipes_of_many_lengths(gpu, pilot):
    traces = [noise(length) for length in (100, 3000, 41, 100)]
    job = "correlate - --input-type su --sweep pilot.npy -o out.su --lags -5:90 --device cuda"
    lagwise(job, input=su_bytes(traces))
    for result, trace in zip(load("out.su").samples, traces, strict=True):
        assert_correlation(result, trace, pilot, -5, 90)


def test_demo_runs_twice_but_spares_other_files():
    for _ in range(2):
        assert b"3 reflectors" in lagwise("demo").stdout
    result = load("lagwise-demo/correlated.sgy")
    assert result.samples[0][350:].argmax() == 372 - 350
    save("raw.sgy", segy_bytes(noise(1, 9)))
    assert "--overwrite" in lagwise("demo .", status=1).stderr
    assert len(load("raw.sgy").samples[0]) == 9
