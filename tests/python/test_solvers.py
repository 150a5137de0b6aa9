import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, signal

import lagwise

FAILURES = [
    [[4, 2], [2, 5]],
    [[1, 1], [1, 1]],
    [[1, 2], [2, 1]],
    [[np.nan, 0], [0, 1]],
    [[np.inf, 0], [0, 1]],
]


def positive_definite(rng, *shape):
    half = rng.standard_normal((*shape, shape[-1]))
    return half @ half.swapaxes(-1, -2) + shape[-1] * np.eye(shape[-1])


@pytest.mark.parametrize("shape", [(5,), (7, 4), (2, 3, 6), (0, 3), (700,)])
def test_cholesky_is_numpys(shape, rng, device):
    a = np.asfortranarray(positive_definite(rng, *shape))
    factors = lagwise.Cholesky(a, device=device)
    assert_allclose(factors.lower, np.linalg.cholesky(a), atol=1e-11, strict=True)
    assert_allclose(factors.logdet(), np.linalg.slogdet(a)[1], strict=True)
    assert (factors.residual(a) < 30).all()
    b = rng.standard_normal((*shape, 2))
    assert_allclose(a @ factors.solve(b), b, atol=1e-11)
    assert_allclose(factors.solve(b[..., 0]), factors.solve(b)[..., 0], atol=1e-12)
    assert_allclose(a @ factors.solve(np.ones(shape[-1]))[..., None], 1)


def test_a_failure_cannot_pass_unnoticed(device):
    with pytest.raises(np.linalg.LinAlgError, match="4 of 5 matrices failed: matrix 1 "):
        lagwise.cholesky(FAILURES, device=device)
    factors = lagwise.Cholesky(FAILURES, device=device)
    for use in (lambda: factors.solve([1, 1]), factors.logdet, lambda: factors.lower):
        with pytest.raises(lagwise.LinAlgError):
            use()
    assert factors.status.tolist() == [0, 2, 2, 1, 1]
    assert factors.lower[0].tolist() == [[2, 0], [1, 2]]


@pytest.mark.parametrize("order", "CF")
def test_the_triangle_is_that_of_the_indices(order):
    a = np.array([[4, 100], [2, 5]], order=order)
    assert lagwise.cholesky(a, "lower").tolist() == [[2, 0], [1, 2]]
    assert lagwise.cholesky(a.T, "upper").tolist() == [[2, 0], [1, 2]]
    with pytest.raises(np.linalg.LinAlgError, match="triangle='lower'"):
        lagwise.Cholesky(a)


@pytest.mark.parametrize(("dtype", "condition"), [("f8", 1e7), ("f4", 1e2)])
@pytest.mark.parametrize("order", [8, 50, 100, 600])
def test_a_computed_inverse_counts_as_symmetric(dtype, condition, order, rng, device):
    basis = np.linalg.qr(rng.standard_normal((order, order)))[0]
    a = (basis * np.geomspace(1, condition, order) @ basis.T).astype(dtype)
    a = linalg.lu_solve(linalg.lu_factor(a), np.eye(order, dtype=dtype))
    assert not np.array_equal(a, a.T)
    assert lagwise.Cholesky(a, device=device).residual((a + a.T) / 2) < 30
    a[-1, 0] += 1.2 * np.sqrt(np.finfo(dtype).eps * a[0, 0] * a[-1, -1])
    with pytest.raises(lagwise.LinAlgError, match="triangle="):
        lagwise.cholesky(a, device=device)


def test_cholesky_refuses_wrong_shapes_and_types():
    with pytest.raises(ValueError, match=r"square.*\(2, 3\)"):
        lagwise.cholesky(np.ones((2, 3)))
    with pytest.raises(ValueError, match=r"\(2,\).*\(3,\)"):
        lagwise.Cholesky(np.eye(2)).solve([1, 2, 3])
    with pytest.raises(TypeError, match="real"):
        lagwise.Cholesky(np.eye(2)).solve([1j, 2])
    with pytest.raises(TypeError, match="real"):
        lagwise.Cholesky(np.eye(2)).residual(np.eye(2) + 1j)


def test_ragged_cholesky(rng, device):
    matrices = [positive_definite(rng, order) for order in (3, 1, 20)]
    factors = lagwise.Cholesky(matrices, device=device)
    solutions = factors.solve([np.ones(len(a)) for a in matrices])
    for a, lower, x in zip(matrices, factors.lower, solutions, strict=True):
        assert_allclose(lower, np.linalg.cholesky(a), atol=1e-12, strict=True)
        assert_allclose(a @ x, 1)
    assert (factors.residual(matrices) < 30).all()


def test_predictive_decon_solves_the_toeplitz_equations(rng, device):
    x = signal.lfilter([1], [1, -0.8], rng.standard_normal((2, 3, 400)))
    y, operators, status = lagwise.predictive_decon(
        x, 12, 3, (20, 300), 0.01, full_output=True, device=device
    )
    r = signal.correlate(x[1, 2, 20:301], x[1, 2, 20:301])[280:]
    r[0] *= 1.01
    taps = np.r_[1, 0, 0, -linalg.solve_toeplitz(r[:10], r[3:13])]
    assert_allclose(operators[1, 2], taps, atol=1e-12)
    assert_allclose(y[1, 2], signal.lfilter(taps, 1, x[1, 2]), atol=1e-11)
    assert status.tolist() == [[0] * 3] * 2
    assert_allclose(lagwise.predictive_decon(x.T, 12, 3, (20, 300), 0.01, axis=0).T, y, atol=1e-11)


def test_decon_names_the_trace_that_failed(rng):
    x = rng.standard_normal((2, 3, 50))
    x[0, 1], x[1, 2, 7] = 0, np.nan
    with pytest.raises(lagwise.DataError, match=r"1 of 6 traces failed: trace \(1, 2\)"):
        lagwise.predictive_decon(x, 5)
    status = lagwise.predictive_decon(x, 5, full_output=True).status
    assert (status[0, 1], status[1, 2]) == (
        lagwise.TraceStatus.DEAD,
        lagwise.TraceStatus.NOT_FINITE,
    )


def test_matching_filters_recover_known_ones(rng, device):
    inputs, filters = rng.standard_normal((4, 2, 200)), rng.standard_normal((4, 2, 5))
    parts = signal.fftconvolve(inputs, filters, axes=-1)[..., :200]
    found = lagwise.matching_filter(inputs, parts.sum(1), 5, device=device)
    assert_allclose(found, filters, atol=1e-8, strict=True)
    alone = lagwise.matching_filter(inputs[:, 0], parts[:, 0], 5, device=device)
    assert_allclose(alone, filters[:, 0], atol=1e-8, strict=True)
    matcher = lagwise.MatchingFilter(5, device=device)
    assert_allclose(matcher.apply(inputs, filters), parts.sum(1), atol=1e-11, strict=True)
    assert_allclose(matcher.subtract(inputs, parts.sum(1)), 0, atol=1e-8)

    crossed = lagwise.MatchingFilter(5, table=[[(1, 1)], [(0, 0)]], device=device)
    found, status = crossed.design(inputs, parts[:, ::-1], return_status=True)
    assert_allclose(found, filters, atol=1e-8, strict=True)
    assert_array_equal(status, np.zeros((4, 2), "i4"), strict=True)
    assert_allclose(crossed.apply(inputs, filters), parts[:, ::-1], atol=1e-11, strict=True)


def test_a_small_matrix_is_checked_like_any_other():
    a = np.array([[4, 2], [2, 5]])
    for _ in range(2):
        assert lagwise.cholesky(a, threads=1).tolist() == [[2, 0], [1, 2]]
        assert lagwise.cholesky(np.triu(a), "upper").tolist() == [[2, 0], [1, 2]]
        with pytest.raises(lagwise.LinAlgError, match="matrix 1 is not positive definite"):
            lagwise.cholesky(np.array([a, -a]))
        with pytest.raises(lagwise.ArgumentError, match="threads"):
            lagwise.cholesky(a, threads=-1)
        with pytest.raises(TypeError):
            lagwise.cholesky(a, threads=1.0)
