"""Editing, filters, ground force and separation, against NumPy in float64."""

import os
from pathlib import Path

import numpy as np
import pytest
from harness import OLDER_ISAS, field, lagwise, load, noise, refused, save, says, segy_bytes
from surveys import assert_close, fields_of, flat, minimum_phase_wavelet
from vibrators import (
    CODES,
    JOBS,
    LAGS,
    PILOT,
    POINTS,
    SAMPLES,
    TIMES,
    band,
    coded_shots,
    correlated,
    decibels,
    deconvolved,
    echoes,
    hum,
    save_busy_survey,
    save_shots,
    separated,
    spectrum,
    sweep,
    with_spike,
)

EVENTS = [[(0, 1), (700, -0.3)], [(2400, 1)], [(311, 0.5), (900, 1), (1500, 0.1)]]
CLEAN = np.array([echoes(PILOT, *events) for events in EVENTS])
FORCE = sweep(10, (0.3, 0.2))
DISTORTED = np.array([echoes(FORCE, *events) for events in EVENTS])
EARTHS = [[[(300 + 700 * v + 50 * c, 1)] for c in range(2)] for v in range(3)]
JOB = "correlate in.sgy -o out.npy"


def run(flags, output="out.npy"):
    """The data traces of in.sgy, and the messages."""
    messages = lagwise(f"correlate in.sgy --drop-aux -o {output} --overwrite {flags}").stderr
    return (np.load(output) if output.endswith("npy") else load(output)), messages


def result(flags):
    return run(flags)[0]


def assert_left(flags, traces, share, clean=CLEAN):
    save_shots([traces])
    assert_close(result(flags), correlated(clean), share)


@pytest.mark.parametrize("isa", ["", *OLDER_ISAS])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_hum_off_its_frequency_with_a_spike_and_a_bias_leaves_under_half_a_percent(
    isa, dtype, monkeypatch
):
    if isa:
        monkeypatch.setenv("LAGWISE_ISA", isa)
    save_shots([with_spike(CLEAN + hum(50.07, 20) + 7, 3000)], dtype=dtype)
    assert decibels(result("") - correlated(CLEAN), correlated(CLEAN)) > -3
    edited, messages = run("--despike --hum 50")
    assert_close(edited, correlated(CLEAN), 0.005)
    assert says(messages, "Spikes", "3 traces") and says(messages, "Hum", "3 traces")


def test_clean_records_are_left_alone():
    """Exact zeros, an onset with no taper, a near offset, noise, and a sweep of under one count."""
    abrupt = echoes(np.cos(2 * np.pi * (8 + 3.6 * TIMES[:5001]) * TIMES[:5001]), (1023, 1))
    near = echoes(PILOT, (37, 1e6)) + noise(SAMPLES)
    traces = np.array([*CLEAN, abrupt, near, CLEAN[2] + noise(SAMPLES), np.round(0.6 * CLEAN[1])])
    save_shots([traces])
    edited, messages = run("--despike --hum 50")
    assert_close(edited, correlated(traces), 1e-5)
    assert "Spikes" not in messages and "Hum" not in messages


@pytest.mark.parametrize(("size", "width", "at"), [(3000, 9, 3333), (1e25, 2, 0), (-50, 3, 7498)])
def test_spikes_become_zeros_and_the_mean_goes(size, width, at):
    kept = np.ones(SAMPLES, bool)
    kept[at : at + width] = kept[5000] = False
    expected = (CLEAN - CLEAN[:, kept].mean(1, keepdims=True)) * kept
    spiky = with_spike(with_spike(CLEAN + 5, size, width, at), 100, at=5000)
    assert_left("--despike", spiky, 1e-5, expected)


@pytest.mark.parametrize(("loudness", "spike"), [(20, 100), (1000, 3000), (1000, 1e7)])
def test_a_wide_spike_beside_strong_hum(loudness, spike):
    assert_left("--despike --hum 50", with_spike(CLEAN + hum(49.9, loudness), spike, 5), 0.01)


@pytest.mark.parametrize(("nominal", "hz"), [(50, 49.8), (60, 60.2), (60, 60), (16.7, 16.66)])
def test_hum_is_the_least_squares_fit_at_its_true_frequency(nominal, hz):
    traces = (CLEAN + hum(hz, 300) + 40).astype(np.float32)
    multiples = np.arange(1, min(int(249 / hz), 10) + 1) if nominal != 50 else np.arange(1, 5)
    angles = 2 * np.pi * hz * np.outer(TIMES, multiples)
    waves = np.hstack([np.cos(angles), np.sin(angles), np.ones((SAMPLES, 1))])
    weights = np.linalg.lstsq(waves, traces.T.astype(float), rcond=None)[0]
    assert_left(f"--hum {nominal}", traces, 0.003, traces - (waves[:, :-1] @ weights[:-1]).T)


def test_hum_may_be_all_harmonic_and_differ_between_traces():
    humming = CLEAN + np.array([0 * TIMES, hum(3 * 20.1, 9, ()), hum(19.85, 1e3)])
    assert_left("--hum 20", humming, 0.01)


def test_editing_comes_before_the_stack_and_spares_auxiliary_and_stuck_traces():
    stuck = CLEAN.copy()
    stuck[0] = 3
    save_shots([with_spike(CLEAN + hum(50, 20), 3000), stuck], [[with_spike(PILOT, 500)]] * 2)
    lagwise(f"{JOB} --despike --hum 50 --stack 2")
    assert_close(np.load("out.npy")[:2], correlated([PILOT, with_spike(PILOT, 500)]))
    assert_close(np.load("out.npy")[2:], correlated(CLEAN), 0.005)


@pytest.mark.parametrize("corners", [(5, 10, 60, 70), (0, 0, 30, 45), (20, 21, 250, 250)])
def test_a_band_has_cosine_ramps_and_zero_phase(corners):
    traces = np.array([*CLEAN, noise(SAMPLES)])
    save_shots([traces])
    flag = "--band " + ":".join(map(str, corners))
    response = band(corners[0] - 1e-9, *corners[1:3], corners[3] + 1e-9)
    assert_close(result(flag), correlated(traces, response), 5e-4)
    lagwise(f"convert in.sgy {flag} -o plain.npy")
    means = traces.mean(1, keepdims=True)
    filtered = np.fft.irfft(spectrum(traces - means) * response)[:, :SAMPLES] + means * response[0]
    assert_close(np.load("plain.npy")[1:], filtered, 5e-4)


@pytest.mark.parametrize("factor", [2, 3, 8])
@pytest.mark.parametrize("command", ["convert", "correlate --sweep spike.npy --listen 14"])
def test_resampling_is_flat_to_four_fifths_and_80_db_down_beyond_nyquist(factor, command):
    shares = np.concatenate([np.linspace(0, 0.8, 30), np.linspace(1, factor, 60)])
    waves = np.cos(np.pi / factor * np.outer(shares, np.arange(SAMPLES)) + 1)
    save("in.sgy", segy_bytes(waves))
    np.save("spike.npy", np.eye(1, 40, dtype=np.float32)[0])
    trust = "--trust-pilot" if "sweep" in command else ""
    lagwise(f"{command} in.sgy {trust} --resample {2 * factor} -o out.npy")
    middle = slice(40, 6800 // factor)
    expected = waves[:, ::factor] * (shares < 1)[:, None]
    assert np.abs(np.load("out.npy")[:, middle] - expected[:, middle]).max() < 1e-4


def test_a_bias_is_no_step_at_the_ends_of_a_resampled_trace():
    save("in.sgy", segy_bytes([CLEAN[2] + 100]))
    lagwise("convert in.sgy --resample 4 -o out.npy")
    assert np.abs(np.load("out.npy") - 100 - CLEAN[2, ::2]).max() < 0.01


def test_headers_delays_and_deconvolution_have_the_new_interval():
    traces = CLEAN + 0.1 * noise(3, SAMPLES)
    save_shots([traces])
    file, _ = run("--resample 4ms --lags -50:2000", "out.sgy")
    assert (field(file.start, 3217), field(file.start, 3221)) == (4000, 1026)
    assert {(field(h, 109), field(h, 115), field(h, 117)) for h in file.headers} == {
        (-100, 1026, 4000)
    }
    expected = correlated(np.pad(traces, [(0, 0), (50, 0)]))[:, :2051:2]
    assert_close(file.samples, expected, 1e-4)
    lagwise("decon out.sgy --length 0.16 -o twice.npy")
    assert_close(result("--resample 4 --lags -50:2000 --decon 0.16"), np.load("twice.npy"))


def test_resampling_says_when_it_cuts_the_sweep():
    save_shots([CLEAN])
    assert "--resample" in run("--resample 8")[1]
    assert "--resample" not in run("--resample 4")[1]


def test_minimum_phase_is_that_of_the_wavelet_with_its_band():
    save_shots([[echoes(PILOT, (600, 1))]])
    response = band(10, 20, 40, 60)
    shaped = np.fft.fftshift(np.fft.irfft(spectrum(PILOT) * np.sqrt(response)))
    wavelet, power = minimum_phase_wavelet(shaped, 1e-3, POINTS)
    expected = np.roll(np.fft.irfft(power * wavelet / np.abs(wavelet)), 600)[:LAGS]
    assert_close(result("--band 10:20:40:60 --min-phase --min-phase-length 2"), expected, 0.01)


@pytest.mark.parametrize("interval", [500, 1250, 4000])
def test_a_pilot_at_another_interval_is_resampled_on_request(interval):
    save_shots([CLEAN])
    save("pilot.sgy", segy_bytes([sweep(interval=interval / 1e6)], interval=interval))
    refused(f"{JOB} --sweep pilot.sgy", f"{interval} us", "--resample-pilot")
    assert_close(result("--sweep pilot.sgy --resample-pilot"), correlated(CLEAN), 1e-4)


def test_the_ground_force_takes_ghosts_under_50_db():
    save_shots([DISTORTED], [[FORCE]])
    ideal = correlated(CLEAN)
    before_events = np.s_[1, :2200]
    assert decibels((result("") - ideal)[before_events], ideal[1]) > -40
    mended = result("--ground-force")
    assert all(decibels(row - own, own) < -50 for row, own in zip(mended, ideal, strict=True))
    assert_close(mended, deconvolved(DISTORTED, FORCE), 2e-5)


def test_a_force_equal_to_the_pilot_gives_plain_correlation():
    traces = CLEAN + 0.01 * noise(3, SAMPLES)
    save_shots([traces], [[PILOT]])
    assert_close(result("--ground-force"), correlated(traces), 0.003)
    assert_close(result("--ground-force --force-floor 1e-9"), correlated(traces), 1e-4)


@pytest.mark.parametrize("scale", ["norm", "energy", "coefficient"])
def test_scales_are_by_the_pilot_whatever_is_folded_in(scale):
    save_shots([DISTORTED], [[3 * FORCE]])
    norm = np.linalg.norm(PILOT)
    own = np.linalg.norm(DISTORTED, axis=1, keepdims=True)
    divisor = {"norm": norm, "energy": norm**2, "coefficient": norm * own}[scale]
    response = band(10, 20, 40, 50)
    flags = f"--band 10:20:40:50 --resample 4 --scale {scale}"
    if scale == "coefficient":
        expected = correlated(DISTORTED, response)
    else:
        expected = deconvolved(DISTORTED, 3 * FORCE, response=response)
        flags += " --ground-force"
    assert_close(result(flags), (expected / divisor)[:, ::2], 2e-4)


def test_a_fleet_is_summed_and_each_record_of_a_stack_has_its_own_force():
    fleets = [[FORCE, sweep(-5, (0.1,))], [sweep(20, (0.2, 0.3)), 2 * FORCE]]
    records = [[echoes(sum(fleet), *events) for events in EVENTS] for fleet in fleets]
    save_shots(records, fleets)
    each = [deconvolved(x, sum(fleet)) for x, fleet in zip(records, fleets, strict=True)]
    assert_close(result("--ground-force"), flat(each), 2e-5)
    assert_close(result("--ground-force --stack 2"), np.mean(each, 0), 2e-5)


def test_the_force_may_be_a_channel_or_in_a_file():
    forces = [FORCE, sweep(-20, (0.2,))]
    records = [[echoes(force, (0, 1)), echoes(force, (900, 1))] for force in forces]
    save_shots(records)
    expected = flat([deconvolved(x, force) for x, force in zip(records, forces, strict=True)])
    assert_close(result("--ground-force --force-channel 2"), expected, 2e-5)
    signatures = flat([[PILOT, force] for force in forces[::-1]])
    save("forces.sgy", segy_bytes(signatures, fields=fields_of([12, 11], 2, {0: 21, 1: 20})))
    assert_close(result("--ground-force --force-file forces.sgy"), expected, 2e-5)
    np.save("force.npy", FORCE)
    os.remove("out.npy")
    refused(f"{JOB} --ground-force --force-file force.npy", "shot 12", "force.npy")


def test_delays_and_polarity_mean_what_they_do_without_the_force():
    save_shots([CLEAN], [[PILOT]])
    save("late.sgy", segy_bytes([PILOT[10:]], fields={109: 20}))
    for flags in ["--flip-polarity --sweep-delay 7", "--sweep late.sgy"]:
        assert_close(
            result(f"{flags} --listen 5 --ground-force"), result(f"{flags} --listen 5"), 0.003
        )


@pytest.mark.parametrize(
    ("forces", "phrase"),
    [
        ([], "code 20"),
        ([0 * FORCE], "zero"),
        ([FORCE, np.ones(SAMPLES)], "dead"),
        ([np.where(np.arange(len(FORCE)) == 9, np.nan, FORCE)], "finite"),
        ([noise(SAMPLES)], "likeness"),
        ([echoes(FORCE, (200, 1))], "400 ms"),
        ([FORCE[:4000]], "strength"),
        ([echoes(FORCE, (0, 1)) + hum(50, 0.15)], "50.0 Hz"),
        ([FORCE / 1000], "level"),
        ([16 * FORCE], "level"),
        ([echoes(FORCE, (0, 1)) + 0.03 * TIMES], "drifts"),
        ([FORCE, sweep(180)], "--separate"),
        ([with_spike(FORCE, 10)], "spike"),
        ([FORCE * (np.arange(len(FORCE)) // 100 != 20)], "drops out"),
    ],
)
def test_a_bad_force_names_its_shot_which_can_be_left_out(forces, phrase):
    save_shots([DISTORTED] * 3, [[FORCE], forces, [FORCE]])
    refused(f"{JOB} --ground-force", "shot 12", phrase)
    kept, messages = run("--ground-force --skip-bad-shots")
    assert_close(kept, flat([deconvolved(DISTORTED, FORCE)] * 2), 2e-5)
    assert "12" in messages


@pytest.mark.parametrize("bias", [0.02, -0.2, 5])
def test_a_forces_bias_and_hum_are_removed(bias):
    force, expected = echoes(FORCE, (0, 1)) + bias, deconvolved(DISTORTED, FORCE)
    save_shots([DISTORTED], [[force]])
    assert_close(result("--ground-force"), expected, 1e-4)
    save_shots([DISTORTED + hum(50.05, 3)], [[force + hum(50.05, 0.3)]])
    assert_close(result("--ground-force --hum 50"), expected, 0.005)


@pytest.mark.parametrize("sizes", [(20, 20, 20), (20, 20, 0), (0, 0, 20)])
def test_the_usual_level_of_the_forces_is_that_without_their_hum(sizes):
    force = echoes(FORCE, (0, 1))
    forces = [[force + hum(50.05, size)] for size in sizes]
    save_shots([DISTORTED] * 3, forces)
    assert_close(result("--ground-force --hum 50"), flat([deconvolved(DISTORTED, FORCE)] * 3), 0.01)
    save_shots([DISTORTED] * 4, [*forces, [16 * force]])
    refused("correlate in.sgy -o loud.npy --ground-force --hum 50", "shot 14", "--trust-force")


@pytest.mark.parametrize("odd", [0, 1, 4])
def test_a_shot_that_lacks_one_of_its_fleets_forces_is_named(odd):
    save_shots([3 * DISTORTED] * 5, [[FORCE] * (2 if shot == odd else 3) for shot in range(5)])
    refused(f"{JOB} --ground-force", f"shot {11 + odd}", "2 of the 3", "--force-channel")
    whole = deconvolved(DISTORTED, FORCE)
    assert_close(result("--ground-force --skip-bad-shots"), flat([whole] * 4), 2e-5)
    assert_close(result("--ground-force --trust-force")[3 * odd : 3 * odd + 3], 1.5 * whole, 2e-5)


@pytest.mark.parametrize("dead", [1, 2, 3])
def test_a_force_that_is_marked_dead_in_every_sweep_is_missed(dead):
    records, forces = coded_shots(CODES, EARTHS)
    rows = [
        [echoes(signal, (0, 1)) for signal in [PILOT, *own]] + list(record)
        for record, own in zip(records, forces, strict=True)
    ]
    fields = fields_of(range(11, 15), 6, {0: 6, 1: 20, 2: 20, 3: 20} | {dead: 2})
    save("in.sgy", segy_bytes(flat(rows), fields=fields))
    flags = "--ground-force --separate --stack 4"
    refused(f"{JOB} {flags}", "shot 11", "2 of the 3", "dead")


def test_a_dead_receiver_beside_the_forces_is_no_lost_force():
    rows = [echoes(PILOT, (0, 1)), echoes(FORCE, (0, 1)), 0 * TIMES, *DISTORTED]
    fields = fields_of([11], 6, {0: 6, 1: 20, 2: 2}, {37: ("i", 250)})
    save("in.sgy", segy_bytes(rows, fields=fields))
    assert_close(result("--ground-force")[1:], deconvolved(DISTORTED, FORCE), 2e-5)


def test_a_force_that_is_unlike_the_pilot_can_be_trusted():
    late = echoes(FORCE, (200, 1))
    save_shots([DISTORTED], [[late]])
    expected = deconvolved(DISTORTED, late)
    assert np.abs(result("--ground-force --trust-force") - expected).max() < 2e-5 * expected.max()


@pytest.mark.parametrize("grouping", ["", "--stack 4", "--stack source"])
def test_three_vibrators_separate_with_crosstalk_under_50_db(grouping):
    points = [coded_shots(CODES, EARTHS, seed) for seed in range(2)]
    records, forces = (np.concatenate(part) for part in zip(*points, strict=True))
    save_shots(records, forces, [1] * 4 + [2] * 4)
    file, _ = run(f"--ground-force --separate {grouping}", "out.sgy")
    assert_close(file.samples, flat([separated(*point) for point in points]), 2e-5)
    ideal = correlated([[[echoes(PILOT, *events) for events in earth] for earth in EARTHS]] * 2)
    assert decibels(file.samples - flat(ideal), ideal) < -50
    assert [field(h, 9, "i") for h in file.headers[::2]] == [11, 12, 13, 15, 16, 17]
    assert [field(h, 13, "i") for h in file.headers] == [5, 6] * 6


def test_the_recorded_references_may_have_the_coded_phases():
    records, forces = coded_shots(CODES, EARTHS)
    rows = [
        [echoes(signal, (0, 1)) for signal in [sweep(codes[1]), *own]] + list(record)
        for codes, record, own in zip(CODES, records, forces, strict=True)
    ]
    fields = fields_of(range(11, 15), 6, {0: 6, 1: 20, 2: 20, 3: 20})
    save("in.sgy", segy_bytes(flat(rows), fields=fields))
    np.save("pilot.npy", PILOT)
    refused(f"{JOB} --sweep pilot.npy", "180 degrees")
    traces = result("--ground-force --separate --stack 4 --sweep pilot.npy")
    assert_close(traces, flat(separated(records, forces)), 2e-5)


def test_a_spiky_trace_counts_once_for_all_vibrators():
    records, forces = coded_shots(CODES, EARTHS)
    records[1, 0, 3000] = 500
    save_shots(records, forces)
    assert says(run("--ground-force --separate --despike")[1], "Spikes", " 1 trace")


@pytest.mark.parametrize("value", [0, 3])
def test_a_receiver_that_is_dead_or_stuck_in_one_sweep_cannot_be_separated(value):
    records, forces = coded_shots(CODES, EARTHS)
    expected = separated(records, forces)
    records[3, 0] = value
    save_shots(records, forces)
    traces, messages = run("--ground-force --separate")
    assert not traces[::2].any() and says(messages, "Dead", "3 traces")
    assert_close(traces[1::2], expected[:, 1], 2e-5)


@pytest.mark.parametrize(
    ("codes", "phrase"),
    [
        ([[0, 0, 0]] * 4, "phase code"),
        ([[0, 180, 0], [90, 270, 0], [0, 180, 180], [180, 0, 0]], "phase code"),
        (CODES[:2], "--stack N"),
    ],
)
def test_codes_that_cannot_separate_name_the_shot(codes, phrase):
    good, bad = coded_shots(CODES, EARTHS), coded_shots(codes, EARTHS)
    save_shots([*good[0], *bad[0]], [*good[1], *bad[1]], [1] * 4 + [2] * len(codes))
    refused(f"{JOB} --ground-force --separate", "shot 15", phrase)
    assert_close(result("--ground-force --separate --skip-bad-shots"), flat(separated(*good)), 2e-5)


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        ("--hum 5000", "Hz"),
        ("--hum 0.05", "Hz"),
        ("--band 10:5:60:70", "rises"),
        ("--band 5:10:600:700", "250 Hz"),
        ("--band 0.005:0.01:0.06:0.07", "--band"),
        ("--band 150:160:200:210", "energy"),
        ("--resample 0.004", "milliseconds"),
        ("--resample 4000", "milliseconds"),
        ("--resample 3", "multiple"),
        ("--resample 200", "energy"),
        ("--ground-force --force-floor 5", "fraction"),
        ("--separate", "--ground-force"),
        ("--ground-force --separate --stack 2 --diversity", "--diversity"),
        ("--ground-force --separate --scale coefficient", "coefficient"),
        ("--ground-force --scale coefficient", "coefficient"),
    ],
)
def test_absurd_values_are_refused(flags, phrase):
    save_shots([CLEAN], [[FORCE]])
    refused(f"{JOB} {flags}", phrase, status=2)


@pytest.mark.parametrize("flags", JOBS)
def test_any_threads_and_a_pipe_give_the_same_bytes(flags):
    save_busy_survey(flags)
    outputs = [
        lagwise(f"correlate in.sgy {flags} --device cpu --threads {n} -o -").stdout for n in (1, 3)
    ]
    piped = lagwise(f"correlate - {flags} --device cpu -o -", input=Path("in.sgy").read_bytes())
    assert outputs[0] == outputs[1] and outputs[0][3600:] == piped.stdout[3600:]


@pytest.mark.parametrize("flags", [*JOBS, "--resample 4 --decon 0.1 --scale coefficient"])
def test_the_gpu_agrees_with_the_cpu(flags, gpu):
    save_busy_survey(flags)
    tolerance = 1e-3 if "decon" in flags else 2e-5  # the operator amplifies rounding
    assert_close(result(f"{flags} --device cuda"), result(f"{flags} --device cpu"), tolerance)


def test_the_gpu_filters_without_a_pilot(gpu):
    save_shots([CLEAN])
    for device in ("cpu", "cuda"):
        lagwise(
            f"decon in.sgy --length 0.02 --prewhitening 0.1 --band 5:10:60:70 --resample 4 "
            f"--device {device} -o {device}.npy"
        )
    assert_close(np.load("cuda.npy"), np.load("cpu.npy"), 1e-4)
