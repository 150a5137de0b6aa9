"""Only sweeps of one source point, at one receiver, are summed."""

import os

import numpy as np
import pytest
from harness import exact, field, lagwise, load, noise, refused
from surveys import assert_close, assert_events, chirp, diversity_weights, placed, save_survey

SWEEP = chirp()
JOB = "correlate in.sgy --scale energy --drop-aux --overwrite -o out.npy "
FROM_FILE = JOB + "--sweep sweep.npy "


@pytest.fixture(autouse=True)
def sweep_file(in_empty_folder):
    np.save("sweep.npy", SWEEP)


def sweeps_at(*points, positions=(17, 73)):
    """Three receivers, whose events tell the point."""
    return [
        [
            (
                1,
                placed(SWEEP, 100 * point),
                {81: ("i", x)} | dict.fromkeys(positions, ("i", 50 * point)),
            )
            for x in (10, 20, 30)
        ]
        for point in points
    ]


def header_fields(flags, position, code="h"):
    lagwise(FROM_FILE.replace("out.npy", "out.sgy") + flags)
    return [field(header, position, code) for header in load("out.sgy").headers]


@pytest.mark.parametrize("positions", [[17], [73], [17, 73]])
@pytest.mark.parametrize("points", [(1, 2, 1, 2), (1, 1, 1, 2, 2, 2, 2, 3)])
def test_the_point_may_not_change_in_a_stack(points, positions):
    save_survey(sweeps_at(*points, positions=positions))
    refused(FROM_FILE + "--stack 4", "source point", "--stack source", "--mix-points")
    lagwise(FROM_FILE + "--stack source")
    assert_events(np.repeat(sorted(set(points)), 3) * 100)
    lagwise(FROM_FILE + "--stack 4 --mix-points")
    assert np.load("out.npy")[0, 100] == pytest.approx(points[:4].count(1) / 4, abs=0.01)


def test_a_missing_trace_lowers_the_fold():
    records = sweeps_at(1, 2, 1, 2, 1, 3, 2, 2, 3)
    del records[2][1]
    save_survey(records)
    lagwise(FROM_FILE + "--stack source")
    assert_events([100] * 3 + [200] * 3 + [300] * 3)
    assert header_fields("--stack source", 31) == [3, 2, 3, 4, 4, 4, 2, 2, 2]


def test_skipping_a_points_first_record_keeps_the_files_of_later_points():
    for shot, point in enumerate((1, 2, 1, 2)):
        pilot = placed(SWEEP) * (shot > 0)
        traces = [(6, pilot), (1, placed(SWEEP, 100 * point))]
        save_survey([traces], more={9: ("i", shot + 1), 17: ("i", point)})
        os.rename("in.sgy", f"{shot}.sgy")
    job = JOB.replace("in.sgy", "0.sgy 1.sgy 2.sgy 3.sgy")
    lagwise(job + "--stack source --skip-bad-shots --threads 1")
    assert_events([100, 200])


@pytest.mark.parametrize(("code", "value"), [(1, 0), (1, 7), (2, 0)])
def test_a_flat_trace_gives_neither_samples_nor_header(code, value):
    save_survey([[(code, np.full(1500, value))], [(1, placed(SWEEP, 300), {37: ("i", 70)})]])
    lagwise(FROM_FILE + "--stack 2")
    assert_events([300])
    assert header_fields("--stack 2", 31) == [1] and header_fields("--stack 2", 37, "i") == [70]


def response(kind):
    if kind == "one event":
        return placed([1], 300, 500)
    return noise(500) / np.sqrt(500)


def save_sweeps(kind, rotates, spoil, noises):
    """`spoil` changes the list of signals. Returns each record's clean correlation."""
    pilots = [chirp(phase=90 * i * rotates) for i in range(len(noises))]
    signals = [np.convolve(pilot, response(kind)) for pilot in pilots]
    clean = exact(signals[0], pilots[0])[0] / np.sum(SWEEP**2)
    spoil(signals)
    traces = signals + np.array(noises)[:, None] * noise(len(noises), 1500)
    save_survey([[(6, placed(p)), (1, trace)] for p, trace in zip(pilots, traces, strict=True)])
    return clean


def diversity_stack(count):
    run = lagwise(JOB + f"--stack {count} --diversity --diversity-window 0.25 --lags 0:499")
    return np.load("out.npy")[0], run.stderr


@pytest.mark.parametrize("kind", ["one event", "many events"])
@pytest.mark.parametrize("rotates", [False, True])
@pytest.mark.parametrize(("count", "bad"), [(2, [0]), (4, [2]), (4, [0, 3]), (3, [1, 2])])
@pytest.mark.parametrize(("stop", "gain"), [(0, 0), (0, 0.1), (750, 0)])
def test_a_misfire_does_not_win_by_being_quiet(kind, rotates, count, bad, stop, gain):
    def spoil(signals):
        for record in bad:
            signals[record][stop:] *= gain

    clean = save_sweeps(kind, rotates, spoil, [0.05] * count)
    result, messages = diversity_stack(count)
    assert np.linalg.norm(result - clean) < 0.2 * np.linalg.norm(clean)
    assert "no sweep" in messages


@pytest.mark.parametrize("count", [2, 4])
def test_an_open_channel_does_not_win_over_a_signal_in_noise(count):
    save_sweeps(
        "one event", True, lambda signals: signals[1].fill(0), [1.5, 1e-3, 1.5, 1.5][:count]
    )
    assert diversity_stack(count)[0][300] == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("kind", ["one event", "many events"])
@pytest.mark.parametrize("rotates", [False, True])
@pytest.mark.parametrize("count", [2, 4])
@pytest.mark.parametrize("cause", ["hiss", "faint hiss", "hum", "a truck", "wind", "another fleet"])
def test_one_quiet_record_among_noisy_ones_still_wins(kind, rotates, count, cause):
    times = np.arange(1500) * 0.002
    band = np.convolve(noise(1539), np.hanning(40) * np.cos(0.5 * np.arange(40)), "valid")
    added = {
        "hiss": lambda i: 20 * noise(1500, seed=i),
        "faint hiss": lambda i: 1.5 * noise(1500, seed=i),
        "hum": lambda i: 20 * np.sin(2 * np.pi * 50 * times + i),
        "a truck": lambda i: 50 * placed(np.hanning(300) * np.sin(0.5 * np.arange(300) + i), 600),
        "wind": lambda i: 5 * np.roll(band, 100 * i),
        "another fleet": lambda i: 10 * placed(SWEEP[::-1], 100 * i),
    }[cause]

    def spoil(signals):
        for record in range(1, count):
            signals[record] += added(record)

    clean = save_sweeps(kind, rotates, spoil, [0.05] * count)
    result, messages = diversity_stack(count)
    assert np.linalg.norm(result - clean) < 0.3 * np.linalg.norm(clean)
    assert "no sweep" not in messages


def test_a_bias_is_no_noise():
    records = 50 + placed(SWEEP, 300) + [[[0.1]], [[0.1]], [[20]], [[0.1]]] * noise(4, 1, 1500)
    save_survey([[(1, record[0])] for record in records])
    lagwise(FROM_FILE + "--stack 4 --diversity")
    expected = exact((records * diversity_weights(records, 250)).sum(0), SWEEP) / np.sum(SWEEP**2)
    assert_close(np.load("out.npy"), expected, 1e-4)
    assert expected[0, :200].std() < 0.05


def test_a_skipped_first_record_does_not_close_the_other_point_s_files():
    names = [f"{shot}.sgy" for shot in range(1, 7)]
    for shot, name in enumerate(names, 1):
        point = 2 - shot % 2
        record = [(6, placed(SWEEP) * (shot > 1)), (1, placed(SWEEP, 100 * point))]
        save_survey([record], {9: ("i", shot), 17: ("i", point)})
        os.rename("in.sgy", name)
    lagwise(JOB.replace("in.sgy", " ".join(names)) + "--stack source --skip-bad-shots --threads 1")
    assert_events([100, 200])


def test_a_stale_point_in_a_record_s_first_trace():
    records = sweeps_at(1, 1, 2, 2, positions=[17])
    records[2][0][2][17] = ("i", 50)
    save_survey(records)
    refused(FROM_FILE + "--stack source", "shot 3", "stale")


@pytest.mark.parametrize("places", [(1000, 1001, 2000, 2001), (50, 50, 100, 101, 150, 150, 200)])
def test_places_that_wander_are_not_taken_for_points(places):
    save_survey([[(1, placed(SWEEP, 100), {73: ("i", x)})] for x in places])
    refused(FROM_FILE + "--stack source", "--mix-points")


def test_offsets_show_a_roll_but_allow_a_move_up():
    def save(step):
        rows = [[{37: ("i", 25 * k + step * i)} for k in (1, 2, 3)] for i in (0, 1)]
        records = [[(1, placed(SWEEP, 100), own) for own in row] for row in rows]
        save_survey(records, {17: ("i", 1)})

    save(25)
    refused(FROM_FILE + "--stack 2", "receivers")
    save(4)
    lagwise(FROM_FILE + "--stack 2")
    assert_events([100] * 3)


def test_omitted_records_may_not_put_stacks_out_of_step():
    save_survey([[(1, placed(SWEEP, 100 * (1 + shot // 2)))] for shot in range(8)])
    refused(FROM_FILE + "--stack 2 --omit-records 4,7", "--mix-points")
    lagwise(FROM_FILE + "--stack 2 --omit-records 3,4")
    assert_events([100, 300, 400])


def test_a_huge_record_in_a_pipe_is_stacked_whole():
    trace = placed(SWEEP, 100, 30_000)
    save_survey([[(1, trace * level)] * 220 for level in (1, 3)], {17: ("i", 1)})
    with open("in.sgy", "rb") as file:
        piped = FROM_FILE.replace("in.sgy", "- --input-type segy")
        lagwise(piped + "--stack 2 --lags 0:200", input=file.read())
    assert np.load("out.npy")[:, 100] == pytest.approx([2] * 220, abs=1e-4)


def test_forces_show_a_wrong_pilot_or_rotated_phases():
    def save(*sweeps):
        save_survey([[(20, placed(s)), (1, placed(s, 100))] for s in sweeps], {17: ("i", 1)})

    save(SWEEP[::-1], SWEEP[::-1])
    refused(FROM_FILE + "--stack 2", "ground force", "likeness")
    save(SWEEP, -SWEEP)
    refused(FROM_FILE + "--stack 2", "shot 2", "phase", "degrees")
    save(-SWEEP, -SWEEP)
    lagwise(FROM_FILE + "--stack 2")
    assert np.load("out.npy")[:, 100] == pytest.approx([-1], abs=1e-4)


def test_a_source_may_move_up_within_a_patch_of_receivers():
    def record(x):
        spread = [(25 * k - x, 100 * line) for line in range(3) for k in range(1, 51)]
        return [(1, placed(SWEEP, 100), {37: ("i", round(np.hypot(*at)))}) for at in spread]

    save_survey([record(0), record(5)], {17: ("i", 1)})
    lagwise(FROM_FILE + "--stack 2")
    assert_events([100] * 150)


def test_a_lone_sweep_among_two_fleets_points():
    places = [1000, 5000, 1000, 5000, 1050, 5050, 1050, 5050, 1100, 5100, 5100]
    save_survey([[(1, placed(SWEEP, 100), {73: ("i", x)})] for x in places])
    assert header_fields("--stack source", 31) == [2, 2, 2, 2, 1, 2]


def test_a_source_at_the_origin_is_a_point_unless_its_coordinates_may_be_blank():
    def save_line(places, offset=0):
        shared = {81: ("i", 300), 37: ("i", offset)}
        save_survey([[(1, placed(SWEEP, 100), shared | {73: ("i", x)})] for x in places])

    save_line([0, 0, 50, 50, 100, 100])
    assert header_fields("--stack source", 31) == [2, 2, 2]
    save_line([0, 0, 0, 500, 500], offset=300)
    assert header_fields("--stack source", 31) == [3, 2]
    os.remove("out.sgy")
    for places, offset in [
        ([50, 0, 0, 100, 150, 150], 0),
        ([0, 50, 50, 0, 100, 100], 0),
        ([0, 0, 50, 50, 100, 100], 250),
        ([0, 0, 500_000, 500_000, 500_050, 500_050], 300),
        ([0, 0, 0, 0], 300),
    ]:
        save_line(places, offset)
        refused(FROM_FILE + "--stack source", "source point", "--stack N")


def test_a_copy_has_most_of_a_records_traces_but_may_be_padded_with_zeros():
    def record(seed, time_break):
        geophones = [np.r_[noise(seed + 1, 1400)[seed] + k, np.zeros(100)] for k in range(3)]
        return [(1, samples, {9: ("i", 7), 17: ("i", 1)}) for samples in [*geophones, time_break]]

    breaks = noise(2, 1500)
    save_survey([record(seed, breaks[seed % 2]) for seed in range(4)])
    assert header_fields("--stack source --lags 0:9", 31) == [4] * 4
    save_survey([record(seed, breaks[0]) for seed in (0, 1, 0)])
    refused(FROM_FILE + "--stack source --lags 0:9", "copy", "--skip-bad-shots")


def test_numbers_may_restart_in_each_stack():
    save_survey([[(1, placed(SWEEP, 100), {9: ("i", n)})] for n in (1, 2, 3, 1, 2, 3)])
    assert header_fields("--stack 3", 31) == [3, 3]


def test_one_pilot_serves_a_number_whatever_the_spare_ones():
    save_survey([[(6, SWEEP, {9: ("i", n)})] for n in (1, 2, 9, 9)])
    os.rename("in.sgy", "pilots.sgy")
    save_survey([[(1, placed(SWEEP, 100 * n), {9: ("i", n)})] * 3 for n in (1, 1, 2, 2)])
    lagwise(JOB + "--sweep pilots.sgy --stack 2")
    assert_events([100] * 3 + [200] * 3)


def test_large_records_that_share_a_number_while_the_spread_rolls():
    def record(shot, roll):
        shared = {9: ("i", shot), 17: ("i", shot)}
        places = 25 * (np.arange(1, 71) + roll)
        return [(1, placed(SWEEP, 100 * shot), shared | {81: ("i", int(x))}) for x in places]

    save_survey([record(1, 0), record(2, 0), record(2, 1)])
    assert header_fields("--stack source", 31) == [1] * 71 + [2] * 69 + [1]
