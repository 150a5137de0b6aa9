"""Threads, signals, forks, the cache, and the programs that come with the package."""

import doctest
import importlib.util
import multiprocessing
import pkgutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import lagwise

ROOT = Path(__file__).resolve().parents[2]


def python(*words):
    run = subprocess.run([sys.executable, *map(str, words)], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    return run.stdout


def test_one_plan_from_many_threads(rng, device):
    batches = rng.standard_normal((16, 50, 3000), "f4")
    correlator = lagwise.Correlator(batches[0, 0, :900], 3000, device=device)
    with ThreadPoolExecutor(8) as pool:
        assert_array_equal(list(pool.map(correlator, batches)), correlator(batches))


def test_slices_do_not_change_a_bit(rng):
    x = rng.standard_normal((1500, 3000), "f4")
    correlator = lagwise.Correlator(x[0, :900], 3000)
    assert_array_equal(correlator(x), [correlator(trace) for trace in x])


def test_other_threads_run_and_ctrl_c_stops_a_long_call():
    traces = np.broadcast_to(np.ones(50_000, "f4"), (10_000_000, 50_000))  # minutes of work
    out = np.zeros((len(traces), 1), "f4")
    correlator = lagwise.Correlator(traces[0], 50_000, "valid")

    def interrupt_once_started():
        while not out[0, 0]:
            pass
        signal.raise_signal(signal.SIGINT)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        threading.Thread(target=interrupt_once_started, daemon=True).start()
        with pytest.raises(KeyboardInterrupt):
            correlator(traces, out=out)
    finally:
        signal.signal(signal.SIGINT, before)
    assert out[-1, 0] == 0


def threaded_work(correlator):
    x = np.random.default_rng(0).standard_normal((400, 2000))
    factor = lagwise.cholesky(np.eye(600) + 1)
    return correlator(x).sum(), lagwise.fft.rfft(x).sum(), factor.sum()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_finishes_after_threads_have_run():
    correlator = lagwise.Correlator(np.arange(500), 2000)
    expected = threaded_work(correlator)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(threaded_work, [correlator] * 4).get(60) == [expected] * 4


@pytest.mark.filterwarnings("ignore:.*fork")
def test_cuda_in_a_forked_child_is_a_clear_error(gpu):
    lagwise.correlate([1], [1], device=gpu)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(lagwise.correlate, ([2], [3])).get(60) == 6
        with pytest.raises(lagwise.DeviceError, match="forked"):
            pool.apply_async(lagwise.correlate, ([1], [1]), {"device": gpu}).get(60)


CACHE_GROWTH = """
import numpy as np, lagwise
def resident(): return int(open("/proc/self/statm").read().split()[1]) * 4096
x = np.ones(9000)
lagwise.set_cache_limit(8 << 20)
lagwise.correlate(x, x), lagwise.fft.rfft(x)
before = resident()
for n in range(5000, 6000):
    lagwise.correlate(x[:n], x[:n]), lagwise.fft.rfft(x[:n])
print(resident() - before, *lagwise.cache_info())
"""


def test_cached_plans_stay_under_the_limit():
    growth, plans, size, limit = map(int, python("-c", CACHE_GROWTH).split())
    assert plans > 0 and size <= limit == 8 << 20
    assert growth < 2 * limit


def test_the_examples_in_docstrings_hold():
    names = {"lagwise": lagwise, "np": np}
    modules = [f"lagwise.{module.name}" for module in pkgutil.iter_modules(lagwise.__path__)]
    if importlib.util.find_spec("torch") is None:
        modules = [name for name in modules if "torch" not in name]
    results = [
        doctest.testmod(importlib.import_module(name), extraglobs=names)
        for name in ["lagwise", *modules]
    ]
    assert sum(result.attempted for result in results) > 25
    assert not any(result.failed for result in results)


def test_the_package_carries_the_command():
    assert lagwise.__version__ in python("-m", "lagwise", "--version")


def test_the_survey_example():
    assert "found all 3 reflectors" in python(ROOT / "examples/correlate_survey.py")


def test_dask_correlates_more_than_the_clusters_memory():
    report = python(ROOT / "examples/dask_cluster.py", "--gigabytes", 1.2, "--worker-memory", 0.5)
    assert "every trace peaks at its own delay" in report
