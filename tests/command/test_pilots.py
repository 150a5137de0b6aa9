"""Sweeps that the command makes, and pilots that people type."""

import numpy as np
import pytest
import scipy.signal
from harness import assert_correlation, field, lagwise, load, noise, refused, save, segy_bytes

SWEEP = "sweep --from 10 --to 80 --seconds 8 --interval 2 -o "
TIMES = np.arange(4001) * 0.002


def sweep(flags=""):
    lagwise(SWEEP + "sweep.txt --overwrite " + flags)
    return np.loadtxt("sweep.txt")


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("", {}),
        ("--phase -90", {"phi": -90}),
        ("--law t-power --power 2", {"method": "quadratic"}),
        ("--law db-per-octave --boost 0", {}),
        ("--law db-per-hertz --boost 0", {}),
        (f"--law db-per-octave --boost {-10 * np.log10(2)}", {"method": "logarithmic"}),
        (f"--law db-per-octave --boost {-20 * np.log10(2)}", {"method": "hyperbolic"}),
    ],
)
def test_laws_match_scipy(flags, options):
    np.testing.assert_allclose(
        sweep(flags), scipy.signal.chirp(TIMES, 10, 8, 80, **options), atol=1e-8
    )


@pytest.mark.parametrize(
    ("flags", "rise_db"),
    [
        ("db-per-octave --boost 4", 4),
        ("db-per-hertz --boost 0.2", 6),
        ("db-per-hertz --boost -0.1", -3),
    ],
)
def test_db_laws_tilt_the_spectrum(flags, rise_db):
    power = np.abs(np.fft.rfft(sweep(f"--taper 0.3 --law {flags}"))) ** 2
    hertz = np.fft.rfftfreq(4001, 0.002)
    low, high = (power[np.abs(hertz - middle) < 2].mean() for middle in (30, 60))
    assert 10 * np.log10(high / low) == pytest.approx(rise_db, abs=0.2)


def test_tapers():
    ramp = np.minimum(1, np.minimum(TIMES / 0.25, (8 - TIMES) / 0.5))
    np.testing.assert_allclose(sweep("--taper 0.25:0.5"), sweep() * ramp, atol=1e-12)
    cosine = sweep("--taper 0.25:0.5 --taper-shape cosine")
    np.testing.assert_allclose(cosine, sweep() * np.sin(np.pi / 2 * ramp) ** 2, atol=1e-12)


def test_sweep_and_sweep_linear_agree():
    traces = noise(2, 4500)
    save("in.sgy", segy_bytes(traces))
    lagwise("correlate in.sgy --sweep-linear 10:80:8 -o direct.sgy")
    assert_correlation(load("direct.sgy").samples, traces, sweep())
    for name in ("sweep.su", "sweep.sgy", "sweep.npy"):
        lagwise(SWEEP + name)
        lagwise(f"correlate in.sgy --sweep {name} -o out.sgy --overwrite")
        np.testing.assert_array_equal(load("out.sgy").samples, load("direct.sgy").samples)
    assert [field(load("sweep.sgy").headers[0], at) for at in (29, 117, 131)] == [6, 2000, 8000]
    assert np.load("sweep.npy").shape == (4001,)


def test_impossible_sweeps():
    refused("sweep --from 10 --to 300 --seconds 8 --interval 2 -o s.su", "Nyquist", status=2)
    refused("sweep --from 10 --to 80 --seconds 1e9 --interval 2 -o s.su", "limit", status=2)
    refused(SWEEP + "s.su --taper 5", "tapers", status=2)
    refused(SWEEP + "s.su --boost 3", "--law", status=2)
    refused(SWEEP + "s.su --law t-power", "--power", status=2)


JOB = "correlate in.sgy --sweep typed.csv -o out.npy"
PILOT = [0.5, -1.25, 1e-5, 2]


@pytest.fixture
def traces():
    save("in.sgy", segy_bytes(noise(1, 20)))
    return noise(1, 20)


@pytest.mark.parametrize(
    "text",
    [
        "0.5\n-1.25\n1E-05\n2",
        "\ufeff0.5\r\n-1.25\r\n1e-5\r\n+2\r\n\r\n",
        "0.5\r\u22121.25\r1.0D-05\r2.\r",
        "2019 survey, 10-80 Hz\n\n# a comment\namplitude\n\n .5 \n-1.25 # low\n1e-5\n2\n",
        "0.5\r\r\n-1.25\r\r\n1e-5\r\r\n2\r\r\n",
        "0,5\n-1,25\n1E-05\n2\n",
        "time,amplitude\n0,0.5\n0.002,-1.25\n0.004,1e-5\n0.006,2\n,\n",
        "t (ms);a\n0;0,5\n2;-1,25\n4;1E-05\n6;2\n",
        "0,000\t0,5\n0,002\t-1,25\n0,004\t1E-05\n0,006\t2\n",
        '"t","a"\n"0","0,5"\n"2000","-1,25"\n"4000","1E-05"\n"6000","2"\n',
        "1   0.5\n2  -1.25\n3   1e-5\n4   2\n",
        ",time,amplitude\n0,0.0,0.5\n1,0.002,-1.25\n2,0.004,1e-05\n3,0.006,2.0\n",
        "0,0.5\n2,-1.25\n,\n4,1e-5\n6,2\n",
        'amp,\n,\n0.5,\n"# low, then high"\n-1.25,\n1e-5,\n2,\n,\n',
        "0.5, -1.25, 1e-5, 2\n",
        "amplitude,time\n0.5,0\n-1.25,2\n1e-5,4\n2,6\n",
        "interval 2\n0 0.5\n2 -1.25\n4 1e-5\n6 2\n",
        'time,amplitude,note\n0,0.5,start\n2,-1.25,\n4,1e-5,"step 2, soft"\n6,2,end\n',
        "start;0;0,5\n;2;-1,25\n;4;1e-5\nend;6;2\n",
        "0 0.5 start\n2 -1.25\n4 1e-5\n6 2 the end\n",
        "0.5,start\n-1.25\n1e-5\n2\n",
        "Zeit (\u00b5s);a\n0;0,5\n2000;-1,25\n4000;1e-5\n6000;2\n".encode("cp1252"),
    ],
)
def test_typed_pilots(traces, text):
    save("typed.csv", text)
    lagwise(JOB)
    assert_correlation(np.load("out.npy"), traces, PILOT)


def timed(title, first, step):
    return title + "\n" + "".join(f"{first + i * step:g},{v}\n" for i, v in enumerate(PILOT))


@pytest.mark.parametrize("title", ["time_ms,a", "Time (ms),a (m/s)", "t,a\nms,V", "# time [ms] a"])
def test_a_title_gives_the_unit(traces, title):
    save("typed.csv", timed(title, 0, 1))
    refused(JOB, "2000 us", "1000 us")
    save("typed.csv", timed(title, 0, 2))
    lagwise(JOB)
    assert_correlation(np.load("out.npy"), traces, PILOT)


@pytest.mark.parametrize(
    ("title", "first", "step", "delay_ms"),
    [("time_s,a", -0.1, 0.002, -100), ("t,a", 10, 2, 10), ("n,a", 5, 1, 10), ("t,a", 2, 2, 0)],
)
def test_the_first_time_is_the_pilots_delay(traces, title, first, step, delay_ms):
    save("typed.csv", timed(title, first, step))
    lagwise(JOB.replace("out.npy", "out.sgy"))
    assert_correlation(np.array(load("out.sgy").samples), traces, PILOT)
    assert field(load("out.sgy").headers[0], 109) == -delay_ms


def test_integer_columns_are_not_decimal_commas(traces):
    save("typed.csv", "0,5\n2,25\n4,1\n")
    lagwise(JOB)
    assert_correlation(np.load("out.npy"), traces, [5, 25, 1])


@pytest.mark.parametrize(
    ("text", "phrases"),
    [
        ("", ["empty"]),
        ("amplitude\n", ["empty"]),
        ("1\n2\noops\n3\n", ["line 3", "oops"]),
        ("1.o\n2\n3\n", ["line 1"]),
        ("NaN\n2\n3\n", ["line 1", "finite"]),
        ("1\n#DIV/0!\n3\n", ["line 2"]),
        ("0,1.5\n2,\n4,1.5\n", ["line 2"]),
        ("0 1\n2 1\n6 1\n8 1\n", ["line 3", "evenly"]),
        ("t,a\nn/a,0.5\n2,0.1\n4,0.3\n", ["line 2", "damaged"]),
        ('amp\n0.5\n""\n0.1\n', ["line 3", "missing"]),
        ("0.5,,0.1,0.3\n", ["line 1", "missing"]),
        ("amp\n0,5;0,2; ;0,1\n", ["line 2", "missing"]),
        ("0.5,\n,\n0.1,\n", ["line 2", "missing"]),
        ("0.5\t\n\t\n0.1\t\n", ["line 2", "missing"]),
        ("amp\n0.5\n\n0.1\n0.2\n", ["line 3", "missing"]),
        ("amp\napprox 0.5\n0.1\n", ["line 2", "damaged"]),
        ("amp\n\uff10.\uff15\n0.1\n", ["line 2"]),
        ("n/a\n0.5\n0.1\n", ["line 1"]),
        ("time\n" + "\n".join(map(str, range(20))), ["amplitudes"]),
        ("0 1\n4 1\n8 1\n", [" 4,", "2 ms"]),
        ("999\n1,234\n-2,500\n", ["line 2", "thousands"]),
        ("0,5\n1,5\n", ["line 1", '"0,5"']),
        ("rows,2\n0.5\n0.1\n", ["line 1", "heading"]),
        (",\n;5\nx;3\n", ["line 1", "heading"]),
        ("0 1 2\n2 1 2\n4 1 2\n", ["3 numbers"]),
        ("1\n2\n".encode("utf-16"), ["UTF-8"]),
    ],
)
def test_doubtful_pilots_name_the_cause(traces, text, phrases):
    save("typed.csv", text)
    refused(JOB, "typed.csv", *phrases)
