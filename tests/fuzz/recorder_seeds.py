"""First inputs for the fuzzers of SEG-D, SEG-2 and miniSEED."""

import io
import struct
from collections.abc import Iterator

import numpy as np
import obspy
from recorder_files import ChannelSet, block, gps_us, mseed2, mseed3, seg2, segd, segd_label

VALUES = np.arange(-12.0, 12.0).reshape(4, 6) * 100


def segd_files() -> Iterator[bytes]:
    sets = [ChannelSet(VALUES[:1, :4], kind=0x20), ChannelSet(VALUES, mp=-2.5, sensor=2)]
    for code in (8015, 8022, 8024, 8036, 8038, 8042, 8044, 8048, 8058, 8080, 9036, 9080):
        yield segd(sets, code=code, revision=3.1 if code > 9000 else 2.1)
    yield segd(sets, revision=0, maker=13, code=8015, has_extension=False, skew=1) * 2
    yield segd(sets, revision=1.0, has_extension=False, has_end_sample=False, trailer=bytes(32))
    yield segd_label("FIXREC", 256).ljust(256) + segd(sets, record=12345).ljust(768, b"\0") * 2
    stamp = block({1: (gps_us(), 8), 32: "42"})
    position = block({1: struct.pack(">3d", 5e5, 4e6, 9), 27: "01", 32: "51"})
    more = [ChannelSet(VALUES, extensions=[stamp + position + block({14: b"A1", 32: "41"})] * 4)]
    trailer = block({5: (1, 4), 32: "70"}) + bytes(32)
    yield segd_label() + segd(more, revision=3.0, source=(1, 2), general=[position]) + trailer
    yield segd(more, revision=3.0, third={29: "01"}, trailer=trailer)
    nodes = [ChannelSet(VALUES, extensions=[stamp * 6] * 4, sensor=n) for n in (2, 3)]
    yield segd(sets, maker=13, extended=block({141: (3, 4), 877: (gps_us(), 8)}, 896))
    for kind in (1, 2):
        yield segd(nodes[:1], maker=61, first={24: (kind, 1)}, extended=bytes(32))
        extended = block({48: (kind, 1), 49: (4, 4)}, 64)
        yield segd(nodes, revision=1.6, maker=20, extended=extended, interleaved=kind == 1)


def seg2_files() -> Iterator[bytes]:
    strings = ["SAMPLE_INTERVAL 0.001", "DELAY -0,01", "DESCALING_FACTOR 2E-3", "STACK 2"]
    strings += ["RECEIVER_LOCATION 1 2 3", "SOURCE_LOCATION 4", "RAW_RECORD C:\\7.dat"]
    dates = ["ACQUISITION_DATE 7/MAR/2018", "ACQUISITION_TIME 3:12:45.5", "INSTRUMENT SUMMIT X"]
    for order in "<>":
        for code in range(1, 6):
            yield seg2(VALUES[:2], code, order, strings, file_strings=dates)
    yield seg2([VALUES[0], VALUES[1, :3], VALUES[2, :0]], strings=["TRACE_TYPE DEAD"]) * 2


def mseed_files() -> Iterator[bytes]:
    counts = (np.arange(90) ** 4 % 1000 * np.arange(90) ** 2 // 2000).astype("i4")
    for encoding, dtype in {"STEIM1": "i4", "STEIM2": "i4", "INT16": "i2", "FLOAT64": "f8"}.items():
        for order in "<>":
            file = io.BytesIO()
            trace = obspy.Trace(np.tile(counts, 2).astype(dtype))
            trace.write(file, "MSEED", encoding=encoding, byteorder=order, reclen=256)
            yield file.getvalue()
    yield b"".join(mseed2(counts[:10], 20_000 * (i // 2), f"S{i % 2}") for i in range(6))
    yield b"000001V 010".ljust(256) + mseed2(counts[:9], actual_rate=499.9) + b"000002".ljust(128)
    yield mseed2([1, 2], encoding=0) + mseed2([], 5) + mseed2([3], rate=(0, 0))
    frame = struct.pack(">4I", 1 << 24, 5, 11, 0x00010203).ljust(64, b"\0")
    yield mseed3(frame, 4, 11) + mseed3(counts[:5].tobytes(), 5, 3, -0.002, 8_000_000, extra=b"{}")
