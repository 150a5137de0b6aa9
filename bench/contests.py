"""Each operation as users call it, beside what they would write without Lagwise.

A count of 0 rows stands for as many as fill the bench's megabytes.
"""

import importlib
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy.fft
import scipy.linalg
import scipy.signal
from timing import Bench, Contest, Rivals, Run, optional

import lagwise

Lags = tuple[int, int]


def correlation(
    bench: Bench,
    samples: int,
    taps: int,
    lags: Lags,
    call: str = "rows",
    rows: int = 0,
    dtype: str = "float32",
    axis: int = -1,
) -> Contest:
    """`call` is "rows" for a filter for each row, "function" for one, or "plan" to prepare it."""
    rows = bench.count(rows, samples, dtype)

    def batch(length: int) -> Any:
        return (
            bench.noise((length, rows), dtype).T
            if axis == 0
            else bench.noise((rows, length), dtype)
        )

    x, ours, theirs = batch(samples), *(batch(lags[1] - lags[0] + 1) for _ in range(2))
    h = batch(taps) if call == "rows" else bench.noise((1, taps), dtype)
    options: dict[str, Any] = {"lags": lags, "threads": bench.threads}
    if call == "plan":
        run = partial(lagwise.Correlator(h[0], samples, **options), x, out=ours)
    else:
        run = partial(lagwise.correlate, x, h if call == "rows" else h[0], out=ours, **options)

    def rivals() -> Rivals:
        needed = max(samples - lags[0], lags[1] + taps)
        for length in {scipy.fft.next_fast_len(needed, True), 1 << (needed - 1).bit_length()}:
            chunks = {bench.threads * max(4, points // length) for points in (1 << 16, 1 << 19)}
            for name, fft, (a, b, out) in bench.libraries(x, h, theirs):
                for chunk in [rows] if bench.on_gpu else {min(size, rows) for size in chunks}:
                    yield name, by_transforms(fft, length, a, b, lags, out, chunk, call == "plan")
            if bench.cupy:
                a, b, out = map(bench.cupy.asarray, (x, h, theirs))
                pipeline = by_cufft(bench.cupy, length, a, b, lags, out, call == "plan")
                yield "cuFFT", lambda run=pipeline: (run(), theirs)[1]  # type: ignore[misc]
        if bench.on_gpu:
            return
        if taps * ours.shape[1] < 300 * needed:
            yield "NumPy", partial(by_sums, x, h, lags, theirs)
        if 16 * taps < samples and lags == (1 - taps, samples - 1):
            yield "SciPy", lambda: scipy.signal.oaconvolve(x, h[:, ::-1].conj(), axes=1)

    return Contest((x, h), run, rivals())


def bank(bench: Bench, samples: int, taps: int, count: int) -> Contest:
    """Valid lags of every filter on every trace."""
    lags = samples - taps + 1
    rows = bench.count(0, samples, "float32")
    x, h = bench.noise((rows, samples)), bench.noise((count, taps))
    ours, theirs = (bench.noise((rows, count, lags)) for _ in range(2))
    length = scipy.fft.next_fast_len(samples, True)

    def by_transforms(fft: Any, a: Any, b: Any, out: Any) -> Any:
        kept, chunk = fft.rfft(b, length).conj() + 0, rows if bench.on_gpu else 4 * bench.threads

        def run() -> Any:
            for first in range(0, rows, chunk):
                spectra = fft.rfft(a[first : first + chunk], length)[:, None] * kept
                out[first : first + chunk] = fft.irfft(spectra, length)[..., :lags]
            return out

        return run

    plan = lagwise.Correlator.bank(h, samples, "valid", threads=bench.threads)
    rivals = [(name, by_transforms(fft, *its)) for name, fft, its in bench.libraries(x, h, theirs)]
    return Contest((x, h), partial(plan, x, out=ours), rivals)


def autocorrelation(bench: Bench, samples: int, lags: Lags) -> Contest:
    rows = bench.count(0, samples, "float32")
    x = bench.noise((rows, samples))
    ours, theirs = (bench.noise((rows, lags[1] - lags[0] + 1)) for _ in range(2))
    length = scipy.fft.next_fast_len(samples + max(-lags[0], lags[1]), True)
    chunk = rows if bench.on_gpu else bench.threads * max(4, (1 << 16) // length)

    def by_transforms(fft: Any, a: Any, out: Any) -> Any:
        for first in range(0, rows, chunk):
            spectra = fft.rfft(a[first : first + chunk], length)
            crop(fft.irfft(spectra * spectra.conj(), length), lags, out[first : first + chunk])
        return out

    plan = lagwise.Correlator.autocorrelation(samples, lags=lags, threads=bench.threads)
    rivals = [(who, partial(by_transforms, f, *its)) for who, f, its in bench.libraries(x, theirs)]
    return Contest((x,), partial(plan, x, out=ours), rivals)


def ragged(bench: Bench, shortest: int, longest: int, taps: int, lags: int) -> Contest:
    """Traces of mixed lengths. The rivals get them already padded to the longest."""
    rows = bench.count(0, longest, "float32")
    lengths = np.random.default_rng(0).integers(shortest, longest + 1, rows)
    padded, h, theirs = (bench.noise(s) for s in ((rows, longest), (1, taps), (rows, lags)))
    inside: Any = np.arange(longest) < lengths[:, None]
    if bench.on_gpu:
        inside = bench.torch.as_tensor(inside, device="cuda")
    padded *= inside
    traces = lagwise.Ragged.from_offsets(np.r_[0, lengths.cumsum()], padded[inside])
    plan = lagwise.Correlator(h[0], longest, lags=(0, lags - 1), threads=bench.threads)
    length = scipy.fft.next_fast_len(max(longest, lags + taps - 1), True)
    chunk = rows if bench.on_gpu else bench.threads * max(4, (1 << 16) // length)
    rivals = [
        (name, by_transforms(fft, length, a, b, (0, lags - 1), out, chunk, True))
        for name, fft, (a, b, out) in bench.libraries(padded, h, theirs)
    ]
    return Contest((traces.values,), lambda: plan(traces).values.reshape(rows, lags), rivals)


def crop(wrapped: Any, lags: Lags, out: Any) -> None:
    first, last = lags
    if first < 0:
        out[:, :-first] = wrapped[:, first:]
    out[:, -first:] = wrapped[:, : last + 1]


def by_transforms(
    fft: Any, length: int, x: Any, h: Any, lags: Lags, out: Any, chunk: int, is_kept: bool
) -> Run:
    is_complex = "complex" in str(x.dtype)
    forward, inverse = (fft.fft, fft.ifft) if is_complex else (fft.rfft, fft.irfft)
    kept = forward(h, length).conj() + 0 if is_kept else None

    def run() -> Any:
        only = forward(h, length).conj() if kept is None and len(h) == 1 else kept
        for first in range(0, len(x), chunk):
            rows = slice(first, first + chunk)
            spectra = forward(x[rows], length)
            spectra *= forward(h[rows], length).conj() if only is None else only
            crop(inverse(spectra, length), lags, out[rows])
        return out

    return run


def by_cufft(cupy: Any, length: int, x: Any, h: Any, lags: Lags, out: Any, is_kept: bool) -> Run:
    """Kept plans and padded buffers, and one kernel for the conjugate, product and scale."""
    cufft = importlib.import_module("cupy.cuda.cufft")
    kinds = {"float32": "R2C C2R", "float64": "D2Z Z2D", "complex64": "C2C C2C"}
    there, back = kinds.get(x.dtype.name, "Z2Z Z2Z").split()
    forward, of_filters, inverse = (
        cufft.Plan1d(length, getattr(cufft, f"CUFFT_{kind}"), len(rows))
        for kind, rows in ((there, x), (there, h), (back, x))
    )
    bins = length if x.dtype.kind == "c" else length // 2 + 1
    padded_x, padded_h, wrapped = (cupy.zeros((len(rows), length), x.dtype) for rows in (x, h, x))
    of_x, of_h = (cupy.zeros((len(rows), bins), np.result_type(x.dtype, "c8")) for rows in (x, h))
    multiply = cupy.ElementwiseKernel("T h, T scale", "T x", "x *= conj(h) * scale")

    def transform_filters() -> None:
        padded_h[:, : h.shape[1]] = h
        of_filters.fft(padded_h, of_h, cufft.CUFFT_FORWARD)

    def run() -> None:
        padded_x[:, : x.shape[1]] = x
        forward.fft(padded_x, of_x, cufft.CUFFT_FORWARD)
        if not is_kept:
            transform_filters()
        multiply(of_h, of_x.dtype.type(1 / length), of_x)
        inverse.fft(of_x, wrapped, cufft.CUFFT_INVERSE)
        crop(wrapped, lags, out)

    transform_filters()
    return run


def by_sums(x: Any, h: Any, lags: Lags, out: Any) -> Any:
    samples, taps = x.shape[1], h.shape[1]
    mode = {(0, samples - taps): "valid", (1 - taps, samples - 1): "full"}.get(lags)
    for row, trace in enumerate(x):
        own = h[row % len(h)]
        if mode:
            out[row] = np.correlate(trace, own, mode)  # type: ignore[call-overload]
            continue
        for lag in range(lags[0], lags[1] + 1):
            begin, end = max(0, -lag), min(taps, samples - lag)
            out[row, lag - lags[0]] = np.vdot(own[begin:end], trace[begin + lag : end + lag])
    return out


def transform(
    bench: Bench, name: str, points: int, rows: int = 0, dtype: str = "float32", axis: int = -1
) -> Contest:
    """`name` is that of SciPy's function. Those of two axes take squares."""
    if not name.startswith("r"):
        dtype = np.result_type(dtype, "c8").name
    item = [points] * 2 if name.endswith("2") else [points // 2 + 1 if name == "irfft" else points]
    rows = bench.count(rows, int(np.prod(item)), dtype)
    x = bench.noise([*item, rows] if axis == 0 else [rows, *item], dtype)
    if name == "irfft":  # PyTorch's result on a GPU is undefined unless the real bins are real
        x.imag.swapaxes(axis, 0)[[0, -1]] = 0
    where = () if name.endswith("2") else (points, axis)
    ours = partial(getattr(lagwise.fft, name), x, *where, workers=bench.threads)
    rivals = [
        (who, partial(getattr(fft, name), a, *where)) for who, fft, (a,) in bench.libraries(x)
    ]
    if not bench.on_gpu:
        rivals.append(("NumPy", partial(getattr(np.fft, name), x, *where)))
    return Contest((x,), ours, rivals)


def images(
    bench: Bench, side: int, taps: int, call: str = "plan", rows: int = 0, dtype: str = "float32"
) -> Contest:
    """Full 2-D convolution. `call` is as in `correlation`."""
    rows, lags = bench.count(rows, side * side, dtype), side + taps - 1
    x, ours, theirs = (bench.noise((rows, n, n), dtype) for n in (side, lags, lags))
    h = bench.noise((rows if call == "rows" else 1, taps, taps), dtype)
    options: dict[str, Any] = {"threads": bench.threads}
    if call == "plan":
        plan = lagwise.Correlator(h[0], (side, side), operation="convolve", **options)
        run = partial(plan, x, out=ours)
    else:
        run = partial(lagwise.convolve2d, x, h if call == "rows" else h[0], out=ours, **options)

    def by_transforms(fft: Any, a: Any, b: Any, out: Any) -> Run:
        shape = (scipy.fft.next_fast_len(lags, True),) * 2
        forward, inverse = (fft.fft2, fft.ifft2) if "complex" in dtype else (fft.rfft2, fft.irfft2)
        chunk = rows if bench.on_gpu else bench.threads * max(1, (1 << 16) // lags**2)
        kept = forward(b, shape) if call == "plan" else None

        def convolve() -> Any:
            only = forward(b, shape) if kept is None and len(b) == 1 else kept
            for first in range(0, rows, chunk):
                part = slice(first, first + chunk)
                product = forward(a[part], shape)
                product *= forward(b[part], shape) if only is None else only
                out[part] = inverse(product, shape)[:, :lags, :lags]
            return out

        return convolve

    def by_opencv(cv2: Any) -> Run:
        # It gives the input's shape, so its images are padded before the clock starts.
        padded = np.pad(x, ((0, 0), (0, taps - 1), (0, taps - 1)))
        flipped = h[:, ::-1, ::-1].copy()
        cv2.setNumThreads(bench.threads)

        def convolve() -> Any:
            for i, image in enumerate(padded):
                anchor = (taps - 1,) * 2
                cv2.filter2D(
                    image, -1, flipped[i % len(h)], theirs[i], anchor, 0, cv2.BORDER_CONSTANT
                )
            return theirs

        return convolve

    def rivals() -> Rivals:
        for name, fft, arrays in bench.libraries(x, h, theirs):
            yield name, by_transforms(fft, *arrays)
        if "complex" in dtype:
            return
        if bench.torch and len(h) == 1 and taps <= (31 if bench.on_gpu else 9):
            a, b = bench.torch.as_tensor(x)[:, None], bench.torch.as_tensor(h)[None].flip(2, 3)
            yield "PyTorch", lambda: bench.torch.conv2d(a, b, padding=taps - 1)[:, 0]
        if not bench.on_gpu and (cv2 := optional("cv2")):
            yield "OpenCV", by_opencv(cv2)

    return Contest((x, h), run, rivals())


def padding(bench: Bench, side: int, rows: int = 0) -> Contest:
    """A border of one pixel."""
    x = bench.noise((bench.count(rows, side * side, "float32"), side, side))
    rivals: list[tuple[str, Run]] = []
    if not bench.on_gpu:
        rivals.append(("NumPy", partial(np.pad, x, ((0, 0), (1, 1), (1, 1)))))
    if torch := bench.torch:
        rivals.append(("PyTorch", partial(torch.nn.functional.pad, torch.as_tensor(x), (1,) * 4)))
    return Contest((x,), partial(lagwise.pad, x, [(1, 1)] * 2, threads=bench.threads), rivals)


def cholesky(bench: Bench, order: int, rows: int = 0, dtype: str = "float32") -> Contest:
    a = bench.noise((bench.count(rows, order * order, dtype), order, order), dtype)
    a = a + a.swapaxes(1, 2).conj()
    a[:, range(order), range(order)] += 6 * order
    rivals: list[tuple[str, Run]] = []
    if not bench.on_gpu:
        rivals.append(("NumPy", partial(np.linalg.cholesky, a)))
    if bench.torch:
        rivals.append(("PyTorch", partial(bench.torch.linalg.cholesky, bench.torch.as_tensor(a))))
    return Contest((a,), partial(lagwise.cholesky, a, threads=bench.threads), rivals)


def deconvolution(bench: Bench, samples: int, length: int, rows: int = 0) -> Contest:
    x = bench.noise((bench.count(rows, samples, "float32"), samples))

    def loop() -> Any:
        results = np.empty_like(x)
        for trace, result in zip(x, results, strict=True):
            wide = trace.astype(float)
            r = np.correlate(np.concatenate([wide, np.zeros(length)]), wide, "valid")
            r[0] *= 1.001
            taps = np.r_[1, -scipy.linalg.solve_toeplitz(r[:-1], r[1:], check_finite=False)]
            result[:] = np.convolve(trace, taps.astype(x.dtype))[:samples]
        return results

    ours = partial(lagwise.predictive_decon, x, length, threads=bench.threads)
    return Contest((x,), ours, [] if bench.on_gpu else [("SciPy", loop)])


def templates(bench: Bench, samples: int, taps: int, count: int) -> Contest:
    record, shapes = bench.noise((samples,)), bench.noise((count, taps))
    matcher = lagwise.TemplateMatcher(shapes, threads=bench.threads)
    rivals: list[tuple[str, Run]] = []
    if not bench.on_gpu and (obspy := optional("obspy.signal.cross_correlation")):
        # In float32 its running sums lose the digits that a long record needs.
        match = partial(obspy.correlate_template, record.astype(float), method="fft")
        rivals.append(("ObsPy", lambda: np.array([match(shape) for shape in shapes])))

    def with_torch() -> Any:
        torch, lags = bench.torch, samples - taps + 1
        x, h = torch.as_tensor(record), torch.as_tensor(shapes)
        h = torch.nn.functional.normalize(h - h.mean(1, keepdim=True))
        sums = torch.nn.functional.pad(torch.stack([x, x * x]).double().cumsum(1), (1, 0))
        total, energy = sums[:, taps:] - sums[:, :-taps]
        length = 1 << (8 * taps).bit_length()
        hop = length - taps + 1
        blocks = torch.nn.functional.pad(x, (0, -lags % hop)).unfold(0, length, hop)
        spectra = torch.fft.rfft(blocks) * torch.fft.rfft(h, length).conj()[:, None]
        products = torch.fft.irfft(spectra)[..., :hop].reshape(count, -1)[:, :lags]
        return products * (energy - total * total / taps).rsqrt().float()

    if bench.torch:
        rivals.append(("PyTorch", with_torch))
    return Contest((record, shapes), partial(matcher, record), rivals)


def gradients(bench: Bench, batch: int, channels: int, samples: int) -> Contest:
    """Forward and backward through filters as long as the traces."""
    torch, convolve = bench.torch, importlib.import_module("lagwise.torch").convolve
    shapes = (batch, channels, samples), (channels, samples), (batch, channels, samples)
    x, h, g = (torch.as_tensor(bench.noise(shape)) for shape in shapes)
    operands = x.requires_grad_(), h.requires_grad_()

    def with_fft(x: Any, h: Any) -> Any:
        product = torch.fft.rfft(x, 2 * samples) * torch.fft.rfft(h, 2 * samples)
        return torch.fft.irfft(product, 2 * samples)[..., :samples]

    def step(layer: Callable[..., Any]) -> Any:
        return torch.autograd.grad(layer(*operands), operands, g)

    ours = partial(step, partial(convolve, lags=(0, samples - 1)))
    return Contest((x, h, g), ours, [("PyTorch", partial(step, with_fft))])


def pairs(bench: Bench, channels: int, windows: int, samples: int, reach: int) -> Contest:
    """All pairs. The rivals multiply a matrix for each bin, and BLAS computes only one triangle."""
    x = bench.noise((windows, channels, samples))
    correlator = lagwise.PairCorrelator(samples, lags=reach, threads=bench.threads)
    a, b = np.triu_indices(channels)

    def lags_of(irfft: Any, length: int, cross: Any, out: Any) -> Any:
        step = len(out) if bench.on_gpu else 64
        for first in range(0, len(out), step):
            part = slice(first, first + step)
            crop(irfft(cross[:, part].T, length), (-reach, reach), out[part])
        return out

    def with_blas(length: int) -> Any:
        bins = length // 2 + 1
        spectra = np.empty((bins, channels, windows), np.complex64)
        for channel in range(channels):
            spectra[:, channel] = scipy.fft.rfft(x[:, channel], length).T
        upper, cross = b * channels + a, np.empty((bins, len(a)), np.complex64)
        products = np.zeros((channels, channels), np.complex64, order="F")
        for matrix, row in zip(spectra, cross, strict=True):
            scipy.linalg.blas.cherk(1, matrix.T, trans=2, c=products, overwrite_c=True)
            products.ravel("K").take(upper, out=row, mode="clip")
        out = np.empty((len(a), 2 * reach + 1), np.float32)
        return lags_of(scipy.fft.irfft, length, cross, out)

    def with_torch(length: int) -> Any:
        torch, bins = bench.torch, length // 2 + 1
        tensor = torch.as_tensor(x)
        spectra = tensor.new_empty((bins, channels, windows), dtype=torch.complex64)
        step = channels if bench.on_gpu else 1
        for some, rows in zip(tensor.split(step, 1), spectra.split(step, 1), strict=True):
            rows.copy_(torch.fft.rfft(some, length).permute(2, 1, 0))
        upper = torch.as_tensor(a * channels + b, device=tensor.device)
        cross, step = spectra.new_empty((bins, len(a))), bins if bench.on_gpu else 16
        for some, rows in zip(spectra.split(step), cross.split(step), strict=True):
            torch.index_select(torch.bmm(some.conj(), some.mT).flatten(1), 1, upper, out=rows)
        return lags_of(torch.fft.irfft, length, cross, tensor.new_empty((len(a), 2 * reach + 1)))

    shortest = scipy.fft.next_fast_len(samples + reach, True)
    rivals: list[tuple[str, Run]] = (
        [] if bench.on_gpu else [("SciPy", partial(with_blas, shortest))]
    )
    if bench.torch:
        lengths = {shortest, correlator.transform_length} if bench.on_gpu else {shortest}
        rivals += [("PyTorch", partial(with_torch, length)) for length in lengths]
    return Contest((x,), partial(correlator, x), rivals)


def network(bench: Bench, channels: int, samples: int, taps: int, count: int) -> Contest:
    """The lags of detections, against a loop over `TemplateMatcher` with NumPy's medians."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal((channels, samples), np.float32)
    moveouts = rng.integers(0, 4 * taps, (count, channels))
    starts = moveouts + samples // (count + 2) * np.arange(1, count + 1)[:, None]
    shapes = x[np.arange(channels)[:, None], starts[..., None] + np.arange(taps)]
    where: dict[str, Any] = {"device": "cuda" if bench.on_gpu else "cpu", "threads": bench.threads}
    matcher = lagwise.NetworkMatcher(shapes, moveouts, **where)
    singles = [lagwise.TemplateMatcher(each, **where) for each in shapes.swapaxes(0, 1)]

    def loop() -> Any:
        sums, scores = np.zeros((2, count, samples - taps + 1), np.float32)
        for single, record, shifts in zip(singles, x, moveouts.T, strict=True):
            single(record, out=scores)
            for total, row, shift in zip(sums, scores, shifts, strict=True):
                total[: len(row) - shift] += row[shift:]
        found = []
        for total in sums:
            median = np.median(total)
            height = median + 10 * np.median(abs(total - median))
            found += list(scipy.signal.find_peaks(total, height)[0])
        return np.array(found)

    return Contest((x,), lambda: matcher.peaks(x, 10)["lag"], [("NumPy", loop)])
