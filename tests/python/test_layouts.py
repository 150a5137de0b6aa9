"""Time on axis 0 gives the bits of time on the last axis, however the rows fall into tiles."""

import numpy as np
import pytest

import lagwise


@pytest.fixture(params=["one thread", "three threads", "GPU"])
def place(request):
    """The threads, a way to move a NumPy array there with its layout, and a way back."""
    if request.param != "GPU":
        return 1 if request.param == "one thread" else 3, np.asarray, np.asarray
    cupy = request.getfixturevalue("gpu_library")("cupy")
    return 1, cupy.asarray, cupy.asnumpy


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
@pytest.mark.parametrize(("samples", "rows"), [(1001, 5), (1001, 37), (303, 601), (9002, 70)])
def test_rows_side_by_side(samples, rows, dtype, place):
    threads, there, back = place
    rng = np.random.default_rng(rows)
    wide = rng.standard_normal((2, samples, 2 * rows + 6)).view(complex)[..., 2:-1]
    x, h = (wide if "complex" in dtype else wide.real).astype(dtype)
    x, h = there(x), there(h[:50])
    options = {"threads": threads}
    calls = [
        lambda x, h, axis: lagwise.correlate(x, h, axis=axis, scale="coefficient", **options),
        lambda x, h, axis: lagwise.convolve(x, h.take(0, 1 - axis), axis=axis, **options),
        lambda x, h, axis: lagwise.Correlator(h.take(1, 1 - axis), samples, axis=axis, **options)(
            x
        ),
        lambda x, h, axis: lagwise.fft.fft(x, samples + 7, axis, workers=threads),
        lambda x, h, axis: lagwise.fft.irfft(x, 700, axis, workers=threads),
    ]
    if "float" in dtype:
        calls += [
            lambda x, h, axis: lagwise.predictive_decon(x, 9, axis=axis, **options),
            lambda x, h, axis: lagwise.delay(x, h, axis=axis, **options).lag,
        ]
    for call in calls:
        for each in (x, x[::-1]):
            expected = back(call(each.T.copy(), h.T.copy(), 1))
            np.testing.assert_array_equal(back(call(each, h, 0)).T, expected)
