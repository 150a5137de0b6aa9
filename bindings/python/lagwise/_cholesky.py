"""Cholesky factors of one matrix, a batch or a ragged batch."""

import contextlib
import functools
import math
from collections.abc import Callable, Iterator
from typing import Any, Literal

import numpy as np

from . import _native
from ._call import INT32, Call, working_type
from ._errors import ArgumentError, LinAlgError, choice, item_name
from ._libraries import HOST, LAYOUTS, Array, Dtype, as_array, dtype_of, to_numpy
from ._native import Tensor
from ._ragged import Ragged, as_ragged, assembled, is_ragged, native_rows
from ._repeats import repeats

Triangle = Literal["lower", "upper"] | None

_TRIANGLES = (None, "lower", "upper")
_NOT_SYMMETRIC = -1
_FACTORS = {
    "f": _native.Factors32,
    "d": _native.Factors64,
    "F": _native.ComplexFactors64,
    "D": _native.ComplexFactors128,
}


def cholesky(
    a: Array, triangle: Triangle = None, *, device: str | None = None, threads: int | None = None
) -> Array:
    """The lower factor L of each matrix A = L L^T on the last two axes.

    `triangle` names the only half of `a` to read, where "lower" is row >= column whatever the
    storage. Without it, `a` must be symmetric to rounding. Any failure raises `LinAlgError`.
    A complex matrix must be Hermitian, and is L L^H.

    >>> lagwise.cholesky([[4, 2], [2, 5]])
    array([[2., 0.],
           [1., 2.]])
    """
    options = "cholesky", triangle, device, type(threads), threads
    if (lower := repeats.run(options, a)) is not None:
        return lower
    if type(a) in LAYOUTS and a.ndim > 1 and a.shape[-1] == a.shape[-2]:
        half = choice("triangle", triangle, _TRIANGLES)
        call = Call(a, device, threads)
        dtype = working_type(dtype_of(a))
        routine = _routine(dtype, half)
        lower, target = call.empty(tuple(a.shape), dtype)
        source = call.read(a, dtype)
        # Only the whole batch's statuses can name a matrix that fails.
        with contextlib.suppress(LinAlgError, ArgumentError):
            routine.run(call.device, source, target)
            call.finish()
            repeats.remember(options, call, routine, (source, target), dtype, lower, a)
            return lower
        del lower, target, source
    return Cholesky(a, triangle, device=device, threads=threads).lower


@functools.cache
def _routine(dtype: Dtype, triangle: int) -> _native.Routine:
    return _FACTORS[dtype.char].routine(triangle)


class Cholesky:
    """The factors of [..., n, n], or of matrices of different orders in a list or a `Ragged`.

    The arguments are those of `cholesky`. If a matrix is not positive definite, using the factors
    raises `LinAlgError`, unless you have read `status` first. Then that matrix has NaN for its
    factor, `logdet` and `residual`, and zeros for its solutions, and harms no other.

    >>> factors = lagwise.Cholesky([[[4, 2], [2, 5]], [[1, 2], [2, 1]]])
    >>> factors.status
    array([0, 2], dtype=int32)
    >>> factors.solve([[6, 7], [1, 1]])
    array([[1., 1.],
           [0., 0.]])
    """

    def __init__(
        self,
        a: Array,
        triangle: Triangle = None,
        *,
        device: str | None = None,
        threads: int | None = None,
    ) -> None:
        half = choice("triangle", triangle, _TRIANGLES)
        self._is_ragged = is_ragged(a)
        matrices, restore = self._operand(a)
        values = _values(matrices)
        if not self._is_ragged and (values.ndim < 2 or values.shape[-1] != values.shape[-2]):
            raise ArgumentError(
                f"expected square matrices on the last two axes, but got {tuple(values.shape)}"
            )
        self._leading = (len(matrices),) if self._is_ragged else tuple(values.shape[:-2])
        call = Call(values, device, threads)
        self._dtype = call.library.supported(working_type(dtype_of(values)))
        self._own_device, self._own_stream = call.device, call.stream
        self._device, self._threads = device, threads
        if call.place >= 0 or device is None:
            self._device = "cpu" if call.place == HOST else f"cuda:{call.place}"

        self._values, lower = call.empty(tuple(values.shape), self._dtype)
        self._lower = restore(_with_values(matrices, self._values))
        build = _FACTORS[self._dtype.char]
        self._target = lower if self._is_ragged else _flat(lower, 2)
        self._factors = build(call.device, self._matrices(call, matrices), self._target, half)
        self._status = self._per_matrix(INT32, lambda _, status: self._factors.status(status))
        call.finish()

        self._unseen_failure = ""
        # On a GPU this spares copying each status to the host.
        if self._status.any():
            self._explain_failure()

    def _explain_failure(self) -> None:
        codes = to_numpy(self._status).reshape(-1)
        if (codes == _NOT_SYMMETRIC).any():
            shape = "Hermitian" if self._dtype.kind == "c" else "symmetric"
            raise LinAlgError(
                f"{self._first_of(codes == _NOT_SYMMETRIC)} is not {shape} to rounding; if only "
                "one half is filled in, pass triangle='lower' (row >= column) or triangle='upper'"
            )
        order = codes[codes != 0][0]
        self._unseen_failure = (
            f"{self._first_of(codes != 0)} is not positive definite: pivot {order} is zero, "
            f"negative or not finite; look for NaN or infinity in its first {order} rows, "
            "add to the diagonal, or read Cholesky(a).status to use the other matrices"
        )

    @property
    def status(self) -> Array:
        """For each matrix 0, or the order of the first leading minor that failed."""
        self._unseen_failure = ""
        return self._status

    @property
    def lower(self) -> Array:
        """The factors, with zeros above the diagonal. `solve` reads them, so do not change them."""
        self._check()
        return self._lower

    def solve(self, b: Array) -> Array:
        """x with A x = b, in the factors' type.

        `b` is a vector [..., n] or columns [..., n, k] for each matrix, or one vector for them all.
        """
        self._check()
        sides, restore = self._operand(b)
        values = _values(sides)
        self._check_type(values)
        with self._call(values) as call:
            if self._is_ragged:
                result, target = call.empty(tuple(values.shape), self._dtype)
                rows = native_rows(call, sides.offsets, values, self._dtype)
            else:
                result, target, source = self._dense_sides(call, values)
                rows = [], source
            self._order_after(call)
            self._factors.solve(rows, target)
        return restore(_with_values(sides, result))

    def logdet(self) -> Array:
        """The natural logarithm of each determinant."""
        self._check()
        return self._per_matrix(
            np.finfo(self._dtype).dtype, lambda _, logs: self._factors.logdet(logs)
        )

    def residual(self, a: Array) -> Array:
        """|A - L L^T| / (n eps |A|) for each of the original matrices. Under 30 is right."""
        self._check()

        def measure(call: Call, residuals: Tensor) -> None:
            matrices = self._matrices(call, self._operand(a)[0])
            self._order_after(call)
            self._factors.residual(matrices, residuals)

        return self._per_matrix(np.finfo(self._dtype).dtype, measure)

    def _check(self) -> None:
        if self._unseen_failure:
            raise LinAlgError(self._unseen_failure)

    def _check_type(self, values: Array) -> None:
        if working_type(dtype_of(values)).kind == "c" and self._dtype.kind != "c":
            raise TypeError(
                f"expected real numbers for real factors, but got the type {dtype_of(values)}; "
                "pass .real and .imag in turn, or factor the matrices as complex"
            )

    def _first_of(self, failed: Any) -> str:
        if not self._leading:
            return "the matrix"
        name = item_name(int(failed.argmax()), self._leading)
        return f"{failed.sum()} of {failed.size} matrices failed: matrix {name}"

    def _operand(self, source: Array) -> tuple[Any, Callable[[Any], Any]]:
        return as_ragged(source) if self._is_ragged else (as_array(source), lambda result: result)

    def _matrices(self, call: Call, matrices: Any) -> tuple[list[Tensor], Tensor]:
        self._check_type(_values(matrices))
        if self._is_ragged:
            return native_rows(call, matrices.offsets, matrices.values, self._dtype)
        if matrices.shape != self._values.shape:
            raise ArgumentError(
                f"expected matrices of shape {tuple(self._values.shape)}, "
                f"but got {tuple(matrices.shape)}"
            )
        return [], call.read_flat(matrices, self._dtype, 2)

    def _dense_sides(self, call: Call, b: Array) -> tuple[Array, Tensor, Tensor]:
        """The solutions, and they and `b` as [count x n x columns]."""
        vectors = tuple(self._values.shape[:-1])
        shape = vectors if tuple(b.shape) == vectors[-1:] else tuple(b.shape)
        if vectors not in (shape, shape[:-1]):
            raise ArgumentError(
                f"expected b of shape {vectors}, or that and a number of columns, but got {shape}"
            )
        rank = 1 if shape == vectors else 2
        result, target = call.empty(shape, self._dtype)
        target = _flat(target, rank)
        source = call.read_flat(b, self._dtype, rank).broadcast(target.shape)
        if rank == 1:
            return result, target.expanded(2), source.expanded(2)
        return result, target, source

    def _per_matrix(self, dtype: Any, measure: Callable[[Call, Tensor], None]) -> Array:
        with self._call(self._values) as call:
            result, target = call.empty((math.prod(self._leading),), dtype)
            self._order_after(call)
            measure(call, target)
        return result.reshape(self._leading)

    @contextlib.contextmanager
    def _call(self, like: Array) -> Iterator[Call]:
        """The factors keep the stream that made them, which need not be the caller's any more."""
        call = Call(like, self._device, self._threads)
        yield call
        if call.stream.handle != self._own_stream.handle:
            self._own_device.synchronize()
        call.finish()

    def _order_after(self, call: Call) -> None:
        if call.stream.handle != self._own_stream.handle:
            call.device.synchronize()


def _values(source: Any) -> Array:
    return source.values if isinstance(source, Ragged) else source


def _with_values(source: Any, values: Array) -> Any:
    return assembled(source.offsets, values) if isinstance(source, Ragged) else values


def _flat(packed: Tensor, item_rank: int) -> Tensor:
    flat = packed.merged(len(packed.shape) - item_rank)
    assert flat is not None
    return flat
