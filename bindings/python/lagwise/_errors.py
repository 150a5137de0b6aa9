"""The exceptions, each of which is also the built-in one that callers would expect."""

import difflib
import os
import re
import warnings
from collections.abc import Collection, Iterable, Sequence

import numpy as np


class Error(Exception):
    """The base of Lagwise's own exceptions. For a file job, `options` are those that it names."""

    options: tuple[str, ...] = ()


class ArgumentError(Error, ValueError):
    """A value, shape or layout that the operation does not accept."""


class DataError(Error, ValueError):
    """A file whose content is wrong or ambiguous, or samples that are not finite."""


class LinAlgError(Error, np.linalg.LinAlgError):
    """A matrix that is not symmetric or not positive definite."""


class DeviceError(Error, RuntimeError):
    """A GPU or a vendor library is missing, or has failed."""


class OutOfMemoryError(Error, MemoryError):
    """The host or a GPU has too little memory."""


class FileError(Error, OSError):
    """The operating system refused a read or a write."""


class FileWarning(UserWarning):
    """Something odd about a file that does not stop the work."""


# In the order of lagwise::ErrorCode, which starts at 1.
_BY_CODE = (
    *[ArgumentError] * 4,
    OutOfMemoryError,
    DeviceError,
    DeviceError,
    DataError,
    FileError,
    LinAlgError,
)

# Messages about files name options in backticks. lagwise.io has these keywords for them.
_KEYWORDS = {
    "input-type": "file_type",
    "output-type": "file_type",
    "sample-format": "sample_format",
    "byte-order": "byte_order",
    "output-byte-order": "byte_order",
    "sample-byte-order": "sample_byte_order",
    "samples": "samples",
    "interval": "interval_us",
    "ignore-weighting": "ignore_weighting=True",
    "salvage": "salvage=True",
    "overwrite": "overwrite=True",
    "output-format ibm": "ibm=True",
}
_OPTION = re.compile(rf"`({'|'.join(_KEYWORDS)})(?: (\w+))?`")
_JOB_ADVICE = re.compile(r", or when correlating .*$")


def _reworded(message: bytes) -> str:
    text = _JOB_ADVICE.sub("", os.fsdecode(message))
    return _OPTION.sub(lambda it: _KEYWORDS[it[1]] + (f"={it[2]!r}" if it[2] else ""), text)


def from_native(code: int, message: bytes) -> Error:
    return _BY_CODE[code - 1](_reworded(message))


def from_job(code: int, message: bytes, *options: str) -> Error:
    """A job has already spelled its options as keywords."""
    error: Error = _BY_CODE[code - 1](os.fsdecode(message))
    error.options = options
    return error


def warn(message: bytes) -> None:
    warnings.warn(_reworded(message), FileWarning, stacklevel=3)


def choice(name: str, value: object, choices: Sequence[str | None]) -> int:
    """The position of `value` among `choices`, which are in the order of a C++ enum."""
    if (value is None or isinstance(value, str)) and value in choices:
        return choices.index(value)
    listed = ", ".join(map(repr, choices))
    raise ArgumentError(f"expected {name} to be one of {listed}, but got {value!r}")


def check_keywords(function: str, given: Iterable[str], known: Collection[str]) -> None:
    """For a function that takes **options."""
    for name in given:
        if name not in known:
            nearest = difflib.get_close_matches(name, known, 1)
            hint = f"did you mean {nearest[0]!r}?" if nearest else f"it has {', '.join(known)}"
            raise TypeError(f"{function}() has no option {name!r}; {hint}")


def item_name(flat_index: int, leading: Sequence[int]) -> str:
    """An item's place in a batch with these leading axes, such as "3" or "(1, 2)"."""
    if len(leading) < 2:
        return str(flat_index)
    return str(tuple(int(index) for index in np.unravel_index(flat_index, leading)))
