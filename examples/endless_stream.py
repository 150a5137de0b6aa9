"""Filters many channels of a stream that never ends, a block at a time, with no seams."""

import itertools
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

import lagwise

CHANNELS, BLOCK, TAPS = 32, 4096, 401
Block = NDArray[np.float32]


def filtered(blocks: Iterable[Block], taps: Block) -> Iterator[Block]:
    """Each block follows the last len(taps) - 1 samples, so its valid lags are just its own."""
    kept = len(taps) - 1
    convolve = lagwise.Correlator(taps, kept + BLOCK, "valid", operation="convolve")
    recent = np.zeros((CHANNELS, kept + BLOCK), np.float32)
    for block in blocks:
        recent[:, :kept] = recent[:, BLOCK:]
        recent[:, kept:] = block
        yield convolve(recent)


def digitiser() -> Iterator[Block]:
    rng = np.random.default_rng(0)
    while True:
        yield rng.standard_normal((CHANNELS, BLOCK), np.float32)


low_pass = (0.1 * np.sinc(0.1 * (np.arange(TAPS) - TAPS // 2)) * np.hamming(TAPS)).astype("f4")
results = np.hstack(list(itertools.islice(filtered(digitiser(), low_pass), 10)))

whole = np.hstack(list(itertools.islice(digitiser(), 10)))
expected = np.array([np.convolve(row, low_pass)[: len(row)] for row in whole])
if not np.allclose(results, expected, atol=1e-5):
    raise SystemExit("the blocks differ from the stream filtered as a whole")
print(f"{results.shape[1]} samples of {CHANNELS} channels match the stream filtered as a whole")
