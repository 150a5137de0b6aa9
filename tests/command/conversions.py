"""What the tests of the recorders' formats share: a file converted, and what came out."""

import io
import os
import resource
import warnings

import numpy as np
import obspy
from harness import (
    field,
    lagwise,
    load,
    noise,
    refused,
    save,
)
from recorder_files import (
    WHEN,
)

COUNTS = np.round(noise(6, 50) * 900)
TIMED = ["SAMPLE_INTERVAL 0.002"]


def converted(content, flags="", **options):
    """A file, or bytes under a name that tells nothing, as SEG-Y."""
    if isinstance(content, bytes):
        save("in.dat", content)
    name = "in.dat" if isinstance(content, bytes) else content
    result = lagwise(f"convert {name} -o out.sgy --overwrite {flags}", **options)
    file = load("out.sgy")
    file.messages = result.stderr
    return file


def column(file, position, code="h"):
    return [field(header, position, code) for header in file.headers]


def scaled(file, position, scalar_position=71, code="i"):
    pairs = zip(column(file, position, code), column(file, scalar_position), strict=True)
    return [value / -scalar if scalar < 0 else value * (scalar or 1) for value, scalar in pairs]


def assert_traces(file, expected):
    assert [len(trace) for trace in file.samples] == [len(trace) for trace in expected]
    for trace, wanted in zip(file.samples, expected, strict=True):
        np.testing.assert_allclose(trace, wanted, rtol=2e-7)


def patched(content, offset, new):
    return content[:offset] + new + content[offset + len(new) :]


def damaged(content, *facts):
    """The file is refused, within 2 GB of address space, by a message that names it."""

    def limit():
        if "LAGWISE_SANITIZERS" not in os.environ:
            resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))

    save("bad.dat", content)
    refused("convert bad.dat -o no.sgy --threads 1", "bad.dat", *facts, preexec_fn=limit)


def by_obspy(*arguments, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return obspy.read(*arguments, **options)


def mseed_by_obspy(samples, encoding="STEIM2", order=">", reclen=256, late=0.0, **stats):
    file = io.BytesIO()
    stats = {"delta": 0.002, "starttime": obspy.UTCDateTime(WHEN) + late} | stats
    obspy.Trace(samples, stats).write(
        file, "MSEED", encoding=encoding, byteorder=order, reclen=reclen
    )
    return file.getvalue()


def cut_shot(names, seconds, length):
    save("shots.csv", f"shot,time\n1,2024-03-05T10:20:{30 + seconds}Z\n")
    return converted(names, f"--shots shots.csv --length {length}")
