"""Arrays, clocks and the floor, for the cases that race.py runs."""

import importlib
import importlib.util
import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.fft

Run = Callable[[], Any]
Rivals = Iterator[tuple[str, Run]]


class Contest(NamedTuple):
    """Every run returns its result. A rival may come in several variants, and its best counts."""

    inputs: Sequence[Any]
    ours: Run
    rivals: Iterable[tuple[str, Run]]


class Outcome(NamedTuple):
    seconds: float
    floor: float
    rivals: dict[str, float]
    wrong: list[str]

    @property
    def lead(self) -> float:
        return min(self.rivals.values(), default=math.inf) / self.seconds


def optional(module: str) -> Any:
    return importlib.util.find_spec(module.split(".")[0]) and importlib.import_module(module)


class Bench:
    def __init__(self, device: str, threads: int, megabytes: int) -> None:
        self.on_gpu, self.threads, self.bytes = device == "cuda", threads, megabytes << 20
        self.torch = optional("torch")
        self.cupy = self.on_gpu and optional("cupy")
        if self.torch:
            self.torch.set_num_threads(threads)
            self.torch.backends.cudnn.benchmark = True
            self.torch.backends.cudnn.allow_tf32 = False  # which keeps only 10 bits
        self._random = np.random.default_rng(0)
        source, target = (self.noise((self.bytes // 4,)) for _ in range(2))
        self._byte_seconds = self.seconds(lambda: target.__setitem__(..., source)) / self.bytes / 2

    def count(self, wanted: int, values: int, dtype: str) -> int:
        """Of items of that many values: as many as fill the megabytes, or fewer if wanted."""
        return max(1, min(wanted or self.bytes, self.bytes // (values * np.dtype(dtype).itemsize)))

    def noise(self, shape: Sequence[int], dtype: str = "float32") -> Any:
        if self.on_gpu:
            return self.torch.randn(*shape, dtype=getattr(self.torch, dtype), device="cuda")
        real = np.finfo(dtype).dtype
        values = self._random.random(math.prod(shape) * (2 if "complex" in dtype else 1), real)
        return (values - real.type(0.5)).view(dtype).reshape(shape)

    def libraries(self, *arrays: Any) -> Iterator[tuple[str, Any, Sequence[Any]]]:
        """Each library that has FFTs here: its name, its module, and its views of the arrays."""
        if not self.on_gpu:
            yield "SciPy", scipy.fft, arrays
        if self.torch:
            yield "PyTorch", self.torch.fft, [self.torch.as_tensor(each) for each in arrays]

    def seconds(self, run: Run, too_slow: float = math.inf) -> float:
        """The best of several. One thread is timed by its own clock, which others do not move."""
        clock = time.thread_time if self.threads == 1 and not self.on_gpu else time.perf_counter
        best, calls = math.inf, 1
        for repeat in range(5):
            start = clock()
            for _ in range(calls):
                run()
            if self.on_gpu:
                self.torch.cuda.synchronize()
            best = min(best, max(clock() - start, 1e-9) / calls)
            calls = math.ceil(2e-3 / best)
            if best > too_slow or best * repeat > 0.5:
                break
        return best

    def race(self, contest: Contest) -> Outcome:
        if self.cupy:  # whose pool keeps every size that it has seen
            self.cupy.get_default_memory_pool().free_all_blocks()
            self.torch.cuda.empty_cache()
        result = contest.ours()
        parts = result if isinstance(result, tuple) else (result,)
        rivals: dict[str, float] = {}
        wrong = []
        for name, run in contest.rivals:
            theirs = run()
            if not all(map(agrees, parts, theirs if isinstance(theirs, tuple) else (theirs,))):
                wrong.append(name)
            seconds = self.seconds(run, 1.5 * min(rivals.values(), default=math.inf))
            rivals[name] = min(rivals.get(name, math.inf), seconds)
        floor = self._byte_seconds * sum(each.nbytes for each in (*contest.inputs, *parts))
        return Outcome(self.seconds(contest.ours), floor, rivals, wrong)


def agrees(ours: Any, theirs: Any) -> bool:
    if isinstance(ours, np.ndarray):
        theirs = np.asarray(theirs)
    tolerance = 1e-10 if ours.real.dtype.itemsize == 8 else 1e-3
    is_alike = tuple(ours.shape) == tuple(theirs.shape)
    return is_alike and bool(abs(ours - theirs).max() <= tolerance * abs(ours).max())
