"""Gradients in PyTorch. A build for the CPU is enough."""

import importlib
import re
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

import lagwise

torch = pytest.importorskip("torch")
differentiable = importlib.import_module("lagwise.torch")
make_fx = importlib.import_module("torch.fx.experimental.proxy_tensor").make_fx

TABLE = [[(0, 0), (2, 1)], [], [(2, 1), (2, 1), (1, 3)]]
# The function, the shapes of x and h, and the options.
CASES = [
    ("correlate", (9,), (4,), {}),
    ("correlate", (2, 1, 9), (3, 4), {"mode": "valid", "scale": "coefficient"}),
    ("correlate", (2, 5), (2, 7), {"lags": (-9, 2), "scale": "energy"}),
    ("correlate", (9, 2), (4,), {"mode": "same", "axis": 0}),
    ("correlate", (2, 3), (7,), {"lags": 4, "circular": True}),
    ("convolve", (2, 9), (2, 4), {"mode": "same", "scale": "norm"}),
    ("convolve", (9, 2), (3, 2), {"circular": True, "axis": 0}),
    ("convolve", (9,), (2, 4), {"lags": range(2, 20)}),
    ("correlate2d", (2, 4, 5), (2, 3), {"lags": ((-1, 1), (0, 5))}),
    ("convolve2d", (4, 2, 5), (3, 2, 2), {"mode": "same", "axes": (2, 0), "circular": True}),
    ("correlate", (2, 3, 9), (5, 4), {"table": TABLE, "lags": (-2, 3)}),
    ("convolve", (3, 9), (4, 4), {"table": TABLE, "scale": "norm", "circular": True}),
    ("correlate2d", (2, 1, 3, 4, 4), (4, 2, 3), {"table": TABLE, "mode": "valid"}),
]
for_each_case = pytest.mark.parametrize(("name", "x_shape", "h_shape", "options"), CASES)


def noise(rng, shape, device, dtype=torch.float64):
    values = rng.standard_normal(shape) + (dtype.is_complex and 1j * rng.standard_normal(shape))
    return torch.tensor(values, dtype=dtype, device=device, requires_grad=True)


@for_each_case
def test_values_are_the_librarys_and_gradients_are_right(
    name, x_shape, h_shape, options, rng, device
):
    x, h = noise(rng, x_shape, device), noise(rng, h_shape, device)
    plain = x.detach().cpu().numpy(), h.detach().cpu().numpy()
    if "table" in options:
        item, operation = x_shape[1 - len(h_shape) :], name.removesuffix("2d")
        expected = lagwise.Correlator(plain[1], item, operation=operation, **options)(plain[0])
    else:
        expected = getattr(lagwise, name)(*plain, **options)

    def function(x, h):
        return getattr(differentiable, name)(x, h, **options)

    assert_allclose(function(x, h).detach().cpu().numpy(), expected, atol=1e-13, strict=True)
    assert torch.autograd.gradcheck(function, (x, h), nondet_tol=1e-13)
    assert torch.autograd.gradgradcheck(function, (x, h), nondet_tol=1e-13, fast_mode=True)


@pytest.mark.parametrize("name", ["correlate", "convolve", "correlate2d", "convolve2d"])
@pytest.mark.parametrize("h_type", [torch.float64, torch.complex128])
def test_complex_signals(name, h_type, rng, device):
    x, h = noise(rng, (2, 6), device, torch.complex128), noise(rng, (2, 3), device, h_type)
    function = getattr(differentiable, name)
    torch.testing.assert_close(function(x, h), getattr(lagwise, name)(x.detach(), h.detach()))
    assert torch.autograd.gradcheck(function, (x, h))


def test_a_dense_table_is_pytorchs_layer(rng, device):
    x, w = (noise(rng, shape, device, torch.float32) for shape in [(3, 2, 4000), (5, 2, 300)])
    table = [[(c, 2 * o + c) for c in range(2)] for o in range(5)]
    ours = differentiable.correlate(x, w.flatten(0, 1), "valid", table=table)
    theirs = torch.nn.functional.conv1d(x.double(), w.double()).float()
    found, expected = ((y, *torch.autograd.grad(y.square().sum(), (x, w))) for y in (ours, theirs))
    for one, other in zip(found, expected, strict=True):
        assert (one - other).abs().max() < 2e-6 * other.abs().max()


@for_each_case
def test_it_is_traced_whole(name, x_shape, h_shape, options, rng, device):
    check_compiled(
        name, noise(rng, x_shape, device), noise(rng, h_shape, device), options, "aot_eager"
    )


@pytest.mark.filterwarnings("ignore:There is a performance drop")
def test_tracers_and_transforms_see_the_operation(rng):
    x, h, other = (noise(rng, n, "cpu") for n in (9, 3, 9))
    y = differentiable.correlate(x, h)
    traced = make_fx(lambda a, b: differentiable.correlate(a, b))(x, h)
    torch.testing.assert_close(traced(other, h), differentiable.correlate(other, h))
    batched = torch.vmap(differentiable.correlate, (0, None))(
        torch.stack([x, x]).detach(), h.detach()
    )
    torch.testing.assert_close(batched[1], y)
    (jacobian,) = torch.autograd.grad(y, x, torch.eye(11, dtype=y.dtype), is_grads_batched=True)
    torch.testing.assert_close(jacobian @ x, y)
    assert differentiable.correlate(x.to("meta")[1:], h.to("meta")[1:]).shape == (9,)


def test_a_gradient_that_pytorch_knows_to_be_zero(rng, device):
    x, h = noise(rng, 9, device), noise(rng, 3, device)
    y = differentiable.correlate(x, h)
    torch.cat([y, y]).sgn().sum().backward()
    assert not x.grad.any()
    for given in (torch.ones(12), torch._efficientzerotensor(12)):
        assert lagwise.fft.rfft(given[3:])[0] == 9 * given[0]


def test_the_default_compiler(rng, device):
    x, h = noise(rng, (2, 30), device), noise(rng, 7, device)
    check_compiled("convolve", x, h, {"mode": "same"}, "inductor")


def check_compiled(name, x, h, options, backend):
    function = getattr(differentiable, name)

    def loss(x, h):
        return function(x, h, **options).sin().sum()

    torch.compiler.reset()
    compiled = torch.compile(loss, fullgraph=True, backend=backend)
    longer = torch.cat([x, x], options.get("axis", -1))  # which makes the shapes symbols
    for inputs in ((x, h), (longer.detach().requires_grad_(), h)):
        found, expected = (torch.autograd.grad(f(*inputs), inputs) for f in (compiled, loss))
        torch.testing.assert_close(found, expected)


def test_zeros_and_empty_batches_have_finite_gradients():
    h = torch.zeros(4, 3, requires_grad=True)
    for batch in (0, 2):
        x = torch.zeros(batch, 3, 8, requires_grad=True)
        differentiable.correlate(x, h[0], scale="coefficient").sum().backward()
        differentiable.correlate(x, h, table=TABLE, scale="energy").sum().backward()
        assert not x.grad.any()
    assert not h.grad.any()


def test_the_manuals_example():
    page = (Path(__file__).parents[2] / "docs" / "python.md").read_text()
    names = {}
    exec(re.search(r"```py\n(.*?)```", page, re.S)[1], names)
    assert names["y"].shape == (16, 2, 2000)
    assert names["h"].grad.all()


def test_mistakes_are_named():
    x = torch.ones(3, 8)
    for h, options, error, words in [
        ([1.0], {}, TypeError, "tensors"),
        (torch.ones(9), {"mode": "valid"}, ValueError, "never swapped"),
        (torch.ones(2), {"mode": "sane"}, ValueError, "'same'"),
        (torch.ones(2), {"table": TABLE}, ValueError, "filters in h"),
        (torch.ones(2, 2), {"table": TABLE}, ValueError, "filter"),
        (torch.ones(2, 2), {}, ValueError, "do not broadcast"),
    ]:
        with pytest.raises(error, match=words):
            differentiable.correlate(x, h, **options)
