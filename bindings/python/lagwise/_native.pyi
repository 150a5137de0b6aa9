import os
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, final

_Pair: TypeAlias = tuple[int, int]
_Rows: TypeAlias = tuple[list[Tensor], Tensor]
_Table: TypeAlias = Sequence[Sequence[_Pair]]
_Path: TypeAlias = str | os.PathLike[str]

version: str
cuda_major: int
most_axes: int

@final
class Device:
    def synchronize(self) -> None: ...

def cpu(threads: int, /) -> Device: ...
def cuda(ordinal: int, stream: int, threads: int, /) -> Device: ...
def reference() -> Device: ...
def cuda_count() -> int: ...

@final
class Tensor:
    @property
    def shape(self) -> tuple[int, ...]: ...
    def transposed(self, order: Sequence[int], /) -> Tensor: ...
    def sliced(self, axis: int, begin: int, end: int, /) -> Tensor: ...
    def item(self, index: int, /) -> Tensor: ...
    def expanded(self, axis: int, /) -> Tensor: ...
    def broadcast(self, shape: Sequence[int], /) -> Tensor: ...
    def merged(self, axes: int, /) -> Tensor | None: ...

def borrow(array: object, gpu: int = 0, /) -> Tensor: ...
def borrow_writable(array: object, gpu: int = 0, /) -> Tensor: ...
def is_aligned(array: object, /) -> bool: ...
def check_separate(source: Tensor, target: Tensor, /) -> None: ...

@final
class Request:
    def __init__(self, *fields: object) -> None: ...

@final
class CorrelationPlan:
    def routine(self) -> Routine: ...
    def run_ragged(
        self, device: Device, traces: _Rows, offsets: Tensor, allocate: Callable[[int], Tensor], /
    ) -> None: ...
    def lags(self) -> list[_Pair]: ...
    def explain(self, device: Device, /) -> str: ...

def plan_correlation(device: Device, filters: Tensor, request: Request, /) -> CorrelationPlan: ...
def fastest_ordinal(filters: Tensor, request: Request, items: int, threads: int, /) -> int: ...
def plan_rows(
    device: Device, filters: Tensor, request: Request, /
) -> tuple[Routine, list[int]]: ...

class Delays:
    def __init__(self, device: Device, taps: int, request: Request, absolute: bool, /) -> None: ...
    def run(
        self, device: Device, traces: Tensor, filters: Tensor, lags: Tensor, scores: Tensor, /
    ) -> None: ...

Delays32 = Delays
Delays64 = Delays

class Matcher:
    def __init__(self, device: Device, templates: Tensor, samples: int, /) -> None: ...
    def run(self, device: Device, records: Tensor, scores: Tensor, /) -> None: ...
    def peaks(
        self,
        device: Device,
        records: Tensor,
        threshold: float,
        separation: int,
        absolute: bool,
        most: int,
        /,
    ) -> bytes: ...

Matcher32 = Matcher
Matcher64 = Matcher

class Network:
    def __init__(
        self, device: Device, templates: Tensor, moveouts: Tensor, samples: int, weights: Tensor, /
    ) -> None: ...
    def run(self, device: Device, record: Tensor, scores: Tensor, /) -> None: ...
    def peaks(
        self,
        device: Device,
        record: Tensor,
        threshold: float,
        separation: int,
        absolute: bool,
        most: int,
        /,
    ) -> bytes: ...

Network32 = Network
Network64 = Network

@final
class PairOptions:
    def __init__(self, *fields: object) -> None: ...

class Pairs:
    def __init__(
        self, device: Device, samples: int, pairs: Tensor | None, options: PairOptions, /
    ) -> None: ...
    def run(
        self,
        device: Device,
        x: Tensor,
        samples: int,
        step: int,
        results: Tensor,
        counts: Tensor,
        adds: bool,
        /,
    ) -> None: ...
    def pair_count(self, channels: int, /) -> int: ...
    def transform_length(self) -> int: ...

Pairs32 = Pairs
Pairs64 = Pairs

@final
class OptionInfo:
    name: str
    type: str
    value: str
    words: str
    unit: str
    default_value: str
    help: str
    group: str
    is_required: bool

def job_options(command: str, /) -> list[OptionInfo]: ...
def parse_time(text: str, /) -> int | None: ...
def run_job(
    command: str,
    inputs: list[bytes],
    recordings: list[tuple[object, ...]],
    output: bytes,
    options: dict[str, bytes],
    progress: Callable[[int, float | None], None],
    warn: Callable[[str], None],
    /,
) -> dict[str, Any]: ...

@final
class Routine:
    def run(self, device: Device, /, *tensors: Tensor) -> None: ...

@final
class Repeat:
    def __init__(self, routine: Routine, device: Device, /, *tensors: Tensor) -> None: ...
    def used(self, operand: int, array: object, /) -> bool: ...
    def has_plan(self) -> bool: ...
    def run(self, first: object, second: object, result: object, /) -> bool: ...

def plan_fft(
    device: Device, is_double: bool, is_real: bool, size: Sequence[int], norm: int, /
) -> tuple[Routine, Routine]: ...
def plan_padding(widths: Sequence[_Pair], fill: int, constant: Tensor, /) -> Routine: ...

class Factors:
    def __init__(self, device: Device, a: _Rows, lower: Tensor, triangle: int, /) -> None: ...
    @staticmethod
    def routine(triangle: int, /) -> Routine: ...
    def status(self, target: Tensor, /) -> None: ...
    def logdet(self, target: Tensor, /) -> None: ...
    def residual(self, a: _Rows, target: Tensor, /) -> None: ...
    def solve(self, b: _Rows, x: Tensor, /) -> None: ...

Factors32 = Factors
Factors64 = Factors
ComplexFactors64 = Factors
ComplexFactors128 = Factors

def deconvolve(
    device: Device,
    traces: Tensor,
    results: Tensor,
    operators: Tensor | None,
    status: Tensor,
    length: int,
    gap: int,
    window: _Pair | None,
    prewhitening: float,
    /,
) -> None: ...

class Matching:
    def __init__(
        self,
        device: Device,
        length: int,
        table: _Table | None,
        lag: int,
        window: _Pair | None,
        prewhitening: float,
        /,
    ) -> None: ...
    def design(self, x: Tensor, desired: Tensor, filters: Tensor, status: Tensor, /) -> None: ...
    def subtract(self, x: Tensor, desired: Tensor, left: Tensor, status: Tensor, /) -> None: ...
    def apply(self, x: Tensor, filters: Tensor, matched: Tensor, /) -> None: ...

Matching32 = Matching
Matching64 = Matching

@final
class FileDescription:
    file_type: str
    traces: int | None
    samples: int
    interval_us: float | None
    other_interval_us: float | None
    correlated: bool
    float64: bool
    header_bytes: int
    sample_format: str
    preamble: bytes

@final
class Reader:
    def __init__(self, path: _Path, options: dict[str, str], /) -> None: ...
    def description(self) -> FileDescription: ...
    def next(self, most_traces: int, most_samples: int, /) -> tuple[int, int, int] | None: ...
    def load(self, samples: Tensor, headers: Tensor, /) -> None: ...

@final
class Writer:
    def __init__(
        self,
        path: _Path,
        options: dict[str, str],
        su_headers: bool,
        like: FileDescription | None,
        samples: int,
        one_length: bool,
        is_double: bool,
        interval_us: float | None,
        correlated: bool | None,
        text: list[str],
        /,
    ) -> None: ...
    def keeps_float64(self) -> bool: ...
    def write(self, samples: Tensor, headers: Tensor, /) -> None: ...
    def finish(self) -> None: ...

def output_type(path: _Path, options: dict[str, str], /) -> str: ...
