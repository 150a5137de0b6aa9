"""PairCorrelator and NetworkMatcher, against SciPy and NumPy."""

import pickle

import numpy as np
import pytest
import scipy.fft
import scipy.ndimage
import scipy.signal
import scipy.stats
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal

import lagwise


@pytest.fixture(params=["cpu", "cuda", "reference"])
def device(request):
    return request.getfixturevalue("gpu") if request.param == "cuda" else request.param


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_all_pairs_are_scipys_correlations_summed(rng, device, dtype):
    x = rng.standard_normal((4, 5, 90)).astype(dtype)
    found = lagwise.PairCorrelator(90, "all", lags=(-89, 30), device=device)(x)
    assert (found.shape, found.dtype) == ((15, 120), dtype)
    wide = x.astype("f8")
    norms = np.linalg.norm(wide, axis=2)
    for row, a, b in zip(found, *np.triu_indices(5), strict=True):
        exact = sum(scipy.signal.correlate(w[b], w[a], method="direct") for w in wide)
        assert abs(row - exact[:120]).max() <= 8 * np.finfo(dtype).eps * norms[:, a] @ norms[:, b]


@pytest.mark.parametrize(("one_bit", "whiten"), [(False, 0), (True, 1), (False, 8), (True, 21)])
def test_the_steps_before_the_product(rng, device, one_bit, whiten):
    x = rng.standard_normal((3, 2, 200)).cumsum(axis=2)
    steps = {"demean": True, "taper": 0.1, "one_bit": one_bit, "whiten": whiten}
    correlator = lagwise.PairCorrelator(
        200,
        [(1, 0)],
        lags=17,
        **steps,
        whiten_floor=0.2,
        band=(5, 9, 20, 24),
        interval=0.02,
        device=device,
    )
    length = correlator.transform_length
    assert length == min(
        n for odd in (1, 3, 9, 27, 81) for k in range(1, 9) if (n := odd << k) > 217
    )

    ready = (x - x.mean(axis=2, keepdims=True)) * scipy.signal.windows.tukey(200, 0.2)
    spectra = np.fft.rfft(np.sign(ready) if one_bit else ready, length)
    if whiten:
        sums, terms = (
            scipy.ndimage.uniform_filter1d(each, whiten, mode="constant")
            for each in (abs(spectra), np.ones(spectra.shape))
        )
        spectra /= np.maximum(sums / terms, 0.2 * abs(spectra).mean(axis=2, keepdims=True))
    ramps = np.interp(np.fft.rfftfreq(length, 0.02), (5, 9, 20, 24), (0, 1, 1, 0))
    spectra *= np.sin(np.pi / 2 * ramps) ** 2
    exact = np.fft.irfft((spectra[:, 1].conj() * spectra[:, 0]).sum(axis=0))[np.arange(-17, 18)]
    assert_allclose(correlator(x)[0], exact, rtol=0, atol=1e-12 * abs(exact).max())


def test_a_record_in_overlapping_windows_and_in_two_calls(rng, device):
    record = rng.integers(-99, 99, (1030, 3)).T
    record[2, 100:400] = 5
    correlator = lagwise.PairCorrelator(100, [(0, 1), (2, 0)], lags=4, device=device)
    whole = correlator.stack(record, step=50)
    assert whole.counts.tolist() == [19, 14]
    windows = sliding_window_view(record, 100, axis=1)[:, ::50].swapaxes(0, 1)
    out = np.empty((2, 9))
    assert pickle.loads(pickle.dumps(correlator))(windows, out=out) is out
    assert_array_equal(out, whole.sums)

    first = correlator.stack(windows[:7])
    assert correlator.stack(windows[7:], onto=first).sums is first.sums
    assert_allclose(first.sums, whole.sums, rtol=0, atol=1e-8)
    assert_array_equal(first.counts, whole.counts)
    assert lagwise.PairCorrelator(100, [], lags=4)(windows).shape == (0, 9)
    assert correlator(windows[:0]).tolist() == [[0] * 9] * 2


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"samples": 1}, "2 to 2^30 samples"),
        ({"samples": 1 << 29}, "scratch_bytes of at least"),
        ({"pairs": "every"}, "'all' or a list"),
        ({"pairs": [(0, -1)]}, "pair 0 is (0, -1)"),
        ({"pairs": [(0, 1.5)]}, "as integers"),
        ({"pairs": [0, 1]}, "the shape (2,)"),
        ({"pairs": np.triu_indices(2, 0)}, "numpy.transpose"),
        ({"pairs": [(0, 3)]}, "names channel 3"),
        ({"lags": (3, 2)}, "run backwards"),
        ({"taper": 5}, "from 0 to 0.5"),
        ({"whiten": 100}, "bins, or 0 for no whitening, but got 100"),
        ({"whiten_floor": 0}, "whiten_floor"),
        ({"band": (1, 2)}, "four corners"),
        ({"band": (0.1, 0.2, 0.3, 0.4)}, "needs the interval"),
        ({"band": (1, 2, 30, 40), "interval": 4}, "Nyquist frequency, 0.125 Hz"),
        ({"band": (0.1, 0.2, 0.3, 0.4), "interval": 0.01}, "holds no bin"),
        ({"samples": 50}, "[windows, channels, 50]"),
    ],
)
def test_bad_pair_options_are_named(options, words):
    with pytest.raises(lagwise.ArgumentError) as error:
        lagwise.PairCorrelator(**{"samples": 100, "lags": 5} | options)(np.ones((2, 3, 100)))
    assert words in str(error.value)


def test_bad_pair_operands_are_named():
    correlator, record = lagwise.PairCorrelator(100, lags=5), np.ones((3, 400))
    with pytest.raises(lagwise.ArgumentError, match="pass the step"):
        correlator(record)
    for x, step in (record, 0), (record.T, 50):
        with pytest.raises(lagwise.ArgumentError, match="100 or more"):
            correlator(x, step=step)
    with pytest.raises(TypeError, match="earlier call of stack"):
        correlator.stack(record, step=50, onto=correlator(record, step=50))
    with pytest.raises(TypeError, match="real numbers"):
        correlator(record * 1j, step=50)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_network_scores_and_peaks(rng, device, dtype):
    x = rng.standard_normal((3, 4000)).astype(dtype)
    moveouts = np.array([[0, 7, 30], [-5, 0, 2]])
    starts = np.add([[500], [2000]], moveouts)
    templates = x[np.arange(3)[:, None], starts[..., None] + np.arange(60)]
    x[1, 3000:3200] = np.nan
    windows = scipy.stats.zscore(sliding_window_view(x.astype("f8"), 60, axis=1), axis=2)
    shapes = scipy.stats.zscore(templates.astype("f8"), axis=2)
    pearson = np.nan_to_num(np.einsum("ckj,tcj->tck", windows, shapes) / 60)
    padded = np.pad(pearson, [(0, 0), (0, 0), (30, 30)])
    shifted = np.take_along_axis(padded, 30 + moveouts[..., None] + np.arange(3941), axis=2)

    weights = [[1, 0, -2], [0.5, 0.5, 0.5]]
    weighted = lagwise.NetworkMatcher(templates, moveouts, weights, device=device)(x)
    assert_allclose(weighted, np.einsum("tc,tck->tk", weights, shifted), rtol=0, atol=1e-5)
    assert weighted.dtype == dtype
    time_first = lagwise.NetworkMatcher(templates, moveouts, weights, axis=0, device=device)
    out = np.empty(weighted.shape[::-1], dtype)
    assert time_first(x.T.copy(), out=out) is out
    assert (weighted == out.T).all()
    assert time_first.peaks(x.T, 9).tolist() == time_first.peaks(x, 9, axis=1).tolist() != []

    exact = shifted.mean(axis=1)
    matcher = lagwise.NetworkMatcher(templates, moveouts, device=device)
    assert matcher.peaks(x[:, :1000], 9)["lag"].tolist() == [500]
    peaks = matcher.peaks(x, 9)
    assert_array_equal(pickle.loads(pickle.dumps(matcher)).peaks(x, 9), peaks)
    assert peaks[["template", "lag"]].tolist() == [(0, 500), (1, 2000)]
    assert_allclose(peaks["score"], 1, atol=1e-5)
    deviations = (1 - np.median(exact, axis=1)) / scipy.stats.median_abs_deviation(exact, axis=1)
    assert_allclose(peaks["deviations"], deviations, rtol=2e-3)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"templates": np.ones((2, 10))}, "[templates, channels, samples]"),
        ({"templates": np.full((1, 2, 10), np.nan)}, "template 0 on channel 0"),
        ({"moveouts": [[0, 0.25]]}, "moveouts in samples as integers"),
        ({"moveouts": [[0], [1]]}, "shape (1, 2)"),
        ({"moveouts": [[0, 91]]}, "moveout of 91 on channel 1"),
        ({"weights": [[1, np.inf]]}, "template 0 on channel 1"),
        ({"x": np.ones((100, 2))}, "[2, samples]"),
        ({"x": np.ones((2, 9))}, "longer than a record"),
        ({"threshold": 0.7}, "it is not a score"),
    ],
)
def test_bad_networks_are_named(changes, words):
    usual = {"templates": np.ones((1, 2, 10)), "moveouts": [[0, 1]], "weights": None}
    *network, x, threshold = (usual | {"x": np.ones((2, 100)), "threshold": 9} | changes).values()
    with pytest.raises(lagwise.ArgumentError) as error:
        lagwise.NetworkMatcher(*network).peaks(x, threshold)
    assert words in str(error.value)
