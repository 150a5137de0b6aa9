"""Compares the LeNet-5 C3 example with PyTorch's conv2d and a masked weight.

usage: check_lenet_torch.py PATH/TO/example_lenet_c3
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch

# The input maps of each output map, in the order of the example's filters.
INPUTS = "012 123 234 345 450 501 0123 1234 2345 3450 4501 5012 0134 1245 2350 012345"


def main(example: str) -> int:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "c3.f32"
        subprocess.run([example, path], check=True)
        values = torch.from_numpy(np.fromfile(path, np.float32)).double()
    filters, maps, results = values.split([60 * 25, 32 * 6 * 196, 32 * 16 * 100])

    # Unlinked weights are ones, so only the mask keeps them out.
    weight = torch.ones(16, 6, 5, 5, dtype=torch.float64)
    mask = torch.zeros(16, 6, 1, 1, dtype=torch.float64)
    links = [(o, int(i)) for o, inputs in enumerate(INPUTS.split()) for i in inputs]
    for link, taps in zip(links, filters.view(60, 5, 5), strict=True):
        weight[link] = taps
        mask[link] = 1

    expected = torch.nn.functional.conv2d(maps.view(32, 6, 14, 14), weight * mask)
    error = float((expected.flatten() - results).abs().max())
    print(f"PyTorch {torch.__version__} in float64: the largest difference is {error:.2g}")
    return 0 if error < 1e-4 else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)
