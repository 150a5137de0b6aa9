"""Finds the bearing of a sound from its delays along a line of microphones."""

import numpy as np

import lagwise

RATE, SPEED, SPACING = 16_000, 343.0, 0.04  # samples a second, metres a second, metres
positions = SPACING * np.arange(8)

# Noise up to 6 kHz arrives from 25 degrees, one microphone 0.79 samples after the other.
rng = np.random.default_rng(0)
hertz = np.fft.rfftfreq(RATE, 1 / RATE)
spectrum = np.fft.rfft(rng.standard_normal(RATE)) * (hertz < 6000)
seconds = positions * np.sin(np.radians(25)) / SPEED
channels = np.fft.irfft(spectrum * np.exp(-2j * np.pi * hertz * seconds[:, None]))
channels += 0.2 * rng.standard_normal(channels.shape)

found = lagwise.delay(channels, channels[0], lags=20)
slowness = np.polyfit(positions, found.lag / RATE, 1)[0]
print(f"delays {found.lag.round(2)} samples, with scores from {found.score.min():.2f}")
print(f"bearing {np.degrees(np.arcsin(slowness * SPEED)):.1f} degrees")
