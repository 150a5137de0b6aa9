"""Finds the vendor libraries that pip installed, without loading them."""

import os
from importlib.util import find_spec
from pathlib import Path

from . import _native

_OPENBLAS = [("LAGWISE_LAPACK", "scipy_openblas32", "lib/libscipy_openblas.so")]
_NVIDIA = {
    12: [
        ("LAGWISE_CUFFT", "nvidia", "cufft/lib/libcufft.so.11"),
        ("LAGWISE_CUSOLVER", "nvidia", "cusolver/lib/libcusolver.so.11"),
    ],
    13: [
        ("LAGWISE_CUFFT", "nvidia", "cu13/lib/libcufft.so.12"),
        ("LAGWISE_CUSOLVER", "nvidia", "cu13/lib/libcusolver.so.12"),
    ],
}


def announce() -> None:
    """Sets the variables that the library and the command read, unless the user has."""
    for variable, package, name in _OPENBLAS + _NVIDIA.get(_native.cuda_major, []):
        spec = find_spec(package)
        for folder in (spec and spec.submodule_search_locations) or ():
            if (file := Path(folder, name)).exists():
                os.environ.setdefault(variable, str(file))
