"""The pilot must be the sweep that was shot."""

import csv
from pathlib import Path

import numpy as np
import pytest
from harness import lagwise, noise, refused, save, su_bytes
from surveys import assert_events, chirp, placed, save_survey

JOB = "correlate in.sgy --scale energy --drop-aux --overwrite -o out.npy "
SWEEP = chirp()
TYPED = "--sweep-linear 10:80:2 --taper 0.2 --taper-shape cosine "
STATED = {127: 10, 129: 80, 131: 2000}
BREAK = placed(np.ones(3)) + 1e-3 * noise(1500)


def test_a_text_pilot_keeps_its_times():
    save_survey([[(1, placed(SWEEP, 300))]])
    save("fast.csv", "time_ms,amplitude\n" + "".join(f"{i},{x}\n" for i, x in enumerate(SWEEP)))
    refused(JOB + "--sweep fast.csv", "fast.csv")
    early = enumerate(np.pad(SWEEP, (50, 0)), -50)
    save("early.csv", "time_s,amplitude\n" + "".join(f"{i / 500},{x}\n" for i, x in early))
    output = lagwise("correlate in.sgy --sweep early.csv --output-type su -o -").stdout
    delay = np.frombuffer(output, "i2", 1, 108)[0]
    assert 2 * np.frombuffer(output, "f4", offset=240).argmax() + delay == 600


@pytest.mark.parametrize("typed", ["10:81:2", "9:80:2", "80:10:2", "10:80:2.1"])
@pytest.mark.parametrize("in_file_header", [False, True])
def test_a_typed_sweep_must_match_the_headers(typed, in_file_header):
    headers = {"binary": {3233: 10, 3235: 80, 3237: 2000}} if in_file_header else {"more": STATED}
    save_survey([[(1, placed(SWEEP, 300))]], **headers)
    refused(JOB + f"--sweep-linear {typed}", "headers", "--trust-pilot")
    lagwise(JOB + f"--sweep-linear {typed} --trust-pilot")
    lagwise(JOB + TYPED)
    assert_events([300])


def test_a_typed_cosine_against_a_recorded_sine():
    sine = chirp(phase=-90)
    save_survey([[(21, placed(sine)), (1, placed(sine, 300))]])
    refused(JOB + TYPED, "-90", "--phase")
    lagwise(JOB + TYPED + "--phase -90")
    assert_events([300])


def test_a_flip_cannot_mend_alternating_polarity():
    save("pilot.su", su_bytes([SWEEP]))
    save_survey([[(21, sign * placed(SWEEP)), (1, sign * placed(SWEEP, 300))] for sign in (1, -1)])
    for flags in ("", "--stack 2", "--flip-polarity", "--flip-polarity --stack 2"):
        refused(JOB + "--sweep pilot.su " + flags, "180 degrees")
    lagwise(JOB + "--stack 2")
    assert_events([300])


def test_the_time_break_is_no_pilot():
    for code in (4, 1):
        save_survey([[(code, BREAK), (6, placed(SWEEP)), (1, placed(SWEEP, 300))]])
        refused(JOB + "--sweep-channel 1 --listen 0.9", "time break")


def test_the_reference_is_found_by_its_code():
    save_survey([[(19, -placed(SWEEP, 12)), (21, placed(SWEEP)), (1, placed(SWEEP, 300))]])
    assert "code 21" in lagwise(JOB).stderr
    assert_events([300])


def test_two_fleets_pilots_need_a_choice():
    save_survey([[(6, placed(SWEEP[::-1])), (6, placed(SWEEP)), (1, placed(SWEEP, 300))]] * 2)
    refused(JOB, "shot 1", "two pilots", "--sweep-channel")
    lagwise(JOB + "--sweep-channel 2")
    assert_events([300] * 2)
    lagwise(JOB + TYPED)
    assert_events([300] * 2)


@pytest.mark.parametrize("codes", [(4, 21, 19), (9, 9, 9), (1, 1, 1)])
@pytest.mark.parametrize("short", [0, 1, 9])
def test_a_lost_trace_moves_the_pilot(codes, short):
    signals = [BREAK, placed(SWEEP), placed(SWEEP, 12), placed(SWEEP, 300)]
    records = [list(zip([*codes, 1], signals, strict=True)) for _ in range(10)]
    del records[short][0]
    save_survey(records)
    refused(JOB + "--sweep-channel 2", f"pilot of shot {short + 1} ")
    lagwise(JOB + "--sweep-channel 2 --skip-bad-shots")
    assert list(np.load("out.npy").argmax(1)).count(300) == 9


def test_a_lost_pilot_among_auxiliary_channels_with_negative_numbers():
    auxiliary = [(9, sign * placed(SWEEP), {13: ("i", -k)}) for k, sign in ((1, 1), (2, -1))]
    records = [[*auxiliary, (1, placed(SWEEP, 300), {13: ("i", 1)})] for _ in range(6)]
    del records[4][0]
    save_survey(records)
    refused(JOB + "--sweep-channel 1", "pilot of shot 5 ", "channel -2")


@pytest.mark.parametrize("bad", [0, 1, 11])
@pytest.mark.parametrize(
    ("code", "samples", "phrase"),
    [
        (1, placed(SWEEP, 100) + 0.1 * noise(1500), "geophone"),
        (6, 1e-3 * noise(1500), "noise"),
        (6, placed(SWEEP[:700]), "aborted"),
        (6, placed(SWEEP, 3), "6 ms later"),
    ],
    ids=["geophone", "noise", "aborted", "late"],
)
def test_one_bad_pilot_is_named_or_skipped(bad, code, samples, phrase):
    pilots = placed(SWEEP) + 1e-3 * noise(12, 1500)
    pilots[bad] = samples
    save_survey([[(code, pilot), (1, placed(SWEEP, 300))] for pilot in pilots])
    job = JOB + "--sweep-channel 1 --listen 0.9 "
    refused(job, f"pilot of shot {bad + 1} ", phrase)
    lagwise(job + "--skip-bad-shots --shot-log log.csv")
    assert_events([300] * 11)
    log = list(csv.DictReader(Path("log.csv").read_text().splitlines()))
    assert [row["shot"] for row in log if row["status"] == "skipped"] == [str(bad + 1)]
    assert phrase in log[bad]["reason"]


def test_a_file_of_signatures_is_one_pilot():
    signatures = [0.9 * chirp(phase=20), SWEEP, -chirp(phase=60), chirp(phase=5)]
    save("pilot.su", su_bytes(signatures, fields=[{29: code} for code in (18, 21, 19, 20)]))
    save_survey([[(1, placed(SWEEP, 300))]] * 4)
    lagwise(JOB + "--sweep pilot.su")
    assert_events([300] * 4)


@pytest.mark.parametrize("fields", [{}, {131: 2000}])
def test_a_padded_pilot_ends_where_its_sweep_ends(fields):
    save("pilot.su", su_bytes([placed(SWEEP, length=2048)], fields=fields))
    save_survey([[(1, placed(SWEEP, 1400, 2501))]])
    lagwise(JOB + "--sweep pilot.su")
    assert_events([1400])
    assert np.load("out.npy").shape == (1, 1501)
