"""The file job from Python. tests/command checks what it computes."""

import os
import pickle
import re
import runpy
import signal
import subprocess
import sys
import threading
import warnings
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import fftconvolve

import lagwise
from lagwise import _native

ROOT = Path(__file__).resolve().parents[2]
TIME = np.arange(500) * 0.002
SWEEP = np.cos(2 * np.pi * (10 + 35 * TIME) * TIME).astype("f4")
FILES = ["pilot.su", "raw.sgy"]


@pytest.fixture(autouse=True)
def raw(rng, in_empty_folder_with_the_package):
    traces = rng.standard_normal((12, 1000), "f4")
    traces[5] = 0
    headers = {"fldr": np.arange(12) // 3 + 1, "tracf": np.arange(12) % 3 + 1}
    lagwise.io.write("raw.sgy", traces, headers, interval_us=2000)
    lagwise.io.write("pilot.su", SWEEP[None], interval_us=2000)
    return traces


def correlate(inputs="raw.sgy", output="out.sgy", **options):
    return lagwise.correlate_files(inputs, output, **{"sweep": "pilot.su", **options})


def test_results_and_summary(raw, device):
    summary = correlate(
        Path("raw.sgy"), Path("out.sgy"), sweep=Path("pilot.su"), qc=Path("qc.html"), device=device
    )
    expected = fftconvolve(raw.astype(float), SWEEP[None, ::-1].astype(float), "valid")
    assert_allclose(lagwise.io.read("out.sgy").samples, expected, atol=1e-4)
    assert (summary.traces, summary.samples, summary.input_samples) == (12, 501, 1000)
    assert (summary.interval_us, summary.counts["dead"], summary.counts["singular"]) == (2000, 1, 0)
    assert summary.checked_outputs == summary.steps[0].checked_outputs > 0
    assert summary.worst_error < 1
    assert "<html" in Path("qc.html").read_text()
    assert pickle.loads(pickle.dumps(summary)) == summary


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        (
            "correlate --sweep-linear 10:80:1 --lags=-5:90 --flip-polarity --scale energy",
            {"sweep_linear": (10, 80.0, 1), "lags": [-5, np.int64(90)], "scale": "energy"}
            | {"flip_polarity": np.True_, "circular": False, "listen": None},
        ),
        (
            "decon --length 0.1 --window 0.2:1.5",
            {"length": np.float32(0.1), "window": ("200ms", 1.5)},
        ),
        ("convert --records 1,3", {"records": range(1, 4, 2)}),
    ],
)
def test_the_bytes_are_the_commands(flags, options):
    words = [sys.executable, "-m", "lagwise", *flags.split(), "raw.sgy", "-o", "command.sgy"]
    subprocess.run(words, check=True)
    getattr(lagwise, f"{words[3]}_files")("raw.sgy", "out.sgy", **options)
    assert Path("out.sgy").read_bytes() == Path("command.sgy").read_bytes()


def test_several_inputs_with_any_names(raw):
    odd = os.fsdecode(b"gr\xf6\xdfe --samples `scale`.su")
    lagwise.convert_files("raw.sgy", odd)
    assert lagwise.convert_files(iter([Path(odd), odd]), "both.npy").traces == 24
    assert_array_equal(np.load("both.npy"), [*raw, *raw])


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"lisen": None}, TypeError, "no option 'lisen'; did you mean 'listen'"),
        ({"sweep": SWEEP}, TypeError, "sweep to be a path.*numpy.save"),
        ({"qc": True}, TypeError, "qc to be a path"),
        ({"inputs": SWEEP}, TypeError, "input to be a path"),
        ({"inputs": {"raw.sgy"}}, TypeError, "sorted"),
        ({"inputs": []}, lagwise.ArgumentError, "at least one input"),
        ({"inputs": "lost.sgy"}, OSError, "lost.sgy"),
        ({"output": "raw.sgy\0.su"}, lagwise.ArgumentError, "null"),
        ({"output": "raw.sgy", "overwrite": True}, lagwise.ArgumentError, "same file"),
        ({"records": (1, 3)}, TypeError, "records as RANGES"),
        ({"lags": range(0, 10, 5)}, TypeError, "lags as FIRST:LAST"),
        ({"listen": True}, lagwise.ArgumentError, "listen: expected a number"),
        ({"overwrite": "no"}, lagwise.ArgumentError, "true or false"),
    ],
)
def test_mistakes_are_named(arguments, error, words):
    with pytest.raises(error, match=words):
        correlate(**arguments)
    assert sorted(os.listdir()) == FILES


def test_an_error_lists_the_option_that_mends_it():
    correlate()
    with pytest.raises(lagwise.Error) as raised:
        correlate()
    assert pickle.loads(pickle.dumps(raised.value)).options == ("overwrite",)
    assert correlate(overwrite=True).traces == 12


def test_every_option_is_reached_and_named_as_a_keyword():
    for command in ("correlate", "decon", "convert"):
        job = getattr(lagwise, f"{command}_files")
        for option in _native.job_options(command):
            assert f" {option.name}=" in job.__doc__
            with pytest.raises(lagwise.ArgumentError) as raised:
                job("raw.sgy", "out.sgy", **{option.name: ""})
            assert raised.value.options[0] == option.name
            assert not re.search("--|`", str(raised.value))


def test_no_message_of_the_library_names_a_flag():
    names = {o.name for command in ("correlate", "decon") for o in _native.job_options(command)}
    flags = re.compile("|".join(f"--{name.replace('_', '-')}" for name in names))
    texts = [
        text
        for layer in ("options", "formats", "survey", "steps", "job", "../bindings")
        for path in (ROOT / "src" / layer).rglob("*.[ch]pp")
        for text in re.findall(r'"(?:[^"\\\n]|\\.)*"', path.read_text())
    ]
    assert len(texts) > 1000
    assert [text for text in texts if flags.search(text)] == []


def test_the_stub_and_the_manuals_tables_are_current():
    for path, text in runpy.run_path(ROOT / "tools" / "generate_options.py")["generated"]().items():
        assert path.read_text("utf-8") == text, "run tools/generate_options.py BUILD"


def test_warnings_are_pythons_and_point_at_the_caller(raw):
    raw[2, 7] = np.nan
    lagwise.io.write("nan.su", raw, interval_us=2000)
    with open("nan.su", "ab") as file:
        file.write(Path("pilot.su").read_bytes()[:300])
    with pytest.warns(lagwise.FileWarning) as caught:
        summary = correlate("nan.su", salvage=True)
    assert [str(warning.message) for warning in caught] == summary.warnings
    assert len(caught) == 2
    assert {warning.filename for warning in caught} == {__file__}
    assert summary.notes["not_finite"] in summary.warnings
    with warnings.catch_warnings(), pytest.raises(lagwise.FileWarning):
        warnings.simplefilter("error")
        correlate("nan.su", "strict.sgy", salvage=True)
    assert not Path("strict.sgy").exists()


def test_progress_comes_in_the_callers_thread_and_ends_at_one():
    seen = []
    summary = correlate(
        ["raw.sgy"] * 300, progress=lambda done: seen.append((threading.current_thread(), *done))
    )
    assert seen[-1] == (threading.current_thread(), 3600, 1)
    assert len(seen) <= 2 + 10 * summary.seconds


def test_an_exception_from_progress_leaves_the_older_output():
    Path("out.sgy").write_text("older")
    with pytest.raises(ZeroDivisionError):
        correlate(progress=lambda _: 1 / 0, overwrite=True, qc="qc.html")
    assert sorted(os.listdir()) == ["out.sgy", *FILES]
    assert Path("out.sgy").read_text() == "older"


def test_other_threads_run_and_ctrl_c_stops_an_endless_job():
    traces = Path("pilot.su").read_bytes() * 100
    os.mkfifo("pipe.su")

    def feed():
        with pytest.raises(BrokenPipeError), open("pipe.su", "wb", buffering=0) as pipe:
            for count in range(sys.maxsize):
                pipe.write(traces)
                if count == 100:
                    signal.raise_signal(signal.SIGINT)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    feeder = threading.Thread(target=feed, daemon=True)
    try:
        feeder.start()
        with pytest.raises(KeyboardInterrupt):
            correlate("pipe.su", "out.su", lags=(0, 9))
    finally:
        signal.signal(signal.SIGINT, before)
    feeder.join()
    assert sorted(os.listdir()) == ["pilot.su", "pipe.su", "raw.sgy"]
