"""Compresses the echoes of a radar chirp, and finds targets that lie under the noise."""

import numpy as np

import lagwise

PULSES, GATES = 64, 8192
TARGETS = [1500, 1512, 6000]  # in range gates

time = np.arange(1024) - 512
chirp = np.exp(1j * np.pi * 0.8 / 1024 * time**2).astype(np.complex64)

echoes = np.random.default_rng(0).standard_normal((PULSES, 2 * GATES), np.float32).view("c8")
for gate in TARGETS:
    echoes[:, gate : gate + len(chirp)] += 0.2 * chirp  # 17 dB under the noise

# The taper lowers the side lobes. Correlation conjugates the filter, so this is the matched filter.
compress = lagwise.Correlator(chirp * np.hamming(1024).astype("f4"), GATES, "valid", scale="norm")
power = (abs(compress(echoes)) ** 2).mean(axis=0)

is_peak = (power > np.roll(power, 1)) & (power > np.roll(power, -1))
found = np.flatnonzero(is_peak & (power > 5 * np.median(power))).tolist()
if found != TARGETS:
    raise SystemExit(f"expected targets at gates {TARGETS}, but found {found}")
print(f"found all {len(found)} targets, at gates {found}")
