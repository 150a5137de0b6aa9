"""Runs the command, and builds and parses its files without any of its code."""

import json
import os
import struct
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
COMMAND = str(Path(os.environ.get("LAGWISE_COMMAND", ROOT / "build/release/bin/lagwise")).resolve())
DATA = Path(os.environ.get("LAGWISE_TEST_DATA", ROOT.parent / "shared/data")).resolve()
# Values for LAGWISE_ISA besides the default. CI instruments only one instruction set.
_HAS_SSE4 = os.uname().machine == "x86_64" and "LAGWISE_SANITIZERS" not in os.environ
OLDER_ISAS = ["sse4"] if _HAS_SSE4 else []


def outside(name):
    """A file of outside data. Its absence is a skip, but under CI a failure."""
    if not (DATA / name).exists():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"no {DATA / name}")
    return DATA / name


def lagwise(line, *more, status=0, **options):
    """Runs the words of `line`, then `more`, and checks the exit status."""
    words = [COMMAND, *line.split(), *map(str, more)]
    result = subprocess.run(words, capture_output=True, timeout=120, check=False, **options)
    result.stderr = result.stderr.decode()
    assert result.returncode == status, result.stderr
    return result


def says(message, *facts):
    """Whether one line of the message holds them all, in any order."""
    return any(all(fact in line for fact in facts) for line in message.splitlines())


def refused(line, *facts, status=1, **options):
    """Checks that the run fails, says why and leaves nothing behind. A fact is the option, file,
    shot or number that the user needs, or the term for the fault. It is never a sentence."""
    before = set(os.listdir())
    message = lagwise(line, status=status, **options).stderr
    for fact in facts:
        assert fact in message
    assert set(os.listdir()) == before


def peak_megabytes(line, piped=os.devnull):
    """Runs the words of `line`, with a file piped in."""
    if "LAGWISE_SANITIZERS" in os.environ:
        pytest.skip("a sanitizer's own memory would count")
    # A child's peak starts at its parent's, so the parent must be a small process.
    script = (
        "import resource, subprocess as s, sys;"
        "feed = s.Popen(['cat', sys.argv[1]], stdout=s.PIPE);"
        "s.run(sys.argv[2:], check=True, stdin=feed.stdout);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    words = [sys.executable, "-c", script, piped, COMMAND, *line.split()]
    return int(subprocess.check_output(words)) / 1024


def info(*words, **options):
    return json.loads(lagwise("info --json", *words, **options).stdout)


def noise(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(np.float32)


def exact(traces, pilot, first=0, last=None):
    """The defining sums in float64."""
    traces, pilot = np.atleast_2d(traces).astype(float), np.asarray(pilot, float)
    last = traces.shape[1] - len(pilot) if last is None else last
    before = max(-first, 0)
    padded = np.pad(traces, [(0, 0), (before, max(last + len(pilot) - traces.shape[1], 0))])
    window = padded[:, before + first : before + last + len(pilot)]
    return np.array([np.correlate(row, pilot, "valid") for row in window])


def assert_correlation(result, traces, pilot, first=0, last=None, eps=2.0**-23):
    expected = exact(traces, pilot, first, last)
    norms = np.linalg.norm(np.atleast_2d(traces).astype(float), axis=1, keepdims=True)
    assert np.atleast_2d(result).shape == expected.shape
    assert np.all(np.abs(result - expected) <= 8 * eps * norms * np.linalg.norm(pilot))


def pack(size, fields, order, first=1):
    """A header from {position: value}, with (struct code, value) for all but 16-bit fields."""
    header = bytearray(size)
    for position, value in fields.items():
        code, value = value if isinstance(value, tuple) else ("h" if value < 0 else "H", value)
        struct.pack_into(order + code, header, position - first, value)
    return bytes(header)


def field(header, position, code="h", order=">"):
    return struct.unpack_from(order + code, header, position - 1)[0]


def su_bytes(traces, order="<", interval=2000, fields=None, dtype="f4"):
    """`fields` is for every trace header, or a list with one entry for each."""
    each = fields if isinstance(fields, list) else [fields or {}] * len(traces)
    return b"".join(
        pack(240, {115: len(trace) % 65536, 117: interval, **own}, order)
        + np.asarray(trace).astype(order + dtype).tobytes()
        for trace, own in zip(traces, each, strict=True)
    )


def segy_bytes(traces, order=">", interval=2000, fields=None, binary=None, dtype="f4", text=b""):
    code = {"f4": 5, "f8": 6, "i2": 3, "i4": 2}[dtype]
    usual = {3217: interval, 3221: len(traces[0]) % 65536, 3225: code, 3501: ("B", 1), 3503: 1}
    header = text.ljust(3200) + pack(400, usual | (binary or {}), order, first=3201)
    return header + su_bytes(traces, order, interval, fields, dtype)


def save(name, content):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)


@dataclass
class Traces:
    start: bytes
    headers: list
    samples: list


def load(name):
    """An IEEE file as the command writes it, walked by its trace headers."""
    content = Path(name).read_bytes()
    offset, order = (0, "=") if name.endswith(".su") else (3600, ">")
    file = Traces(content[:offset], [], [])
    while offset < len(content):
        file.headers.append(content[offset : offset + 240])
        count = field(file.headers[-1], 115, "H", order)
        file.samples.append(np.frombuffer(content, order + "f4", count, offset + 240))
        offset += 240 + 4 * count
    return file
