"""Writes SEG-D, SEG-2 and miniSEED 3 from their descriptions, with none of the readers' code."""

import struct
from dataclasses import dataclass, field
from datetime import UTC, datetime

import numpy as np

WHEN = datetime(2024, 3, 5, 10, 20, 30, tzinfo=UTC)


def gps_us(when=WHEN):
    """For a time since 2017."""
    return round((when.timestamp() - 315964800 + 18) * 1e6)


def block(fields, size=32):
    """From {position: value}: bytes, hexadecimal or decimal digits, or (integer, width)."""
    content = bytearray(size)
    for position, value in fields.items():
        if isinstance(value, str):
            value = bytes.fromhex(value)
        elif isinstance(value, tuple):
            value = (value[0] % 256 ** value[1]).to_bytes(value[1], "big")
        content[position - 1 : position - 1 + len(value)] = value
    return bytes(content)


def decimal(value, digits):
    """All F if it does not fit."""
    return f"{value:0{digits}}" if value < 10**digits else "F" * digits


def ranged(values, base, exponents, bits, unit):
    """The nearest fractions of `bits` bits with the least exponents, and what they stand for."""
    steps = unit * float(base) ** np.arange(exponents)
    fits = np.abs(np.round(np.asarray(values, float)[:, None] / steps)) < 2**bits
    exponent = fits.argmax(axis=1)
    fraction = np.round(values / steps[exponent]).astype(int)
    return exponent, fraction, fraction * steps[exponent]


def binary20(values, order, unit, shifts, is_ones_complement=True):
    padded = np.pad(values, (0, -len(values) % 4))
    exponent, fraction, held = ranged(padded, 2, 16, 15, unit)
    words = (fraction - (fraction < 0) * is_ones_complement).reshape(-1, 4)
    exponents = (exponent.reshape(-1, 4) << shifts).sum(axis=1)
    stored = np.column_stack([exponents, words % 65536]).astype(order + "u2")
    return stored.tobytes(), held[: len(values)]


def segd_samples(values, code):
    """The stored bytes, and the values that they hold."""
    order, kind = ">" if code < 9000 else "<", code % 100
    if kind == 15:
        return binary20(values, order, 2.0**-15, [12, 8, 4, 0])
    if kind in (22, 24, 42, 44):
        size, base, exponent_bits = kind % 10 // 2, *((4, 3) if kind < 40 else (16, 2))
        bits = 8 * size - 1 - exponent_bits
        exponent, fraction, held = ranged(values, base, 2**exponent_bits, bits, 2.0**-bits)
        stored = np.abs(fraction) ^ ((fraction < 0) * (base == 4) * (2**bits - 1))
        words = (fraction < 0) << (8 * size - 1) | exponent << bits | stored
        return words.astype(f">u{size}").tobytes(), held
    if kind == 48:
        exponent, fraction, held = ranged(values, 16, 8, 24, 2.0**-24)
        words = (fraction < 0) << 31 | (exponent + 64) << 24 | np.abs(fraction)
        return words.astype(">u4").tobytes(), held
    stored = np.asarray(values).astype(order + {36: "i4", 38: "i4", 58: "f4", 80: "f8"}[kind])
    if kind == 36:
        wanted = slice(1, 4) if order == ">" else slice(0, 3)
        return stored.view("u1").reshape(-1, 4)[:, wanted].tobytes(), stored.astype(float)
    return stored.tobytes(), stored.astype(float)


@dataclass
class ChannelSet:
    traces: np.ndarray
    kind: int = 0x10  # as in revision 3
    mp: float = 0
    subscans: int = 0  # the interval is the base over 2 to this power
    start_ms: int = 0
    sensor: int = 0
    stack: int = 1
    line: float = 0
    points: list = field(default_factory=list)
    extensions: list = field(default_factory=list)  # for each trace, the bytes after the first
    edits: dict = field(default_factory=dict)


def descriptor(number, own, revision, base_us, has_end_sample):
    traces, samples = own.traces.shape
    interval = base_us / 2**own.subscans
    end_us = round(1000 * own.start_ms + (samples - has_end_sample) * interval)
    if revision >= 3:
        times = {5: (1000 * own.start_ms, 4), 9: (end_us, 4), 24: (round(interval), 3)}
        sizes = {13: (samples, 4), 17: struct.pack(">f", 2.0**own.mp), 21: (traces, 3)}
        marks = {1: "01", 2: (number, 2), 4: (own.kind, 1), 32: "30", 64: "31", 96: "32"}
        return block(times | sizes | marks | {30: (own.stack, 1)}, 96)
    mp = round(abs(own.mp) * 1024)
    times = {3: (own.start_ms // 2, 2), 5: (end_us // 2000, 2), 12: (own.subscans << 4 | 3, 1)}
    gains = {7: (mp % 256, 1), 8: (mp // 256 | 128 * (own.mp < 0), 1), 30: (own.stack, 1)}
    marks = {1: "01" + decimal(number, 2), 9: decimal(traces, 4), 11: (own.kind, 1)}
    return block(times | gains | marks | {27: (number, 2)})


def segd_trace(record, number, own, i, revision, code, has_extension):
    point = own.points[i] if own.points else i + 1
    first = {1: (int(own.line), 3), 4: (int(point), 3), 7: "01", 21: (own.sensor, 1)}
    if point % 1 or own.line % 1:
        first |= {1: "FF" * 6, 4: "FF" * 3, 11: (round(own.line * 65536), 5)}
        first[16] = (round(point * 65536), 5)
    samples = own.traces.shape[1]
    first |= {25: (samples, 4), 32: "40"} if revision >= 3 else {8: (samples, 3)}
    more = block(first) + (own.extensions[i] if own.extensions else b"") if has_extension else b""
    start = decimal(record, 4) + "01" + decimal(number, 2) + decimal(i + 1, 4)
    fields = {1: start, 10: (len(more) // 32, 1), 12: (own.edits.get(i, 0), 1)}
    header = block(fields | {16: (number, 2), 18: (record, 3)}, 20)
    return header + more + segd_samples(own.traces[i], code)[0]


def segd(
    sets,
    record=1,
    revision=2.1,
    code=8058,
    base_us=2000,
    maker=18,
    source=(0, 0),
    general=(),
    extended=b"",
    external=b"",
    trailer=b"",
    skew=0,
    padding_sets=0,
    has_extension=True,
    has_end_sample=True,
    first=None,
    third=None,
    interleaved=False,
):
    """One record. `general` are more blocks of revision 3; `first` and `third` change fields."""
    is_third, count = revision >= 3, len(sets) + padding_sets
    descriptors = b"".join(
        descriptor(i + 1, own, revision, base_us, has_end_sample) for i, own in enumerate(sets)
    ).ljust(count * (96 if is_third else 32), b"\0")
    places = [(n, i) for n, own in enumerate(sets) for i in range(len(own.traces))]
    if interleaved:
        places.sort(key=lambda place: place[1])
    traces = b"".join(
        segd_trace(record, n + 1, sets[n], i, revision, code, has_extension) for n, i in places
    )
    extendeds, externals, trailers = (len(part) // 32 for part in (extended, external, trailer))
    point = {1: (record, 3), 4: (round(source[0] * 65536), 5), 9: (round(source[1] * 65536), 5)}
    second = {1: (record, 3), 4: (count, 2), 11: bytes(map(int, f"{revision:.1f}".split(".")))}
    rest = descriptors + bytes(32 * skew) + extended + external
    if is_third:
        general = [block(point | {14: "01", 32: "15"})] * any(source) + list(general)
        second |= {6: (extendeds, 3), 13: (trailers, 4), 23: (len(general) + 2, 2)}
        second |= {25: (base_us, 3), 28: (externals, 3), 32: "02"}
        header = 96 + 32 * len(general) + len(rest)
        data = header + len(traces)
        sizes = {9: (data + len(trailer), 8), 17: (data, 8), 25: (header, 4), 32: "03"}
        further = [block(second), block({1: (gps_us() + 250_000, 8)} | sizes | (third or {}))]
        further += general
    else:
        second |= {6: (extendeds, 2), 8: (externals, 3 if revision == 1.6 else 2)}
        further = [block(second | {13: (trailers, 2)}), block(point | {14: "01"})] * (revision > 0)
    clock = f"{WHEN:%y}{min(len(further), 15):X}{WHEN:%j%H%M%S}{maker:02}"
    counts = "".join(decimal(n, 2) for n in (1, count, skew, extendeds, externals))
    start = {1: decimal(record, 4) + f"{code:04}", 11: clock, 23: (round(base_us * 0.016), 1)}
    return (
        block(start | {26: "8FFF" + counts} | (first or {}))
        + b"".join(further)
        + rest
        + traces
        + trailer
    )


def segd_label(structure="RECORD", block_bytes=0):
    return f"   1SD3.0{structure}B1  {block_bytes:10}".encode().ljust(128)


def seg2_samples(values, code, order):
    if code == 3:
        return binary20(values, order, 1.0, [0, 4, 8, 12])
    stored = np.asarray(values).astype(order + {1: "i2", 2: "i4", 4: "f4", 5: "f8"}[code])
    return stored.tobytes(), stored.astype(float)


def seg2(traces, code=4, order="<", strings=(), each=None, file_strings=()):
    """`strings` are for every trace, and `each` has more for each one."""

    def listed(texts):
        parts = [struct.pack(order + "H", len(t) + 3) + t.encode() + b"\0" for t in texts]
        return b"".join(parts) + bytes(2 + -(sum(map(len, parts)) + 2) % 4)

    blocks = []
    for i, trace in enumerate(traces):
        data, own = (
            seg2_samples(trace, code, order)[0],
            listed([*strings, *(each[i] if each else ())]),
        )
        fixed = struct.pack(order + "HHIIB", 0x4422, 32 + len(own), len(data), len(trace), code)
        blocks.append(fixed.ljust(32, b"\0") + own + data)
    count, own = len(traces), listed(file_strings)
    pointers = 32 + 4 * count + len(own) + np.cumsum([0, *map(len, blocks[:-1])])
    fixed = struct.pack(order + "4H6B", 0x3A55, 1, 4 * count, count, 1, 0, 0, 1, 10, 0)
    table = pointers.astype(order + "u4").tobytes()
    return fixed.ljust(32, b"\0") + table + own + b"".join(blocks)


def crc32c(content):
    remainder = 0xFFFFFFFF
    for byte in content:
        remainder ^= byte
        for _ in range(8):
            remainder = remainder >> 1 ^ (0x82F63B78 if remainder & 1 else 0)
    return remainder ^ 0xFFFFFFFF


def mseed3(data, samples, encoding, rate=500.0, nanoseconds=0, name="XX_S1__D_P_Z", extra=b""):
    """One record, which starts `nanoseconds` after WHEN."""
    when = datetime.fromtimestamp(WHEN.timestamp() + nanoseconds // 10**9, UTC).timetuple()
    clock = (nanoseconds % 10**9, when.tm_year, when.tm_yday, *when[3:6])
    identifier = b"FDSN:" + name.encode()
    start = b"MS\3\0" + struct.pack("<IHH4BdI", *clock, encoding, rate, samples)
    rest = struct.pack("<BBHI", 1, len(identifier), len(extra), len(data))
    rest += identifier + extra + data
    return start + struct.pack("<I", crc32c(start + bytes(4) + rest)) + rest


def mseed2(samples, microseconds=0, station="S1", channel="DPZ", rate=(500, 1), **options):
    """One record of 256 bytes, with up to 44 integers, which starts that long after WHEN."""
    when = datetime.fromtimestamp(WHEN.timestamp() + microseconds // 10**6, UTC).timetuple()
    ticks, rest = divmod(microseconds % 10**6, 100)
    header = f"000001D {station:5}  {channel}XX".encode()
    header += struct.pack(
        ">HH4BHHhh", when.tm_year, when.tm_yday, *when[3:6], 0, ticks, len(samples), *rate
    )
    header += struct.pack(
        ">4BiHH", options.get("flags", 0), 0, 0, 3, options.get("correction", 0), 80, 48
    )
    header += struct.pack(">HH4B", 1000, 56, options.get("encoding", 3), 1, 8, 0)
    header += struct.pack(">HH4B", 1001, 64, 100, rest * options.get("exact", True), 0, 0)
    header += struct.pack(">HHf", 100, 0, options.get("actual_rate", 0)).ljust(16, b"\0")
    return (header + np.asarray(samples, ">i4").tobytes()).ljust(256, b"\0")
