import ctypes
import pickle

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal

import lagwise
from lagwise import _native


def close(result, expected):
    assert result.shape == np.shape(expected)
    assert_allclose(result, expected, atol=1e-11)


def by_rows(x, h, mode="full"):
    return np.vectorize(lambda a, b: signal.correlate(a, b, mode), signature="(n),(m)->(k)")(x, h)


def test_lags_and_wrap_round(device):
    close(lagwise.correlate([1, 2, 3], [1, 10], device=device), [10, 21, 32, 3])
    close(lagwise.correlate([1, 2, 3], [1, 10], "same", device=device), [10, 21, 32])
    close(lagwise.correlate([1, 2, 3], [1, 10], lags=(2, 4), device=device), [3, 0, 0])
    close(lagwise.correlate([1, 0, 0, 0], [1, 2], lags=(0, 3), device=device), [1, 0, 0, 0])
    close(lagwise.correlate([1, 0, 0, 0], [1, 2], circular=True, device=device), [1, 0, 0, 2])
    close(lagwise.correlate([3, 4], [3, 4], "valid", scale="coefficient", device=device), [1])


@pytest.mark.parametrize("dtype", ["i2", ">i2", "u1", "i8", "f2", ">f4", "f4", ">f8", "g"])
def test_every_real_type_is_promoted(dtype, device):
    x = np.array([200, 200], dtype)
    result = lagwise.correlate(x, x, lags=(0, 0), device=device)
    assert result.tolist() == [80000]
    assert result.dtype == ("f4" if dtype[-2:] in ("f2", "f4") else "f8")


def unaligned(x):
    records = np.zeros(x.shape, [("flag", "u1"), ("value", x.dtype)])
    records["value"] = x
    return records["value"]


VIEWS = {
    "fortran": np.asfortranarray,
    "negative": lambda x: x[::-1, :, ::-1],
    "stepped": lambda x: x[:, ::2, ::3],
    "zero": lambda x: np.broadcast_to(x[:1, :, :1], x.shape),
    "read-only": lambda x: np.frombuffer(x.tobytes(), x.dtype).reshape(x.shape),
    "swapped": lambda x: x.astype(x.dtype.newbyteorder()),
    "unaligned": unaligned,
}
OPERATIONS = {
    "correlate": lambda x, **on: lagwise.correlate(x, x[0, 0, :9], **on),
    "pairs": lambda x, **on: lagwise.convolve(x, x[:, :, :9], **on),
    "images": lambda x, **on: lagwise.correlate2d(x, x[0, :2, :3], **on),
    "rfft": lagwise.fft.rfft,
    "pad": lambda x, **on: lagwise.pad(x, (2, 3), "wrap", **on),
    "match": lambda x, **on: lagwise.match_template(x, np.float32([1, 3, 2]), **on),
    "decon": lambda x, **on: lagwise.predictive_decon(x, 4, **on),
}


@pytest.mark.parametrize("view", VIEWS)
def test_views_give_what_a_contiguous_copy_gives(view, rng, device):
    x = VIEWS[view](rng.standard_normal((4, 5, 300), "f4"))
    for name, operation in OPERATIONS.items():
        expected = operation(np.array(x, "f4", order="C"), device=device)
        assert_array_equal(operation(x, device=device), expected, name, strict=True)


@settings(deadline=None, derandomize=True, database=None, max_examples=150)
@given(st.data())
def test_leading_axes_broadcast_around_any_axis(data):
    leading = data.draw(st.lists(st.integers(1, 5), max_size=3))
    rng = np.random.default_rng(0)

    def operand(length):
        shape = [data.draw(st.sampled_from([extent, 1])) for extent in leading]
        return rng.standard_normal([*shape, length]).copy(data.draw(st.sampled_from("CF")))

    x, h = operand(11), operand(4)
    axis = data.draw(st.integers(-x.ndim, x.ndim - 1))
    mode = data.draw(st.sampled_from(["full", "same", "valid"]))
    result = lagwise.correlate(np.moveaxis(x, -1, axis), np.moveaxis(h, -1, axis), mode, axis=axis)
    close(np.moveaxis(result, axis, -1), by_rows(x, h, mode))


def test_a_lone_filter_lies_along_the_axis(rng):
    x, h = rng.standard_normal((20, 3)), rng.standard_normal(4)
    close(lagwise.correlate(x, h, axis=0), by_rows(x.T, h).T)
    image = rng.standard_normal((6, 7, 3))
    expected = signal.fftconvolve(image, x[:2, :, None], axes=(0, 1))
    close(lagwise.convolve2d(image, x[:2], axes=(0, 1)), expected)


def test_many_filters_are_planned_in_groups(rng):
    x, h = rng.standard_normal((1, 1, 9000)), rng.standard_normal((300, 8990))
    close(lagwise.correlate(x, h, "valid")[0, :, 0], h @ x[0, 0, :8990])


def test_empty_batches_keep_their_width():
    assert lagwise.correlate(np.empty((0, 5)), [1, 2]).shape == (0, 6)
    assert lagwise.correlate(np.ones(5), np.empty((0, 2))).shape == (0, 6)
    assert lagwise.Correlator([1, 2], 5)(np.empty((3, 0, 5))).shape == (3, 0, 6)


def test_complex_correlation_conjugates_the_filter(rng):
    x, h = rng.standard_normal((2, 3, 40)).view("c16")
    out = np.empty((3, 39), "c16")
    assert lagwise.correlate(x, h, out=out) is out
    close(out, by_rows(x, h))


def test_out_takes_any_strides_and_sets_the_type(rng, device):
    x = rng.standard_normal((3, 50), "f4")
    room = np.zeros((102, 3), "f4")
    assert lagwise.correlate(x, [1.0, 2.0], out=(out := room[::2].T), device=device) is out
    assert_allclose(out, by_rows(x, [1.0, 2.0]), atol=1e-5)
    assert not room[1::2].any()


ONES = np.ones((4, 8))
REFUSALS = [
    (lambda: lagwise.correlate(ONES, [1], out=np.ones((4, 9))), ValueError, r"\(4, 8\).*\(4, 9\)"),
    (lambda: lagwise.correlate(ONES[:3], [1], out=ONES[1:]), ValueError, "overlaps"),
    (lambda: lagwise.correlate(ONES, [1], out=np.ones((4, 8), int)), TypeError, "float64"),
    (lambda: lagwise.correlate(ONES, [1], out=np.broadcast_to(1.0, (4, 8))), ValueError, "writ"),
    (lambda: lagwise.correlate(ONES, np.ones((3, 2))), ValueError, "do not broadcast"),
    (lambda: lagwise.correlate([1], [1, 2], "valid"), lagwise.ArgumentError, "never swapped"),
    (lambda: lagwise.correlate(ONES, [1], "same", lags=(0, 1)), ValueError, "only one"),
    (lambda: lagwise.correlate(ONES, [1], lags=(0.5, 1)), ValueError, "two integers"),
    (lambda: lagwise.correlate(ONES, [1], lags=(0, 10**30)), ValueError, "within 2"),
    (lambda: lagwise.correlate([[1, 2], 3], [1]), ValueError, "equally deep"),
    (lambda: lagwise.correlate(ONES, [1], lags=(2, 1)), ValueError, "backwards"),
    (lambda: lagwise.correlate(ONES, [1], scale="unit"), ValueError, "'energy'"),
    (lambda: lagwise.correlate(ONES, [1], device="gpu"), ValueError, "'cuda:N'"),
    (lambda: lagwise.correlate(ONES, [1], device="cuda:99"), lagwise.DeviceError, "cuda:99"),
    (lambda: lagwise.correlate(ONES, [1], axis=2), IndexError, "out of bounds"),
    (lambda: lagwise.correlate(ONES, []), ValueError, "at least 1 sample"),
    (lambda: lagwise.correlate(["a"], [1]), TypeError, "numbers"),
    (lambda: lagwise.correlate(np.ma.masked_equal([1, 2], 2), [1]), ValueError, "masked"),
    (lambda: lagwise.Correlator([1], 7)(ONES), ValueError, r"\(7,\).*\(4, 8\)"),
    (lambda: lagwise.Correlator(ONES, 8)(ONES[:3]), ValueError, "do not go with"),
    (lambda: lagwise.Correlator(ONES, 8, table=[[(0, 4)]]), ValueError, "filter"),
    (lambda: lagwise.Correlator(ONES, 8, table=[[(0, 0)]], per_filter=2), ValueError, "per_filter"),
    (lambda: lagwise.Ragged.from_offsets([0, 3], [1, 2]), ValueError, "end at 2"),
    (lambda: lagwise.Ragged(pa.array([[1.0], None])), ValueError, "1 nulls"),
    (lambda: lagwise.pad(ONES, (-1, 0)), ValueError, "0 or more"),
]


@pytest.mark.parametrize(("call", "error", "words"), REFUSALS)
def test_refusals_say_why(call, error, words):
    with pytest.raises(error, match=words):
        call()


@pytest.mark.parametrize("item", [(30,), (9, 8)])
def test_correlator_pairings_survive_pickling(item, rng, device):
    h = rng.standard_normal((4, *[3] * len(item)))
    x = rng.standard_normal((2, 4, *item))
    each = np.array([[[signal.correlate(trace, taps) for taps in h] for trace in b] for b in x])
    zeros = np.zeros_like(each[:, 0, 0])
    table = [[(0, 1), (3, 2)], []]
    cases = [
        (lagwise.Correlator(h[1], item, device=device), each[:, :, 1]),
        (lagwise.Correlator(h, item, device=device), each[:, range(4), range(4)]),
        (
            lagwise.Correlator(h[:2], item, per_filter=2, device=device),
            each[:, range(4), [0, 0, 1, 1]],
        ),
        (lagwise.Correlator.bank(h, item, device=device), each),
        (
            lagwise.Correlator(h, item, table=table, device=device),
            np.stack([each[:, 0, 1] + each[:, 3, 2], zeros], 1),
        ),
        (
            lagwise.Correlator.autocorrelation(item, device=device),
            [[signal.correlate(trace, trace) for trace in b] for b in x],
        ),
    ]
    close(cases[1][0](x[0, 0]), each[0, 0])
    for correlator, expected in cases:
        close(correlator(x), expected)
        lagwise.clear_cache()
        assert_array_equal(pickle.loads(pickle.dumps(correlator))(x), correlator(x))
        assert correlator.explain().startswith(device)


def test_a_changed_filter_is_noticed_by_functions_and_not_by_plans():
    h = np.ones(1)
    correlator = lagwise.Correlator(h, 1)
    assert lagwise.correlate([1], h, device="auto") == 1
    h[0] = 2
    assert lagwise.correlate([1], h, device="reference") == lagwise.correlate([1], h) == 2
    assert correlator(np.float32([1])) == 1


def test_ragged_results_come_in_the_type_of_the_input(rng, device):
    rows = [rng.standard_normal(length) for length in (5, 700, 0, 31)]
    expected = [np.convolve(row, [1, 2]) if len(row) else row for row in rows]
    sliced = pa.array([rows[0], *rows]).slice(1)
    for x in (rows, lagwise.Ragged(rows), sliced, pa.chunked_array([sliced[:1], sliced[1:]])):
        result = lagwise.convolve(x, [1, 2], device=device)
        assert isinstance(result, type(x) if type(x) in (list, lagwise.Ragged) else pa.Array)
        for row, wanted in zip(lagwise.Ragged(result), expected, strict=True):
            close(row, wanted)


def test_ragged_nests_and_shares_arrow_values():
    nested = [[[1.0, 2.0], []], [], [[3.0]]]
    arrow = pa.array(nested)
    ragged = lagwise.Ragged(arrow)
    assert ragged.values.ctypes.data == arrow.values.values.buffers()[1].address
    assert (ragged.depth, len(ragged), ragged[-1][0]) == (3, 3, 3.0)
    assert ragged.to_arrow().to_pylist() == lagwise.Ragged(nested).tolist() == nested
    assert pickle.loads(pickle.dumps(ragged)).tolist() == nested
    assert lagwise.Ragged.from_offsets(ragged.offsets, ragged.values).tolist() == nested
    assert lagwise.convolve(ragged, [2]).tolist() == [[[2, 4], []], [], [[6]]]


def test_any_dlpack_producer_on_the_host_is_read():
    class Producer:
        __dlpack__ = ONES.__dlpack__
        __dlpack_device__ = ONES.__dlpack_device__

    close(lagwise.correlate(Producer(), [2]), 2 * ONES)


def test_managed_memory_belongs_to_the_gpu_that_its_library_names():
    capsule = ONES.__dlpack__()
    address_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    tensor = address_of(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
    # A DLTensor starts with a pointer and a device type. 13 is managed memory, whose id is 0.
    ctypes.c_int32.from_address(tensor + ctypes.sizeof(ctypes.c_void_p)).value = 13
    managed, target = _native.borrow(capsule, 77), _native.borrow_writable(np.empty_like(ONES))
    with pytest.raises(lagwise.DeviceError, match="cuda:77"):
        copy = _native.plan_padding([(0, 0)], 0, _native.borrow(np.zeros(1, ONES.dtype)))
        copy.run(_native.cpu(1), managed, target)


@pytest.mark.parametrize("dtype", ["?", "i1", ">u2", "f4", "c16"])
@pytest.mark.parametrize("mode", ["constant", "wrap", "edge", "reflect"])
def test_pad_is_numpys(dtype, mode, rng, device):
    x = rng.integers(0, 3, (2, 3, 4)).astype(dtype)
    widths = [(1, 0), (2, 5), (0, 3)]
    assert_array_equal(lagwise.pad(x, widths, mode, device=device), np.pad(x, widths, mode))
    assert_array_equal(
        lagwise.pad(x, 2, value=1), np.pad(x, [(0, 0), (0, 0), (2, 2)], constant_values=1)
    )


def test_template_scores_and_peaks(rng, device):
    x, templates = rng.standard_normal((2, 500)), rng.standard_normal((3, 40))
    x[1, 100:140] = 7 + 3 * templates[2]
    scores = lagwise.match_template(x, templates, device=device)
    assert scores.shape == (2, 3, 461)
    assert scores[0, 1, 9] == pytest.approx(np.corrcoef(x[0, 9:49], templates[1])[0, 1])
    matcher = pickle.loads(pickle.dumps(lagwise.TemplateMatcher(templates, device=device)))
    assert matcher.peaks(x, 0.9).tolist() == [(1, 2, 100, pytest.approx(1))]
    assert matcher.peaks(x[0], 0.9).size == 0
