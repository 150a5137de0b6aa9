"""Arguments that could be misread, in every function and plan that takes them."""

import os
import pickle
from collections import deque
from pathlib import Path

import numpy as np
import pytest
import scipy.fft
from numpy.testing import assert_allclose, assert_array_equal

import lagwise

ROW = np.array([4.0, 1.0, 3.0])
TAKES_ARRAYS = {
    "traces": lambda a: lagwise.correlate(a, ROW),
    "filters": lambda a: lagwise.convolve(ROW, a),
    "images": lambda a: lagwise.correlate2d(a, [[1.0]]),
    "plan": lambda a: lagwise.Correlator(ROW, 3)(a),
    "bank": lambda a: lagwise.Correlator.bank(a, 3),
    "records": lambda a: lagwise.match_template(a, ROW),
    "templates": lambda a: lagwise.TemplateMatcher(a),
    "peaks": lambda a: lagwise.TemplateMatcher(ROW).peaks(a, 0.5),
    "fft": lambda a: lagwise.fft.rfft(a),
    "pad": lambda a: lagwise.pad(a, 1),
    "decon": lambda a: lagwise.predictive_decon(a, 1),
    "matching": lambda a: lagwise.matching_filter(np.ones((3, 3)), a, 1),
    "cholesky": lambda a: lagwise.Cholesky(a, "lower"),
    "solve": lambda a: lagwise.Cholesky(np.eye(3)).solve(a),
    "ragged": lambda a: lagwise.Ragged(a),
    "uneven": lambda a: lagwise.correlate([*a, [1.0]], ROW),
}


class Variable:
    """As netCDF's, whose array is masked."""

    def __init__(self, rows):
        self.rows = np.ma.stack(rows)

    def __array__(self, dtype=None, copy=None):
        return self.rows

    def __iter__(self):
        return iter(self.rows)


@pytest.mark.parametrize("name", TAKES_ARRAYS)
@pytest.mark.parametrize(
    "container", [list, tuple, deque, np.ma.stack, Variable, lambda rows: list(map(list, rows))]
)
def test_masked_samples_are_refused_in_any_container(name, container):
    TAKES_ARRAYS[name](container([ROW, ROW, np.ma.masked_array(ROW, False)]))
    with pytest.raises(lagwise.ArgumentError, match="masked"):
        TAKES_ARRAYS[name](container([ROW, ROW, np.ma.masked_array(ROW, [0, 1, 0])]))


def test_out_must_not_overlap_an_input_or_hide_results(rng):
    x, h = rng.standard_normal((2, 6, 40))
    before = x.copy(), h.copy()
    for call in (
        lambda: lagwise.correlate(x, h[::-1], "same", out=h),
        lambda: lagwise.convolve(x, h[0, :5], "same", out=h),
        lambda: lagwise.correlate2d(x, h[:2, :2], "same", out=h),
        lambda: lagwise.Correlator(h[0], 40, "same")(x, out=x[::-1]),
        lambda: lagwise.match_template(x, h[0, :5], out=x[:, 4:]),
    ):
        with pytest.raises(lagwise.ArgumentError, match="overlaps"):
            call()
    assert_array_equal((x, h), before)
    with pytest.raises(lagwise.ArgumentError, match="mask"):
        lagwise.correlate(x, h, "same", out=np.ma.masked_all(x.shape))


TAKES_ENDS = {
    "correlate": lambda x, ends: lagwise.correlate(x, ROW, lags=ends),
    "images": lambda x, ends: lagwise.convolve2d(x, [ROW], lags=((0, 1), ends)),
    "plan": lambda x, ends: lagwise.Correlator.autocorrelation(20, lags=ends)(x),
    "decon": lambda x, ends: lagwise.predictive_decon(x, 2, window=ends),
    "matching": lambda x, ends: lagwise.matching_filter(x, x[::-1], 2, window=ends),
}


@pytest.mark.parametrize("name", TAKES_ENDS)
def test_a_range_means_its_members(name, rng):
    x = rng.standard_normal((2, 20))
    assert_array_equal(TAKES_ENDS[name](x, range(2, 10)), TAKES_ENDS[name](x, (2, 9)))
    for ends in (range(0, 10, 5), range(9, 2, -1), range(0), {2, 9}):
        with pytest.raises(lagwise.ArgumentError, match=r"consecutive|in order"):
            TAKES_ENDS[name](x, ends)


def test_one_number_of_lags_reaches_both_ways(rng):
    x = rng.standard_normal((9, 20))
    assert_array_equal(lagwise.correlate(x, ROW, lags=5), lagwise.correlate(x, ROW, lags=(-5, 5)))
    assert lagwise.Correlator(ROW, 20, lags=np.int32(0)).lags == (0, 0)
    assert lagwise.Correlator([ROW], (9, 20), lags=2).lags == ((-2, 2), (-2, 2))
    for lags in (-1, 2.0, True):
        with pytest.raises(lagwise.ArgumentError, match="n >= 0"):
            lagwise.correlate(x, ROW, lags=lags)
    with pytest.raises(lagwise.ArgumentError, match="each axis"):
        lagwise.correlate2d(x, [ROW], lags=(0, 5))


@pytest.mark.parametrize("scale", ["norm", "energy", "coefficient"])
@pytest.mark.parametrize("item", [(50,), (3000,), (9, 8)])
def test_a_dead_filter_gives_zeros_and_harms_no_other(scale, item, rng, device):
    x, h = rng.standard_normal((2, 3, *item))
    h[0] = 0
    options = {"scale": scale, "device": device}
    correlate = lagwise.correlate if len(item) == 1 else lagwise.correlate2d
    for result in (
        correlate(x, h, **options),
        lagwise.Correlator(h, item, **options)(x),
        lagwise.Correlator.bank(h, item, **options)(x[2]),
    ):
        assert not result[0].any()
        assert_allclose(result[2], correlate(x[2], h[2], **options), atol=1e-12)


@pytest.mark.parametrize("norm", [None, "ortho", "forward"])
def test_the_inverse_of_one_column_is_scipys(norm, rng, device):
    x = rng.standard_normal((3, 4, 2)).view(complex)
    for name in ("irfft2", "irfftn"):
        result = getattr(lagwise.fft, name)(x, norm=norm, device=device)
        assert_allclose(result, getattr(scipy.fft, name)(x, norm=norm), atol=1e-14, strict=True)
    for module in (lagwise.fft, scipy.fft):
        with pytest.raises(ValueError, match="number of data points"):
            module.irfft(x)


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_plans_work_along_any_axis_and_into_out(axis, rng, device):
    x, h = rng.standard_normal((2, 4, 30)), rng.standard_normal((4, 5))
    turned = np.moveaxis(x, -1, axis).copy()
    for make in (
        lambda **more: lagwise.Correlator(h[0], 30, **more),
        lambda **more: lagwise.Correlator(h, 30, **more),
        lambda **more: lagwise.Correlator(h, 30, table=[[(0, 1), (3, 2)]], **more),
        lambda **more: lagwise.Correlator.bank(h, 30, **more),
        lambda **more: lagwise.Correlator.autocorrelation(30, **more),
        lambda **more: lagwise.TemplateMatcher(h[0], **more),
        lambda **more: lagwise.TemplateMatcher(h, **more),
    ):
        usual = make(device=device)(x)
        new = range(2, usual.ndim)
        expected = np.moveaxis(usual, new, [axis % 3 + each - 2 for each in new])
        assert_allclose(make(device=device, axis=axis)(turned), expected, atol=1e-12, strict=True)
        out = np.empty(expected.shape, "f4")
        assert make(device=device)(turned, axis=axis, out=out) is out
        assert_allclose(out, expected, atol=2e-5)
    matcher = lagwise.TemplateMatcher(h, device=device)
    assert_array_equal(matcher.peaks(turned, 0.8, axis=axis), matcher.peaks(x, 0.8))
    assert len(matcher.peaks(x, 0.8)) > 0


def test_images_take_a_pair_of_axes(rng):
    x, h = rng.standard_normal((9, 2, 8)), rng.standard_normal((3, 2))
    correlator = lagwise.Correlator(h, (8, 9))
    assert_allclose(correlator(x, axis=(2, 0)), correlator(x.transpose(1, 2, 0)).transpose(2, 0, 1))
    with pytest.raises(lagwise.ArgumentError, match="pair of axes"):
        correlator(x, axis=0)


def test_a_mistyped_option_is_named():
    with pytest.raises(TypeError, match=r"Correlator\(\) has no option 'lag'; did you mean 'lags'"):
        lagwise.Correlator(ROW, 5, lag=2)
    with pytest.raises(TypeError, match=r"bank\(\) has no option 'normalise'; it has .*scale"):
        lagwise.Correlator.bank([ROW], 5, normalise=True)
    with pytest.raises(TypeError, match=r"autocorrelation\(\) has no option 'thread'"):
        lagwise.Correlator.autocorrelation(5, thread=2)


def test_the_first_releases_pickles_load_and_give_their_results():
    data = Path(os.environ.get("LAGWISE_TEST_DATA", Path(__file__).parents[3] / "shared" / "data"))
    path = data / "released" / "plans.pickle"
    if not path.exists():
        pytest.skip(f"{path} is missing; set LAGWISE_TEST_DATA")
    cases = pickle.loads(path.read_bytes())
    ragged, _, values = cases.pop("ragged")
    assert_array_equal(np.concatenate(list(ragged)), values, strict=True)
    assert_allclose(lagwise.convolve(ragged, [2.0]).values, 2 * values)
    assert len(cases) == 6
    for name, (plan, x, result) in cases.items():
        allowed = 16 * np.finfo(result.dtype).eps * abs(result).max()
        assert_allclose(plan(x), result, rtol=0, atol=allowed, strict=True, err_msg=name)


def test_a_repeated_call_tells_a_float64_out_from_none():
    x = np.arange(4, dtype=np.float32)
    correlator = lagwise.Correlator(np.ones(2, np.float32), 4)
    assert correlator(x, out=np.empty(5)).dtype == np.float64
    assert correlator(x).dtype == np.float32
    correlator = lagwise.Correlator(np.ones(2, np.complex64), 4)
    correlator(x + 1j)
    with pytest.raises(TypeError, match="complex64"):
        correlator(x + 1j, out=np.empty(5))
