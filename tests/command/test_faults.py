"""A failing disk, input or allocator ends the run with its cause, and costs no older output."""

import errno
import os
import resource
import struct
import subprocess
from pathlib import Path

import faults
import numpy as np
import pytest
from harness import (
    COMMAND,
    assert_correlation,
    lagwise,
    noise,
    refused,
    save,
    says,
    segy_bytes,
    su_bytes,
)

JOB = "correlate in.sgy --sweep pilot.npy --device cpu --overwrite -o "


@pytest.fixture(autouse=True)
def files(pilot):
    save("in.sgy", segy_bytes(noise(600, 500)))
    save("out.sgy", "older")


def test_a_full_disk():
    message = faults.on_small_disk([COMMAND, *(JOB + "disk/out.sgy").split()])
    assert says(message, "disk/out.sgy", os.strerror(errno.ENOSPC))


def test_a_full_device():
    with open("/dev/full", "wb") as full:
        for line in (JOB + "-", "info in.sgy"):
            result = subprocess.run([COMMAND, *line.split()], stdout=full, stderr=subprocess.PIPE)
            assert result.returncode == 1
            assert says(result.stderr.decode(), "standard output", os.strerror(errno.ENOSPC))


@faults.not_instrumented
def test_an_output_replaces_an_older_one_only_from_the_disk():
    environment = os.environ | dict([faults.failing("fsync").split("=", 1)])
    refused(JOB + "out.sgy", "out.sgy", os.strerror(errno.EIO), env=environment)
    faults.assert_only_older_is_left()


def with_calls(*calls):
    """An environment in which these C functions replace the library's."""
    source = "#include <errno.h>\n#include <sys/stat.h>\n" + "\n".join(calls)
    return os.environ | dict([faults.preloaded(source).split("=", 1)])


@faults.not_instrumented
@pytest.mark.parametrize("kind", ["REG", "DIR"])
def test_a_new_output_and_its_folder_must_reach_the_disk(kind):
    fails = f"struct stat s; fstat(file, &s); errno = EIO; return -!!S_IS{kind}(s.st_mode);"
    environment = with_calls(f"int fsync(int file) {{ {fails} }}")
    message = lagwise("convert in.sgy -o new.sgy", status=1, env=environment).stderr
    assert says(message, "new.sgy", os.strerror(errno.EIO))


@faults.not_instrumented
def test_a_mount_with_only_plain_renames():
    environment = with_calls(
        "int renameat2(void) { errno = EINVAL; return -1; }",
        "int link(void) { errno = EPERM; return -1; }",
    )
    lagwise("convert in.sgy -o new.sgy", env=environment)
    assert Path("new.sgy").read_bytes()[3600:] == Path("in.sgy").read_bytes()[3600:]
    assert not faults.unfinished()


def test_more_inputs_than_descriptors():
    names = [f"{number}.sgy" for number in range(120)]
    for number, name in enumerate(names):
        save(name, segy_bytes(noise(2, 50), fields=[{9: ("i", number + 1), 15: n} for n in (1, 2)]))
    line = "correlate --sweep pilot.npy --stack 120 --device cpu -o sum.npy"
    lagwise(line, *names, preexec_fn=faults.limit(resource.RLIMIT_NOFILE, 40))
    assert_correlation(np.load("sum.npy"), noise(2, 50), np.load("pilot.npy"))


@pytest.mark.parametrize("flags", ["", "--stack 2 --shot-traces 4"])
def test_an_input_that_shrinks(flags):
    faults.save_endless("in.sgy")
    words = [COMMAND, *f"{JOB} out.sgy --lags 0:9 {flags}".split()]
    with subprocess.Popen(words, stderr=subprocess.PIPE) as process:
        try:
            faults.wait_until_written(process)
            os.truncate("in.sgy", 3600 + faults.TRACE_BYTES)
            assert process.wait(60) == 1 and b"in.sgy shrank" in process.stderr.read()
        finally:
            process.kill()
    faults.assert_only_older_is_left()


@faults.not_instrumented
def test_memory_that_runs_out_at_any_point():
    def run_within(megabytes, line):
        within = faults.limit(resource.RLIMIT_AS, int(megabytes * 2**20))
        words = [COMMAND, *line.split()]
        return subprocess.run(words, capture_output=True, timeout=60, preexec_fn=within)

    line = JOB + "out.sgy --stack 2 --shot-traces 100 --decon 0.02 --threads 4"
    lagwise(line.replace("out.sgy", "whole.sgy"))
    # With less, the system cannot load the program.
    least = next(size for size in range(4, 2000, 2) if not run_within(size, "--version").returncode)
    failures = 0
    while (result := run_within(least + failures / 2, line)).returncode != 0:
        assert result.returncode == 1 and b"memory" in result.stderr, result.stderr
        faults.assert_only_older_is_left()
        failures += 1
    assert failures > 0 and Path("out.sgy").read_bytes() == Path("whole.sgy").read_bytes()


def npy_with(shape, order=False, length=None):
    text = f"{{'descr': '<f4', 'fortran_order': {order}, 'shape': {shape}, }}\n".encode()
    return b"\x93NUMPY\x02\x00" + struct.pack("<I", length or len(text)) + text + bytes(400)


SEGY_CLAIMS = [
    {3269: ("I", 2**30)}, {3269: ("I", 2**32 - 1)}, {3513: ("Q", 2**40)}, {3513: ("Q", 2**64 - 1)},
    {3521: ("Q", 2**63)}, {3521: ("Q", 5)}, {3505: 32767}, {3505: 9000}, {3505: -1},
    {3507: 65535}, {3529: ("i", 2**31 - 1)}, {3529: ("i", -1)},
]  # fmt: skip
ABSURD = {
    "segy": [segy_bytes(noise(2, 50), binary={3501: ("B", 2)} | claim) for claim in SEGY_CLAIMS],
    "su": [su_bytes(noise(2, 50), fields={115: count}) for count in (0, 65535, 65280)],
    "npy": [
        *map(npy_with, [(2**30,), (2**40,), (2**40, 50), (2**62, 2**30), (10**30, 50), (-1, 50)]),
        npy_with((2**20, 2**20), order=True),
        npy_with((2, 50), length=2**32 - 1),
    ],
}


@pytest.mark.parametrize("kind", ABSURD)
def test_absurd_headers_are_refused_at_once(kind):
    def confine():
        faults.limit(resource.RLIMIT_CPU, 1)()
        if "LAGWISE_SANITIZERS" not in os.environ:
            faults.limit(resource.RLIMIT_AS, 2 * 10**9)()

    for content in ABSURD[kind]:
        save("absurd", content)
        for source, name in [("absurd", "absurd"), ("-", "standard input")]:
            line = f"correlate {source} --input-type {kind} --sweep pilot.npy --threads 2 -o out.su"
            refused(line, name, input=content, preexec_fn=confine)


@faults.not_instrumented
@pytest.mark.skipif("LAGWISE_LARGE_TESTS" not in os.environ, reason="set LAGWISE_LARGE_TESTS")
def test_a_20_gb_stream_holds_steady_memory():
    block = su_bytes(noise(331, faults.SAMPLES))
    line = "correlate - --input-type su --sweep-linear 10:80:10 --device cpu --threads 2 -o -"
    peaks = []
    with (
        subprocess.Popen(["wc", "-c"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as counter,
        subprocess.Popen(
            [COMMAND, *line.split()], stdin=subprocess.PIPE, stdout=counter.stdin
        ) as job,
    ):
        for _ in range(20):
            job.stdin.writelines([block] * 100)
            status = Path(f"/proc/{job.pid}/status").read_text()
            peaks.append(int(status.split("VmHWM:")[1].split()[0]) / 1024)
        job.stdin.close()
        assert job.wait(60) == 0
        assert int(counter.communicate()[0]) == 2000 * 331 * (240 + 4 * 2501)
    print("Peak megabytes after each gigabyte:", *(f"{peak:.1f}" for peak in peaks))
    assert peaks[-1] < min(peaks[0] + 4, 256 + 2 * 16)
