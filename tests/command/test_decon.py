import numpy as np
import pytest
from harness import field, lagwise, load, noise, outside, refused, save, says, segy_bytes, su_bytes
from scipy import linalg, signal


def deconvolved(trace, length, gap=1, window=slice(None), prewhitening=1e-3):
    """The definition in float64, and its operator."""
    trace = np.asarray(trace, float)
    design = trace[window]
    r = np.correlate(np.pad(design, (0, length)), design, "valid")
    r[0] *= 1 + prewhitening
    w = linalg.solve_toeplitz(r[: length - gap + 1], r[gap:])
    operator = np.concatenate([[1], np.zeros(gap - 1), -w])
    return np.convolve(trace, operator)[: len(trace)], operator


def assert_deconvolved(results, traces, *settings, tolerance=2.0**-23):
    for result, trace in zip(results, traces, strict=True):
        expected, operator = deconvolved(trace, *settings)
        bound = 8 * tolerance * np.abs(trace).max() * np.abs(operator).sum()
        assert np.abs(result - expected).max() <= bound


def ringing(*shape):
    return signal.lfilter([1], [1, -1.2, 0.8], noise(*shape)).astype(np.float32)


@pytest.mark.parametrize(
    ("flags", "settings"),
    [
        ("--length 0.08", (40,)),
        ("--length 0.002", (1,)),
        ("--length 0.1 --gap 0.024", (50, 12)),
        ("--length 0.0609 --window 0.2:1.1 --prewhitening 0.05", (30, 1, slice(100, 551), 0.05)),
        ("--length 0.06 --window 1:9 --prewhitening 0", (30, 1, slice(500, None), 0)),
        ("--length 1.5 --gap 0.5", (750, 250)),
    ],
)
def test_matches_scipy(flags, settings):
    traces = ringing(7, 1001)
    save("in.sgy", segy_bytes(traces))
    assert "Deconvolved 7 traces" in lagwise("decon in.sgy -o out.npy " + flags).stderr
    assert_deconvolved(np.load("out.npy"), traces, *settings)


def test_float64_stays_float64_and_is_named_if_the_output_cannot_hold_it():
    traces = ringing(3, 500) * np.array([[1e-200], [1e200], [1]])
    np.save("in.npy", traces)
    job = "decon in.npy --interval 4 --length 0.1 -q -o "
    assert lagwise(job + "out.npy").stderr == ""
    scales = np.abs(traces).max(axis=1, keepdims=True)
    assert_deconvolved(np.load("out.npy") / scales, traces / scales, 25, tolerance=1e-14)
    refused(job + "out.su", "overflowed", "trace 2", "npy")
    message = lagwise(job + "out.su --keep-failed-traces").stderr
    assert says(message, "overflow", "(trace 2)")


def test_flattens_a_field_record():
    path = outside("field/ozdata16.su")
    traces = np.fromfile(path, ">f4").reshape(48, 60 + 1325)[:, 60:]
    lagwise("decon --length 0.16 -o out.su", path)
    results = np.array(load("out.su").samples)
    assert_deconvolved(results, traces, 40)

    def spread_in_db(gather):
        hertz, power = signal.welch(gather / gather.std(axis=1, keepdims=True), 250, nperseg=64)
        return np.ptp(10 * np.log10(power.mean(axis=0)[(hertz >= 15) & (hertz <= 85)]))

    assert spread_in_db(traces) > 15
    assert spread_in_db(results) < 3


def test_dead_and_failed_traces_pass_through_and_are_named():
    traces = ringing(7, 400)
    traces[1] = 0
    traces[2, 399] = np.nan
    traces[5] = np.where(np.arange(400) == 200, -3e38, 3e38)
    save("in.su", su_bytes(traces, fields=[{}, {}, {}, {}, {29: 2}, {}, {}]))
    job = "decon in.su -o out.npy --length 0.04 --window 0:0.6 "
    refused(job, "overflow", "trace 6", "--keep-failed-traces")
    message = lagwise(job + "--keep-failed-traces").stderr
    results = np.load("out.npy")
    assert_deconvolved(results[[0, 3, 6]], traces[[0, 3, 6]], 20, 1, slice(301))
    assert results[[1, 2, 4, 5]].tobytes() == traces[[1, 2, 4, 5]].tobytes()
    assert says(message, "undeconvolved", "(traces 2, 5)")
    assert says(message, "non-finite", "(trace 3)")
    assert says(message, "overflow", "(trace 6)")


def test_a_singular_trace_stops_the_job_or_is_named_even_when_quiet():
    traces = np.array([ringing(400), np.exp(-(((np.arange(400) - 200) / 20) ** 2))])
    np.save("in.npy", traces)
    job = "decon in.npy -o out.npy --interval 2 --length 0.08 --prewhitening 0 --quiet"
    refused(job, "singular", "trace 2", "--prewhitening")
    assert says(lagwise(job + " --keep-failed-traces").stderr, "singular", "(trace 2)")
    assert np.array_equal(np.load("out.npy")[1], traces[1])


def test_headers_and_lengths_are_kept():
    traces = [ringing(length) for length in (300, 300, 150, 40, 300)]
    fields = [{109: 8, 125: 2, 29: kind} for kind in (1, 4, 1, 1, 1)]
    save("in.su", su_bytes(traces, "=", fields=fields))
    job = "decon in.su -o out.su --length 0.02 --window 0.1:0.5 --overwrite"
    assert says(lagwise(job).stderr, "undeconvolved", "(trace 4)")
    output = load("out.su")
    assert output.headers == load("in.su").headers
    assert np.array_equal(output.samples.pop(3), traces.pop(3))
    assert_deconvolved(output.samples, traces, 10, 1, slice(50, 251))
    lagwise(job + " --drop-aux")
    assert [field(header, 29, order="=") for header in load("out.su").headers] == [1, 1, 1, 1]


def test_a_correlated_flag_in_the_binary_header_reaches_su():
    save("in.sgy", segy_bytes(ringing(2, 300), binary={3249: 2}))
    lagwise("decon in.sgy -o out.su --length 0.02")
    assert [field(header, 125, order="=") for header in load("out.su").headers] == [2, 2]


def test_a_window_too_short_for_the_operator_is_refused():
    save("in.su", su_bytes(ringing(2, 300), interval=4000))
    job = "decon in.su -o out.su --length 0.16 --overwrite --quiet --window "
    refused(job + "1:1.02", "6 samples", "40 lags", "--window", status=2)
    refused(job + "1:9", "50 samples", status=2)
    assert lagwise(job + "0:1").stderr == ""


def test_threads_and_pipes_give_the_same_bytes():
    content = segy_bytes(ringing(2000, 211))
    save("in.sgy", content)
    job = "decon --length 0.05 -o - --input-type segy "
    alone = lagwise(job + "in.sgy --threads 1").stdout
    assert len(alone) == len(content)
    assert lagwise(job + "- --threads 3", input=content).stdout == alone


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        ("", "--length is required"),
        ("--length 160", "seconds"),
        ("--length 0.0001", "0.002 s"),
        ("--length 0.1 --gap 0", "0.002 s"),
        ("--length 0.1 --gap 0.2", "0.1 s"),
        ("--length 0.1 --window 500:3000", "0.598 s"),
        ("--length 0.1 --window 0.4:0.2", "T0 < T1"),
        ("--length 0.1 --window 0.4", "T0:T1"),
        ("--length 0.1 --prewhitening 1%", "0.001 for 0.1%"),
        ("--length 0.1 --prewhitening -0.1", "--prewhitening"),
    ],
)
def test_bad_usage_is_refused(flags, phrase):
    save("in.su", su_bytes(noise(3, 300)))
    refused("decon in.su -o out.su " + flags, phrase, status=2)


def test_needs_one_interval_and_another_file():
    np.save("in.npy", noise(3, 300))
    refused("decon in.npy -o out.npy --length 0.1", "--interval")
    refused(
        "decon in.npy -o in.npy --length 0.1 --overwrite", "input in.npy", "output in.npy", status=2
    )
    save("in.su", su_bytes(noise(3, 300), fields=[{}, {}, {117: 4000}]))
    refused("decon in.su -o out.su --length 0.1", "trace 3", "4000 us")
