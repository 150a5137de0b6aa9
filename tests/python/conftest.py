import os
from pathlib import Path

import numpy as np
import pytest

import lagwise


def need_gpu(reason):
    (pytest.fail if os.environ.get("LAGWISE_REQUIRE_GPU") else pytest.skip)(reason)


@pytest.fixture
def gpu():
    if lagwise.cuda_count() == 0:
        need_gpu("no GPU is usable")
    return "cuda"


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    return request.getfixturevalue("gpu") if request.param == "cuda" else "cpu"


@pytest.fixture
def gpu_library(gpu):
    def imported(name):
        try:
            return __import__(name)
        except ImportError:
            need_gpu(f"this GPU test needs {name}")

    return imported


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture(autouse=True)
def in_empty_folder_with_the_package(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folders = [Path(lagwise.__file__).parents[1], Path(__file__).parent]
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(str, folders)), prepend=os.pathsep)
