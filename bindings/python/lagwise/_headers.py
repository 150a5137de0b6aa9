"""Trace headers as NumPy records, with the field names of Seismic Unix."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import ArgumentError
from ._libraries import Dtype, to_numpy

Headers = NDArray[np.void] | Mapping[str, Any]

HEADER_BYTES = 240

_SHARED = [
    ("i4", "tracl tracr fldr tracf ep cdp cdpt"),
    ("i2", "trid nvs nhs duse"),
    ("i4", "offset gelev selev sdepth gdel sdel swdep gwdep"),
    ("i2", "scalel scalco"),
    ("i4", "sx sy gx gy"),
    ("i2", "counit wevel swevel sut gut sstat gstat tstat laga lagb delrt muts mute"),
    ("u2", "ns dt"),
    ("i2", "gain igc igi corr sfs sfe"),
    ("u2", "slen"),
    ("i2", "styp stas stae tatyp afilf afils nofilf nofils lcf hcf lcs hcs"),
    ("i2", "year day hour minute sec timbas trwf grnors grnofr grnlof gaps otrav"),
]
_FROM_BYTE_181 = {
    "segy": [
        ("i4", "cdpx cdpy iline xline sp"),
        ("i2", "scalsp trunit"),
        ("i4", "tdcm"),
        ("i2", "tdcp tdunit triden sctrh stype"),
        ("i4", "sedm"),
        ("i2", "sede"),
        ("i4", "smm"),
        ("i2", "sme smunit"),
        ("V8", "unassigned"),
    ],
    "su": [
        ("f4", "d1 f1 d2 f2 ungpow unscale"),
        ("i4", "ntr"),
        ("i2", "mark shortpad"),
        ("V28", "unass"),
    ],
}


@functools.lru_cache
def header_type(layout: str, size: int = HEADER_BYTES) -> Dtype:
    """Names every byte, so that none is lost when NumPy copies a record."""
    runs = _SHARED + _FROM_BYTE_181[layout]
    if size > HEADER_BYTES:
        runs.append((f"V{size - HEADER_BYTES}", "extensions"))
    return np.dtype([(name, code) for code, names in runs for name in names.split()])


def whole_layout(headers: Headers | None) -> str | None:
    """The type of file whose whole headers these are, if any."""
    if isinstance(headers, np.ndarray):
        for layout in _FROM_BYTE_181:
            if headers.dtype == header_type(layout, headers.dtype.itemsize):
                return layout
    return None


def filled_headers(given: Headers | None, dtype: Dtype, first: int, count: int) -> NDArray[np.void]:
    """`count` whole headers. What is not given says that they are live data, in order."""
    if isinstance(given, np.ndarray) and given.dtype.names is None:
        raise TypeError(f"expected headers with named fields, but got the type {given.dtype}")
    headers = np.zeros(count, dtype)
    headers["tracl"] = headers["tracr"] = np.arange(first + 1, first + count + 1)
    headers["trid"] = 1
    if given is None:
        return headers
    for name in (given.dtype.names or ()) if isinstance(given, np.ndarray) else given:
        if name not in (dtype.names or ()):
            raise ArgumentError(
                f"these trace headers have no field {name!r}; expected some of {dtype.names}"
                + (", or pass the source's Reader as `like`" if name == "extensions" else "")
            )
        values = to_numpy(given[name])
        if values.shape not in ((), (count,)):
            raise ArgumentError(f"expected {count} values of {name}, but got {values.shape}")
        with np.errstate(invalid="ignore"):
            headers[name] = values
        if dtype[name].kind in "iu" and (headers[name] != values).any():
            raise ArgumentError(
                f"the header field {name} holds {dtype[name]}, and some values do not fit; "
                "round them, or scale them"
            )
    return headers
