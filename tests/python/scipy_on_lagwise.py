"""A pytest plugin that runs SciPy's installed tests on Lagwise.

It bridges or skips only the differences that docs/python.md lists.
"""

import multiprocessing

import numpy as np
import pytest
import scipy.fft

import lagwise

DELIBERATE = {
    "TestFFTConvolve::test_empty": "an empty trace or filter is refused",
    "TestFFTConvolve::test_zero_rank": "a number is not a trace",
    "TestFFTConvolve::test_fft_nan": "a NaN gives no warning",
    "TestCorrelateComplex::test_rank0": "a number is not a trace",
    "TestCorrelate::test_mismatched_dims": "leading axes broadcast",
    "TestCorrelate::test_invalid_params": "there is no method argument",
}
served = []


class CountingBackend:
    __ua_domain__ = lagwise.fft.__ua_domain__

    @staticmethod
    def __ua_function__(method, args, kwargs):
        result = lagwise.fft.__ua_function__(method, args, kwargs)
        if result is not NotImplemented:
            served.append(method)
        return result


def along(functions, x, h, mode, axes):
    x, h = np.asarray(x), np.asarray(h)
    axes = list(range(x.ndim)) if axes is None else np.atleast_1d(axes).tolist()
    if len(axes) > 2:
        pytest.skip("Lagwise filters along one or two axes")
    served.append(functions)
    if len(axes) == 1:
        return functions[0](x, h, mode, axis=axes[0])
    return functions[1](x, h, mode, axes=axes)


def scipy_would_swap(x, h, mode, axes=None):
    axes = slice(None) if axes is None else np.atleast_1d(axes)
    return mode == "valid" and (np.array(np.shape(h))[axes] > np.array(np.shape(x))[axes]).all()


def fftconvolve(x, h, mode="full", axes=None):
    if scipy_would_swap(x, h, mode, axes):
        x, h = h, x
    return along((lagwise.convolve, lagwise.convolve2d), x, h, mode, axes)


def correlate(x, h, mode="full", method="auto"):
    if scipy_would_swap(x, h, mode):
        return np.flip(correlate(h, x, mode)).conj()
    result = along((lagwise.correlate, lagwise.correlate2d), x, h, mode, None)
    dtype = np.result_type(np.asarray(x), np.asarray(h))
    return (result.round() if dtype.kind in "iu" else result).astype(dtype)


def pytest_collection_modifyitems(items):
    for item in items:
        test = "::".join(item.nodeid.split("[")[0].split("::")[-2:])
        if test in DELIBERATE:
            item.add_marker(pytest.mark.skip(reason=DELIBERATE[test]))
        if item.module.__name__.endswith("test_signaltools"):
            item.module.fftconvolve, item.module.correlate = fftconvolve, correlate


def pytest_collection_finish():
    scipy.fft.set_global_backend(CountingBackend)
    scipy.fft.register_backend("scipy")
    multiprocessing.set_start_method("fork", force=True)  # so that children keep the back end
    served.clear()


def pytest_terminal_summary(terminalreporter):
    terminalreporter.write_line(f"Lagwise served {len(served)} calls")
