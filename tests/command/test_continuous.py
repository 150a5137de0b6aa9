"""Shots that are cut from continuous records."""

import csv
import os
import resource
from pathlib import Path

import numpy as np
import pytest
from harness import (
    exact,
    field,
    lagwise,
    load,
    noise,
    outside,
    peak_megabytes,
    refused,
    save,
    says,
    segy_bytes,
)
from nodes import (
    INTERVAL,
    SWEEP,
    expected,
    iso,
    recorded,
    save_miniseed,
    save_pieces,
    save_shots,
    slices,
)

CUT = "convert nodes.sgy --shots shots.csv --length 1 -o out.sgy"
CORRELATE = "correlate nodes.sgy --shots shots.csv --sweep pilot.npy --listen 0.5 -o out.sgy"
TIMES = [1.25, 3.0007, 0.500001, 6.123456]
RECEIVERS = [3, 7, 12]


@pytest.fixture(autouse=True)
def survey(in_empty_folder):
    save_pieces("nodes.sgy", slices(RECEIVERS, 0, 10))
    save_shots(TIMES)
    np.save("pilot.npy", SWEEP)


def run(line):
    lagwise(line + " --overwrite")
    return np.array(load("out.sgy").samples)


def column(position, code="i"):
    return [field(header, position, code) for header in load("out.sgy").headers]


def scaled(position, scalar_position=71):
    scalars = np.array(column(scalar_position, "h"), float)
    return column(position) * np.where(scalars < 0, -1 / np.minimum(scalars, -1), scalars.clip(1))


def assert_cut(traces, times=TIMES, receivers=RECEIVERS):
    truth = expected(times, receivers, traces.shape[1])
    np.testing.assert_allclose(traces, truth.reshape(traces.shape), rtol=0, atol=1e-4)


def test_shots_start_at_their_instants():
    traces = run(CUT)
    assert traces.shape == (12, 501)
    assert_cut(traces)
    np.testing.assert_array_equal(traces[0], recorded(3, 0, 10).astype("f4")[625:1126])
    assert column(9) == [1] * 3 + [2] * 3 + [3] * 3 + [4] * 3
    assert column(13) == RECEIVERS * 4
    assert column(165, "h")[::3] == [1, 3, 0, 6]


def test_lag_0_is_the_shots_instant():
    truth = exact(expected(TIMES, RECEIVERS, 751).reshape(12, -1), SWEEP)
    np.testing.assert_allclose(run(CORRELATE), truth, rtol=0, atol=1e-4 * np.abs(truth).max())


def test_a_shot_just_after_the_first_sample():
    save_pieces("nodes.sgy", [(1, 0, 100 + np.sin(np.arange(503) / 10))])
    save_shots([0.0011])
    np.testing.assert_allclose(run(CUT)[0], 100 + np.sin((np.arange(501) + 0.55) / 10), atol=2e-3)


def test_receiver_gathers_stream():
    by_shot = run(CORRELATE).reshape(4, 3, -1)
    piped = lagwise(CORRELATE.replace("out.sgy", "- --gather receiver"))
    save("out.sgy", piped.stdout)
    np.testing.assert_array_equal(load("out.sgy").samples, by_shot.swapaxes(0, 1).reshape(12, -1))
    assert column(9) == [1, 2, 3, 4] * 3
    np.testing.assert_array_equal(run(CORRELATE + " --gather receiver --records 2"), by_shot[1])
    refused(CORRELATE + "2.sgy --gather receiver --stack 2", "--stack", "--gather", status=2)


@pytest.mark.parametrize("seed", range(4))
def test_pieces_join_in_any_order(seed):
    whole = run(CUT)
    random = np.random.default_rng(seed)
    pieces = slices(RECEIVERS, 0, 10, overlap=seed % 2) + slices(RECEIVERS[:2], 1, 4, length=3)
    for name, share in zip("abc", np.array_split(random.permutation(len(pieces)), 3), strict=True):
        own = [pieces[i] for i in share]
        # One instant has one value, whichever piece holds it.
        own = [(r, t, recorded(r, 0, 11)[t * 500 :][: len(x)]) for r, t, x in own]
        save_pieces(f"{name}.sgy", own)
    np.testing.assert_allclose(
        run(CUT.replace("nodes.sgy", "c.sgy a.sgy b.sgy a.sgy")), whole, atol=1e-6
    )


def test_overlaps_must_agree():
    save_pieces("other.sgy", [(7, 3, recorded(8, 3, 4))])
    refused(CUT + " other.sgy", "channel 7", "other.sgy", "2024-03-05T10:00:03Z", "disagree")


@pytest.mark.parametrize("job", [CUT, CORRELATE])
@pytest.mark.parametrize("is_marked", [False, True])
def test_a_trace_that_meets_a_gap_is_dead(job, is_marked):
    whole = run(job)
    pieces = slices(RECEIVERS, 0, 10)
    pieces[4:5] = [(*pieces[4], {29: 2})] if is_marked else []  # channel 7, from 2 to 4 s
    save_pieces("nodes.sgy", pieces)
    message = lagwise(job + " --overwrite").stderr
    dead = [1, 4] + ([7] if job == CORRELATE else [])
    whole[dead] = 0
    np.testing.assert_array_equal(load("out.sgy").samples, whole)
    assert [i for i, code in enumerate(column(29, "h")) if code == 2] == dead
    assert says(message, "gaps", f" {len(dead)} of ", "12 traces")
    assert "channel 7" in message and "channel 3" not in message


def test_missed_shots_and_idle_receivers_are_named():
    save_pieces("nodes.sgy", slices([3, 7], 0, 10) + slices([12], 100, 102))
    save_shots([1.25, 3601.5, 3.5])
    message = lagwise(CORRELATE + " --shot-log log.csv").stderr
    assert says(message, "shot(s) 2 ", "shots.csv")
    assert says(message, "channel 12", "clock")
    rows = list(csv.DictReader(Path("log.csv").read_text().splitlines()))
    assert [row["status"] for row in rows] == ["ok", "skipped", "ok"]
    assert "dead" in rows[1]["reason"]


def test_whole_seconds_are_doubted():
    assert "rounded" not in lagwise(CUT).stderr
    save_shots([1, 3])
    assert "rounded" in lagwise(CUT + " --overwrite").stderr


def test_shots_at_one_instant_need_their_own_pilots():
    save_shots([1.5, 1.5], point=[5, 6])
    refused(CUT, "line 3", "shot 1")
    save_shots([1.5, 1.5], point=[5, 6], sweep=[1, 2])
    assert_cut(run(CUT), [1.5, 1.5])


@pytest.mark.parametrize("position", [13, 81])
def test_a_receiver_whose_number_or_place_wanders(position):
    pieces = slices([3], 0, 10)
    save_pieces("nodes.sgy", [(*one, {position: ("i", i + 1)}) for i, one in enumerate(pieces)])
    refused(CUT, "nodes.sgy", "channel number")


def test_listening_needs_the_shots():
    save_miniseed("a.mseed", "N1", (0, noise(5000)))
    refused("correlate a.mseed --sweep pilot.npy --listen 1 -o out.sgy", "--shots", status=2)


@pytest.mark.parametrize("start", [0.38, 0.0003])
def test_su_keeps_the_fraction_of_a_second(start):
    save_miniseed("a.mseed", "N1", (start, recorded(3, start, start + 10).astype("f4")))
    lagwise("convert a.mseed -o a.su")
    assert_cut(run(CUT.replace("nodes.sgy", "a.su")), receivers=[3])
    lagwise("convert a.mseed -o a.sgy")
    refused("convert a.sgy -o b.su", "fraction", "SEG-Y")


def test_stations_sort_by_number_and_health_is_left_out():
    save_miniseed("0.mseed", "H", (0, noise(10)), delta=1)
    for station in (100, 9, 10):
        save_miniseed(f"{station}.mseed", f"N{station}", (0, recorded(station, 0, 9).astype("f4")))
    save("all.mseed", b"".join(Path(f"{n}.mseed").read_bytes() for n in (0, 100, 9, 10)))
    message = lagwise(CUT.replace("nodes.sgy", "all.mseed")).stderr
    assert_cut(np.array(load("out.sgy").samples), receivers=[9, 10, 100])
    assert says(message, "health", "XX.H..DPZ")


def test_degrees_beside_metres():
    save_shots([1.5], x=[327656], y=[4407742])
    save("r.csv", "channel,x,y\n3,-119.01,39.8\n7,-119.02,39.8\n12,-119.03,39.8\n")
    refused(CUT + " --receiver-coordinates r.csv", "degrees")


def test_a_table_that_misses_every_record():
    save_shots([3600.5, 3700])
    spans = ["T11:00:00.5Z to 2024-03-05T11:01:40Z", "T10:00:00Z to 2024-03-05T10:00:10Z"]
    refused(CUT, "shots.csv", *spans)


def test_inputs_that_cannot_be_cut():
    refused(CUT.replace("nodes.sgy", "-"), "pipe", status=2, input=Path("nodes.sgy").read_bytes())
    save_pieces("fine.sgy", slices([20], 0, 2), interval=1000)
    refused(CUT + " fine.sgy", "1000 us", "2000 us")
    save("nodes.sgy", segy_bytes(noise(2, 1000)))
    refused(CUT, "trace 1 of nodes.sgy", "date", "--shots")


def test_miniseed_is_timed_between_samples():
    for station, start in [(12, 0.0004), (3, -1.0), (7, 0.0013)]:
        samples = recorded(station, start, start + 10).astype("f4")
        save_miniseed(f"{station}.mseed", f"N{station:02}", (start, samples), reclen=512)
    assert_cut(run(CUT.replace("nodes.sgy", "12.mseed 3.mseed 7.mseed")))


def test_a_rate_that_is_slightly_off():
    save_miniseed("a.mseed", "N1", (0, noise(50000)))
    save_miniseed("b.mseed", "N2", (0, np.arange(50000, dtype="f4")), delta=1 / 499.99)
    job = CUT.replace("nodes.sgy", "a.mseed b.mseed")
    refused(job.replace("length 1", "length 20"), "b.mseed", "2000.04")
    refused(job + " --interval 2", "b.mseed", "2000.04", "--interval")
    save_shots([90.5])
    assert run(job)[1, 0] == pytest.approx(90.5 * 499.99, abs=0.02)


def test_a_step_of_the_clock():
    before, after = recorded(3, 0, 3.5).astype("f4"), recorded(3, 3.5008, 9.5008).astype("f4")
    save_miniseed("a.mseed", "N1", (0, before), (3.5008, after))
    traces = run(CUT.replace("nodes.sgy", "a.mseed"))
    assert column(29, "h") == [12, 2, 12, 12]
    assert_cut(traces[[0, 2, 3]], np.delete(TIMES, 1), [3])
    save_miniseed("a.mseed", "N1", (0, before), (3.4008, after))
    refused(CUT.replace("nodes.sgy", "a.mseed") + "2.sgy", "XX.N1..DPZ", "instants")
    traces = run(CUT.replace("nodes.sgy", "a.mseed --salvage"))
    assert column(29, "h") == [12, 2, 12, 12]
    assert_cut(traces[[0, 2]], TIMES[::2], [3])


@pytest.mark.parametrize("gather", ["shot", "receiver"])
def test_each_shot_names_its_pilot(gather):
    pilots = np.array([SWEEP, SWEEP[::-1], -SWEEP])
    np.save("pilot.npy", pilots)
    save_shots(TIMES, sweep=[2, 1, 3, 2])
    cut = expected(TIMES, RECEIVERS, 751)
    truth = np.array([exact(shot, pilots[i]) for shot, i in zip(cut, [1, 0, 2, 1], strict=True)])
    truth = (truth if gather == "shot" else truth.swapaxes(0, 1)).reshape(12, -1)
    np.testing.assert_allclose(run(f"{CORRELATE} --gather {gather}"), truth, atol=2e-3)
    for held in (pilots[:2], pilots[0]):
        np.save("pilot.npy", held)
        refused(f"{CORRELATE}2.sgy --gather {gather}", "shot ", "sweep ", "pilot.npy")


def test_stacks_by_source_point():
    save_shots(TIMES, point=[5, 6, 5, 6])
    single = run(CORRELATE).reshape(2, 6, -1)
    np.testing.assert_allclose(run(CORRELATE + " --stack source"), single.mean(axis=0), atol=1e-4)
    refused(CORRELATE + "2.sgy --stack 2", "point")


GPS = 1393668018  # at the start, with 18 leap seconds


@pytest.mark.parametrize(
    "text",
    [
        "shot,time\n7,2024-03-05T10:00:03.0007\n",
        "\ufeffTime ;Shot;Note\r\n2024-03-05 10:00:03,0007Z;7.0;wet, soft\r\n;;\r\n",
        "Crew 5\n\nshot\ttime (UTC)\tx\ty\n7\t2024-03-05T15:30:03.0007+05:30\t\t\n",
        'note,shot,time\n"repeat #2, late",7,2024-03-04T23:00:03.000700-1100\n',
        "shot time\n# morning\n7  20240305100003000700 # first\n",
        "shot,time,timezone\n7,2024-03-05T10:00:03.0007,UTC\n",
        "shot,time,timezone\n7,2024-03-05T11:00:03.0007+01:00,CET\n",
        f"shot,gps_seconds\n7,{GPS + 3}.0007\n",
        f"# shot gps_seconds\n{7:.18e} {GPS + 3.0007:.18e}\n",
        f"shot,time,gps_seconds\n7,2024-03-05T10:00:03,{GPS + 3}.0007\n",
    ],
)
def test_typed_tables(text):
    save("shots.csv", text)
    assert_cut(run(CUT), [3.0007])
    assert column(9) == [7] * 3


@pytest.mark.parametrize(
    ("text", "phrases"),
    [
        ("", ["titles"]),
        ("shot,time\n", ["rows"]),
        (f"shot,time (local)\n1,{iso(1)}\n", ["gps_seconds"]),
        ("shot,time\n1,05/03/2024 10:00:01\n", ["line 2", "ISO 8601"]),
        ("shot,time\n1,2024-03-05 10:00\n", ["line 2", "ISO 8601"]),
        ("shot,time\n1,2024-02-30T10:00:01\n", ["line 2", "ISO 8601"]),
        ("shot,time\n1,2024-03-05T10:00:01,25\n", ["line 2", "cells", " 2 "]),
        ("shot,gps_seconds\n1,1.39367E+09\n", ["line 2", "digits"]),
        (f"shot,time,gps_seconds\n1,{iso(1)},{GPS - 17}\n", ["line 2", "gps_seconds"]),
        (f"shot,time\n1,{iso(1)}\n1,{iso(2)}\n", ["line 3", "line 2 too"]),
        (f"shot,time\n1.5,{iso(1)}\n", ["line 2", '"1.5"']),
        (f"shot,time,sweep\n1,{iso(1)},0\n", ["line 2", "from 1"]),
        (f"shot,time,Sweep\n1,{iso(1)},5-80 Hz\n", ["line 2", "rename"]),
        (f"shot,time,timezone\n1,{iso(1)},+01:00\n", ["line 2", "+01:00", "UTC"]),
        (f"shot,time,Time standard\n1,{iso(1)},GPS\n", ["line 2", "gps_seconds"]),
        (f"shot,time,X (ft),Y (ft)\n1,{iso(1)},5,6\n", ["line 1", "feet"]),
        (f"shot,time,x\n1,{iso(1)},5\n", [" x ", " y"]),
        (f"shot,time,x,y\n1,{iso(1)},5,6\n2,{iso(2)},,6\n", ["line 3", " x "]),
        (f"shot;time;x;y\n1;{iso(1)};5,100;6,200\n", ["line 2", "thousands"]),
        (f"shot,time\n1,{iso(1)}\n2,{iso(1)}\n", ["line 3", "shot 1"]),
        ("shot,time,ms\n1,2024-03-05T10:00:01,250\n", ["line 2", " ms "]),
        ("shot,time\n1,2024-03-05T10:00:01.25\n2,2024-03-05T10:00:03", ["line 3", "cut short"]),
        (f"note,shot,time\nok,1,{iso(1)}\n#2 down,2,{iso(2)}\n", ["line 3", "comment"]),
        (f"shot,time,time\n1,{iso(1)},{iso(2)}\n", ["columns", "time"]),
    ],
)
def test_doubtful_tables_name_the_cause(text, phrases):
    save("shots.csv", text)
    refused(CUT, "shots.csv", *phrases)


def sps(kind, revision, points):
    """From {(line, point): (x, y, elevation)}."""
    start = "{:10.2f}{:10.2f}  1" if revision == 2.1 else "{:<16}{:8}1"
    rows = [
        (kind + start.format(*number)).ljust(46) + "{:9.1f}{:10.1f}{:6.1f}065100000".format(*place)
        for number, place in points.items()
    ]
    return "\r\n".join(["H26 made for a test", *rows, ""])


SOURCES = {(9, 101): (500000, 4100000, 12.5), (9, 102): (500030, 4100000, 13), (8, 101): (1, 1, 1)}
PLACES = {(4, point): (500000, 4100040 + 10 * (point - 3), point) for point in RECEIVERS}


@pytest.mark.parametrize(
    ("sources", "receivers"),
    [
        (sps("S", 2.1, SOURCES), sps("R", 2.1, PLACES)),
        (sps("S", 1.0, SOURCES), sps("R", 1.0, PLACES)),
        (
            "line,point,x,y,elevation\n9,101,500000,4100000,12.5\n9,102,500030,4100000,13\n",
            "Receiver,Easting (m),Northing (m),Elevation\n"
            + "".join(f"{p:03},{x},{y},{z}\n" for (_, p), (x, y, z) in PLACES.items()),
        ),
    ],
)
def test_coordinates(sources, receivers):
    for point in RECEIVERS:
        save_miniseed(f"{point}.mseed", f"{point:03}", (0, recorded(point, 0, 5).astype("f4")))
    save_shots(TIMES[:2], line=[9, 9], point=[101, 102])
    save("s.txt", sources)
    save("r.txt", receivers)
    job = CUT.replace("nodes.sgy", "3.mseed 7.mseed 12.mseed")
    run(job + " --source-coordinates s.txt --receiver-coordinates r.txt")
    assert column(17) == [101] * 3 + [102] * 3
    assert column(37) == [40, 80, 130, 50, 85, 133]
    np.testing.assert_allclose(scaled(73), [500000] * 3 + [500030] * 3)
    np.testing.assert_allclose(scaled(85), [4100040, 4100080, 4100130] * 2)
    np.testing.assert_allclose(scaled(45, 69), [12.5] * 3 + [13] * 3)
    np.testing.assert_allclose(scaled(41, 69), RECEIVERS * 2)


def test_doubtful_coordinates():
    save("s.sps", sps("S", 2.1, SOURCES))
    save("r.csv", "channel,x,y\n3,1,1\n7,1,2\n")
    refused(CUT.replace("shots.csv", "s.sps"), "SPS", "--source-coordinates")
    refused(CUT + " --receiver-coordinates s.sps", "line 2", "s.sps", " R")
    refused(CUT + " --receiver-coordinates r.csv", "r.csv", "channel 12")
    for columns, phrase in [
        ({}, "--shots"),
        ({"point": [103]}, "point 103"),
        ({"point": [101]}, "lines 2 and 4"),
        ({"point": [102], "x": [5], "y": [6]}, "5, 6"),
    ]:
        save_shots([1], **columns)
        refused(CUT + " --source-coordinates s.sps", phrase)


@pytest.mark.parametrize(
    ("name", "point", "place"),
    [("line001_rev1", 703, (688130.6, 3838314.5)), ("demo_rev21", 104, (339014.5, 5540746.8))],
)
def test_real_sps(name, point, place):
    save_shots([1], point=[point], line=[100])
    run(f"{CUT} --source-coordinates {outside(f'recorders/sps/{name}.sps')}")
    assert (scaled(73)[0], scaled(77)[0]) == pytest.approx(place, abs=0.01)


def test_more_receivers_than_open_files():
    os.mkdir("many")
    for receiver in range(1, 301):
        save_pieces(f"many/{receiver}.sgy", [(receiver, 0, np.full(1500, receiver))])
    save_shots([0.25, 1.0005])
    lagwise(
        CUT.replace("nodes.sgy", ""),
        *(f"many/{name}" for name in os.listdir("many")),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128)),
    )
    np.testing.assert_allclose(np.array(load("out.sgy").samples)[:, 9], [*range(1, 301)] * 2, 1e-6)


def test_memory_does_not_grow_with_the_records():
    peaks = []
    for seconds in (4000, 40000):
        save_pieces("nodes.sgy", [(1, start, noise(5000)) for start in range(0, seconds, 10)])
        save_shots(np.arange(0, seconds - 2, 20) + INTERVAL / 3)
        peaks.append(peak_megabytes(CORRELATE + " --overwrite --threads 1 --device cpu"))
    assert peaks[1] < peaks[0] + 10
