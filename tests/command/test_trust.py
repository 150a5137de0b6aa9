"""What a run says about itself: the spot check, and where its time went."""

import re
import subprocess
import time

import numpy as np
import pytest
from harness import COMMAND, lagwise, noise, save, says, segy_bytes

JOB = "correlate in.npy --interval 2 --sweep pilot.npy -o out.npy --overwrite "


def spot_check(run):
    outputs, percent = re.search(r"Spot check: ([\d,]+) outputs.* is (\S+)%", run.stderr).groups()
    return int(outputs.replace(",", "")), float(percent)


def test_the_spot_check_does_not_depend_on_threads_or_files(pilot):
    traces = noise(3000, 100)
    np.save("in.npy", traces)
    outputs, percent = spot_check(lagwise(JOB + "--threads 1"))
    assert 40 < outputs < 100 and 0 < percent < 100
    np.save("in.npy", traces[:777])
    np.save("more.npy", traces[777:])
    assert spot_check(lagwise(JOB + "more.npy --threads 5")) == (outputs, percent)


def test_a_shot_that_starts_with_auxiliary_traces_is_checked(pilot):
    save("in.sgy", segy_bytes(noise(48, 100), fields=[{29: 9}] * 4 + [{}] * 44))
    assert spot_check(lagwise("correlate in.sgy --sweep pilot.npy --drop-aux -o out.npy"))[0] > 0


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("scale", ["none", "norm", "energy", "coefficient"])
def test_right_results_pass_at_any_level(dtype, scale):
    limits = np.finfo(dtype)
    levels = [limits.smallest_subnormal * 9, limits.tiny, limits.tiny**0.5, 1, limits.max / 8]
    for i, level in enumerate(levels):
        # The first four traces are always checked.
        chosen = np.roll(np.array(levels, dtype), i)[:4, None]
        np.save("in.npy", noise(4, 700).astype(dtype) * chosen)
        np.save("pilot.npy", noise(300).astype(dtype) * dtype(level))
        flags = ["", "--lags -400:800", "--circular --decon 0.02", "--lags 5:6", "--decon 0.5"][i]
        flags += " --keep-failed-traces --trust-pilot"
        assert spot_check(lagwise(JOB + f"--scale {scale} {flags}"))[1] <= 100


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("flags", ["--length 0.1", "--length 3 --gap 0.02", "--length 0.01"])
def test_ill_conditioned_deconvolution_passes(dtype, flags):
    t = np.arange(2000)
    pulse = np.exp(-(((t - 1000) / 150) ** 2))
    for traces in (
        [np.sin(0.3 * t), np.ones(2000), pulse * np.sin(0.3 * t), pulse],
        [t == 5, noise(2000) * 1e-41, noise(2000) * 1e37, np.where(t == 9, np.nan, 1)],
    ):
        np.save("in.npy", np.array(traces, dtype))
        job = "decon in.npy --interval 2 --prewhitening 0 --keep-failed-traces --overwrite"
        run = lagwise(f"{job} -o out.npy {flags}")
        assert spot_check(run)[1] <= 100


def test_the_report_accounts_for_all_the_time(pilot):
    np.save("in.npy", noise(200, 3000))
    report = lagwise(JOB + "--report --quiet").stderr
    shares = dict(re.findall(r"^  (\w+) +\S+ s +(\S+)%$", report, re.MULTILINE))
    assert {"reading", "decoding", "correlating", "encoding", "writing", "waiting"} <= set(shares)
    assert sum(map(float, shares.values())) == pytest.approx(100, abs=1)
    assert "bottleneck" in report and "pipe" not in report
    assert (
        "deconvolving"
        in lagwise("decon out.npy --interval 2 --length 0.1 -o d.npy --report").stderr
    )


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("end", ["input", "output"])
def test_a_slow_pipe_is_named(pilot, end, threads):
    content = segy_bytes(noise(300, 3000))
    save("in.sgy", content)
    paths = "- -o out.sgy" if end == "input" else "in.sgy -o -"
    words = f"correlate {paths} --input-type segy --sweep pilot.npy --threads {threads} --report"
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([COMMAND, *words.split(), "--device", "cpu"], **pipes) as process:
        # More than a pipe holds goes through first, so the job is under way when it stalls.
        if end == "input":
            process.stdin.write(content[:1_500_000])
        else:
            process.stdout.read(1)
        time.sleep(1)
        _, message = process.communicate(content[1_500_000:] if end == "input" else None)
    assert says(message.decode(), "bottleneck", f"{end} pipe")
