"""The file job: seismic files in, one file out."""

from __future__ import annotations

import dataclasses
import functools
import numbers
import os
import queue
import textwrap
import threading
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Sequence, Set
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from . import _native
from ._errors import ArgumentError, FileWarning, check_keywords
from ._recording import Recording

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._job_options import ConvertOptions, CorrelateOptions, DeconOptions

FileName: TypeAlias = str | os.PathLike[str]
Function = TypeVar("Function", bound=Callable[..., Any])


class JobProgress(NamedTuple):
    """The traces read so far, and their share of the input: None if its size is unknown."""

    traces: int
    fraction: float | None


class StepSummary(NamedTuple):
    """`note` says what to know even without the settings, such as which pilot was used."""

    name: str
    settings: dict[str, str]
    note: str
    checked_outputs: int
    worst_error: float


@dataclasses.dataclass(frozen=True)
class JobSummary:
    """What a job did.

    Attributes:
        traces: Those that were written.
        samples: Of the first trace. `input_samples` is what it had before.
        counts: Traces or shots of each kind, such as counts["dead"]. A kind that was not met is 0.
        notes: For each kind that was met, a sentence that names the first few.
        checked_outputs: Those that the spot check recomputed in float64.
        worst_error: Among those, as a fraction of its bound.
        stages: The seconds of all threads in each stage, such as "reading".
    """

    traces: int
    samples: int
    input_samples: int
    interval_us: float | None
    steps: list[StepSummary]
    counts: Counter[str]
    notes: dict[str, str]
    warnings: list[str]
    checked_outputs: int
    worst_error: float
    seconds: float
    device: str
    threads: int
    stages: dict[str, float]


_ARGUMENTS = """

`inputs` is a path, or several that are read in order as one. `output` has its name only once it is
complete. `progress` is called in this thread with a `JobProgress`, about ten times a second. An
exception from it, or Ctrl-C, stops the job and leaves no output. Returns a `JobSummary`.

The options are the command's flags with underscores. T0:T1 is a tuple, and None leaves one out.
"""


def _with_options_in_doc(function: Function) -> Function:
    lines = [(function.__doc__ or "") + _ARGUMENTS]
    group = None
    for option in _native.job_options(function.__name__.removesuffix("_files")):
        if option.group != group:
            lines.append(f"{(group := option.group)}:")
        value = "True" if option.type == "toggle" else option.value or option.words
        default = f" (default {option.default_value})" if option.default_value else ""
        text = f"{option.name}={value}: {option.help}{default}"
        lines.append(textwrap.fill(text, 100, initial_indent=" " * 4, subsequent_indent=" " * 8))
    function.__doc__ = "\n".join(lines)
    return function


@_with_options_in_doc
def correlate_files(
    inputs: FileName | Iterable[FileName] | Recording | Iterable[Recording],
    output: FileName,
    *,
    progress: Callable[[JobProgress], object] | None = None,
    **options: Unpack[CorrelateOptions],
) -> JobSummary:
    """Correlates every trace with a pilot sweep, as `lagwise correlate` does."""
    return _run("correlate", inputs, output, progress, dict(options))


@_with_options_in_doc
def decon_files(
    inputs: FileName | Iterable[FileName],
    output: FileName,
    *,
    progress: Callable[[JobProgress], object] | None = None,
    **options: Unpack[DeconOptions],
) -> JobSummary:
    """Spiking or gapped predictive deconvolution, as `lagwise decon` does it."""
    return _run("decon", inputs, output, progress, dict(options))


@_with_options_in_doc
def convert_files(
    inputs: FileName | Iterable[FileName] | Recording | Iterable[Recording],
    output: FileName,
    *,
    progress: Callable[[JobProgress], object] | None = None,
    **options: Unpack[ConvertOptions],
) -> JobSummary:
    """Writes the traces in another format, as `lagwise convert` does."""
    return _run("convert", inputs, output, progress, dict(options))


def _run(
    command: str,
    inputs: Any,
    output: FileName,
    progress: Callable[[JobProgress], object] | None,
    options: dict[str, object],
) -> JobSummary:
    known = {option.name: option for option in _native.job_options(command)}
    check_keywords(f"{command}_files", options, [*known, "progress"])
    if isinstance(inputs, Set):
        raise TypeError("expected the inputs in order, but got a set; pass sorted(inputs)")
    is_one = isinstance(inputs, str | bytes | os.PathLike | np.ndarray) or not np.iterable(inputs)
    given = [inputs] if is_one else list(inputs)
    recordings = [each for each in given if isinstance(each, Recording)]
    if 0 < len(recordings) < len(given):
        raise TypeError("expected only paths or only recordings as the inputs, but got both")
    paths = [] if recordings else [_path("each input", path) for path in given]
    arrays = [recording._fields() for recording in recordings]
    target = _path("output", output)
    texts = {key: _text(known[key], value) for key, value in options.items() if value is not None}

    written = [target, *(texts[key] for key in texts if known[key].type == "path")]
    for recording in recordings:
        recording._check_spared(written)

    thread = _JobThread()
    warned: list[str] = []

    def report(traces: int, fraction: float | None) -> None:
        thread.relay(progress and functools.partial(progress, JobProgress(traces, fraction)))

    def warn(message: str) -> None:
        warned.append(message)
        thread.relay(functools.partial(warnings.warn, message, FileWarning, stacklevel=4))

    fields = thread.run(
        lambda: _native.run_job(command, paths, arrays, target, texts, report, warn)
    )
    fields["steps"] = [StepSummary(**step) for step in fields["steps"]]
    fields["counts"] = Counter(fields["counts"])
    for message in fields["warnings"]:
        warnings.warn(message, FileWarning, stacklevel=3)
    fields["warnings"] = warned + fields["warnings"]
    return JobSummary(**fields)


def _path(name: str, path: Any) -> bytes:
    if not isinstance(path, str | bytes | os.PathLike):
        advice = (
            "; pass lagwise.Recording(array, ...), or save it with numpy.save"
            if isinstance(path, np.ndarray)
            else ""
        )
        raise TypeError(f"expected {name} to be a path, but got {type(path).__name__}{advice}")
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise ArgumentError(f"expected {name} without a null character, but got {path!r}")
    return encoded


def _text(option: _native.OptionInfo, value: object) -> bytes:
    """As the command takes it."""
    if option.type == "path":
        return _path(option.name, value)
    if isinstance(value, bool | np.bool_):
        return b"true" if value else b"false"
    takes_several = ":" in option.value and option.type in ("integer", "real")
    parts: Sequence[object] = [value]
    separator = ":"
    if takes_several and isinstance(value, tuple | list):
        parts = value
    elif option.value == "RANGES" and isinstance(value, list | range):
        parts, separator = value, ","  # A tuple could mean two numbers, or all between them.
    if not all(isinstance(part, str | numbers.Real) for part in parts):
        wanted = "True or False" if option.type == "toggle" else option.value or option.words
        raise TypeError(f"expected {option.name} as {wanted}, but got {value!r}")
    return os.fsencode(separator.join(map(str, parts)))


class _CancelledError(Exception):
    """Unwinds the job, once its caller has an exception of its own."""


class _JobThread:
    """Runs a job in a new thread, and the job's callbacks in the caller's.

    Only the main thread sees Ctrl-C, and progress bars and warnings belong to the caller's.
    """

    def __init__(self) -> None:
        self._calls: queue.SimpleQueue[Callable[[], object] | None] = queue.SimpleQueue()
        self._answers = threading.Semaphore(0)
        self._cancelled = False

    def relay(self, call: Callable[[], object] | None) -> None:
        """The job waits for the call, so that it cannot finish before the call can cancel it."""
        if call is not None and not self._cancelled:
            self._calls.put(call)
            self._answers.acquire()
        if self._cancelled:
            raise _CancelledError

    def run(self, job: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        outcome: list[dict[str, Any] | BaseException] = []

        def work() -> None:
            try:
                outcome.append(job())
            except BaseException as error:
                outcome.append(error)
            self._calls.put(None)

        thread = threading.Thread(target=work, name="lagwise job", daemon=True)
        try:
            thread.start()
            while not outcome:
                try:
                    call = self._calls.get(timeout=0.1)  # Not every signal ends a wait.
                except queue.Empty:
                    continue
                if call is not None:
                    call()
                    self._answers.release()
        finally:
            self._cancelled = True
            self._answers.release()
            if thread.is_alive():
                thread.join()
        if isinstance(outcome[0], BaseException):
            raise outcome[0]
        return outcome[0]
