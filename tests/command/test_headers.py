"""What the output's headers say, and that other programs read them."""

from pathlib import Path

import numpy as np
import pytest
from harness import (
    assert_correlation,
    field,
    info,
    lagwise,
    load,
    noise,
    refused,
    save,
    segy_bytes,
    su_bytes,
)
from recorder_files import ChannelSet, segd

JOB = "correlate in.sgy --sweep pilot.npy -o out.sgy --overwrite "


def changed_positions(before, after):
    return {i + 1 for i, (one, other) in enumerate(zip(before, after, strict=True)) if one != other}


def test_only_the_listed_fields_change(pilot):
    junk = {position: 257 + position for position in range(1, 240, 2)}
    fields = junk | {29: 1, 115: 300, 117: 2000}
    binary = {position: position for position in [*range(3201, 3217, 2), *range(3227, 3501, 2)]}
    content = segy_bytes(noise(2, 300), fields=fields, binary=binary | {3599: 9}, text=b"<kept>")
    save("in.sgy", content)
    lagwise(JOB + "--trust-pilot")  # the junk describes another sweep
    out = load("out.sgy")
    history = set(range(81, 3201))
    changed = changed_positions(content[:3600], out.start) - history
    assert changed == {3222, 3223, 3224, 3249, 3250}
    assert changed_positions(content[3600:3840], out.headers[0]) == {116, 125, 126}
    assert [field(out.start, position) for position in (3221, 3223, 3249)] == [261, 300, 2]
    assert field(out.headers[1], 125) == 2


def test_little_endian_fields_are_swapped_one_by_one(pilot):
    import segyio

    positions = sorted(segyio.tracefield.keys.values())
    widths = dict(zip(positions, np.diff([*positions, 241]), strict=True))
    fields = {
        at: ("h" if width == 2 else "i", 300 + at) for at, width in widths.items() if at < 233
    }
    fields |= {29: 1, 115: 300, 117: 2000, 233: ("8s", b"SEG00000")}
    outputs = []
    for order in "<>":
        binary = {3201: ("i", 70001), 3255: 2}
        save("in.sgy", segy_bytes(noise(2, 300), order, fields=fields, binary=binary))
        lagwise(JOB + "--trust-pilot --output-byte-order big")
        outputs.append(Path("out.sgy").read_bytes())
    assert outputs[0] == outputs[1]


def test_bytes_181_to_240_stay_only_within_a_format(pilot):
    fields = {9: ("i", 70001), 201: ("f", 2.5)}
    save("in.su", su_bytes(noise(2, 300), ">", fields=fields))
    save("in.sgy", segy_bytes(noise(2, 300), fields=fields))
    for source, target, order, kept in [("su", "su", "=", 2.5), ("su", "sgy", ">", 0),
                                        ("sgy", "su", "=", 0)]:  # fmt: skip
        lagwise(f"correlate in.{source} --sweep pilot.npy -o out.{target} --overwrite")
        header = load(f"out.{target}").headers[1]
        assert (field(header, 9, "i", order), field(header, 201, "f", order)) == (70001, kept)


@pytest.mark.parametrize("sample_format", ["ieee", "ibm"])
def test_segyio_and_obspy_read_the_output(pilot, sample_format):
    import obspy
    import segyio

    traces = noise(4, 300)
    np.save("in.npy", traces)
    job = "correlate in.npy --sweep pilot.npy --interval 2 -o "
    lagwise(job + f"out.sgy --output-format {sample_format}")
    lagwise(job + "out.su")
    with segyio.open("out.sgy", ignore_geometry=True) as file:
        assert_correlation(file.trace.raw[:], traces, pilot)
        assert segyio.tools.dt(file) == 2000 and b"LAGWISE" in bytes(file.text[0])
        assert int(file.format) == {"ieee": 5, "ibm": 1}[sample_format]
    for stream in (obspy.read("out.sgy", "SEGY"), obspy.read("out.su", "SU")):
        assert_correlation([trace.data for trace in stream], traces, pilot)
        assert stream[3].stats.delta == 0.002


@pytest.mark.parametrize(
    ("interval", "fields", "first", "expected"),
    [
        (2000, {109: 100}, -10, {109: 74, 215: 0}),
        (2000, {109: 1000, 215: -10}, 5, {109: 1040, 215: -10}),
        (2000, {109: 100, 215: 37}, 0, {109: 94}),
        (500, {109: 100, 215: -37}, 1, {109: 945, 215: -10}),
        (500, {109: 0, 111: 7}, -1, {109: -65, 111: 70, 215: -10}),
        (2000, {109: 6}, -20000, {109: -4000, 215: 10}),
    ],
)
def test_delay(pilot, interval, fields, first, expected):
    save("in.sgy", segy_bytes(noise(1, 300), interval=interval, fields=fields))
    save("pilot.su", su_bytes([pilot], interval=interval, fields={109: 6, 215: 999}))
    lagwise(f"correlate in.sgy --sweep pilot.su -o out.sgy --lags {first}:9")
    [header] = load("out.sgy").headers
    assert {position: field(header, position) for position in expected} == expected


def test_su_has_no_scalar_for_the_delay(pilot):
    save("in.sgy", segy_bytes(noise(1, 300), interval=500, fields={109: 1000, 215: -10}))
    job = "correlate in.sgy --sweep pilot.npy -o out.su --overwrite "
    assert "rounded" not in lagwise(job).stderr
    assert field(load("out.su").headers[0], 109, order="=") == 100
    assert "rounded" in lagwise(job + "--lags 1:9").stderr
    refused(job + "--lags 70000:70001", "35100 ms")


def test_correlated_data_is_refused(pilot):
    save("in.sgy", segy_bytes(noise(2, 300), binary={3249: 2}))
    refused(JOB, "in.sgy", "--recorrelate")
    save("in.sgy", segy_bytes(noise(2, len(pilot)), binary={3249: 2}))
    refused(JOB, "in.sgy", "--recorrelate")
    save("in.sgy", segy_bytes(noise(900, 300), fields=[{}] * 500 + [{125: 2}] * 400))
    refused(JOB, "trace 501", "--recorrelate")
    lagwise(JOB + "--recorrelate")
    assert info("out.sgy")["correlated"]


def test_auxiliary_traces(pilot):
    kinds = [6, 1, 0, 4, 3, 11, 17, 18, -1]
    traces = noise(len(kinds), 300)
    save("in.sgy", segy_bytes(traces, fields=[{29: k} for k in kinds], binary={3213: 5, 3215: 4}))
    lagwise(JOB)
    traces[4] = 0
    assert_correlation(load("out.sgy").samples, traces, pilot)
    lagwise(JOB + "--drop-aux")
    out = load("out.sgy")
    assert_correlation(out.samples, traces[[1, 2, 4, 5, 6]], pilot)
    assert [field(header, 29) for header in out.headers] == [1, 0, 3, 11, 17]
    assert (field(out.start, 3213), field(out.start, 3215)) == (5, 0)


def test_the_sweep_is_recorded():
    save("in.sgy", segy_bytes(noise(1, 900)))
    lagwise("correlate in.sgy --sweep-linear 10:80:1 --taper 0.1:0.2 -o out.sgy")
    out = load("out.sgy")
    expected = [10, 80, 1000, 1, 100, 200, 1]
    assert [field(out.start, at) for at in (3233, 3235, 3237, 3239, 3243, 3245, 3247)] == expected
    assert [field(out.headers[0], at) for at in range(127, 141, 2)] == expected


def test_a_synthesised_sweep_replaces_the_tapers_of_another():
    binary, fields = {3243: 500, 3245: 500, 3247: 2}, {135: 500, 137: 500, 139: 2}
    save("in.sgy", segy_bytes(noise(1, 900), fields=fields, binary=binary))
    lagwise("correlate in.sgy --sweep-linear 10:80:1 -o out.sgy")
    out = load("out.sgy")
    assert [field(out.start, at) for at in binary] == [0, 0, 0]
    assert [field(out.headers[0], at) for at in fields] == [0, 0, 0]


def test_the_interval_of_the_pilot_is_written_if_the_traces_have_none(pilot):
    np.save("in.npy", noise(2, 300))
    save("pilot.su", su_bytes([pilot]))
    lagwise("correlate in.npy --sweep pilot.su --listen 0.1 -o out.sgy")
    out = load("out.sgy")
    assert (field(out.start, 3217), field(out.headers[1], 117)) == (2000, 2000)


def test_no_interval_is_invented(pilot):
    save("in.sgy", segy_bytes(noise(2, 300), interval=0))
    refused(JOB + "--listen 0.1", "--interval")
    refused("correlate in.sgy --sweep-linear 10:80:0.1 -o out.sgy", "--interval")
    lagwise(JOB)
    assert info("out.sgy")["interval_us"] is None
    lagwise(JOB + "--interval 0.0208333")
    assert info("out.sgy")["interval_us"] == pytest.approx(20.8333)


def test_an_interval_that_changes_is_refused(pilot):
    save("in.sgy", segy_bytes(noise(3, 300), fields=[{}, {}, {117: 4000}]))
    refused(JOB, "trace 3", "4000", "2000")


def test_long_traces_raise_the_file_to_revision_2(pilot):
    traces = noise(2, 300)
    save("in.sgy", segy_bytes(traces, binary={3261: 9, 3507: 9, 3519: 9, 3531: 9, 3301: 9}))
    lagwise(JOB + "--lags 0:69999")
    out = Path("out.sgy").read_bytes()
    assert (out[3500], field(out, 3269, "I"), field(out, 3273, "d")) == (2, 70000, 2000)
    assert [field(out, at) for at in (3261, 3507, 3519, 3531, 3301)] == [0, 0, 0, 0, 9]
    assert_correlation(np.frombuffer(out[-280000:], ">f4"), traces[1], pilot, 0, 69999)
    assert info("out.sgy")["samples"] == 140000
    refused("correlate in.sgy --sweep pilot.npy -o out.su --lags 0:69999", "65535")


def test_convert_changes_no_byte():
    rng = np.random.default_rng(1)
    for order in "<>":
        junk = {at: int(rng.integers(65536)) for at in range(1, 240, 2)} | {115: 300, 117: 2000}
        binary = {3223: 300, 3301: ("d", 24.1)}
        save("in.sgy", segy_bytes(noise(2, 300), order, fields=junk, binary=binary))
        lagwise("convert in.sgy -o out.sgy --overwrite")
        assert Path("out.sgy").read_bytes() == Path("in.sgy").read_bytes()


def test_revision_2_is_swapped_by_its_own_fields():
    outputs = []
    for order in "<>":
        binary = {3501: ("B", 2), 3297: ("I", 0x01020304), 3507: ("I", 1)}
        content = segy_bytes(noise(1, 50), order, fields={219: 1, 221: 2, 223: 3}, binary=binary)
        save("in.sgy", content[:3840] + bytes(240) + content[3840:])
        lagwise("convert in.sgy -o out.sgy --overwrite --output-byte-order big")
        outputs.append(Path("out.sgy").read_bytes())
    assert outputs[0] == outputs[1]
    assert [field(outputs[0], 3600 + at) for at in (219, 221, 223)] == [1, 2, 3]


@pytest.mark.parametrize("encoding", ["ascii", "cp037"])
@pytest.mark.parametrize("used", [3, 40])
def test_the_text_header_says_what_was_done(pilot, encoding, used):
    import segyio

    cards = [f"C{n:2} {'THEIRS' * (n <= used)}".ljust(80) for n in range(1, 41)]
    save("in.sgy", segy_bytes(noise(2, 300), text="".join(cards).encode(encoding)))
    lagwise(JOB + "--lags 0:99")
    out = Path("out.sgy").read_bytes()
    assert out[: 80 * used].decode(encoding) == "".join(cards[:used])
    history = (out[3600:6800] if used == 40 else out[80 * used : 3200]).decode(encoding)
    assert "LAGWISE CORRELATION" in history and "0 to 99" in history and "npy" not in history
    with segyio.open("out.sgy", ignore_geometry=True) as file:
        assert file.ext_headers == (used == 40)
        assert_correlation(file.trace.raw[:], noise(2, 300), pilot, 0, 99)


def test_history_goes_before_the_end_of_the_extended_text(pilot):
    content = segy_bytes(noise(2, 300), text=b"x" * 3200, binary={3505: -1})
    last = b"((SEG: EndText))".ljust(3200)
    save("in.sgy", content[:3600] + last + content[3600:])
    lagwise(JOB)
    out = Path("out.sgy").read_bytes()
    assert b"LAGWISE" in out[3600:6800] and out[6800:10000] == last
    assert info("out.sgy")["traces"] == 2


def cards_of(name, encoding="cp037"):
    text = Path(name).read_bytes()[:3200].decode(encoding)
    return [text[at : at + 80].rstrip() for at in range(0, 3200, 80)]


@pytest.mark.parametrize("encoding", ["ascii", "cp037"])
@pytest.mark.parametrize("label", ["", "C{:2} ", "C{:02} ", "C{} "])
def test_the_users_text_comes_first_and_all_history_after_it(pilot, encoding, label):
    theirs = "".join(f"C{n:2} {'THEIRS' * (n < 4 or n == 40)}".ljust(80) for n in range(1, 41))
    save("raw.sgy", segy_bytes(noise(2, 300), text=theirs.encode(encoding)))
    lagwise("convert raw.sgy --band 0:0:100:200 -o in.sgy")
    earlier = [card[4:] for card in cards_of("in.sgy", encoding)[3:38] if card[4:]]
    lines = ["CLIENT {0} `hum` 100%s [a]^|", "", "  ((SEG: EndText))", "x" * 76, "C40 IS A WELL"]
    save("text", "\ufeff" + "".join(label.format(n) + f"{s}\r\n" for n, s in enumerate(lines, 1)))
    lagwise(JOB + "--text-header text --lags 0:99")
    cards = cards_of("out.sgy", encoding)
    expected = [f"C{n:2} {line}".rstrip() for n, line in enumerate(lines + earlier, 1)]
    assert earlier and cards[: len(expected)] == expected
    assert "LAGWISE CORRELATION" in cards[len(expected)]
    assert [card for card in cards if "THEIRS" in card] == ["C40 THEIRS"]
    assert_correlation(np.array(load("out.sgy").samples), load("in.sgy").samples, pilot, 0, 99)


def test_a_full_form_is_taken_whole_and_sends_the_history_to_an_extended_header(pilot):
    import segyio

    np.save("in.npy", noise(2, 300))
    form = [f"C{n:2} ITEM {n}" for n in range(1, 39)] + ["C39 SEG Y REV1", "C40 END TEXTUAL HEADER"]
    save("text", "\n".join(card.ljust(80) for card in form))
    lagwise("correlate in.npy --sweep pilot.npy --text-header text -o out.sgy")
    assert cards_of("out.sgy") == form
    with segyio.open("out.sgy", ignore_geometry=True) as file:
        assert b"LAGWISE CORRELATION" in bytes(file.text[1])
        assert_correlation(file.trace.raw[:], noise(2, 300), pilot)


def test_the_users_text_keeps_the_cards_that_place_the_stations():
    save("in.segd", segd([ChannelSet(noise(2, 300))]))
    save("text", "CLIENT\n" * 36)
    lagwise("convert in.segd -o plain.sgy")
    stations = [card[4:] for card in cards_of("plain.sgy") if "RECEIVER" in card]
    for source in ["in.segd", "plain.sgy"]:
        lagwise(f"convert {source} --text-header text -o out.sgy --overwrite")
        assert [card[4:] for card in cards_of("out.sgy")[35:38]] == ["CLIENT", *stations]
        assert load("out.sgy").headers == load("plain.sgy").headers
    for text, line in [("CLIENT\n" * 37, 37), (stations[0], 1)]:
        save("text", text)
        refused("convert in.segd --text-header text -o new.sgy", "--text-header", f"line {line}")


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("A\n" + "x" * 77, ["line 2", "76", "77"]),
        ("A\n" * 39, ["line 39", "38"]),
        ("A\nB\nTroms\u00f8", ["line 3", "column 6"]),
        ("Troms\u00f8".encode("latin-1"), ["line 1", "column 6"]),
        ("A\tB", ["line 1", "column 2"]),
        ("A".encode("utf-16"), ["UTF-16"]),
        (" \n", ["--text-header"]),
    ],
)
def test_text_that_a_header_cannot_hold_is_refused(text, named):
    save("in.sgy", segy_bytes(noise(2, 300)))
    save("client.txt", text)
    refused("convert in.sgy --text-header client.txt -o out.sgy", "client.txt", *named)


@pytest.mark.parametrize("output", ["out.su", "out.npy", "-"])
def test_only_segy_takes_the_users_text(output):
    save("in.su", su_bytes(noise(2, 300)))
    save("text", "CLIENT")
    refused(f"convert in.su --text-header text -o {output}", "--text-header", status=2)


def test_new_headers_are_numbered_through_the_file():
    np.save("in.npy", noise(3000, 1000))
    lagwise("convert in.npy -o out.sgy")
    assert [field(header, 5, "i") for header in load("out.sgy").headers] == [*range(1, 3001)]


def test_su_keeps_no_false_count_delay_or_interval(pilot):
    fields = [{205: ("i", 3), 29: code} for code in (1, 4, 1)]
    save("in.su", su_bytes(noise(3, 300), interval=500, fields=fields))
    job = "correlate in.su --sweep pilot.npy -o out.su --overwrite "
    for flags, count in [("", 3), ("--drop-aux", 0)]:
        lagwise(job + flags)
        assert field(load("out.su").headers[0], 205, "i", "=") == count
    lagwise(job + "--lags 3:9")
    lagwise("convert out.su -o out.sgy")
    assert [field(load("out.sgy").headers[0], at) for at in (109, 215)] == [15, -10]
    refused("convert in.su --interval 0.0208333 -o fine.su", "20.8333 us", "SEG-Y")


def test_history_in_the_gaps_of_a_form_does_not_take_up_its_lines(pilot):
    save("in.sgy", segy_bytes(noise(2, 300)))
    form = ["CLIENT", "", "  OLD STREET", "PROCESSING", "", "", "", "", *["FULL"] * 30]
    save("old", "\n".join(form))
    lagwise(JOB + "--text-header old --lags 0:99")
    assert [card[4:] for card in cards_of("out.sgy", "ascii")[:4]] == form[:4]
    history = [card[4:] for card in cards_of("out.sgy", "ascii")[4:8] if card[4:]]
    save("new", "NEW CLIENT")
    lagwise("convert out.sgy --text-header new -o new.sgy")
    assert history and [c[4:] for c in cards_of("new.sgy", "ascii")[1:38] if c[4:]] == history


def test_labels_that_a_title_has_moved_are_refused(pilot):
    save("in.sgy", segy_bytes(noise(2, 300)))
    save("text", "Header form\nC 1 CLIENT\n")
    refused(JOB + "--text-header text", "line 2", "C 1")
