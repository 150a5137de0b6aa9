"""Matching filters against numpy.linalg.lstsq on the explicit convolution matrix."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

BUILT = Path(__file__).resolve().parents[2] / "build/release/bin/lagwise"
PROGRAM = Path(os.environ.get("LAGWISE_COMMAND", BUILT)).resolve().with_name("match_files")


def convolution_matrix(channel, samples, length, lag):
    at = np.arange(samples)[:, None] + lag - np.arange(length)
    return np.where((at >= 0) & (at < len(channel)), channel[at.clip(0, len(channel) - 1)], 0)


def subtract(folder, inputs, desired, table, length, lag, window, prewhitening=0):
    links = [number for o, row in enumerate(table) for channel in row for number in (o, channel)]
    job = [*inputs.shape, *desired.shape, length, lag, *window, prewhitening, *links]
    (folder / "job").write_text(" ".join(map(str, job)))
    inputs.tofile(folder / "inputs")
    desired.tofile(folder / "desired")
    subprocess.run([PROGRAM], cwd=folder, check=True, timeout=120)
    filters = np.fromfile(folder / "filters").reshape(len(inputs), -1, length)
    return filters, np.fromfile(folder / "residuals").reshape(desired.shape)


def least_squares(inputs, desired, table, length, lag, window):
    rows = slice(window[0], window[1] + 1)
    filters, residuals = [], desired.copy()
    for item, output in np.ndindex(desired.shape[:2]):
        trace = desired[item, output]
        matrix = np.hstack(
            [convolution_matrix(inputs[item, c], len(trace), length, lag) for c in table[output]]
        )
        filters.append(np.linalg.lstsq(matrix[rows], trace[rows], rcond=None)[0])
        residuals[item, output] -= matrix @ filters[-1]
    return np.concatenate(filters).reshape(len(inputs), -1, length), residuals


@pytest.mark.parametrize(
    ("input_samples", "samples", "table", "length", "lag", "window"),
    [
        (300, 300, [[0]], 11, 0, (0, 299)),
        (300, 300, [[0, 1, 2]], 15, 7, (40, 200)),
        (300, 300, [[2, 0]], 9, -20, (0, 299)),
        (300, 300, [[1, 2]], 9, 30, (100, 299)),
        (25, 64, [[0]], 40, 3, (0, 63)),
        (200, 180, [[0, 1], [2], [1, 2, 0], [2, 0]], 6, 2, (10, 170)),
        (2000, 2000, [[0, 1]], 300, 150, (0, 1999)),
    ],
)
def test_matches_lstsq(tmp_path, input_samples, samples, table, length, lag, window):
    random = np.random.default_rng(length)
    inputs = random.standard_normal((2, 3, input_samples))
    desired = random.standard_normal((2, len(table), samples))
    job = (inputs, desired, table, length, lag, window)
    for ours, theirs in zip(subtract(tmp_path, *job), least_squares(*job), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-11)


@pytest.mark.parametrize(("copies", "prewhitening"), [(0, 0), (1, 1e-12)])
def test_dead_and_repeated_channels_leave_the_best_residual(tmp_path, copies, prewhitening):
    random = np.random.default_rng(5)
    inputs = random.standard_normal((2, 3, 400))
    inputs[:, 1] = copies * inputs[:, 0]
    job = (inputs, random.standard_normal((2, 1, 400)), [[0, 1, 2]], 12, 5, (0, 399))
    filters, residuals = subtract(tmp_path, *job, prewhitening)
    np.testing.assert_allclose(residuals, least_squares(*job)[1], rtol=0, atol=1e-10)
    assert filters[:, 1].any() == bool(copies)
