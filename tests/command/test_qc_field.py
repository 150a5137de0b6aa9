"""What an observer asks of the page: the pilots, the vibrators, the channels and several shots."""

import csv
import re
from pathlib import Path

import numpy as np
import pytest
import scipy.signal
import test_mpi
from harness import lagwise, noise, outside, peak_megabytes, save, says, segy_bytes
from qc_page import read, shots

CHANNELS, SWEEP, RECORD = 24, 2000, 2500
TIME = np.arange(RECORD) * 0.002
JOB = "correlate in.sgy -o out.sgy --listen 1 --qc page.html --overwrite --device cpu "


def sweep(degrees=0, force=1, second=0.0, top=60):
    """From 10 Hz in 4 s."""
    angle = 2 * np.pi * (10 * TIME + (top - 10) / 8 * TIME**2) + np.radians(degrees)
    taper = np.pad(scipy.signal.windows.tukey(SWEEP, 0.1), (0, RECORD - SWEEP))
    return force * taper * (np.sin(angle) + second * np.sin(2 * angle))


def ground(seed=0, channels=CHANNELS):
    arrivals = [np.roll(sweep(), 20 + 5 * abs(channel - 12)) for channel in range(channels)]
    return arrivals + 0.3 * noise(channels, RECORD, seed=seed)


def survey(auxiliary, count=12):
    """`auxiliary(shot)` gives the codes and the traces that follow a shot's channels."""
    traces, fields = [], []
    for shot in range(101, 101 + count):
        own = [(1, trace) for trace in ground(shot)] + auxiliary(shot)
        traces += [trace for _, trace in own]
        for header, (code, _) in zip(shots(1, len(own), shot), own, strict=True):
            fields.append(header | {29: code, 17: ("i", (shot + 1) // 2)})
    save("in.sgy", segy_bytes(traces, fields=fields))
    np.save("pilot.npy", sweep()[:SWEEP])


FAULTS = {104: {"degrees": -25}, 107: {"second": 0.45}, 110: {"force": 500}}


def two_vibrators(shot):
    sound = {"degrees": 2, "force": 1000, "second": 0.1}
    return [(21, sweep()), (20, sweep(**sound)), (20, sweep(**sound | FAULTS.get(shot, {})))]


def headline(page):
    """The text of each tile that raises an alarm."""
    tiles = page.all("div", "tiles")[0]
    return [tile.text for style in ("warn", "bad") for tile in tiles.all("div", style)]


def views(page):
    return [label.text for label in page.all("label") if "view" in label.attributes["for"]]


def log_rows():
    with open("log.csv", newline="") as file:
        return {int(row["shot"]): row for row in csv.DictReader(file)}


@pytest.mark.parametrize("pilot", ["", "--sweep pilot.npy"])
def test_the_worst_vibrators_are_named_drawn_and_logged(pilot):
    survey(two_vibrators)
    lagwise(JOB + pilot)
    page = read()
    (alarm,) = headline(page)
    assert says(alarm, "3 of 24", "Shot 104", "vibrator 2", "phase")
    assert [row[:3] + row[4:5] + row[6:] for row in page["worst-vibrators"].rows()[1:]] == [
        ["104", "2", "27", "100%", "Out of phase"],
        ["110", "2", "27", "50%", "Weak"],
        ["107", "2", "27", "100%", "Distorted"],
    ]
    for name, usual, shot, value in (
        ("phase", 2, 104, 25),
        ("force", 100, 110, 50),
        ("distortion", 10, 107, 45),
    ):
        assert page[f"vibrator-{name}"].curve("vibrator1")[1] == pytest.approx(usual, abs=0.4)
        numbers, values = page[f"vibrator-{name}"].curve("vibrator2")
        assert values == pytest.approx(np.where(np.rint(numbers) == shot, value, usual), abs=0.4)
        assert f"{shot} (worst {name})" in views(page)
    assert page["sweep-phase"].curve("vibrator2")[1] == pytest.approx(-25, abs=0.5)
    assert "shot 104" in page["shot-before-2"].text and "shot 104" in page["shot-after-2"].text
    assert says(page["auxiliary-2"].text, "Trace 108, channel 27", "code 20")
    assert "in 12 shots" in page.text

    # The picture of the distorted force has its two lines, and nothing between them.
    picture = page["sweep-frequency-time-3"]
    darkness = 765 - picture.pixels("power").sum(axis=2)
    hertz = picture.axis("side", (np.arange(len(darkness)) + 0.5) / len(darkness))
    at_two_seconds = darkness[:, darkness.shape[1] * 2 // 5]
    peaks = scipy.signal.find_peaks(at_two_seconds, prominence=200)[0]
    assert hertz[peaks] == pytest.approx([70, 35], abs=1)

    lagwise("correlate in.sgy -o plain.sgy --listen 1 --device cpu --shot-log log.csv " + pilot)
    assert Path("plain.sgy").read_bytes() == Path("out.sgy").read_bytes()
    rows = log_rows()
    for shot, column, value in (
        (101, "phase_mean_degrees", 2),
        (104, "phase_mean_degrees", 13.5),
        (104, "phase_peak_degrees", 25),
        (107, "distortion_mean_percent", 27.5),
        (107, "distortion_peak_percent", 45),
        (110, "force_peak", 1000),
    ):
        assert float(rows[shot]["vibrator_" + column]) == pytest.approx(value, rel=0.03)
    means = [float(rows[shot]["vibrator_force_mean"]) for shot in (110, 101)]
    assert means[0] / means[1] == pytest.approx(0.75, abs=0.001)


def test_a_stack_shows_its_worst_record_and_the_page_never_depends_on_threads_or_a_pipe():
    survey(two_vibrators)
    job = JOB + "--sweep pilot.npy --stack 2 --drop-aux "
    pages = []
    for threads in (1, 5):
        lagwise(job + f"--threads {threads}")
        pages.append(Path("page.html").read_text().split("<div id='run'>")[0])
    assert pages[0] == pages[1]
    page = read()
    assert "shot 104" in page["shot-before-2"].text and "24 traces" in page["shot-before-2"].text
    assert "shot 103" in page["shot-after-2"].text
    lagwise(job.replace("in.sgy", "- --input-type segy"), input=Path("in.sgy").read_bytes())
    for part in ("shot", "pilots", "vibrators", "traces"):
        assert read()[part] == page[part]


def test_each_force_follows_its_own_reference_and_a_dead_one_is_named():
    def fleet(shot):
        forces = [sweep(), sweep(top=45) * (shot != 102)]
        return [(6, sweep()), (21, sweep()), (21, sweep(top=45))] + [(20, each) for each in forces]

    survey(fleet, count=3)
    lagwise("convert in.sgy -o out.sgy --qc page.html")
    (alarm,) = headline(read())
    assert says(alarm, "1 of 6", "Shot 102", "vibrator 2", "force")


@pytest.mark.parametrize("flags", ["--flip-polarity", "--sweep-delay 3"])
def test_changing_the_pilot_puts_no_vibrator_out_of_phase(flags):
    survey(lambda _: [(20, sweep(2))], count=2)
    lagwise(JOB + f"--sweep pilot.npy --shot-log log.csv {flags}")
    assert not headline(read())
    assert float(log_rows()[101]["vibrator_phase_mean_degrees"]) == pytest.approx(2, abs=0.2)


@pytest.mark.parametrize("place", ["--force-channel 25", "--force-file forces.sgy"])
def test_the_forces_that_the_user_names_are_measured(place):
    forces = {101: sweep(2), 102: sweep(-25), 103: 0 * TIME}
    survey(lambda shot: [(1, forces[shot])], count=3)
    save("forces.sgy", segy_bytes(list(forces.values())[:2], fields=shots(2, 1, 101)))
    lagwise(JOB + f"--sweep pilot.npy --shot-log log.csv --skip-bad-shots --ground-force {place}")
    phases = [float(log_rows()[shot]["vibrator_phase_mean_degrees"]) for shot in (101, 102)]
    assert phases == pytest.approx([2, 25], abs=0.2)
    assert ["102", "Out of phase"] in [
        [row[0], row[-1]] for row in read()["worst-vibrators"].rows()
    ]


def test_coded_phases_are_no_fault_where_the_job_separates_them():
    survey(lambda shot: [(21, sweep()), (20, sweep()), (20, sweep(180 * (shot % 2)))], count=4)
    pages = []
    for threads in (1, 4):
        lagwise(JOB + f"--ground-force --separate --resample 4 --drop-aux --threads {threads}")
        pages.append(Path("page.html").read_text().split("<div id='run'>")[0])
    assert pages[0] == pages[1]
    page = read()
    assert not headline(page) and "coded" in page["vibrators"].text
    assert "108 → 96" in page.text and "at 2 → 4 ms" in page.text
    assert page["shot-after"].axis("side", 1) == pytest.approx(1.002, abs=1e-3)
    lagwise(JOB)
    assert says(headline(read())[0], "2 of 8", "Vibrator")


def test_a_pseudo_random_pilot_claims_no_distortion():
    band = scipy.signal.butter(6, [10, 60], "bandpass", fs=500, output="sos")
    pilot = np.pad(scipy.signal.sosfilt(band, noise(SWEEP)), (0, RECORD - SWEEP))
    survey(lambda _: [(21, pilot), (20, 7 * pilot)], count=2)
    lagwise(JOB + "--shot-log log.csv")
    page = read()
    assert not headline(page) and "Distortion cannot be measured" in page["vibrators"].text
    row = log_rows()[101]
    assert row["vibrator_phase_peak_degrees"] == "0.0"
    assert row["vibrator_distortion_mean_percent"] == ""


@pytest.mark.parametrize("flag", ["--trust-pilot", "--skip-bad-shots"])
def test_pilots_that_are_not_the_sweep_are_named(flag):
    other = {103: np.roll(sweep(), 10), 106: sweep(90), 109: sweep(top=40)}
    survey(lambda shot: [(21, other.get(shot, sweep()))])
    lagwise(JOB + "--sweep pilot.npy " + flag)
    page = read()
    (alarm,) = headline(page)
    assert says(alarm, "3 of 12", "Pilots", "shot 109")
    rows = {row[0]: row[1:] for row in page["worst-pilots"].rows()}
    assert rows["103"][1] == "+20.00 ms" and float(rows["109"][0]) < 0.5
    numbers, degrees = page["pilot-phase"].curve("vibrator1")
    assert np.abs(degrees[np.rint(numbers) == 106]) == pytest.approx(90, abs=1)
    assert ("109 (worst pilot)" in views(page)) == (flag == "--trust-pilot")


def test_dropouts_harmonic_hum_and_bursts_are_named_but_padding_and_wavelets_are_not():
    traces = ground(channels=40)
    traces[5, 1250:] = 0
    traces[10] += 3 * np.sin(2 * np.pi * 150.2 * TIME)
    traces[15, 1000:1005] += 100
    traces[20, [1000, 1010]] += [100, -90]
    squares = (np.pi * np.arange(20, 80, 1.5)[:, None] * (TIME - 1)) ** 2
    wavelets = (1 - 2 * squares) * np.exp(-squares) + 1e-4 * noise(40, RECORD)
    padded = ground(channels=40) * (TIME < 2.5)
    save("in.sgy", segy_bytes([*traces, *wavelets, *padded], fields=shots(3, 40)))
    lagwise("info in.sgy --qc page.html")
    rows = read()["suspects"].rows()[1:]
    assert sorted((row[0], row[1], row[2]) for row in rows) == [
        ("Channel 11", "Humming", "1"),
        ("Channel 16", "Spiky", "1"),
        ("Channel 21", "Spiky", "1"),
        ("Channel 6", "Stuck", "1"),
    ]
    assert "150 Hz" in rows[-1][3]


def test_every_kind_of_bad_channel_is_named_on_any_thread_count():
    traces = np.array([ground(shot, 60) for shot in range(3)])
    traces[:, 3] = 0.25
    traces[:, 8, 1000:] = traces[:, 8, 1000:1001]
    traces[:, 14] = traces[:, 14].clip(-0.9, 0.9)
    traces[1, 20, 700] = 40
    traces[:, 26] += np.sin(2 * np.pi * 60.15 * TIME)
    traces[:, 33:35] *= 10
    traces[:, 45] = traces[:, 45] / 30 + 5
    traces[:2, 59] *= 10
    save("in.sgy", segy_bytes(traces.reshape(-1, RECORD), fields=shots(3, 60)))
    pages = []
    for threads in (1, 6):
        lagwise(f"info in.sgy --qc page.html --overwrite --threads {threads}")
        pages.append(Path("page.html").read_text().split("<div id='run'>")[0])
    assert pages[0] == pages[1]
    page = read()
    rows = page["suspects"].rows()[1:]
    assert sorted((int(row[0].split()[1]), row[1], int(row[2])) for row in rows) == [
        (4, "Stuck", 3),
        (9, "Stuck", 3),
        (15, "Clipped", 3),
        (21, "Spiky", 1),
        (27, "Humming", 3),
        (34, "Strong", 3),
        (35, "Strong", 3),
        (46, "Weak", 3),
        (60, "Strong", 2),
    ]
    assert "60 Hz" in page["suspects"].text and rows[-1][4:] == ["2", "81"]
    assert "Spiky: trace 81, shot 2, channel 21" in page["suspect-traces"].text
    assert headline(page)[0].startswith("9Suspect channels")


@pytest.mark.parametrize("has_offsets", [True, False])
@pytest.mark.parametrize("dtype", ["f4", "i4"])
def test_a_clean_survey_with_strong_near_offsets_raises_no_alarm(has_offsets, dtype):
    """Two lines of three components. The source passes within a metre of some receivers."""
    traces, fields = [], []
    for shot, source in enumerate([-30, 1, 190, 262, 451, 474]):
        for channel in range(120):
            metres = np.hypot(channel // 3 % 20 * 25 - source, channel // 60 * 400)
            signal = np.roll(sweep(), int(metres / 4)) * 2e6 / metres**1.5 * 8.0 ** -(channel % 3)
            traces.append(np.rint(signal + 2 * noise(RECORD, seed=len(traces))))
            fields.append(
                {9: ("i", shot + 1), 13: ("i", channel + 1), 29: 12 + channel % 3}
                | {37: ("i", int(metres) * has_offsets)}
            )
    save("in.sgy", segy_bytes(traces, fields=fields, dtype=dtype))
    lagwise("info in.sgy --qc page.html")
    assert not headline(read())


def test_a_field_record_has_only_its_one_weak_channel():
    lagwise("info --qc page.html", outside("field/ozdata16.su"))
    assert [row[:2] for row in read()["suspects"].rows()[1:]] == [["Channel 2", "Weak"]]


def test_a_node_is_not_compared_with_itself():
    lagwise("info --qc page.html", outside("recorders/segd/smartsolo_6min.segd"))
    assert not headline(read())


def test_the_demo_has_its_loud_channel_in_the_headline():
    lagwise("demo .")
    page = read("qc.html")
    assert says(headline(page)[1], "channel 167", "50 Hz")
    assert len(views(page)) > 1


def test_a_long_raw_record_shows_its_envelope_and_its_start():
    pilot = scipy.signal.chirp(np.arange(7000) * 0.002, 8, 14, 80)
    traces = 0.01 * noise(CHANNELS, 9001)
    for channel in range(CHANNELS):
        traces[channel, 30 * channel :][:7000] += pilot / (1 + channel)
    np.save("pilot.npy", pilot)
    save("in.sgy", segy_bytes(traces, fields=shots(1, CHANNELS)))
    lagwise(JOB + "--sweep pilot.npy")
    page = read()

    def darkness(channel, start, end):
        times, colours = page["shot-before"].trace(channel, "unbalanced")
        return 1 - colours[(times > start) & (times < end)].mean() / 255

    assert darkness(1, 2, 13) > darkness(10, 2, 13) + 0.3 > darkness(1, 15, 18) + 0.5
    times, colours = page["start-before"].trace(5)
    assert times == pytest.approx(np.arange(1000) * 0.002, abs=1e-4)
    assert np.corrcoef(colours[:, 0], traces[4, :1000])[0, 1] < -0.99


@pytest.mark.parametrize("flags", ["--drop-aux", "--stack 2", "--omit-records 101"])
def test_the_output_side_counts_the_output_s_traces(flags):
    survey(lambda _: [(21, sweep())], count=4)
    lagwise(JOB + "--sweep pilot.npy " + flags)
    output = np.frombuffer(Path("out.sgy").read_bytes(), ">i4", offset=3600).reshape(-1, 60 + 501)
    page = read()
    rows = page["traces-after"].rows()[1:]
    assert len(rows) == 5
    for _, number, shot, channel, _ in rows:
        assert list(output[int(number) - 1, 2:4]) == [int(shot), int(channel)]
    assert page["levels-after"].axis("bottom", 1) == pytest.approx(len(output), abs=1.6)


def test_the_shot_with_the_most_bad_traces_is_drawn():
    traces = np.array([ground(shot) for shot in range(30)])
    traces[4, 3] = 0
    traces[16, [2, 9, 17], 1200] = 100
    traces[16, 20, 5] = np.nan
    save("in.sgy", segy_bytes(traces.reshape(-1, RECORD), fields=shots(30, CHANNELS)))
    lagwise("info in.sgy --qc page.html")
    page = read()
    assert "17 (4 of 24), 5 (1 of 24)." in page["channels"].text
    shot = page[f"shot-after-{views(page).index('17 (worst channels)') + 1}"]
    assert shot.times_of((0, 0, 0), 10) == pytest.approx(2.4, abs=0.04)
    assert not shot.times_of((0, 0, 0), 11).size


@test_mpi.pytestmark[0]
@test_mpi.pytestmark[1]
@pytest.mark.parametrize("auxiliary", [two_vibrators, lambda _: [(4, sweep())]])
def test_ranks_make_the_page_of_one_process(auxiliary):
    survey(auxiliary, count=11)
    content = np.frombuffer(Path("in.sgy").read_bytes(), ">f4").copy()
    samples = content[900:].reshape(11, -1, 60 + RECORD)[:, :, 60:]
    samples[:, 15] *= 20
    samples[3, [1, 22], 99] = 100  # Without references, this shot is split between two ranks.
    save("in.sgy", content.tobytes())
    job = JOB + "--sweep pilot.npy --drop-aux"
    lagwise(job)
    single = Path("page.html").read_text().split("<div id='run'>")[0]
    assert ["Channel 16", "Strong", "11"] in [row[:3] for row in read()["suspects"].rows()]
    test_mpi.run(test_mpi.words_for(3, job))
    assert Path("page.html").read_text().split("<div id='run'>")[0] == single


def test_memory_does_not_grow_with_the_survey():
    survey(two_vibrators)
    # With more threads, the chunks under way depend on how the system schedules them.
    job = JOB.replace("out.sgy", "/dev/null --output-type su") + "--sweep pilot.npy --threads 1"
    few, many = (peak_megabytes(job.replace("in.sgy", "in.sgy " * n)) for n in (5, 80))
    assert many < few + 8
    assert re.search(r"240 of 1,920", read().text)
