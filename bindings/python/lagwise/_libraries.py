"""What differs between NumPy, PyTorch, CuPy and JAX. None but NumPy is ever imported here."""

import contextlib
import functools
import operator
import sys
from collections import deque
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._errors import ArgumentError

Array: TypeAlias = Any
"""An array of one of those libraries, or anything that NumPy can make one of."""

Dtype: TypeAlias = np.dtype[Any]
Shape: TypeAlias = tuple[int, ...]

HOST = -1
_DLPACK_LEGACY_STREAM = 1
_DLPACK_HOST_DEVICES = (1, 3)
_LISTS = (list, tuple, deque)


class Stream(NamedTuple):
    """A cudaStream_t and what keeps it alive, since CuPy destroys a stream with its object."""

    handle: int
    owner: object = None


DEFAULT_STREAM = Stream(0)


class Library:
    """NumPy, and the base of the others."""

    has_streams = True
    is_mutable = True
    # All that a call depends on in an array, but for its address and its values. Without this, or
    # if it raises KeyError, the call is never repeated.
    layout: Callable[[Array], Hashable] | None = operator.attrgetter("shape", "strides", "dtype")

    def address(self, array: Array) -> object:
        """What `_native.Repeat` finds the elements by."""
        return array

    def dtype(self, array: Array) -> Dtype:
        dtype: Dtype = array.dtype
        return dtype

    def supported(self, dtype: Dtype) -> Dtype:
        """The nearest type that results may have."""
        return dtype

    def ordinal(self, array: Array) -> int:
        """Of the GPU that holds the array, or HOST."""
        return HOST

    def stream(self, array: Array) -> Stream:
        """The caller's current stream on that GPU."""
        return DEFAULT_STREAM

    def converted(self, array: Array, dtype: Dtype) -> Array:
        """The array itself if kernels can read it as `dtype`, or else a copy that they can."""
        if array.dtype != dtype or not array.flags.aligned:
            return array.astype(dtype)
        # NumPy calls complex numbers aligned as soon as their parts are.
        if dtype.kind == "c" and not _native.is_aligned(array):
            return array.copy()
        return array

    def allocator(self, shape: Shape, dtype: Dtype, like: Array) -> Callable[[], Array]:
        """Makes such arrays beside `like`, which it does not keep alive."""
        return functools.partial(np.empty, shape, dtype)

    def empty(self, shape: Shape, dtype: Dtype, like: Array) -> Array:
        return self.allocator(shape, dtype, like)()

    def exported(self, array: Array, stream: int | None) -> object:
        """For DLPack. On a GPU, work queued on `stream` from now on sees the finished array."""
        return array

    def mark_changed(self, array: Array) -> None:
        """Tells the library that a kernel writes to the array."""

    def to_numpy(self, array: Array) -> NDArray[Any]:
        return np.asarray(array)

    def concatenated(self, arrays: Sequence[Array]) -> Array:
        return np.concatenate([as_array(array) for array in arrays])


def _capsule(array: Array, stream: int | None) -> object:
    return array.__dlpack__(stream=None if stream is None else stream or _DLPACK_LEGACY_STREAM)


class _Torch(Library):
    """Its Python layer takes longer than a short kernel, so these go below it where they can."""

    def __init__(self) -> None:
        self._torch = torch = sys.modules["torch"]
        self._numpy_type = functools.cache(
            lambda own: np.dtype(str(own).removeprefix("torch.").replace("bfloat16", "float32"))
        )
        self._own_type = functools.cache(lambda dtype: getattr(torch, dtype.name))
        # A build without CUDA lacks it, and never calls it.
        self._raw_stream = getattr(torch._C, "_cuda_getCurrentRawStream", int)
        self.layout = self._layout

    def _layout(self, array: Array) -> Hashable:
        if array.requires_grad or array.is_conj() or array.is_neg() or array._is_zerotensor():
            raise KeyError
        if not array.is_cuda:
            return array.shape, array.stride(), array.dtype, array.device
        ordinal = array.get_device()
        return array.shape, array.stride(), array.dtype, ordinal, self._raw_stream(ordinal)

    def address(self, array: Array) -> object:
        return array.data_ptr()

    def dtype(self, array: Array) -> Dtype:
        dtype: Dtype = self._numpy_type(array.dtype)
        return dtype

    def ordinal(self, array: Array) -> int:
        if array.is_cuda:
            return int(array.get_device())
        if not array.is_cpu:
            raise ArgumentError(f"expected a tensor on the CPU or CUDA, but got {array.device}")
        return HOST

    def stream(self, array: Array) -> Stream:
        # PyTorch never destroys a stream.
        return Stream(self._raw_stream(array.get_device()))

    def converted(self, array: Array, dtype: Dtype) -> Array:
        wanted = self._own_type(dtype)
        # DLPack cannot describe a conjugation or negation that is still pending.
        if array.dtype is not wanted or array.is_conj() or array.is_neg():
            array = array.to(wanted).resolve_conj().resolve_neg()
        if array._is_zerotensor():  # a gradient that is known to be zero, and has no memory
            return self._torch.zeros(array.shape, dtype=wanted, device=array.device)
        # Nor does it promise alignment, and torch.frombuffer takes any offset.
        return array.clone() if array.data_ptr() % dtype.itemsize else array

    def allocator(self, shape: Shape, dtype: Dtype, like: Array) -> Callable[[], Array]:
        own = self._own_type(dtype)
        # PyTorch parses separate numbers faster than a tuple.
        return functools.partial(self._torch.empty, *(shape or [()]), dtype=own, device=like.device)

    def exported(self, array: Array, stream: int | None) -> object:
        is_plain = type(array) is self._torch.Tensor and not array.requires_grad
        if is_plain and (stream is None or stream == self.stream(array).handle):
            return self._torch.to_dlpack(array)
        with self._torch.cuda.device(self.ordinal(array)):
            return _capsule(array, stream)

    def mark_changed(self, array: Array) -> None:
        # Autograd may have saved the old values, and would compute wrong gradients from the new.
        self._torch.autograd.graph.increment_version(array)

    def to_numpy(self, array: Array) -> NDArray[Any]:
        return np.asarray(self.converted(array, self.dtype(array)).cpu().numpy())

    def concatenated(self, arrays: Sequence[Array]) -> Array:
        return self._torch.cat(list(arrays))


class _Cupy(Library):
    def __init__(self) -> None:
        self._cupy = sys.modules["cupy"]
        self.layout = self._layout

    def _layout(self, array: Array) -> Hashable:
        ordinal = array.device.id
        stream = self._cupy.cuda.get_current_stream(ordinal).ptr
        return array.shape, array.strides, array.dtype, ordinal, stream

    def address(self, array: Array) -> object:
        return array.data.ptr

    def ordinal(self, array: Array) -> int:
        return int(array.device.id)

    def stream(self, array: Array) -> Stream:
        with array.device:
            current = self._cupy.cuda.get_current_stream()
        return Stream(int(current.ptr), current)

    def converted(self, array: Array, dtype: Dtype) -> Array:
        with array.device:
            return array.astype(dtype, copy=False)

    def allocator(self, shape: Shape, dtype: Dtype, like: Array) -> Callable[[], Array]:
        return functools.partial(self._empty_on, like.device.id, shape, dtype)

    def _empty_on(self, ordinal: int, shape: Shape, dtype: Dtype) -> Array:
        with self._cupy.cuda.Device(ordinal):
            return self._cupy.empty(shape, dtype)

    def exported(self, array: Array, stream: int | None) -> object:
        with array.device:
            return _capsule(array, stream)

    def to_numpy(self, array: Array) -> NDArray[Any]:
        return np.asarray(array.get())

    def concatenated(self, arrays: Sequence[Array]) -> Array:
        return self._cupy.concatenate(arrays)


class _Jax(Library):
    """Results are written into fresh arrays from JAX's own pool, before anyone else sees them."""

    has_streams = False
    is_mutable = False
    layout = None

    def __init__(self) -> None:
        self._jax = sys.modules["jax"]

    def dtype(self, array: Array) -> Dtype:
        return np.dtype("float32" if array.dtype.name == "bfloat16" else array.dtype)

    def supported(self, dtype: Dtype) -> Dtype:
        nearest: Dtype = self._jax.dtypes.canonicalize_dtype(dtype)
        return nearest

    def _allowing(self, dtype: Dtype) -> contextlib.AbstractContextManager[object]:
        if self.supported(dtype) == dtype:
            return contextlib.nullcontext()
        home = self._jax if hasattr(self._jax, "enable_x64") else self._jax.experimental  # < 0.8
        allowing: contextlib.AbstractContextManager[object] = home.enable_x64(True)
        return allowing

    def ordinal(self, array: Array) -> int:
        if isinstance(array, self._jax.core.Tracer):
            raise TypeError("expected an array, but got a JAX tracer; call Lagwise outside jit")
        kind, ordinal = array.__dlpack_device__()
        return HOST if kind in _DLPACK_HOST_DEVICES else int(ordinal)

    def converted(self, array: Array, dtype: Dtype) -> Array:
        with self._allowing(dtype):
            return array if array.dtype == dtype else array.astype(dtype)

    def empty(self, shape: Shape, dtype: Dtype, like: Array) -> Array:
        with self._allowing(dtype):
            return self._jax.numpy.zeros(shape, dtype, device=like.device)

    def exported(self, array: Array, stream: int | None) -> object:
        return _capsule(array.block_until_ready(), stream)

    def to_numpy(self, array: Array) -> NDArray[Any]:
        return np.asarray(array, self.dtype(array))

    def concatenated(self, arrays: Sequence[Array]) -> Array:
        return self._jax.numpy.concatenate(arrays)


NUMPY = Library()
_FOREIGN = (("torch", "Tensor", _Torch), ("cupy", "ndarray", _Cupy), ("jax", "Array", _Jax))
_known: dict[type, Library] = {np.ndarray: NUMPY}
# For each library's own type of array. A subclass may mean more by its elements.
LAYOUTS: dict[type, Any] = {np.ndarray: NUMPY.layout}


def library_of(array: Array) -> Library:
    if library := _known.get(type(array)):
        return library
    for module, name, adapter in _FOREIGN:
        if isinstance(array, plain := getattr(sys.modules.get(module), name, ())):
            library = _known.setdefault(type(array), adapter())
            if type(array) is plain and library.layout:
                LAYOUTS[type(array)] = library.layout
            return library
    return NUMPY


def as_array(source: Array) -> Array:
    if type(source) is np.ndarray or library_of(source) is not NUMPY:
        return source
    if hasattr(source, "__array__"):
        source = np.asanyarray(source)  # which keeps the mask of a netCDF variable, for one
    elif hasattr(source, "__dlpack__"):
        return np.from_dlpack(source)
    if _has_masked_samples(source):
        raise ArgumentError("the array has masked samples; say what they are with .filled(0)")
    return np.asarray(source)


def _has_masked_samples(source: object) -> bool:
    """NumPy drops the masks of the arrays in a list when it stacks them."""
    if isinstance(source, np.ma.MaskedArray):
        return bool(np.ma.is_masked(source))
    if not isinstance(source, _LISTS):
        return False
    # A look at the types spares a call for each plain number.
    nests = any(issubclass(kind, (np.ma.MaskedArray, *_LISTS)) for kind in set(map(type, source)))
    return nests and any(map(_has_masked_samples, source))


def to_numpy(source: Array) -> NDArray[Any]:
    array = as_array(source)
    return library_of(array).to_numpy(array)


def dtype_of(array: Array) -> Dtype:
    return library_of(array).dtype(array)
