"""Several inputs, and a pilot for each shot."""

import os
import resource
from pathlib import Path

import numpy as np
import pytest
from harness import (
    assert_correlation,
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
    su_bytes,
)
from surveys import assert_by_shot, fields_of, flat, shots_with_pilots

JOB = "correlate in.sgy -o out.npy --overwrite "


@pytest.mark.parametrize("job", ["correlate --sweep pilot.npy", "decon --length 0.02"])
def test_several_files_give_the_bytes_of_one(pilot, job):
    traces = noise(9, 300)
    save("all.sgy", segy_bytes(traces))
    save("a.sgy", segy_bytes(traces[:2]))
    save("empty.sgy", segy_bytes(traces[:1])[:3600])
    save("c.sgy", segy_bytes(traces[7:], order="<"))
    piped = segy_bytes(traces[2:7])
    joined = lagwise(f"{job} a.sgy empty.sgy - c.sgy --input-type segy -o -", input=piped)
    assert joined.stdout == lagwise(f"{job} all.sgy -o -").stdout


def test_more_files_than_may_be_open(pilot):
    traces = noise(120, 60)
    for i, trace in enumerate(traces):
        np.save(f"{i}.npy", trace)
    lagwise(
        "correlate --sweep pilot.npy --threads 2 -o out.npy",
        *(f"{i}.npy" for i in range(120)),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40)),
    )
    assert_correlation(np.load("out.npy"), traces, pilot)


def test_the_stated_trace_count_covers_all_files(pilot):
    for name, count in (("a.sgy", 2), ("b.sgy", 3)):
        save(name, segy_bytes(noise(count, 60), binary={3501: ("B", 2), 3513: ("Q", count)}))
    assert field(lagwise("correlate a.sgy b.sgy --sweep pilot.npy -o -").stdout, 3513, "Q") == 5


def test_files_that_disagree_are_refused_and_bad_traces_named(pilot):
    job = "correlate --sweep pilot.npy -o out.sgy a.sgy "
    traces = noise(3, 300)
    save("a.sgy", segy_bytes(traces))
    for name, content, phrase in [
        ("b.sgy", segy_bytes(noise(3, 301)), "301 samples"),
        ("b.sgy", segy_bytes(traces, interval=1000), "1000 us"),
        ("b.sgy", segy_bytes(traces, binary={3249: 2}), "--recorrelate"),
        ("b.sgy", segy_bytes(traces, fields=[{}, {125: 2}, {}]), "trace 2 of b.sgy"),
        ("b.sgy", segy_bytes(traces)[:-4], "trace 3"),
        ("b.su", su_bytes(traces), "type su"),
    ]:
        save(name, content)
        refused(job + name, name, phrase)
    refused(job + "absent.sgy", "absent.sgy")
    refused(job + "- - --input-type segy", "standard input", status=2, input=b"")
    refused(
        "decon a.sgy b.sgy --length 0.02 -o b.sgy --overwrite",
        "input b.sgy",
        "output b.sgy",
        status=2,
    )
    traces[1, 5], traces[2] = np.nan, 0
    save("b.sgy", segy_bytes(traces))
    message = lagwise(job + "b.sgy").stderr
    assert "(trace 2 of b.sgy)" in message and says(message, "Dead", "(trace 3 of b.sgy)")


@pytest.mark.parametrize("row", [0, 2, 4])
@pytest.mark.parametrize("named_by", ["flag", "header", "kind"])
def test_a_pilot_on_any_channel(row, named_by):
    records, pilots = shots_with_pilots(4, 5, row)
    fields = fields_of([7, 8, 3, 7], 5, {row: 6} if named_by == "kind" else {})
    binary = {3241: row + 1} if named_by == "header" else {}
    content = segy_bytes(flat(records), fields=fields, binary=binary)
    save("in.sgy", content)
    flags = f"--sweep-channel {row + 1}" if named_by == "flag" else ""
    lagwise(JOB + flags)
    assert_by_shot(records, pilots)
    lagwise(f"correlate - --input-type segy --drop-aux -o piped.npy {flags}", input=content)
    assert_by_shot(np.delete(records, row, 1), pilots, name="piped.npy")


def test_shots_of_unequal_size_with_the_pilot_anywhere():
    sizes, rows = [6, 6, 4, 6, 6, 9, 1], [5, 5, 3, 5, 0, 5, 0]
    pilots = noise(7, 40)
    records, fields = [], []
    for shot, (size, row) in enumerate(zip(sizes, rows, strict=True)):
        records.append(noise(size, 300, seed=shot))
        records[-1][row] = np.pad(pilots[shot], (0, 260))
        fields += fields_of([shot + 1], size, {row: 6})
    traces = np.concatenate(records)
    save("in.sgy", segy_bytes(traces, fields=fields))
    lagwise(JOB)
    assert_by_shot(records, pilots)
    # The third shot goes on in the next file, which holds its pilot.
    save("a.su", su_bytes(traces[:14], fields=fields[:14]))
    save("b.su", su_bytes(traces[14:], fields=fields[14:]))
    lagwise("correlate a.su b.su -o out.npy --overwrite")
    assert_by_shot(records, pilots)


@pytest.mark.parametrize(
    ("shots", "channels", "flags"),
    [
        ([5, 5, 6, 6], [1, 2, 3, 4, 5, 6, 7], ""),
        ([0, 0, 0, 0], [7, 6, 5, 4, 3, 2, 1], ""),
        ([1, 2, 3, 4], [1, 2, 1, 2, 3, 4, 5], ""),
        ([1, 2, 3, 4], [0] * 7, ""),
        ([0, 0, 0, 0], [0] * 7, "--shot-traces 7"),
    ],
    ids=["repeated numbers", "no numbers", "two runs of channels", "no channels", "by count"],
)
def test_where_shots_end(shots, channels, flags):
    records, pilots = shots_with_pilots(4, 7, 0)
    fields = [{9: ("i", shot), 13: ("i", channel)} for shot in shots for channel in channels]
    save("in.sgy", segy_bytes(flat(records), fields=fields))
    lagwise(JOB + "--sweep-channel 1 " + flags)
    assert_by_shot(records, pilots)


def test_doubtful_shots_are_refused():
    records, _ = shots_with_pilots(3, 5, 0)
    job = JOB + "--sweep-channel 1 "
    save("in.sgy", segy_bytes(flat(records)[:9], fields=fields_of([4, 4], 5)[:9]))
    refused(job, "shot 4", "channel", "--shot-traces")
    refused(job + "--shot-traces 5", "4 of the 5 traces")
    fields = fields_of([1, 2, 3], 5)
    fields[7][9] = ("i", 9)
    save("in.sgy", segy_bytes(flat(records), fields=fields))
    refused(job, "trace 8", "shot 9", "sort")
    records[:, [1, 3]] = np.pad(noise(40, seed=1), (0, 260))
    save("in.sgy", segy_bytes(flat(records), fields=fields_of([1, 2, 3], 5, {0: 6, 3: 6})))
    refused(JOB, "shot 1 ", "trace 1 of in.sgy", "two pilots", "--sweep-channel")
    fields = fields_of([1, 2, 3], 5, {0: 6})
    save("in.sgy", segy_bytes(flat(records), fields=fields, binary={3241: 2}))
    refused(JOB + "--listen 0.1", "shot 1 ", "trace 1 of in.sgy", "two pilots")


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize("fault", ["zeros", "marked", "nan", "stuck", "faint", "missing", "short"])
def test_a_bad_pilot_names_its_shot(fault, threads):
    records, _ = shots_with_pilots(4, 3, 2)
    fields = fields_of([11, 12, 13, 14], 3, {2: 6})
    spoilt = {"zeros": 0, "nan": np.nan, "stuck": 7, "faint": 1e-6 * records[2, 2]}
    records[2, 2], records[3, 2] = spoilt.get(fault, records[2, 2]), 0
    fields[8][29] = {"marked": 2, "missing": 1}.get(fault, 6)
    kept = [row for row in range(12) if fault != "short" or row != 8]
    save("in.sgy", segy_bytes(flat(records)[kept], fields=[fields[row] for row in kept]))
    flags = "" if fault == "missing" else "--sweep-channel 3"
    refused(JOB + f"--listen 0.1 --threads {threads} {flags}", "shot 13", "pilot")


def test_a_file_with_a_pilot_for_each_shot():
    records, pilots = noise(3, 4, 300), noise(4, 40)
    save("in.sgy", segy_bytes(flat(records), fields=fields_of([21, 22, 23], 4)))
    fields = [{9: ("i", shot), 109: shot, 131: 80 + shot} for shot in (23, 99, 21, 22)]
    save("numbered.su", su_bytes(pilots, fields=fields))
    lagwise(JOB + "--sweep numbered.su")
    assert_by_shot(records, pilots[[2, 3, 0]])
    lagwise("correlate in.sgy --sweep - --sweep-input-type su -o out.sgy",
            input=Path("numbered.su").read_bytes())  # fmt: skip
    headers = load("out.sgy").headers[::4]
    assert [(field(h, 109), field(h, 131)) for h in headers] == [(-21, 101), (-22, 102), (-23, 103)]
    save("numbered.su", su_bytes(pilots[:3], fields=fields[:3]))
    refused(JOB + "--sweep numbered.su", "shot 22", "no pilot")
    save("numbered.su", su_bytes(pilots[:2], fields=[fields[2] | {29: 6}, fields[3] | {29: 2}]))
    refused(JOB + "--sweep numbered.su", "shot 22", "no pilot")

    np.save("ordered.npy", pilots[:3])
    lagwise(JOB + "--sweep ordered.npy")
    assert_by_shot(records, pilots[:3])
    np.save("ordered.npy", pilots[:2])
    refused(JOB + "--sweep ordered.npy", "shot 23", "no pilot")
    np.save("ordered.npy", pilots)
    refused(JOB + "--sweep ordered.npy", "4 traces", "3 shots")


def test_sweeps_of_different_lengths_need_lags():
    records, pilots = noise(2, 2, 300), [noise(40), noise(60)]
    save("in.sgy", segy_bytes(flat(records), fields=fields_of([1, 2], 2)))
    save("pilots.su", su_bytes(pilots))
    refused(JOB + "--sweep pilots.su", "shot 2", "60 samples", "--listen")
    lagwise(JOB + "--sweep pilots.su --lags -3:200")
    assert_by_shot(records, pilots, -3, 200)


def test_a_window_and_a_flip():
    records = noise(2, 3, 300)
    save("in.sgy", segy_bytes(flat(records), fields=fields_of([1, 2], 3), binary={3213: 3}))
    flags = "--sweep-channel 2 --sweep-window 0.02:0.1 --flip-polarity "
    lagwise(JOB + flags)
    assert_by_shot(records, -np.pad(records[:, 1, 10:51], [(0, 0), (10, 0)]))
    assert field(lagwise(f"correlate in.sgy -o - --drop-aux {flags}").stdout, 3213) == 2
    refused(JOB + "--sweep-channel 2", "shot 1", "--sweep-length")
    refused(JOB + "--sweep-channel 2 --sweep-window 20:100", "--sweep-window", "seconds", status=2)
    refused(JOB + flags + "--sweep-length 0.1", "--sweep-length", "--sweep-window", status=2)


def test_the_field_record_with_its_pilot_on_a_channel():
    raw, sweep = (
        load(str(outside(f"field/surendorf_{n}.su"))).samples[0] for n in ("raw", "sweep")
    )
    traces = [raw, np.pad(sweep, (0, len(raw) - len(sweep)))]
    save("in.su", su_bytes(traces, interval=1000, fields=fields_of([1], 2, {1: 6}, {131: 10000})))
    lagwise("correlate in.su --drop-aux -o out.npy")
    (result,) = np.load("out.npy")
    assert (len(result), np.abs(result).argmax()) == (5120, 1434)
    assert result[1434] == pytest.approx(195636.83, rel=1e-6)


@pytest.mark.parametrize("piped", [False, True])
def test_the_last_of_100000_channels_is_the_pilot_in_bounded_memory(piped):
    channels, pilot, live = 100_000, noise(40), [0, 20_000, 70_000]
    save("in.sgy", segy_bytes(noise(1, 400))[:3600])
    os.truncate("in.sgy", 3600 + channels * 1840)
    traces = np.memmap("in.sgy", ">f4", "r+", 3600).reshape(channels, -1)[:, 60:]
    traces[live], traces[-1, :40] = noise(3, 400), pilot
    job = "correlate --input-type segy --lags 0:9 --threads 2 --device cpu -o out.npy "
    job += f"--sweep-channel {channels} {'-' if piped else 'in.sgy'}"
    assert peak_megabytes(job, "in.sgy" if piped else os.devnull) < (130 if piped else 50)
    assert_correlation(np.load("out.npy")[live], noise(3, 400), pilot, 0, 9)
