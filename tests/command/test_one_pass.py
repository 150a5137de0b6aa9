"""Stacks, minimum phase and deconvolution in the pass that correlates."""

import numpy as np
import pytest
from harness import (
    assert_correlation,
    exact,
    field,
    lagwise,
    load,
    noise,
    refused,
    save,
    says,
    segy_bytes,
    su_bytes,
)
from surveys import (
    assert_close,
    at_minimum_phase,
    chirp,
    diversity_weights,
    fields_of,
    flat,
    minimum_phase_wavelet,
    with_pilots,
)
from test_decon import deconvolved

JOB = "correlate in.sgy --sweep pilot.npy -o out.sgy --overwrite "


def save_records(records, fields=None, **options):
    fields = fields or fields_of(range(1, len(records) + 1), len(records[0]))
    save("in.sgy", segy_bytes(flat(records), fields=fields, **options))


def results():
    return np.array(load("out.sgy").samples)


def test_a_stack_is_the_mean_and_may_end_short(pilot):
    records = noise(8, 5, 300)
    save_records(records, fields_of(range(1, 9), 5, more={31: 2}), binary={3231: 2})
    refused(JOB + "--stack 3", "2 of 3", "shot 7", "--mix-points")
    lagwise(JOB + "--stack 3 --mix-points")
    means = [records[first : first + 3].astype(float).mean(0) for first in (0, 3, 6)]
    assert_correlation(results(), flat(means), pilot)
    file = load("out.sgy")
    assert field(file.start, 3231) == 6
    assert [(field(h, 9, "i"), field(h, 31)) for h in file.headers[::5]] == [(1, 6), (4, 6), (7, 4)]


@pytest.mark.parametrize("flags", ["", "--diversity --diversity-window 10"])
def test_bad_traces_in_a_stack(pilot, flags):
    records, fields = noise(3, 4, 300), fields_of([1, 2, 3], 4, {3: 9})
    records[0, 0], records[2, 2, 100] = np.nan, np.inf
    fields[0] = {9: ("i", 1), 29: 2, 109: 77}
    for row in (1, 5, 9):
        fields[row][29] = 2
    save_records(records, fields)
    message = lagwise(JOB + "--stack 3 --drop-aux " + flags).stderr
    live = records[1:, :1].astype(float)
    weights = diversity_weights(live, 300) if flags else 0.5
    assert_correlation(results()[0], (live * weights).sum(0), pilot)
    assert not results()[1].any() and not np.isfinite(results()[2, 61:101]).any()
    headers = load("out.sgy").headers
    assert [[field(h, at) for at in (29, 31, 109)] for h in headers[:2]] == [[1, 2, 0], [2, 0, 0]]
    assert says(message, "Dead", "(trace 1)")
    assert says(message, "non-finite", "(trace 11)")
    assert "zeros: 1 trace (trace 2)" in message and "dropped: 3" in message


@pytest.mark.parametrize(("dtype", "level"), [("f4", 1), ("f4", 1e30), ("f8", 1e-200)])
def test_a_diversity_stack_mutes_bursts(pilot, dtype, level):
    records = noise(4, 3, 330).astype(float)
    records[1, :, 50:100] *= 1e3
    records[2, 0, :50], records[3, 1] = 0, 0
    save_records(records * level, dtype=dtype)
    lagwise(JOB.replace("out.sgy", "out.npy") + "--stack 4 --diversity --diversity-window 0.1")
    stacked = (records * diversity_weights(records, 50)).sum(0)
    assert np.abs(stacked).max() < 5
    assert_correlation(np.load("out.npy") / level, stacked, pilot)


@pytest.mark.parametrize("flags", ["", "--diversity", "--scale coefficient"])
def test_rotated_sweeps_are_correlated_before_they_are_summed(flags):
    pilots = [chirp(phase=phase) for phase in (0, 90, 180, 270)]
    echoes = np.array([[np.pad(pilot, (100, 399))] * 3 for pilot in pilots])
    records = with_pilots(echoes + 0.1 * noise(4, 3, 1500), pilots, 2)
    save_records(records, fields_of([1, 2, 3, 4], 3, {2: 6}))
    lagwise(f"correlate in.sgy --stack 4 --drop-aux --lags 0:499 -o out.sgy {flags}")
    data = records[:, :2].astype(float)
    weights = diversity_weights(data, 250) if flags == "--diversity" else 0.25
    if "coefficient" in flags:
        weights /= np.linalg.norm(data, axis=2, keepdims=True)
        weights /= np.linalg.norm(pilots, axis=1)[:, None, None]
    parts = [exact(part, pilot, 0, 499) for part, pilot in zip(data * weights, pilots, strict=True)]
    assert_close(results(), sum(parts))
    assert list(results().argmax(1)) == [100, 100]
    np.save("pilot.npy", pilots[0])
    refused(JOB + "--stack 4", "90 degrees", "--sweep-channel")


@pytest.mark.parametrize(
    ("change", "phrase"),
    [({29: 7}, "1 and 7"), ({109: 4}, "0 and 4 ms"), ({131: 400}, "400 ms")],
)
def test_unlike_traces_are_not_stacked(pilot, change, phrase):
    fields = fields_of([1, 2], 3, more={131: 78})
    fields[4] |= change
    save_records(noise(2, 3, 300), fields)
    refused(JOB + "--stack 2", "trace 5", "shot 2", phrase)


def test_unlike_records_are_not_stacked(pilot):
    job = "correlate in.su --sweep pilot.npy -o out.npy --stack 2 "
    save("in.su", su_bytes(noise(5, 300), fields=[{9: ("i", 1 + i // 3)} for i in range(5)]))
    refused(job, "shot 2", "has 2 traces", "shot 1")
    save("in.su", su_bytes([noise(300), noise(200)], fields=fields_of([1, 2], 1)))
    refused(job, "300 and 200 samples")
    save("in.su", su_bytes(noise(6, 300)))
    refused(job, "--shot-traces")
    lagwise(job + "--shot-traces 3")
    assert_correlation(np.load("out.npy"), noise(6, 300).reshape(2, 3, -1).mean(0, float), pilot)


def test_a_piped_stack_waits_on_disk(pilot):
    records = np.zeros((6, 60, 60_000), np.float32)
    records[:, :, :100] = noise(6, 60, 100)
    save("in.su", su_bytes(flat(records), fields=fields_of(range(6), 60)))
    job = "correlate - --input-type su --sweep pilot.npy --stack 3 --lags 0:60 --threads 2"
    with open("in.su", "rb") as file:
        lagwise(job + " -o out.npy", input=file.read())
    means = records[:, :, :100].reshape(2, 3, 60, -1).mean(1, float)
    assert_correlation(np.load("out.npy"), flat(means), pilot)


def test_minimum_phase_gives_the_minimum_phase_wavelet():
    sweep = chirp(4001)
    np.save("pilot.npy", sweep)
    save_records([[np.pad(sweep, (300, 700))]])
    lagwise(JOB + "--min-phase --scale energy")
    wavelet = results()[0]
    spectrum, power = minimum_phase_wavelet(sweep, 1e-3)
    ideal = np.roll(np.fft.irfft(spectrum), 300)[:1001] / np.sum(sweep.astype(float) ** 2)
    assert np.linalg.norm(wavelet - ideal) < 0.02 * np.linalg.norm(ideal)
    assert np.sum(wavelet[:300] ** 2) < 1e-4 * np.sum(wavelet**2)
    assert_close(np.abs(np.fft.rfft(wavelet, 1 << 17)), power / np.sum(sweep**2), 0.03)


@pytest.mark.parametrize(
    ("flags", "floor", "lead"),
    [("", 1e-3, 250), ("--min-phase-floor 0.05 --min-phase-length 0.3", 0.05, 75)],
)
def test_minimum_phase_is_a_convolution_after_the_correlation(flags, floor, lead):
    traces = noise(3, 1400)
    np.save("pilot.npy", chirp())
    save_records([traces])
    lagwise(JOB + "--min-phase " + flags)
    assert_close(results(), at_minimum_phase(traces, chirp(), 399, floor, lead))
    assert field(load("out.sgy").headers[0], 109) == 0


DESIGN = "--gap 0.004 --window 0.1:0.7 --prewhitening 0.01"


def test_one_pass_equals_the_steps_one_by_one():
    records = noise(4, 3, 1400)
    np.save("pilot.npy", chirp())
    save_records(records)
    lagwise(JOB + f"--stack 2 --diversity --min-phase --decon 0.06 {DESIGN}")
    stacks = [(pair * diversity_weights(pair, 250)).sum(0) for pair in (records[:2], records[2:])]
    wavelets = at_minimum_phase(flat(stacks), chirp(), 399)
    assert_close(
        results(), [deconvolved(w, 30, 2, slice(50, 351), 0.01)[0] for w in wavelets], 1e-4
    )

    lagwise("correlate in.sgy --sweep pilot.npy --stack 2 --diversity --min-phase -o half.sgy")
    steps = lagwise(f"decon half.sgy --length 0.06 {DESIGN} -o -").stdout
    with open("out.sgy", "rb") as file:
        assert file.read() == steps


def survey_of_many_chunks():
    pilots = noise(3, 500)[[0, 0, 1, 2, 1, 1, 0]]
    records = with_pilots(noise(7, 40, 3000), pilots, 39)
    records[3, 5, 9] = np.nan
    save_records(records, fields_of(range(1, 8), 40, {39: 6, 7: 2}))
    more = "--decon 0.04 --drop-aux "
    return "correlate --input-type segy --stack 2 --mix-points --diversity --min-phase " + more


def test_threads_and_pipes_give_the_same_bytes_and_messages():
    job = survey_of_many_chunks() + "-o - "
    runs = [lagwise(job + f"in.sgy --threads {threads}") for threads in (1, 2, 7)]
    with open("in.sgy", "rb") as file:
        runs.append(lagwise(job + "-", input=file.read()))
    assert len({run.stdout for run in runs}) == 1
    assert len({tuple(run.stderr.splitlines()[1:-1]) for run in runs}) == 1


def test_cuda_runs_the_whole_pass(gpu):
    job = survey_of_many_chunks() + "in.sgy "
    for device in ("cpu", "cuda"):
        assert f"on {device}" in lagwise(job + f"--device {device} -o {device}.npy").stderr
    on_cpu, on_gpu = np.load("cpu.npy"), np.load("cuda.npy")
    finite = np.isfinite(on_cpu).all(1)
    assert list(np.isfinite(on_gpu).all(1)) == list(finite)
    assert_close(on_gpu[finite], on_cpu[finite], 1e-4)


@pytest.mark.parametrize(
    "flags",
    ["--stack 0", "--stack 1025", "--diversity", "--stack 1 --diversity", "--gap 0.004",
     "--stack 2 --diversity --diversity-window 0.001", "--min-phase-floor 0.1", "--decon 160",
     "--min-phase --min-phase-floor 0", "--min-phase --min-phase-length 1000", "--sweep-channel 1"],
)  # fmt: skip
def test_bad_usage(pilot, flags):
    save_records(noise(2, 3, 300))
    refused(JOB + flags, "lagwise: error", status=2)
