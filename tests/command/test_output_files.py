"""Whatever goes wrong, the input and any older output survive."""

import errno
import os
import pty
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import COMMAND, info, lagwise, load, noise, peak_megabytes, refused, save, segy_bytes

JOB = "correlate in.sgy --sweep pilot.npy -o "


@pytest.fixture(autouse=True)
def content(pilot):
    save("in.sgy", segy_bytes(noise(1500, 500)))
    return Path("in.sgy").read_bytes()


def start_halfway(content, flags=""):
    """A run that has begun its output, and waits for the rest of its input."""
    words = f"correlate - --input-type segy --sweep pilot.npy -o out.sgy {flags}".split()
    process = subprocess.Popen(
        [COMMAND, *words],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    process.stdin.write(content[:-1000])
    process.stdin.flush()
    deadline = time.monotonic() + 60
    while not list(Path().glob("*.partial")):
        assert time.monotonic() < deadline and process.poll() is None
        time.sleep(0.005)
    return process


def test_an_older_file_is_replaced_only_on_request():
    save("out.sgy", "older")
    os.chmod("out.sgy", 0o600)
    refused(JOB + "out.sgy", "--overwrite")
    assert Path("out.sgy").read_text() == "older"
    os.symlink("out.sgy", "link.sgy")
    lagwise(JOB + "link.sgy --overwrite")
    assert len(load("out.sgy").samples) == 1500 and os.path.islink("link.sgy")
    assert os.stat("out.sgy").st_mode & 0o777 == 0o600


def test_a_file_that_appears_meanwhile_is_spared(content):
    process = start_halfway(content)
    save("out.sgy", "newer")
    _, message = process.communicate(content[-1000:], timeout=60)
    assert process.returncode == 1 and b"--overwrite" in message
    assert Path("out.sgy").read_text() == "newer" and not list(Path().glob("*.partial"))


def test_a_large_output_is_whole_and_holds_no_spare_space():
    traces = noise(2200, 1001)
    save("large.sgy", segy_bytes(traces))
    lagwise("convert large.sgy -o out.sgy")
    assert Path("out.sgy").read_bytes()[3600:] == Path("large.sgy").read_bytes()[3600:]
    written = os.stat("out.sgy")
    assert 512 * written.st_blocks < written.st_size + 2**21


def test_inputs_are_never_the_output(content):
    os.symlink("in.sgy", "soft.sgy")
    os.link("in.sgy", "hard.sgy")
    for name in ["in.sgy", "./soft.sgy", "hard.sgy", "pilot.npy"]:
        refused(JOB + name + " --overwrite", f"output {name}", "same file", status=2)
    with open("in.sgy", "rb") as file:
        job = "correlate - --input-type segy --sweep pilot.npy -o in.sgy --overwrite"
        refused(job, "output in.sgy", status=2, stdin=file)
    assert Path("in.sgy").read_bytes() == content


@pytest.mark.parametrize("name", ["INT", "TERM", "USR1", "USR2", "ALRM", "KILL"])
def test_signals(content, name):
    number = signal.Signals["SIG" + name]
    save("out.sgy", "older")
    with start_halfway(content, "--overwrite") as process:
        process.send_signal(number)
        assert process.wait(60) == -number
    assert Path("out.sgy").read_text() == "older"
    assert number == signal.SIGKILL or not list(Path().glob("*.partial"))


def test_no_room():
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))

    save("out.sgy", "older")
    refused(
        JOB + "out.sgy --overwrite", "out.sgy", os.strerror(errno.EFBIG), preexec_fn=limit_files
    )
    assert Path("out.sgy").read_text() == "older"
    refused(JOB + "absent/out.sgy", "absent/out.sgy", os.strerror(errno.ENOENT))


def test_a_closed_pipe():
    words = [COMMAND, *(JOB + "-").split()]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.read(100)
        process.stdout.close()
        assert process.wait(60) == 1 and b"standard output" in process.stderr.read()


def test_a_fifo_is_written_and_not_replaced():
    os.mkfifo("fifo")
    with open("copy.sgy", "wb") as copy, subprocess.Popen(["cat", "fifo"], stdout=copy):
        lagwise(JOB + "fifo --overwrite")
    assert Path("fifo").is_fifo() and info("copy.sgy")["traces"] == 1500


def test_a_terminal_shows_progress():
    screen, terminal = pty.openpty()
    subprocess.run([COMMAND, *(JOB + "out.sgy").split()], stderr=terminal, check=True)
    shown = os.read(screen, 1 << 16).decode()
    assert "%" in shown and "traces/s" in shown and " left" in shown
    assert subprocess.run([COMMAND, *(JOB + "-").split()], stdout=terminal).returncode == 2
    os.close(screen)
    os.close(terminal)


def test_memory_does_not_grow_with_the_file():
    save("in.sgy", segy_bytes(noise(1, 7501)))
    os.truncate("in.sgy", 3600 + 12000 * (240 + 4 * 7501))
    assert peak_megabytes(JOB + "out.sgy --lags 0:99 --threads 2 --device cpu") < 256 + 2 * 16
    assert info("out.sgy")["traces"] == 12000
