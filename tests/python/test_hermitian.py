"""Complex Cholesky factors, against LAPACK's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import lagwise

A = np.array([[4, 2 - 2j], [2 + 2j, 6]])
L = [[2, 0], [1 + 1j, 2]]


@pytest.fixture(params=["cpu", "cuda", "reference"])
def device(request):
    return request.getfixturevalue("gpu") if request.param == "cuda" else request.param


def noise(rng, *shape):
    return rng.standard_normal(shape) + 1j * rng.standard_normal(shape)


def hermitian(rng, *shape):
    root = noise(rng, *shape, 2 * shape[-1])
    return root @ root.conj().swapaxes(-1, -2) / shape[-1]


@pytest.mark.parametrize("dtype", ["c8", "c16"])
@pytest.mark.parametrize("shape", [(1,), (700, 3), (2, 3, 17), (5, 64), (3, 65), (300,), (0, 4)])
def test_factors_and_solutions_are_numpys(shape, dtype, rng, device):
    a = np.asfortranarray(hermitian(rng, *shape), dtype)
    exact, allowed = a.astype("c16"), 300 * np.finfo(dtype).eps
    factors = lagwise.Cholesky(a, device=device)
    assert factors.lower.dtype == dtype
    assert factors.logdet().dtype == factors.residual(a).dtype == a.real.dtype
    assert_allclose(factors.lower, np.linalg.cholesky(exact), rtol=0, atol=allowed)
    assert_allclose(factors.logdet(), np.linalg.slogdet(exact)[1], rtol=allowed, atol=allowed)
    assert (factors.residual(a) < 3).all()
    b = noise(rng, *shape, 2)
    assert_allclose(exact @ factors.solve(b), b, rtol=0, atol=allowed)
    assert_allclose(exact @ factors.solve(np.ones(shape[-1]))[..., None], 1, atol=allowed)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("other", [0, 2 + 2j, np.nan])
def test_only_the_named_triangle_is_read(order, other, device):
    for triangle, unread in (("lower", (0, 1)), ("upper", (1, 0))):
        a = np.array(A + 5j * np.eye(2), order=order)
        a[unread] = other
        factors = lagwise.Cholesky(a, triangle, device=device)
        assert_array_equal(factors.lower, L)
        assert factors.residual(a) == 0


def test_a_matrix_must_be_hermitian(device):
    for a in (np.tril(A), A.real + 1j * abs(A.imag), A + 1e-6j * np.eye(2)):
        with pytest.raises(lagwise.LinAlgError, match=r"not Hermitian.*triangle="):
            lagwise.cholesky(a, device=device)
    assert_allclose(lagwise.cholesky(A + 1e-9j, device=device), L)


@pytest.mark.parametrize("triangle", [None, "lower", "upper"])
def test_a_failure_has_its_order_and_harms_no_other(triangle, device):
    a = np.array([A] * 6)
    a[1, 1, 1], a[2, 0, 0], a[3, 1, 1] = 2, np.inf, complex(6, np.nan)
    a[4, 0, 1] = a[4, 1, 0] = complex(2, np.nan)
    with pytest.raises(lagwise.LinAlgError, match="4 of 6"):
        lagwise.cholesky(a, triangle, device=device)
    factors = lagwise.Cholesky(a, triangle, device=device)
    assert factors.status.tolist() == [0, 2, 1, 2, 2, 0]
    assert_array_equal(factors.lower, [L, *[[[np.nan, 0], [np.nan, np.nan]]] * 4, L])
    assert_array_equal(factors.solve(A[:, 0]), [[1, 0], *[[0, 0]] * 4, [1, 0]])
    for values in (factors.logdet(), factors.residual(a)):
        assert_array_equal(np.isnan(values), factors.status != 0)


def test_the_residual_is_small_however_bad_the_condition_and_sees_an_error(rng, device):
    root = np.eye(20) - np.tril(0.7 * np.exp(1j * rng.uniform(0, 0.3, (20, 20))), -1)
    a = root @ root.conj().T
    assert np.linalg.cond(a) > 1e9
    factors = lagwise.Cholesky(a, device=device)
    unit = 20 * np.finfo(float).eps * np.linalg.norm(a)
    assert np.linalg.norm(factors.lower @ factors.lower.conj().T - a) < unit
    a[2, 7] += 1000j * unit
    assert factors.residual(a) == pytest.approx(1000, abs=1)


def test_ragged_matrices_have_the_bits_of_lone_ones(rng, device):
    matrices = [hermitian(rng, order) for order in (3, 70, 1, 20, 4)]
    factors = lagwise.Cholesky(matrices, "upper", device=device)
    solutions = factors.solve([a[:, 0] for a in matrices])
    for a, lower, x in zip(matrices, factors.lower, solutions, strict=True):
        assert_array_equal(lower, lagwise.cholesky(a, "upper", device=device))
        assert_allclose(x, np.eye(len(a))[0], atol=1e-13)
    assert (factors.residual(matrices) < 3).all()


@pytest.mark.parametrize("threads", [1, 2])
def test_a_large_matrix_is_numpys_on_any_number_of_threads(threads, rng):
    a, b = hermitian(rng, 700), noise(rng, 700)
    factors = lagwise.Cholesky(a, threads=threads)
    assert_allclose(factors.lower, np.linalg.cholesky(a), rtol=0, atol=1e-13)
    assert_allclose(a @ factors.solve(b), b, rtol=0, atol=1e-12)
    assert factors.residual(a) < 1
