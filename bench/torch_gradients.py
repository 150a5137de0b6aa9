"""Races torch.fft, forward and backward, on long filters: torch_gradients.py BUILD [cpu|cuda]."""

import importlib
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch

BATCH, CHANNELS, SAMPLES = 4, 128, 8192
ROUNDS = 7
TARGETS = {"cpu": 3, "cuda": 2}


def with_fft(x: torch.Tensor, h: torch.Tensor) -> torch.Tensor:
    size = 2 * SAMPLES
    return torch.fft.irfft(torch.fft.rfft(x, size) * torch.fft.rfft(h, size), size)[..., :SAMPLES]


def main() -> int:
    sys.path.insert(0, str(Path(sys.argv[1]).resolve() / "python"))
    convolve = importlib.import_module("lagwise.torch").convolve
    device = sys.argv[2] if len(sys.argv) > 2 else "cpu"
    torch.manual_seed(0)
    x = torch.randn(BATCH, CHANNELS, SAMPLES, device=device, requires_grad=True)
    h = torch.randn(CHANNELS, SAMPLES, device=device, requires_grad=True)
    g = torch.randn_like(x)

    def step(layer: Callable[..., torch.Tensor]) -> float:
        h.data.mul_(1.001)  # As in training, no filter comes twice.
        start = time.perf_counter()
        torch.autograd.grad(layer(x, h), (x, h), g)
        if device == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter() - start

    layers: list[Callable[..., torch.Tensor]] = [with_fft, partial(convolve, lags=(0, SAMPLES - 1))]
    theirs, ours = (torch.autograd.grad(layer(x, h), (x, h), g) for layer in layers)
    torch.testing.assert_close(ours, theirs, rtol=0, atol=1e-3)
    rival, own = torch.tensor([[step(f) for f in layers] for _ in range(ROUNDS)]).median(0).values
    ratio = float(rival / own)
    print(
        f"{device}: torch.fft {rival * 1e3:.1f} ms, Lagwise {own * 1e3:.1f} ms, "
        f"ratio {ratio:.2f} (target {TARGETS[device]})"
    )
    return 0 if ratio >= TARGETS[device] else 1


if __name__ == "__main__":
    sys.exit(main())
