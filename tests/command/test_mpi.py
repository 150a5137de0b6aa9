"""lagwise-mpi writes the bytes of one process, and fails as one. All ranks run on this machine."""

import os
import re
import signal
import subprocess
from pathlib import Path

import faults
import numpy as np
import pytest
import vibrators
from harness import COMMAND, lagwise, noise, save, says, segy_bytes, su_bytes
from surveys import fields_of, flat, shots_with_pilots

PROGRAM = COMMAND + "-mpi"
SETTINGS = {
    "pml": "ob1",
    "btl": "self,vader",
    "btl_vader_single_copy_mechanism": "none",
    "oob_tcp_if_include": "lo",
    "mpi_yield_when_idle": "1",
}
ENVIRONMENT = os.environ | {f"OMPI_MCA_{name}": value for name, value in SETTINGS.items()}
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--quiet"]
# After a failure mpirun otherwise gives ranks that have ended already two seconds to do so.
AT_ONCE = ["--mca", "odls_base_sigkill_timeout", "0"]
ENDLESS = "correlate in.sgy --sweep pilot.npy --lags 0:499 --device cpu -o out.sgy --overwrite"

pytestmark = [
    faults.not_instrumented,
    pytest.mark.skipif(
        not os.path.exists(PROGRAM) and os.environ.get("CI") != "true", reason="built without MPI"
    ),
]


def words_for(ranks, line, launcher=AT_ONCE):
    return [*MPIRUN, *launcher, "-n", str(ranks), PROGRAM, *line.split()]


def run(words, status=0):
    options = {"env": ENVIRONMENT, "stdin": subprocess.DEVNULL, "timeout": 120}
    result = subprocess.run(words, capture_output=True, text=True, check=False, **options)
    assert result.returncode == status, result.stderr
    return result


def refused(words, *phrases, status=1):
    """Checks that the ranks fail with one message, and leave nothing behind."""
    before = set(os.listdir())
    message = run(words, status).stderr
    assert message.count("lagwise: error:") == 1 and all(p in message for p in phrases), message
    assert set(os.listdir()) == before


def told(messages):
    """Without the time and the device."""
    lines = [line.split(" into ")[0] for line in messages.splitlines()]
    return [line for line in lines if not line.startswith("The launcher")]


def assert_as_one_process(ranks, line, output):
    single = lagwise(f"{line} -o one.{output}")
    shared = run(words_for(ranks, f"{line} -o many.{output}"))
    assert Path(f"many.{output}").read_bytes() == Path(f"one.{output}").read_bytes()
    assert told(shared.stderr) == told(single.stderr)
    assert f"on {ranks} rank" in shared.stderr and not faults.unfinished()


@pytest.fixture
def survey(pilot):
    """Seven shots with pilots and bad traces, in several forms."""
    records, pilots = shots_with_pilots(7, 30, 2)
    records[:, 5:9] = 0
    records[[1, 6], 11, 3] = np.nan
    traces, fields = flat(records), fields_of(range(1, 8), 30, {2: 6})
    for row in (40, 41, 199):
        fields[row] = fields[row] | {29: 4}
    save("in.sgy", segy_bytes(traces, fields=fields))
    save("in.su", su_bytes(traces, fields=fields))
    np.save("in.npy", traces.astype(float))
    np.save("pilots.npy", pilots)
    save(
        "even.sgy", segy_bytes(traces, fields=fields_of(range(1, 8), 30, {2: 6}), binary={3503: 0})
    )
    save("cut.sgy", segy_bytes(traces, fields=fields)[:-100])
    save("none.sgy", segy_bytes(traces)[:3600])
    save("one.shot.sgy", segy_bytes(traces[:30], fields=fields[:30]))

    # The first file ends inside a shot, and has a count and a trailer.
    counted = {3501: ("B", 2), 3513: ("Q", 100), 3529: ("i", 1)}
    save("a.sgy", segy_bytes(traces[:100], fields=fields[:100], binary=counted) + b"E" * 3200)
    save("b.sgy", segy_bytes(traces[100:], "<", fields=fields[100:]))

    # Its size is that of traces of one length, and only the last rank meets others.
    uneven = [*traces[:-2], traces[-2][:200], noise(400)]
    save("uneven.sgy", segy_bytes(uneven, fields=fields, binary={3503: 0}))
    save("ragged.su", su_bytes([t[: 300 - i % 7] for i, t in enumerate(traces)], fields=fields))


@pytest.mark.parametrize(
    ("ranks", "line", "output"),
    [
        (1, "correlate in.sgy --drop-aux", "sgy"),
        (
            2,
            "correlate in.sgy --sweep pilot.npy --trust-pilot --lags=-900:99 --output-format ibm",
            "sgy",
        ),
        (3, "correlate in.su --drop-aux --min-phase", "npy"),
        (2, "correlate in.npy --interval 2 --shot-traces 30 --sweep pilots.npy", "su"),
        (3, "correlate even.sgy --stack 2 --mix-points --diversity --decon 0.02 --drop-aux", "sgy"),
        (3, "correlate none.sgy a.sgy b.sgy --drop-aux", "sgy"),
        (3, "correlate uneven.sgy in.sgy uneven.sgy --sweep pilot.npy --trust-pilot", "sgy"),
        (2, "correlate ragged.su --listen 0.1 --sweep-length 0.078", "npy"),
        (3, "correlate one.shot.sgy", "sgy"),
        (2, "correlate none.sgy --sweep pilot.npy", "npy"),
        (3, "decon a.sgy b.sgy --length 0.02 --drop-aux", "sgy"),
        (2, "decon ragged.su --length 0.02", "su"),
        (3, "convert a.sgy b.sgy --omit-records 2,5-6", "su"),
        (2, "convert cut.sgy --salvage", "sgy"),
    ],
)
def test_bytes_and_findings_are_those_of_one_process(survey, ranks, line, output):
    assert_as_one_process(ranks, line + " --device cpu", output)


@pytest.mark.parametrize("stack", ["", "--stack source"])
def test_ranks_skip_and_log_the_same_shots(stack):
    records, _ = shots_with_pilots(9, 30, 2)
    records[[0, 5], 2] = 0
    fields = [own | {17: ("i", 1 + own[9][1] % 4)} for own in fields_of(range(1, 10), 30, {2: 6})]
    del fields[100]
    save("in.sgy", segy_bytes(np.delete(flat(records), 100, 0), fields=fields))
    line = f"correlate in.sgy {stack} --skip-bad-shots --omit-records 8 --drop-aux --device cpu"
    assert_as_one_process(3, line + " --shot-log shared.csv --overwrite", "sgy")
    lagwise(line + " --shot-log single.csv -o again.sgy")
    log = Path("shared.csv").read_text()
    assert log == Path("single.csv").read_text() and log.count(",skipped,") == 3
    refused(words_for(2, "convert in.sgy --records 77 -o none.sgy"), "--records")


def test_ranks_on_a_gpu(survey, gpu):
    assert_as_one_process(
        2, "correlate even.sgy --stack 2 --mix-points --decon 0.02 --device cuda", "sgy"
    )


def test_the_page_and_the_report_cover_the_whole_job(survey):
    line = "correlate in.sgy -o out.sgy --qc page.html --qc-shot 6 --overwrite --device cpu"
    lagwise(line)
    single = Path("page.html").read_text()
    report = run(words_for(3, line + " --report --threads 1")).stderr
    shared = Path("page.html").read_text()
    assert shared.split("<div id='run'>")[0] == single.split("<div id='run'>")[0]
    assert re.findall(r"(\d+) threads", report) == ["3"]


def test_unbound_ranks_share_the_cores_and_take_any_path(survey):
    cores = sorted(os.sched_getaffinity(0))[:2]
    folder = Path("a:" + "b" * 200, "c" * 200)
    folder.mkdir(parents=True)
    line = f"correlate in.sgy --device cpu --report -o {folder}/out.sgy"
    # ROMIO, which is MPICH's MPI-IO, would take what precedes the colon for a file system.
    words = words_for(2, line, ["--bind-to", "none", "--mca", "io", "^ompio"])
    assert " 2 threads" in run(["taskset", "-c", ",".join(map(str, cores)), *words]).stderr
    assert os.listdir(folder) == ["out.sgy"]


def test_help_and_usage_errors_come_once(survey):
    assert run(words_for(2, "correlate --help")).stdout.count("Usage: lagwise-mpi correlate") == 1
    refused(words_for(2, "correlate in.sgy -o out.sgy --lags 1"), "--lags", status=2)
    refused(words_for(2, "correlate in.sgy -o in.sgy"), "input in.sgy", "output in.sgy", status=2)
    refused(words_for(2, "correlate in.sgy -o a.sgy"), "--overwrite")


@pytest.mark.parametrize("files", ["- --input-type segy -o out.sgy", "in.sgy -o -"])
def test_pipes_are_refused(survey, files):
    refused(words_for(2, f"correlate {files}"), "pipe", status=2)


def test_a_missing_pilot_in_the_last_share(survey):
    traces = flat(shots_with_pilots(3, 30, 2)[0])
    save("in.sgy", segy_bytes(traces, fields=fields_of([1, 2], 30, {2: 6}) + fields_of([3], 30)))
    refused(words_for(3, "correlate in.sgy -o out.sgy"), "shot 3", "pilot")


def test_bad_data_stop_the_ranks_that_are_busy(pilot):
    faults.save_endless("in.sgy", [{}, {117: 4000}])
    save("out.sgy", "older")
    refused(words_for(3, ENDLESS), "trace 2 of in.sgy")
    faults.assert_only_older_is_left()


@pytest.mark.parametrize(
    ("ranks", "victim", "number"),
    [(3, 0, signal.SIGKILL), (2, 1, signal.SIGKILL), (2, None, signal.SIGINT)],
)
def test_a_killed_rank_or_launcher(pilot, ranks, victim, number):
    faults.save_endless("in.sgy")
    save("out.sgy", "older")
    options = {"env": ENVIRONMENT, "stdin": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(words_for(ranks, ENDLESS, []), **options) as launcher:
        try:
            faults.wait_until_written(launcher)
            children = Path(f"/proc/{launcher.pid}/task").glob("*/children")
            pids = sorted(int(pid) for path in children for pid in path.read_text().split())
            assert len(pids) == ranks
            os.kill(launcher.pid if victim is None else pids[victim], number)
            assert launcher.wait(60) != 0
        finally:
            launcher.terminate()
    faults.assert_only_older_is_left()


@pytest.mark.parametrize("is_foreseen", [True, False])
def test_a_full_disk(pilot, is_foreseen):
    save("in.sgy", segy_bytes(noise(600, 500)))
    words = words_for(2, "correlate in.sgy --sweep pilot.npy -o disk/out.sgy --overwrite")
    if not is_foreseen:
        words[words.index(PROGRAM) : words.index(PROGRAM)] = ["env", faults.failing("statvfs")]
    message = faults.on_small_disk(words, env=ENVIRONMENT, stdin=subprocess.DEVNULL)
    cause = "1,254,000 bytes" if is_foreseen else "No space left on device"
    assert message.count("lagwise: error:") == 1 and says(message, "disk/out.sgy", cause)


@pytest.mark.parametrize("fault", ["File too large", "Input/output error"])
def test_only_the_last_rank_fails_to_write_or_to_sync(pilot, fault):
    faults.save_endless("in.sgy")
    os.truncate("in.sgy", 3600 + 600 * faults.TRACE_BYTES)
    save("out.sgy", "older")
    line = "correlate in.sgy --sweep pilot.npy -o out.sgy --overwrite"
    under = ["prlimit", "--fsize=16000000"]  # MPI's own shared memory is a file too
    if fault != "File too large":
        under = ["env", faults.failing("fsync")]
    words = [*words_for(1, line), ":", "-n", "1", *under, PROGRAM, *line.split()]
    refused(words, "out.sgy", fault, "rank 1")
    faults.assert_only_older_is_left()


def test_offsets_past_4_gib(pilot):
    if "LAGWISE_LARGE_TESTS" not in os.environ:
        pytest.skip("set LAGWISE_LARGE_TESTS")
    np.save("in.npy", noise(6600, 50))
    line = "correlate in.npy --sweep pilot.npy --lags 0:249999 --device cpu -o "
    try:
        run(words_for(3, line + "out.npy"))
        results = np.load("out.npy", "r")
        assert results[:4400].nbytes > 4 << 30
        np.save("in.npy", noise(6600, 50)[2199::1100])
        lagwise(line + "few.npy")
        assert np.array_equal(results[2199::1100], np.load("few.npy"))
    finally:
        Path("out.npy").unlink(missing_ok=True)


@pytest.mark.parametrize("flags", vibrators.JOBS)
def test_editing_ground_force_and_separation_give_the_bytes_of_one_process(flags):
    vibrators.save_busy_survey(flags)
    assert_as_one_process(3, f"correlate in.sgy {flags} --device cpu", "sgy")


def test_a_rank_whose_shots_all_lack_a_force_compares_them_with_the_first():
    record = [vibrators.echoes(vibrators.PILOT, (300, 3))] * 8
    vibrators.save_shots([record] * 8, [[vibrators.PILOT] * n for n in [3] * 3 + [2] * 5])
    line = "correlate in.sgy --ground-force --skip-bad-shots --device cpu"
    assert_as_one_process(2, line, "sgy")
    assert " 5 shots" in lagwise(f"{line} -o again.sgy").stderr
