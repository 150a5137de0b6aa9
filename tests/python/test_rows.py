"""Row with row, complex signals and delays."""

import pickle
import runpy
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal

import lagwise

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


def noise(rng, shape, dtype):
    parts = rng.standard_normal((2, *shape))
    return (parts[0] + 1j * parts[1] if np.dtype(dtype).kind == "c" else parts[0]).astype(dtype)


def norms(x):
    return np.linalg.norm(x.astype("c16"), axis=-1, keepdims=True)


def assert_within_bound(result, x, h, mode="full", operation=signal.correlate):
    by_rows = np.vectorize(lambda a, b: operation(a, b, mode, "direct"), signature="(n),(m)->(k)")
    exact = by_rows(x.astype("c16"), h.astype("c16"))
    assert result.shape == exact.shape
    assert (abs(result - exact) <= 8 * np.finfo(result.dtype).eps * norms(x) * norms(h)).all()


@pytest.mark.parametrize("dtype", ["f4", "f8", "c8", "c16"])
@pytest.mark.parametrize("mode", ["full", "same", "valid"])
def test_two_batches_are_scipys(dtype, mode, rng, device):
    x, h = noise(rng, (2, 3, 900), dtype), noise(rng, (2, 3, 400), dtype)
    for name in ("correlate", "convolve"):
        result = getattr(lagwise, name)(x, h, mode, device=device)
        assert result.dtype == dtype
        assert_within_bound(result, x, h, mode, getattr(signal, name))


def test_no_plan_is_made_for_a_filter(rng, device):
    lagwise.clear_cache()
    for rows in [(), (2,), (50,), (4, 3)]:
        x, h = noise(rng, (*rows, 500), "f4"), noise(rng, (*rows, 90), "f4")
        lagwise.correlate(x, h, device=device)
    assert lagwise.cache_info().plans == 1


def test_a_row_has_the_same_bits_alone_and_in_any_batch(rng, device):
    x, h = noise(rng, (9, 3000), "f4"), noise(rng, (9, 700), "f4")
    pairs, shared = (lagwise.correlate(x, each, device=device) for each in (h, h[4]))
    assert_array_equal(lagwise.correlate(x[4], h[4], device=device), pairs[4])
    assert_array_equal(lagwise.correlate(x[4:5], h[4:5], device=device), pairs[4:5])
    assert_array_equal(lagwise.correlate(x[4:5], h[4], device=device), shared[4:5])
    if device == "cpu":
        assert_array_equal(shared[4], pairs[4])


@pytest.mark.parametrize("name", ["torch", "cupy"])
def test_rows_on_a_gpu_are_only_queued(name, rng, gpu_library):
    torch, library = gpu_library("torch"), gpu_library(name)
    x, h = noise(rng, (5, 900), "f4"), noise(rng, (5, 400), "f4")
    to_gpu = library.asarray if name == "cupy" else lambda a: torch.asarray(a, device="cuda")
    operands = to_gpu(x), to_gpu(h)
    for _ in range(2):  # the first round makes the plans
        torch.cuda.synchronize()
        torch.cuda._sleep(500_000_000)
        result = lagwise.correlate(*operands)
        images = lagwise.correlate2d(operands[0].reshape(5, 30, 30), operands[1].reshape(5, 20, 20))
        found = lagwise.delay(operands[0], operands[0][:, 7:407])
        still_busy = not torch.cuda.current_stream().query()
    assert still_busy
    assert_within_bound(np.array(result.tolist(), "f4"), x, h)
    assert_images_within_bound(
        np.array(images.tolist(), "f4"), x.reshape(5, 30, 30), h.reshape(5, 20, 20)
    )
    assert_allclose(found.lag.tolist(), 7, atol=0.2)


def test_one_operand_may_be_real(rng, device):
    x, h = noise(rng, (3, 200), "c8"), noise(rng, (30,), "c8")
    for traces, taps in [(x.real, h), (x, h.real)]:
        assert_within_bound(lagwise.correlate(traces, taps, device=device), traces, taps)
        assert_within_bound(lagwise.Correlator(taps, 200, device=device)(traces), traces, taps)


def test_complex_scales_take_the_modulus(rng, device):
    x, h = noise(rng, (3, 200), "c16"), noise(rng, (3, 30), "c16")
    plain = lagwise.correlate(x, h, circular=True, device=device)
    assert_allclose(plain, np.fft.ifft(np.fft.fft(x) * np.fft.fft(h, 200).conj()), atol=1e-12)
    divisors = {"norm": norms(h), "energy": norms(h) ** 2, "coefficient": norms(h) * norms(x)}
    for scale, divisor in divisors.items():
        result = lagwise.correlate(x, h, circular=True, scale=scale, device=device)
        assert_allclose(result, plain / divisor, atol=1e-13)


def test_complex_plans_and_ragged_traces(rng, device):
    x, h = noise(rng, (3, 200), "c8"), noise(rng, (2, 30), "c8")
    bank = pickle.loads(pickle.dumps(lagwise.Correlator.bank(h, 200, device=device)))
    assert_within_bound(bank(x), x[:, None], h)
    assert_within_bound(lagwise.Correlator.autocorrelation(200, device=device)(x), x, x)
    rows = [x[0], x[1, :7], x[2, :90]]
    for result, row in zip(lagwise.correlate(rows, h[0], device=device), rows, strict=True):
        assert_within_bound(result, row, h[0])


def assert_images_within_bound(result, x, h, mode="full", operation=signal.correlate):
    each = np.vectorize(lambda a, b: operation(a, b, mode), signature="(h,w),(m,n)->(k,l)")
    x, h = x.astype("c16"), h.astype("c16")
    exact = each(x, h)
    bound = 8 * np.finfo(result.dtype).eps * image_norms(x) * image_norms(h)
    assert result.shape == exact.shape
    assert (abs(result - exact) <= bound).all()


def image_norms(x):
    return np.linalg.norm(x, axis=(-2, -1), keepdims=True)


@pytest.mark.parametrize("dtype", ["f4", "f8", "c8", "c16"])
@pytest.mark.parametrize("mode", ["full", "same", "valid"])
@pytest.mark.parametrize("taps", [(12, 7), (3, 2)])
def test_two_batches_of_images_are_scipys(dtype, mode, taps, rng, device):
    x, h = noise(rng, (2, 3, 70, 61), dtype), noise(rng, (2, 3, *taps), dtype)
    for name in ("correlate", "convolve"):
        result = getattr(lagwise, name + "2d")(x, h, mode, device=device)
        assert result.dtype == dtype
        assert_images_within_bound(result, x, h, mode, getattr(signal, name))


def test_no_plan_is_made_for_an_images_filter(rng, device):
    lagwise.clear_cache()
    for items in [(), (), (2,), (4, 3)]:
        x, h = noise(rng, (*items, 40, 50), "f4"), noise(rng, (*items, 9, 9), "f4")
        lagwise.correlate2d(x, h, device=device)
    assert lagwise.cache_info().plans == 1


@pytest.mark.parametrize("taps", [3, 9])
def test_an_image_has_the_same_bits_alone_and_in_any_batch(taps, rng):
    x, h = noise(rng, (5, 70, 70), "f4"), noise(rng, (5, taps, taps), "f4")
    for filters in (h, h[4]):
        assert_array_equal(lagwise.convolve2d(x, filters)[4], lagwise.convolve2d(x[4], h[4]))


def test_a_repeated_call_sees_that_a_small_kernel_has_changed(rng):
    x, h = noise(rng, (70, 70), "f4"), noise(rng, (3, 3), "f4")
    for change in (0, 0, 1, 0, -1):
        h[1, 2] += change
        assert_images_within_bound(lagwise.correlate2d(x, h), x, h)
    out = np.zeros((72, 72), "f4")
    out[:3, :3] = h
    lagwise.correlate2d(x, h, out=np.empty_like(out))
    with pytest.raises(ValueError, match="overlaps"):
        lagwise.correlate2d(x, out[:3, :3], out=out)


@pytest.mark.parametrize(("shape", "taps"), [((3,), (30_000,)), ((2, 3), (100, 300))])
def test_a_circular_filter_of_many_periods_keeps_the_bound(shape, taps, device):
    correlator = lagwise.Correlator(np.full(taps, 0.7), shape, circular=True, device=device)
    assert_allclose(correlator(np.ones(shape)), 30_000 * 0.7, rtol=8 * np.finfo(float).eps)


def test_complex_images_take_scales_and_wrap_round(rng, device):
    x, h = noise(rng, (3, 9, 8), "c16"), noise(rng, (3, 4, 5), "c16")
    plain = np.fft.ifft2(np.fft.fft2(x) * np.fft.fft2(h, (9, 8)).conj())
    of_h, of_x = image_norms(h), image_norms(x)
    divisors = {None: 1, "norm": of_h, "energy": of_h**2, "coefficient": of_h * of_x}
    for scale, divisor in divisors.items():
        result = lagwise.correlate2d(x, h, circular=True, scale=scale, device=device)
        assert_allclose(result, plain / divisor, atol=1e-12)


def test_complex_plans_for_images(rng, device):
    x, h = noise(rng, (3, 20, 9), "c8"), noise(rng, (2, 4, 5), "c8")
    bank = pickle.loads(pickle.dumps(lagwise.Correlator.bank(h, (20, 9), device=device)))
    assert_images_within_bound(bank(x), x[:, None], h)
    assert_images_within_bound(lagwise.correlate2d(x[:, None], h, device=device), x[:, None], h)
    assert_images_within_bound(
        lagwise.Correlator(h[0].real, (20, 9), device=device)(x), x, h[0].real
    )
    assert_images_within_bound(lagwise.Correlator.autocorrelation((20, 9), device=device)(x), x, x)


@pytest.mark.parametrize("planned", [False, True])
def test_a_repeated_short_call_keeps_every_check(planned, rng):
    h = noise(rng, (5,), "c8")
    call = (
        lagwise.Correlator(h, 12, "same")
        if planned
        else partial(lagwise.correlate, h=h, mode="same")
    )
    room = noise(rng, (50,), "c8")
    x, out = room[:24].reshape(2, 12), np.empty((2, 12), "c8")
    shifted = room.view("f4")[1:49].view("c8").reshape(2, 12)
    for _ in range(2):
        for traces in (x, x[::-1, ::-1], x.real, x.astype(">c8"), shifted, x[0], x[:1]):
            for _ in range(2):
                assert_within_bound(call(traces), traces, h, "same")
        for target in (out, out, out[::-1], out.astype("c16"), out):
            assert call(x, out=target) is target
            assert_within_bound(target, x, h, "same")
        for wrong, error, words in [
            (x, ValueError, "overlaps the input"),
            (out[:1], ValueError, "out has shape"),
            (np.broadcast_to(out, out.shape), ValueError, "cannot be written"),
            (np.ma.masked_all((2, 12), "c8"), ValueError, "mask"),
            (out.tolist(), TypeError, "to be an array"),
        ]:
            with pytest.raises(error, match=words):
                call(x, out=wrong)
        lagwise.clear_cache()


def test_a_repeated_call_is_told_apart_by_every_option(rng):
    x, h = noise(rng, (6, 6), "f8"), noise(rng, (6, 6), "f8")
    options = [{}, {"mode": "same"}, {"lags": 1}, {"circular": True}, {"scale": "norm"}]
    functions = lagwise.correlate, lagwise.convolve, lagwise.correlate2d, lagwise.convolve2d
    calls = [partial(function, x, h, **each) for function in functions for each in options]
    calls += [partial(lagwise.correlate, x, h, **each) for each in ({"axis": 0}, {"lags": [0, 1]})]
    for call in calls * 2:
        assert_allclose(call(), call(device="reference"), atol=1e-13, strict=True)
    with pytest.raises(ValueError, match="lags"):
        lagwise.correlate(x, h, lags=True)


ONES = np.ones(4, "c8")


@pytest.mark.parametrize(
    "call",
    [
        lambda: lagwise.correlate(ONES, ONES, out=np.empty(7, "f4")),
        lambda: lagwise.Correlator(ONES, 4)(ONES.real, out=np.empty(7, "f4")),
        lambda: lagwise.Correlator(ONES.real, 4, dtype="f4")(ONES),
        lambda: lagwise.Correlator(ONES, 4, dtype="f4"),
        lambda: lagwise.Correlator(ONES[None], 4, table=[[(0, 0)]]),
        lambda: lagwise.Correlator(ONES[None, None], (1, 4), table=[[(0, 0)]]),
        lambda: lagwise.delay(ONES, ONES),
    ],
)
def test_an_imaginary_part_is_never_dropped(call):
    with pytest.raises(TypeError, match="complex64"):
        call()


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_delays_of_band_limited_noise(dtype, rng, device):
    frequencies = np.fft.rfftfreq(4096)
    spectrum = noise(rng, frequencies.shape, "c16") * (frequencies < 0.45)
    delays = rng.uniform(-30, 30, (4, 5))
    h = np.fft.irfft(spectrum).astype(dtype)
    x = np.fft.irfft(spectrum * np.exp(-2j * np.pi * frequencies * delays[..., None])).astype(dtype)
    found = lagwise.delay(x, h, lags=40, device=device)
    assert (found.lag.dtype, found.score.dtype) == ("f8", dtype)
    assert_allclose(found.lag, delays, atol=0.01)
    assert (found.score > 0.98).all()

    time_first = lagwise.delay(np.moveaxis(x, -1, 0), h, lags=40, axis=0, device=device)
    assert_array_equal(time_first.lag, found.lag)
    lag, score = lagwise.delay(-x[1, 2], h, lags=40, absolute=True, device=device)
    assert (float(lag), float(-score)) == (found.lag[1, 2], found.score[1, 2])
    assert lagwise.delay(x[:0], h).lag.shape == (0, 5)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("pulse_compression.py", "found all 3 targets"),
        ("time_delay.py", "bearing 25.0 degrees"),
        ("noise_correlation.py", "116 windows show a clock error of 0.3"),
        ("network_detection.py", "event and 2 repeats"),
        ("endless_stream.py", "match the stream filtered as a whole"),
    ],
)
def test_examples(name, words, capsys):
    runpy.run_path(str(EXAMPLES / name))
    assert words in capsys.readouterr().out


def test_a_few_lags_of_images_read_only_what_they_meet(rng):
    """Laid out whole, these would take 13 GB."""
    x, h = (rng.standard_normal((*s, 2)).view(complex)[..., 0] for s in ((40000, 2), (2, 40000)))
    expected = lagwise.correlate2d(x[:3], h[:, :3], lags=1, device="reference")
    np.testing.assert_allclose(lagwise.correlate2d(x, h, lags=1), expected, atol=1e-13)
