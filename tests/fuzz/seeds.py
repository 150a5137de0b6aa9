"""Writes a first corpus for each fuzzer, as FOLDER/NAME/seed-N: seeds.py FOLDER."""

import io
import random
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "command"))
from harness import noise, segy_bytes, su_bytes
from recorder_seeds import mseed_files, seg2_files, segd_files

NO_OVERRIDES = bytes(2)
EVEN = noise(3, 5)
RAGGED = [noise(4), noise(6), noise(2)]


def segy_files() -> Iterator[bytes]:
    revision_2 = {3501: ("B", 2), 3297: ("I", 0x01020304)}
    for order in "<>":
        for dtype in ("f4", "f8", "i2", "i4"):
            yield segy_bytes(EVEN, order, dtype=dtype)
        yield segy_bytes(EVEN, order, binary={3225: 1, 3501: ("B", 0), 3503: 0})
        yield segy_bytes(RAGGED, order, binary={3503: 0}, fields={109: -40, 215: -10})
        yield segy_bytes(EVEN, order, binary=revision_2 | {3269: ("I", 5), 3273: ("d", 62.5)})
        for trailers in (1, -1):
            counts = {3513: ("Q", 3), 3529: ("i", trailers)}
            yield segy_bytes(EVEN, order, binary=revision_2 | counts) + b" " * 3200
        # Sixty zeros stand for a second trace header.
        extended = {3221: 5, 3507: 1, 3502: ("B", 1), 3503: 0}
        padded = np.pad(EVEN, [(0, 0), (60, 0)])
        yield segy_bytes(padded, order, binary=revision_2 | extended, fields={115: 5})
    for texts in (1, -1):
        file = segy_bytes(EVEN, binary={3505: texts})
        yield file[:3600] + b"((SEG: EndText))".ljust(3200) + file[3600:]
    yield segy_bytes(noise(2, 600), binary={3225: 1}, text="IEEE".encode("cp037"))


def su_files() -> Iterator[bytes]:
    for order in "<>":
        for traces in (EVEN, RAGGED, noise(1, 257)):
            yield su_bytes(traces, order, fields={109: 8})


def npy_files() -> Iterator[bytes]:
    for dtype in ("<f4", ">f8", "<f2", "i1", ">u2", "<i8", "<c8"):
        for array, version in ((EVEN, 1), (EVEN.T, 2), (EVEN[0], 3)):
            file = io.BytesIO()
            np.lib.format.write_array(file, abs(array).astype(dtype), version=(version, 0))
            yield file.getvalue()


TEXTS = [
    "1\n-2.5\n3e-2\n",
    "1, 2, 4, -1\n",
    "\ufefftime,amplitude\r\n0,1\r\n0.002,-1\r\n0.004,0.5\r\n",
    'Sweep 1\n# a comment\n"t";"a"\n0,0;1,5\n0,5;-2,25\n1,0;3\n',
    "1\t0.0\t+1D0\n2\t0.1\t\u22122\n3\t0.2\t.5\n\n",
    "sep=;\n0;1\r1;2\r;\r",
]


def c_calls() -> Iterator[bytes]:
    choices = random.Random(0)
    for scene in range(10):
        for _ in range(8):
            yield bytes([scene, *choices.choices(range(240), k=100)])


def main() -> None:
    corpora = {
        "segy": [file + NO_OVERRIDES for file in segy_files()],
        "su": [file + NO_OVERRIDES for file in su_files()],
        "npy": list(npy_files()),
        "segd": list(segd_files()),
        "seg2": list(seg2_files()),
        "mseed": list(mseed_files()),
        "text": [text.encode() for text in TEXTS],
        "c_api": list(c_calls()),
    }
    for name, seeds in corpora.items():
        folder = Path(sys.argv[1]) / name
        folder.mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(seeds):
            (folder / f"seed-{number}").write_bytes(seed)


if __name__ == "__main__":
    main()
