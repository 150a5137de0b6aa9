"""What every job has: convert, info, the choice of shots, its log, its units and its memory."""

import csv
import os
import resource
import subprocess
import time
from pathlib import Path

import faults
import numpy as np
import pytest
from harness import (
    COMMAND,
    assert_correlation,
    field,
    info,
    lagwise,
    load,
    noise,
    peak_megabytes,
    refused,
    save,
    says,
    segy_bytes,
    su_bytes,
)
from surveys import assert_by_shot, chirp, fields_of, flat, shots_with_pilots, with_pilots


def log():
    return list(csv.DictReader(Path("log.csv").read_text().splitlines()))


@pytest.mark.parametrize("order", "<>")
def test_convert_keeps_every_byte_of_segy(order):
    junk = {position: 257 + position for position in range(1, 240, 2)}
    traces = noise(3, 300)
    traces[1, 7] = np.nan
    fields = [junk | {29: code, 115: 300, 117: 2000} for code in (2, 1, 9)]
    binary = {
        position: position for position in [*range(3201, 3217, 2), 3223, *range(3227, 3261, 2)]
    }
    content = segy_bytes(traces, order, fields=fields, binary=binary, text=b"<kept>")
    save("in.sgy", content)
    message = lagwise("convert in.sgy -o out.sgy").stderr
    assert Path("out.sgy").read_bytes() == content
    assert "3 traces" in message and says(message, "non-finite", "(trace 2)")


def test_convert_joins_files_in_another_format():
    traces, fields = noise(6, 50), fields_of([4, 5], 3, {0: 9})
    save("a.su", su_bytes(traces[:3], fields=fields[:3]))
    save("b.su", su_bytes(traces[3:], ">", fields=fields[3:]))
    lagwise("convert a.su b.su --drop-aux -o out.sgy")
    out = load("out.sgy")
    assert np.array_equal(out.samples, traces[[1, 2, 4, 5]])
    assert [(field(h, 9, "i"), field(h, 13, "i")) for h in out.headers] == [
        (4, 2),
        (4, 3),
        (5, 2),
        (5, 3),
    ]
    refused("convert a.su -o other.sgy --listen 4", "--listen", status=2)


def test_info_describes_several_files_together_and_each():
    def at(second):
        return {157: 2024, 159: 61, 161: 10, 163: 0, 165: second, 167: 4}

    save("a.sgy", segy_bytes(noise(8, 501), fields=fields_of([11, 12], 4, {0: 21}, at(5))))
    save("b.su", su_bytes(noise(3, 501), fields=fields_of([15], 3, {2: 2}, at(30))))
    found = info("a.sgy", "b.su")
    keys = ("type", "traces", "records", "lowest_record", "highest_record", "fewest_channels")
    assert [found[key] for key in keys] == ["mixed", 11, 3, 11, 15, 3]
    assert found["trace_codes"] == {"1": 8, "2": 1, "21": 2}
    assert (found["start"], found["end"]) == ("2024-03-01T10:00:05Z", "2024-03-01T10:00:31Z")
    assert found["files"][1] == info("b.su") | {"name": "b.su"}
    text = lagwise("info a.sgy b.su --qc page.html").stdout.decode()
    assert says(text, "a.sgy", "segy", "8 traces", "2 records")
    assert says(text, "Channels", "3 to 4") and says(text, "2 of 21") and "trace 3 of b.su" in text
    assert "3 of b.su" in Path("page.html").read_text()


@pytest.mark.parametrize(
    ("flags", "kept"),
    [
        ("--records 12", [1]),
        ("--records 11,14-15", [0, 3, 4]),
        ("--records 13- --omit-records 14", [2, 4]),
        ("--omit-records 11:14", [4]),
    ],
)
def test_ranges_of_records(flags, kept):
    records, pilots = shots_with_pilots(5, 3, 0)
    omitted = np.setdiff1d(range(5), kept)
    records[omitted, 0] = 0  # which would stop the job
    content = segy_bytes(flat(records), fields=fields_of(range(11, 16), 3, {0: 6}))
    lagwise(f"correlate - --input-type segy -o out.npy --shot-log log.csv {flags}", input=content)
    assert_by_shot(records[kept], pilots[kept])
    assert [row["status"] == "ok" for row in log()] == [i in kept for i in range(5)]


def test_ranges_that_are_wrong_or_empty(pilot):
    save("in.sgy", segy_bytes(noise(4, 300), fields=fields_of([1, 2], 2)))
    for text in ("5-3", "a", "1,,2"):
        refused(f"convert in.sgy -o out.sgy --records {text}", "--records", status=2)
    refused("correlate in.sgy --sweep pilot.npy -o out.sgy --records 9", "--records", "no trace")
    refused("convert in.sgy -o out.sgy --shot-log in.sgy", "--shot-log", "input in.sgy", status=2)
    refused("convert in.sgy -o out.sgy --shot-log other.sgy", ".csv", status=2)


@pytest.mark.parametrize("bad", [0, 3])
@pytest.mark.parametrize("fault", ["zeros", "time break", "unmarked", "correlated", "interval"])
def test_a_bad_shot_is_skipped_and_logged(fault, bad):
    sweep = chirp()
    records = with_pilots(noise(5, 3, 1300), [sweep] * 5, 0)
    fields = fields_of(range(1, 6), 3, {0: 6})
    if fault in ("zeros", "time break"):
        records[bad, 0] = (np.arange(1300) < 3) * (fault == "time break")
    row, change = {
        "unmarked": (0, {29: 1}),
        "correlated": (2, {125: 2}),
        "interval": (2, {117: 4000}),
    }.get(fault, (0, {}))
    fields[3 * bad + row] |= change
    save("in.sgy", segy_bytes(flat(records), fields=fields))
    job = "correlate in.sgy --listen 0.5 -o out.npy --shot-log log.csv "
    refused(job, status=2 if (fault, bad) == ("unmarked", 0) else 1)
    message = lagwise(job + "--skip-bad-shots --quiet").stderr
    assert f"1 shot (shot {bad + 1})" in message
    assert_correlation(np.load("out.npy"), flat(np.delete(records, bad, 0)), sweep, 0, 250)
    rows = log()
    assert [row["shot"] for row in rows] == list("12345")
    skipped = rows.pop(bad)
    assert (
        skipped["status"] == "skipped"
        and len(skipped["reason"]) > 20
        and "`" not in skipped["reason"]
    )
    columns = ("status", "reason", "likeness", "lag_ms", "phase_degrees")
    assert {tuple(row[name] for name in columns) for row in rows} == {("ok", "", "1", "0", "0")}


def test_a_name_in_the_log_stays_text(pilot):
    for name in ("=a,b.su", 'c"d.su'):
        save(name, su_bytes(noise(1, 300), fields={9: ("i", ord(name[0]))}))
    lagwise('convert =a,b.su c"d.su -o out.su --shot-log log.csv')
    assert [row["first_trace"] for row in log()] == ["1 of =a,b.su", '1 of c"d.su']


def test_times_may_carry_their_units(pilot):
    save("in.sgy", segy_bytes(noise(4, 3001), fields=fields_of([1, 2], 2)))
    job = "correlate in.sgy --sweep pilot.npy -o - --stack 2 --diversity "
    plain = lagwise(job + "--listen 4 --diversity-window 0.256 --interval 2").stdout
    assert lagwise(job + "--listen 4s --diversity-window 256ms --interval 0.002s").stdout == plain
    refused(job + "--listen 4000", "--listen", "seconds", status=2)
    refused(job + "--diversity-window 256", "--diversity-window", "256ms", status=2)
    refused(
        "sweep --from 10 --to 80 --seconds 4 --interval 0.002 -o s.sgy", "milliseconds", status=2
    )


def test_intervals_that_disagree(pilot):
    traces = noise(2, 300)
    save("in.sgy", segy_bytes(traces, binary={3217: 4000}))
    refused(
        "correlate in.sgy --sweep pilot.npy --listen 0.1 -o out.sgy", "4000", "2000", "--interval"
    )
    refused("correlate in.sgy --sweep pilot.npy --lags 5:9 -o out.sgy", "--interval")
    assert "--interval" in lagwise("correlate in.sgy --sweep pilot.npy -o both.sgy").stderr
    assert [info("both.sgy")[key] for key in ("interval_us", "trace_interval_us")] == [4000, 2000]
    save("pilot.su", su_bytes([pilot]))
    lagwise("correlate in.sgy --sweep pilot.su --listen 0.1 -o out.sgy")
    assert_correlation(load("out.sgy").samples, traces, pilot, 0, 50)
    assert [info("out.sgy")[key] for key in ("interval_us", "trace_interval_us")] == [2000, None]


def test_a_log_gets_progress_lines():
    content = su_bytes(noise(2000, 300))
    words = [COMMAND, "convert", "-", "--input-type", "su", "-o", "out.su"]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdin.write(content[: len(content) // 2])
        time.sleep(5.1)
        _, message = process.communicate(content[len(content) // 2 :])
    progress, closing = message.decode().splitlines()
    assert progress.startswith("After 0:") and "traces/s" in progress and "\x1b" not in progress
    assert closing.startswith("Converted 2,000 traces")


@pytest.mark.parametrize("flags", ["", "--decon 0.004"])
def test_a_long_trace_is_held_little_more_than_twice(pilot, flags):
    np.save("in.npy", np.tile(noise(1_000_003), 20))
    job = f"correlate in.npy --interval 2 --sweep pilot.npy -o out.npy {flags}"
    assert peak_megabytes(job + " --device cpu --threads 2") < 2.5 * 80 + 20


def test_a_stack_of_many_long_traces_is_not_held(pilot):
    samples, live = 1_000_000, noise(128, 100)
    np.lib.format.open_memmap("in.npy", "w+", "f4", (128, samples))[:, :100] = live
    job = "correlate in.npy --shot-traces 1 --stack 128 --sweep pilot.npy --lags 0:60 -o out.npy"
    assert peak_megabytes(job + " --device cpu --threads 2") < 100
    assert_correlation(np.load("out.npy"), live.mean(0, float), pilot)


def test_a_stack_of_more_files_than_may_be_open(pilot):
    records = noise(1024, 2, 60)
    for i, record in enumerate(records):
        save(f"{i}.su", su_bytes(record, fields=fields_of([i + 1], 2)))
    names = [f"{i}.su" for i in range(1024)]
    few = faults.limit(resource.RLIMIT_NOFILE, 64)
    lagwise("correlate --sweep pilot.npy --stack 1024 -o out.npy", *names, preexec_fn=few)
    assert_correlation(np.load("out.npy"), records.mean(0, float), pilot)


def test_a_huge_shot_streams_through_a_pipe():
    records, pilots = shots_with_pilots(2, 1500, 1, samples=8000)
    content = su_bytes(flat(records), fields=fields_of([1, 2], 1500, {1: 6}))
    no_room = os.environ | {"TMPDIR": "absent"}
    job = "correlate - --input-type su --lags 0:9 --drop-aux -o out.npy"
    lagwise(job, input=content, env=no_room)
    results = np.load("out.npy").reshape(2, 1499, 10)
    for result, record, own in zip(results, np.delete(records, 1, 1), pilots, strict=True):
        assert_correlation(result[::100], record[::100, :49], own)
