"""Times torch.fft and cuDNN on the standard workloads of bench_image_gpu, with results checked.

Run both on one card, one after the other. Exits with 77 where PyTorch or a GPU is missing.
"""

import importlib
import statistics
import sys
from collections.abc import Callable
from typing import Any

# Images, their side, the filter's side, and the transform lengths worth trying.
WORKLOADS = [
    (50_000, 64, 3, (72, 80)),
    (50_000, 64, 15, (80, 96)),
    (50_000, 64, 63, (128,)),
    (2_000, 256, 31, (288, 320)),
    (128, 1024, 65, (1120, 1152)),
]
# cuDNN's time grows with the taps, to seconds for the larger filters.
MOST_CUDNN_SIDE = 31
TOLERANCE = 1e-5


def milliseconds(torch: Any, run: Callable[[], Any], exact: Any) -> float:
    """The median time on the card's clock. `exact` is the last image's result."""
    error = float((run()[-1] - exact).norm() / exact.norm())
    if not error < TOLERANCE:
        raise ArithmeticError(f"a rival's relative error is {error}")
    marks = [torch.cuda.Event(enable_timing=True) for _ in range(4)]
    for mark in marks:
        run()
        mark.record()
    torch.cuda.synchronize()
    return float(statistics.median(marks[i].elapsed_time(marks[i + 1]) for i in range(3)))


def race(torch: Any, count: int, side: int, taps: int, lengths: tuple[int, ...]) -> str:
    images = torch.rand(count, side, side, device="cuda") * 2 - 1
    kernel = torch.rand(taps, taps, device="cuda") * 2 - 1
    lags = side + taps - 1

    def by_transform(batch: Any, length: int) -> Callable[[], Any]:
        shape = (length, length)
        response = torch.fft.rfft2(kernel.flip(0, 1).to(batch.dtype), shape)

        def run() -> Any:
            product = torch.fft.rfft2(batch, shape).mul_(response)
            return torch.fft.irfft2(product, shape)[:, :lags, :lags].contiguous()

        return run

    def by_cudnn() -> Any:
        return torch.conv2d(images[:, None], kernel[None, None], padding=taps - 1)[:, 0]

    exact = by_transform(images[-1:].double(), lengths[0])()[0]
    fft = min(milliseconds(torch, by_transform(images, length), exact) for length in lengths)
    line = f"{count} x {side}^2, {taps}^2: torch.fft {fft:.3f} ms"
    if taps <= MOST_CUDNN_SIDE:
        line += f", cuDNN {milliseconds(torch, by_cudnn, exact):.3f} ms"
    return line


def main() -> int:
    try:
        torch: Any = importlib.import_module("torch")
    except ImportError:
        torch = None
    if torch is None or not torch.cuda.is_available():
        print("skipped: this benchmark needs PyTorch and a GPU")
        return 77
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False  # which keeps only 10 bits
    print(torch.cuda.get_device_name())
    for workload in WORKLOADS:
        print(race(torch, *workload))
    return 0


if __name__ == "__main__":
    sys.exit(main())
