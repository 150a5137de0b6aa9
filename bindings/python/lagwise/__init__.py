"""Correlates huge batches of signals on CPUs and NVIDIA GPUs.

Every function takes NumPy, PyTorch, CuPy or JAX arrays. A result lives where its input lives, in
the input's array type.

>>> lagwise.correlate([1, 2, 3], [1, 10])
array([10., 21., 32.,  3.])
"""

from . import _native, _vendors, fft, io
from ._cache import cache_info, clear_cache, set_cache_limit
from ._cholesky import Cholesky, cholesky
from ._correlate import convolve, convolve2d, correlate, correlate2d
from ._correlator import Correlator
from ._errors import (
    ArgumentError,
    DataError,
    DeviceError,
    Error,
    FileError,
    FileWarning,
    LinAlgError,
    OutOfMemoryError,
)
from ._filters import MatchingFilter, TraceStatus, matching_filter, predictive_decon
from ._job import JobProgress, JobSummary, convert_files, correlate_files, decon_files
from ._matcher import TemplateMatcher, match_template
from ._network import NetworkMatcher
from ._pad import pad
from ._pairs import PairCorrelator, PairStack
from ._ragged import Ragged
from ._recording import Recording
from ._rows import Delay, delay

__all__ = [
    "ArgumentError",
    "Cholesky",
    "Correlator",
    "DataError",
    "Delay",
    "DeviceError",
    "Error",
    "FileError",
    "FileWarning",
    "JobProgress",
    "JobSummary",
    "Recording",
    "LinAlgError",
    "MatchingFilter",
    "NetworkMatcher",
    "OutOfMemoryError",
    "PairCorrelator",
    "PairStack",
    "Ragged",
    "TemplateMatcher",
    "TraceStatus",
    "cache_info",
    "cholesky",
    "clear_cache",
    "convert_files",
    "convolve",
    "convolve2d",
    "correlate",
    "correlate2d",
    "correlate_files",
    "cuda_count",
    "decon_files",
    "delay",
    "fft",
    "io",
    "match_template",
    "matching_filter",
    "pad",
    "predictive_decon",
    "set_cache_limit",
]
__version__ = _native.version

_vendors.announce()


def cuda_count() -> int:
    """The number of usable GPUs: 0 without a driver, or in a build without CUDA."""
    return _native.cuda_count()
