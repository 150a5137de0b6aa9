"""Shots that overlap are cut after the correlation, and give what they would if cut before."""

from pathlib import Path

import numpy as np
import pytest
import test_mpi
from harness import exact, field, lagwise, load, noise
from nodes import SWEEP, expected, save_pieces, save_shots, slices

JOB = "correlate nodes.sgy --shots shots.csv --sweep pilot.npy --listen 0.25 --device cpu"
TIMES = 0.0003 + 0.12345 * np.arange(150)
RECEIVERS = [1, 2, 3, 4, 5]


@pytest.fixture(autouse=True)
def survey(in_empty_folder):
    save_pieces("nodes.sgy", noisy_pieces())
    save_shots(TIMES)
    np.save("pilot.npy", SWEEP)


def noisy_pieces():
    return [(r, t, noise(1000, seed=100 * r + t)) for t in range(0, 20, 2) for r in RECEIVERS]


def run(line):
    lagwise(line + " -o out.sgy --overwrite")
    return load("out.sgy")


def cut_first(flags=""):
    lagwise("convert nodes.sgy --shots shots.csv --length 1.25 -o cut.sgy --overwrite")
    return run("correlate cut.sgy --sweep pilot.npy --listen 0.25 --device cpu " + flags)


def assert_alike(result, truth):
    assert [field(h, 29) for h in result.headers] == [field(h, 29) for h in truth.headers]
    for own, right in zip(result.samples, truth.samples, strict=True):
        if np.isfinite(right).all():
            assert np.abs(own - right).max() <= 2e-5 * np.abs(right).max()
        else:
            assert not np.isfinite(own).all()


def test_it_gives_the_results_of_cut_shots():
    result, truth = run(JOB), cut_first()
    assert_alike(result, truth)
    # Other bits show that it took the other way.
    assert (
        np.mean([(a != b).any() for a, b in zip(result.samples, truth.samples, strict=True)]) > 0.9
    )
    assert "Spot check" in lagwise(JOB + " -o again.sgy").stderr


@pytest.mark.parametrize(
    "flags",
    [
        "--scale energy --flip-polarity",
        "--scale coefficient",
        "--sweep-delay 3",
        "--min-phase",
        "--decon 0.05",
        "--records 7,40-90",
    ],
)
def test_other_options(flags):
    assert_alike(run(f"{JOB} {flags}"), cut_first(flags))


def test_gaps_silence_and_loud_neighbours():
    pieces = noisy_pieces()
    pieces[11][2][500] = np.nan
    pieces[17][2][300] = 1e8
    pieces[23][2][:] = 0
    del pieces[25]
    save_pieces("nodes.sgy", pieces)
    assert_alike(run(JOB), cut_first())
    said = [lagwise(f"{JOB} -o out.sgy --overwrite {more}").stderr for more in ("", "--qc qc.html")]
    counts = [
        [line for line in text.splitlines() if "Dead" in line or "finite" in line] for text in said
    ]
    assert counts[0] == counts[1] and len(counts[0]) >= 2


def test_a_table_out_of_order():
    save_shots(
        np.r_[TIMES[:60][::-1], np.random.default_rng(0).permutation(TIMES[120:]), TIMES[60:120]]
    )
    assert_alike(run(JOB), cut_first())


@pytest.mark.parametrize("gather", ["shot", "receiver"])
def test_two_fleets(gather):
    save_pieces("nodes.sgy", slices(RECEIVERS[:2], 0, 10))
    pilots = np.array([SWEEP, SWEEP[::-1]])
    np.save("pilot.npy", pilots)
    times = 0.1 + TIMES[:60]
    save_shots(times, sweep=np.arange(60) % 2 + 1)
    cut = expected(times, RECEIVERS[:2], 626)
    truth = np.array([exact(shot, pilots[i % 2]) for i, shot in enumerate(cut)])
    truth = (truth if gather == "shot" else truth.swapaxes(0, 1)).reshape(120, -1)
    np.testing.assert_allclose(run(f"{JOB} --gather {gather}").samples, truth, atol=2e-3)


def test_the_bytes_do_not_depend_on_threads_or_the_page():
    run(JOB + " --threads 1")
    first = Path("out.sgy").read_bytes()
    for flags in ("--threads 5", "--qc qc.html"):
        run(f"{JOB} {flags}")
        assert Path("out.sgy").read_bytes() == first


@pytest.mark.parametrize("gather", ["shot", "receiver"])
def test_ranks_write_the_same_bytes(gather):
    for mark in test_mpi.pytestmark:
        if mark.args[0]:
            pytest.skip(mark.kwargs["reason"])
    run(f"{JOB} --gather {gather}")
    test_mpi.run(test_mpi.words_for(3, f"{JOB} --gather {gather} -o ranks.sgy"))
    assert Path("ranks.sgy").read_bytes() == Path("out.sgy").read_bytes()
