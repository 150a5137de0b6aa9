"""Shots that have lost, gained or renumbered traces get their own pilots, or are refused."""

import numpy as np
import pytest
from harness import assert_correlation, lagwise, noise, refused, save, segy_bytes
from surveys import assert_by_shot, fields_of, flat, shots_with_pilots

JOB = "correlate -o out.npy --overwrite --lags 0:99 "


def save_in_files(traces, fields, *cuts):
    """Returns the files' names."""
    edges = [0, *cuts, len(traces)]
    for i, part in enumerate(map(slice, edges, edges[1:])):
        save(f"{i}.sgy", segy_bytes(traces[part], fields=fields[part]))
    return " ".join(f"{i}.sgy" for i in range(len(cuts) + 1))


@pytest.mark.parametrize("kind", [6, 9, 1])
def test_a_larger_shot_has_moved_its_last_channel(kind):
    (small,), (large,) = (shots_with_pilots(1, size, size - 1)[0] for size in (4, 6))
    fields = fields_of([1], 4, {3: kind}) + fields_of([2], 6, {5: kind})
    files = save_in_files(np.concatenate([small, large]), fields)
    refused(JOB + files + " --sweep-channel 4", "pilot of shot 2", "noise")


@pytest.mark.parametrize("lost", [0, 5])
def test_a_trace_is_missing_before_the_pilot(lost):
    fields = fields_of([1, 2], 5)
    del fields[lost]
    files = save_in_files(np.pad(noise(9, 40), [(0, 0), (0, 260)]), fields)
    refused(JOB + files + " --sweep-channel 2", "shot 2", "channel 2", "channel 3")


def test_channels_may_be_numbered_straight_through():
    records, pilots = shots_with_pilots(3, 5, 1)
    fields = [{9: ("i", row // 5 + 1), 13: ("i", row + 1)} for row in range(15)]
    lagwise(JOB + save_in_files(flat(records), fields) + " --sweep-channel 2")
    assert_by_shot(records, pilots, 0, 99)


def test_the_first_pilot_may_be_the_dead_one():
    records, _ = shots_with_pilots(2, 3, 0)
    records[0, 0] = 1e-6 * noise(300)
    files = save_in_files(flat(records), fields_of([1, 2], 3, {0: 6}))
    refused(JOB + files, "shot 1 ", "trace 1 of 0.sgy", "noise")


@pytest.mark.parametrize("cuts", [(), (6, 12, 18)])
@pytest.mark.parametrize("told_by", ["receiver", "component"])
def test_channels_start_again_in_each_line_or_component(told_by, cuts):
    records, pilots = shots_with_pilots(2, 12, 0)
    lines = [{73: ("i", 70), 85: ("i", y)} for y in (500, 900)]
    marks = lines if told_by == "receiver" else [{29: 12}, {29: 13}]
    fields = [own for shot in (1, 2) for mark in marks for own in fields_of([shot], 6, more=mark)]
    files = save_in_files(flat(records), fields, *cuts)
    lagwise(JOB + files + " --sweep-channel 1")
    assert_by_shot(records, pilots, 0, 99)
    np.save("pilot.npy", pilots[0])
    lagwise(JOB + files + " --sweep pilot.npy --stack 2")
    assert_correlation(np.load("out.npy"), records.mean(0, float), pilots[0], 0, 99)


@pytest.mark.parametrize(
    "channels",
    [
        [1, 3, 5, 7, 9, 2, 4, 6, 8, 10],
        [5, 6, 4, 7, 3, 8, 2, 9, 1, 10],
        [1, 2, 3, 4, 5, 2, 3, 4, 5, 6],
    ],
    ids=["odd then even", "by offset", "staggered lines"],
)
def test_other_orders_of_channels_are_one_record(channels):
    records, pilots = shots_with_pilots(2, 10, 0)
    fields = [
        {9: ("i", shot), 13: ("i", channel), 73: ("i", 70), 81: ("i", row + 1)}
        for shot in (1, 2)
        for row, channel in enumerate(channels)
    ]
    lagwise(JOB + save_in_files(flat(records), fields) + " --sweep-channel 1")
    assert_by_shot(records, pilots, 0, 99)


def test_auxiliary_traces_in_a_file_of_their_own():
    records, pilots = shots_with_pilots(2, 7, 0)
    fields = [own for s in (1, 2) for own in fields_of([s], 2, {0: 6, 1: 9}) + fields_of([s], 5)]
    lagwise(JOB + save_in_files(flat(records), fields, 2, 7, 9))
    assert_by_shot(records, pilots, 0, 99)


@pytest.mark.parametrize("lost", [0, 8])
def test_a_repeated_record_lacks_its_first_channel(lost):
    records, pilots = shots_with_pilots(2, 8, 7)
    traces = np.delete(flat(records), lost, 0)
    for number in (0, 5):
        fields = fields_of([number] * 2, 8, {7: 6})
        del fields[lost]
        job = JOB + save_in_files(traces, fields)
        if number:
            refused(job, "shot 5", "--shot-traces")
        else:
            lagwise(job)
            assert_by_shot(np.split(traces, [8 if lost else 7]), pilots, 0, 99)


def test_a_file_ends_just_after_a_record_is_repeated():
    records, pilots = shots_with_pilots(2, 8, 0)
    files = save_in_files(flat(records), fields_of([5, 5], 8), 10)
    lagwise(JOB + files + " --sweep-channel 1")
    assert_by_shot(records, pilots, 0, 99)
