"""Where the sweep ends, in a pilot that is about as long as the record."""

import resource

import numpy as np
import pytest
from harness import assert_correlation, lagwise, noise, refused, save, segy_bytes, su_bytes

JOB = "correlate in.sgy --sweep pilot.su -o out.npy --quiet "
TIMES = np.arange(2001) * 0.002
SWEEP = np.cos(2 * np.pi * (10 * TIMES + 70 * TIMES**2 / 8)).astype(np.float32)
TRACES = noise(2, 3001)


def prepare(*parts, fields=None, binary=None):
    save("in.sgy", segy_bytes(TRACES, binary=binary))
    save("pilot.su", su_bytes([np.concatenate(parts)], fields=fields))


def assert_uses(pilot, flags=""):
    assert lagwise(JOB + flags).stderr == ""
    assert_correlation(np.load("out.npy"), TRACES, pilot)


@pytest.mark.parametrize(("length_ms", "flags"), [(4000, ""), (0, "--sweep-length 4")])
def test_the_length_counts_from_time_zero(length_ms, flags):
    prepare(np.zeros(250), SWEEP, 0.01 * noise(750), fields={109: -500, 131: length_ms})
    assert_uses(np.pad(SWEEP, (250, 0)), flags)


@pytest.mark.parametrize("length_ms", [4, 3900, 5998, 9000])
def test_a_wrong_length_in_the_headers_is_not_used(length_ms):
    prepare(SWEEP, 0.01 * noise(1000), binary={3237: length_ms})
    refused(JOB, "headers", "--sweep-length")
    prepare(SWEEP, np.zeros(1000), binary={3237: length_ms})
    assert_uses(SWEEP)


def test_another_length_in_the_headers_is_a_conflict():
    prepare(SWEEP, np.zeros(1000), binary={3237: 3000})
    refused(JOB, "4.00 s", "3.00 s", "--sweep-length")
    assert_uses(SWEEP, "--trust-pilot")


@pytest.mark.parametrize("tail", [999, 1000, 4000])
def test_the_headers_cut_off_noise(tail):
    prepare(SWEEP, 0.1 * noise(tail), fields={131: 4}, binary={3237: 4000})
    assert_uses(SWEEP)


@pytest.mark.parametrize("zeros", [999, 900, 47])
def test_padding_is_cut(zeros):
    prepare(SWEEP, np.zeros(zeros))
    assert_uses(SWEEP)


def test_a_cut_must_leave_time_to_listen():
    prepare(SWEEP, 0.001 * noise(998), np.zeros(2))
    refused(JOB, "--listen", "--sweep-length")
    refused(JOB + "--sweep-length 6", "6 s", "--listen")


def test_a_live_pilot_just_short_of_the_record_needs_lags():
    prepare(noise(3000))
    refused(JOB, "--listen")
    lagwise(JOB + "--lags 0:1")
    assert_correlation(np.load("out.npy"), TRACES, noise(3000))


def test_a_sweep_length_beyond_the_pilot_is_refused():
    prepare(SWEEP[:-1])
    refused(JOB + "--sweep-length 4000", "3.998 s", "seconds", status=2)
    assert_uses(SWEEP[:-1], "--sweep-length 4")


@pytest.mark.parametrize("pilot", [[1, 2], [1, 0]])
def test_tiny_pilots_are_taken_as_they_are(pilot):
    save("in.sgy", segy_bytes([[1, 2, 3]]))
    save("pilot.su", su_bytes([pilot]))
    assert lagwise(JOB).stderr == ""
    assert_correlation(np.load("out.npy"), np.array([1, 2, 3]), pilot)


def test_a_sweep_longer_than_the_record_is_refused_before_it_is_made():
    prepare(SWEEP)
    refused(
        "correlate in.sgy --sweep-linear 10:80:2000000 -o out.npy",
        "2e+06 s",
        "listen",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (2, 2)),
    )
