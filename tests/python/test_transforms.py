import subprocess
import sys

import numpy as np
import pytest
import scipy.fft
from numpy.testing import assert_allclose, assert_array_equal

import lagwise


def variants(name):
    if name.endswith("t"):
        return [{}, {"n": 5, "axis": 1}, {"n": 13, "axis": 0, "norm": "ortho"}]
    return [
        {},
        {"s": (4, 9), "axes": (2, 0), "norm": "forward"},
        {"s": (7, -1, 3), "axes": (0, 3, 1)},
    ]


@pytest.mark.parametrize("name", lagwise.fft.__all__)
@pytest.mark.parametrize(("dtype", "error"), [("f4", 1e-4), ("f8", 1e-12)])
def test_transforms_are_scipys(name, dtype, error, rng, device):
    x = rng.standard_normal((3, 6, 5, 8), dtype)
    if not name.startswith("r"):
        x = x + 1j * x[::-1]
    before = x.copy()
    for options in variants(name):
        result = getattr(lagwise.fft, name)(x, **options, overwrite_x=True, device=device)
        assert_allclose(result, getattr(scipy.fft, name)(x, **options), atol=error, strict=True)
    assert_array_equal(x, before)


def test_small_numpy_arrays_of_any_layout_have_the_bits_of_a_large_batch(rng):
    rows = rng.standard_normal((3000, 24)).astype("f4").view("c8")
    expected = lagwise.fft.fft(rows)[:4]
    unaligned = np.zeros(2 * 48 + 1, "f4")[1:].view("c8").reshape(4, 12)
    gapped = np.zeros((4, 12), "c8, f4")["f0"]
    for few in (np.zeros((4, 12), ">c8"), np.zeros((4, 12), "c8", "F"), unaligned, gapped):
        few[...] = rows[:4]
        few.flags.writeable = False
        assert_array_equal(lagwise.fft.fft(few), expected, strict=True)
        assert_array_equal(lagwise.fft.fft(few.T, axis=0), expected.T, strict=True)


def test_a_long_transform_keeps_its_plan():
    lagwise.clear_cache()
    for points in (1 << 21, 1_500_007):
        lagwise.fft.rfft(np.ones(1, "f4"), points)
    assert lagwise.cache_info().plans == 2


def test_the_back_end_declines_what_it_does_not_have():
    x = np.arange(8.0)
    with scipy.fft.set_backend(lagwise.fft, only=True):
        assert_array_equal(scipy.fft.fft(x=x, n=9), lagwise.fft.fft(x, 9))
        for declined in (lambda: scipy.fft.dct(x), lambda: scipy.fft.fft(x.astype("g"))):
            with pytest.raises(NotImplementedError):
                declined()
    with scipy.fft.set_backend(lagwise.fft):
        assert scipy.fft.dct(x)[0] == 56


@pytest.mark.parametrize(
    "selection",
    [
        [
            f"scipy.fft.tests.test_{name}"
            for name in ("basic", "helper", "multithreading", "fftlog")
        ],
        [
            f"scipy.signal.tests.test_signaltools::Test{name}"
            for name in ("FFTConvolve", "Correlate", "CorrelateReal", "CorrelateComplex")
        ],
    ],
    ids=["fft", "signal"],
)
def test_scipys_own_tests_pass_on_lagwise(selection):
    options = ["-q", "-p", "scipy_on_lagwise", "-p", "no:cacheprovider", "-m", "not slow"]
    run = subprocess.run(
        [sys.executable, "-m", "pytest", *options, "--pyargs", *selection],
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout + run.stderr
    assert "Lagwise served 0 " not in run.stdout and "Lagwise served" in run.stdout
