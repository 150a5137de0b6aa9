import os

import numpy as np
import pytest

pytest.register_assert_rewrite("conversions", "harness")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def pilot(in_empty_folder):
    """Forty samples, also saved as pilot.npy."""
    samples = np.random.default_rng(40).standard_normal(40).astype(np.float32)
    np.save("pilot.npy", samples)
    return samples


@pytest.fixture
def gpu(pilot):
    from harness import lagwise  # only after its asserts are registered

    try:
        lagwise("correlate pilot.npy --sweep pilot.npy --lags 0:0 -o - --device cuda")
    except AssertionError as error:
        if os.environ.get("LAGWISE_REQUIRE_GPU") or "cannot use cuda" not in str(error):
            raise
        pytest.skip(str(error).splitlines()[0])
