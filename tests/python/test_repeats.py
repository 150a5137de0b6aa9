"""A call like an earlier one skips its checks, and must still see everything that changed."""

import gc
import weakref

import numpy as np
import pytest
import scipy.signal
from numpy.testing import assert_allclose

import lagwise
from lagwise._call import Call
from lagwise._libraries import to_numpy

TAPS = np.array([1.0, -2.0, 0.5])
PLAN = lagwise.Correlator(TAPS, 6, axis=0)


def by_scipy(x, h, axes=1):
    return scipy.signal.fftconvolve(x, h, axes=axes)


# Each takes a positive definite matrix of order 6.
OPERATIONS = {
    "fft": (lagwise.fft.fft, np.fft.fft),
    "cropped": (lambda x: lagwise.fft.rfft(x, 4, 0), lambda x: np.fft.rfft(x, 4, 0)),
    "irfft2": (lagwise.fft.irfft2, np.fft.irfft2),
    "pad": (lambda x: lagwise.pad(x, [(1, 2)] * 2), lambda x: np.pad(x, (1, 2))),
    "cholesky": (lagwise.cholesky, np.linalg.cholesky),
    "rows": (lambda x: lagwise.convolve(x, x[1:2]), lambda x: by_scipy(x, x[1:2])),
    "filter": (lambda x: lagwise.convolve(x, x[0, :3] * 0 + 2), lambda x: by_scipy(x, [[2] * 3])),
    "plan": (PLAN, lambda x: by_scipy(x, TAPS[::-1, None], 0)),
}


@pytest.fixture(params=["numpy", "torch", "torch on cuda", "cupy"])
def make(request):
    if request.param == "numpy":
        return np.array
    if request.param == "torch":
        return pytest.importorskip("torch").tensor
    imported = request.getfixturevalue("gpu_library")
    if request.param == "cupy":
        return imported("cupy").array
    return lambda values: imported("torch").tensor(values, device="cuda")


@pytest.fixture
def general_calls(monkeypatch):
    calls, finish = [], Call.finish
    monkeypatch.setattr(Call, "finish", lambda self: (calls.append(None), finish(self)))
    return calls


def matrix(rng):
    halves = rng.integers(-5, 5, (6, 6))
    return halves + halves.T + 70 * np.eye(6, dtype=int)


@pytest.mark.parametrize("name", OPERATIONS)
@pytest.mark.parametrize("dtype", [np.float64, np.int64])
def test_each_layout_is_worked_out_once(name, dtype, make, rng, general_calls):
    ours, theirs = OPERATIONS[name]
    ours(make(np.eye(6)))
    results = []
    for turn in range(3):
        general_calls.clear()
        for view in (np.s_[:6, :6], np.s_[1::2, turn : turn + 6]):
            room = np.zeros((12, 9), dtype)
            room[view] = values = matrix(rng)
            results.append((ours(make(room)[view]), theirs(values)))
    assert not general_calls
    for found, expected in results:
        assert_allclose(to_numpy(found), expected, atol=1e-9)


def test_a_misaligned_array_beside_a_converted_one(rng):
    parts, h = rng.standard_normal(4001), rng.standard_normal(5)
    for first in (0, 1, 0, 1):
        x = parts[first : first + 4000].view(complex).reshape(100, 20).T
        assert_allclose(lagwise.convolve(x, h), by_scipy(x, h[None]), atol=1e-12)


def test_out_may_not_hold_a_prepared_tensor():
    torch = pytest.importorskip("torch")
    x, out, other = (torch.ones(128, 128) for _ in range(3))
    lagwise.correlate2d(x, other[:3, :3], "same", out=torch.empty_like(x))
    with pytest.raises(lagwise.ArgumentError, match="overlaps"):
        lagwise.correlate2d(x, out[:3, :3], "same", out=out)


def test_a_repeat_keeps_no_array_alive(rng):
    x = rng.standard_normal(9)
    arrays = [weakref.ref(each) for each in (x, lagwise.convolve(x, x), lagwise.fft.fft(x))]
    del x
    gc.collect()
    assert [each() for each in arrays] == [None] * 3


def test_a_repeat_is_dropped_with_its_plan(general_calls):
    for _ in range(2):
        lagwise.clear_cache()
        general_calls.clear()
        assert_allclose(lagwise.fft.rfft(TAPS), np.fft.rfft(TAPS))
        assert general_calls


def test_a_repeat_names_the_matrix_that_fails(make, rng):
    good = np.stack([matrix(rng)] * 3).astype(float)
    for _ in range(3):
        lagwise.cholesky(make(good))
    good[2, 4, 4] = -1
    with pytest.raises(lagwise.LinAlgError, match="matrix 2 is not positive definite"):
        lagwise.cholesky(make(good))


def test_what_pytorch_keeps_beside_a_tensor_counts(device):
    torch = pytest.importorskip("torch")
    x = torch.tensor([1 + 2j, 3j, -1], device=device)
    out = torch.empty(5, dtype=x.dtype, device=device)
    for given in (x, x.conj(), x, x.conj()):
        torch.testing.assert_close(lagwise.fft.fft(given), torch.fft.fft(given))
        version = out._version
        lagwise.convolve(x, x, out=out)
        assert out._version > version
    with pytest.raises(BufferError, match="grad"):
        lagwise.fft.fft(x.requires_grad_())


def test_a_repeat_runs_on_the_current_stream(gpu_library):
    torch = gpu_library("torch")
    x = torch.zeros(64, device="cuda")
    for _ in range(2):
        lagwise.fft.rfft(x)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        for level in (1, 2):
            torch.cuda._sleep(10**8)
            assert lagwise.fft.rfft(x.fill_(level))[0] == 64 * level
