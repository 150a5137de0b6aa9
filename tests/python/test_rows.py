"""Row with row, complex signals and delays."""

import pickle
import runpy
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
        found = lagwise.delay(operands[0], operands[0][:, 7:407])
        still_busy = not torch.cuda.current_stream().query()
    assert still_busy
    assert_within_bound(np.array(result.tolist(), "f4"), x, h)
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


def test_complex_images_are_scipys(rng):
    x, h = noise(rng, (9, 8), "c16"), noise(rng, (3, 2), "c16")
    assert_allclose(lagwise.correlate2d(x, h), signal.correlate(x, h), atol=1e-12)


ONES = np.ones(4, "c8")


@pytest.mark.parametrize(
    "call",
    [
        lambda: lagwise.correlate(ONES, ONES, out=np.empty(7, "f4")),
        lambda: lagwise.Correlator(ONES, 4)(ONES.real, out=np.empty(7, "f4")),
        lambda: lagwise.Correlator(ONES.real, 4, dtype="f4")(ONES),
        lambda: lagwise.Correlator(ONES, 4, dtype="f4"),
        lambda: lagwise.Correlator(ONES[None], 4, table=[[(0, 0)]]),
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
