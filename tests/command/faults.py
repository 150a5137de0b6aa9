"""Conditions under which a run must fail, for the command and for its ranks."""

import os
import resource
import subprocess
import time
from pathlib import Path

import pytest
from harness import noise, save, segy_bytes

SAMPLES = 7501
TRACE_BYTES = 240 + 4 * SAMPLES

not_instrumented = pytest.mark.skipif(
    "LAGWISE_SANITIZERS" in os.environ, reason="a sanitizer needs its own memory and libraries"
)


def limit(kind, most):
    """For `preexec_fn`."""
    return lambda: resource.setrlimit(kind, (most, most))


def save_endless(name, fields=None):
    """A sparse terabyte, which no test waits for. It starts with traces that have `fields`."""
    fields = fields or [{}]
    save(name, segy_bytes(noise(len(fields), SAMPLES), fields=fields))
    os.truncate(name, 3600 + 2**25 * TRACE_BYTES)


def unfinished():
    return list(Path().glob("*.partial*"))


def wait_until_written(process):
    deadline = time.monotonic() + 60
    while not any(path.stat().st_size for path in unfinished()):
        assert time.monotonic() < deadline and process.poll() is None
        time.sleep(0.005)


def assert_only_older_is_left():
    assert Path("out.sgy").read_text() == "older" and not unfinished()


def on_small_disk(words, **options):
    """Runs with a private disk of 1 MB at disk/, checks that the run fails and leaves the older
    disk/out.sgy there alone, and returns its message."""
    os.mkdir("disk")
    private = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mount = "mount -t tmpfs -o size=1m tmpfs disk"
    if subprocess.run([*private, mount], capture_output=True, check=False).returncode != 0:
        pytest.skip("this system allows no private mounts")
    script = mount + '; echo older >disk/out.sgy; "$@"; echo $?; ls -A disk; cat disk/out.sgy'
    result = subprocess.run(
        [*private, script, "sh", *words], capture_output=True, timeout=120, check=True, **options
    )
    assert result.stdout.split() == [b"1", b"out.sgy", b"older"], result.stderr
    return result.stderr.decode()


def failing(call):
    """A setting for `env`, under which this function of the C library always fails."""
    return preloaded(f"#include <errno.h>\nint {call}(void) {{ errno = EIO; return -1; }}")


def preloaded(source):
    """A setting for `env`, under which the functions of this C source replace the library's."""
    words = ["cc", "-shared", "-fPIC", "-o", "failing.so", "-x", "c", "-"]
    subprocess.run(words, input=source, text=True, check=True)
    return "LD_PRELOAD=" + os.path.abspath("failing.so")
