"""PyTorch, CuPy and JAX, where they are installed."""

import os
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose

import lagwise

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

H = np.float32([1, -2, 3, 0.5])
OPERATIONS = {
    "correlate": lambda x: lagwise.correlate(x, H, axis=1),
    "pairs": lambda x: lagwise.convolve(x, x[:, :1, :7], "same"),
    "bank": lambda x: lagwise.correlate(x[:, :1], x[0, :, :7]),
    "complex": lambda x: lagwise.correlate((x + 1j * x).conj(), H),
    "images": lambda x: lagwise.convolve2d(x, H.reshape(2, 2)),
    "plan": lambda x: lagwise.Correlator(H, 64)(x),
    "empty": lambda x: lagwise.correlate(x[:0], H),
    "on the cpu": lambda x: lagwise.correlate(x, H, device="cpu"),
    "ragged": lambda x: lagwise.correlate([x[0, 0, :9], x[1, 1]], H)[1],
    "fft": lambda x: lagwise.fft.irfftn(lagwise.fft.rfftn(x)),
    "pad": lambda x: lagwise.pad(x, [(1, 2), (3, 0)], value=4),
    "match": lambda x: lagwise.match_template(x, H),
    "decon": lambda x: lagwise.predictive_decon(x, 5),
    "matching": lambda x: lagwise.matching_filter(x[:, 1:], x[:, 0], 3),
    "cholesky": lambda x: lagwise.cholesky(gram(x)),
    "solve": lambda x: lagwise.Cholesky(gram(x)).solve(x),
    "logdet": lambda x: lagwise.Cholesky(gram(x)[0]).logdet(),
}


def gram(x):
    return (x[:, :, None] * x[:, None]).sum(-1)


@pytest.fixture(params=["torch", "torch cpu", "cupy", "jax", "jax cpu"])
def library(request):
    """What moves a NumPy array into it, and what moves one back."""
    name, *on_cpu = request.param.split()
    module = (pytest.importorskip if on_cpu else request.getfixturevalue("gpu_library"))(name)
    if name == "torch":
        return lambda x: module.tensor(x, device="cpu" if on_cpu else "cuda"), lambda y: y.cpu()
    if name == "cupy":
        return module.asarray, module.asnumpy
    return lambda x: module.device_put(x, module.devices("cpu" if on_cpu else "gpu")[0]), np.asarray


@pytest.mark.parametrize("name", OPERATIONS)
def test_results_live_where_their_inputs_do(name, library, rng):
    there, back = library
    x = rng.standard_normal((3, 5, 64), "f4")
    result, expected = OPERATIONS[name](there(x)), OPERATIONS[name](x)
    assert (type(result), result.device) == (type(there(x)), there(x).device)
    assert_allclose(np.asarray(back(result)), expected, atol=2e-4, strict=True)


def test_integers_are_promoted(library):
    x = library[0](np.int16([200, 200]))
    assert float(lagwise.correlate(x, x, lags=(0, 0))[0]) == 80000


def test_cupy_views_with_negative_strides(gpu_library, rng):
    x = rng.standard_normal((6, 100), "f4")
    result = lagwise.correlate(gpu_library("cupy").asarray(x)[::-1, ::-2], H)
    assert_allclose(result.get(), lagwise.correlate(x[::-1, ::-2], H), atol=1e-5)


def test_torch_is_ordered_on_its_current_stream_with_no_copy(gpu_library):
    torch = gpu_library("torch")
    correlator = lagwise.Correlator(np.float32([2]), 1 << 16)
    x, out = torch.zeros((2, 256, 1 << 16), device="cuda")
    correlator(x, out=out)
    torch.cuda.synchronize()
    torch.cuda.reset_peak_memory_stats()
    with torch.cuda.stream(stream := torch.cuda.Stream()):
        torch.cuda._sleep(400_000_000)
        x.fill_(3)
        correlator(x, out=out)
        assert not stream.query()
        assert torch.cuda.max_memory_allocated() == torch.cuda.memory_allocated()
        assert (abs(out - 6) < 1e-3).all()  # 0 if either end ran early


def test_cupy_is_ordered_on_its_current_stream(gpu_library):
    cupy = gpu_library("cupy")
    correlator = lagwise.Correlator(np.float32([2]), 1 << 16)
    with cupy.cuda.Stream(non_blocking=True):
        x = cupy.zeros((4096, 1 << 16), "f4")
        correlator(x)
        for _ in range(100):
            x += 1
        assert (abs(correlator(x) - 200) < 1e-2).all()


def test_factors_are_used_from_another_stream(gpu_library):
    torch = gpu_library("torch")
    factors = lagwise.Cholesky(4 * torch.eye(8, device="cuda"))
    b = torch.zeros(8, device="cuda")
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)
        assert (factors.solve(b.fill_(8)) == 2).all()


def test_factors_keep_their_cupy_stream_alive(gpu_library):
    cupy = gpu_library("cupy")
    with cupy.cuda.Stream(non_blocking=True) as stream:
        factors = lagwise.Cholesky(4 * cupy.eye(8))
    made_on = weakref.ref(stream)
    del stream
    assert made_on() is not None
    assert (factors.solve(cupy.full(8, 8.0)) == 2).all()


def test_a_misaligned_tensor_is_copied_as_input_and_refused_as_out(gpu_library, rng):
    torch = gpu_library("torch")
    x = rng.standard_normal(5000, "f4")
    shifted = torch.frombuffer(bytearray(b"?" + x.tobytes()), dtype=torch.float32, offset=1)
    assert np.array_equal(lagwise.correlate(shifted, H), lagwise.correlate(x, H))
    with pytest.raises(TypeError, match="aligned"):
        lagwise.correlate(x, H, "same", out=shifted)


def test_what_would_break_a_library_is_refused(gpu_library):
    jax, torch = gpu_library("jax"), gpu_library("torch")
    x = jax.numpy.ones(8)
    with pytest.raises(ValueError, match="cannot be written"):
        lagwise.correlate(x, [1], out=jax.numpy.zeros(8))
    with pytest.raises(TypeError, match="outside jit"):
        jax.jit(lambda traced: lagwise.correlate(traced, [1]))(x)
    with pytest.raises(BufferError, match="detach"):
        lagwise.correlate(torch.ones(8, requires_grad=True), [1])


@pytest.mark.parametrize(
    "write",
    [
        lambda x, out: lagwise.correlate(x, [2.0], out=out),
        lambda x, out: lagwise.convolve2d(x, [[2.0]], out=out),
        lambda x, out: lagwise.Correlator([2.0], 8)(x, out=out),
        lambda x, out: lagwise.match_template(x.repeat(1, 2)[:, :9], [1.0, 2.0], out=out),
    ],
)
def test_autograd_notices_that_out_was_written(write):
    torch = pytest.importorskip("torch")
    saved = torch.ones(2, 8)
    loss = (torch.ones(8, requires_grad=True) * saved).sum()
    write(torch.rand(2, 8), saved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
