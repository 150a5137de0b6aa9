"""The page of --qc: its pictures, spectra and lists, and its file."""

import os
import re
from pathlib import Path

import numpy as np
import pytest
import scipy.signal
from harness import lagwise, load, noise, outside, refused, save, says, segy_bytes, su_bytes
from qc_page import read, shots

BLACK, WHITE = (0, 0, 0), (255, 255, 255)
DEAD, NOT_FINITE, NO_SAMPLE = (0xF0, 0xA8, 0x1E), (0xD9, 0x26, 0x38), (0xDD, 0xE7, 0xF3)
CORRELATE = "correlate in.sgy --sweep pilot.npy -o out.sgy --qc page.html "
INFO = "info in.sgy --qc page.html "


def spikes(channels, samples, place):
    traces = np.zeros((channels, samples), np.float32)
    traces[np.arange(channels), place(np.arange(channels))] = 1
    return traces


def test_events_lie_at_their_times_and_channels():
    pilot = noise(400)
    np.save("pilot.npy", pilot)
    earth = spikes(24, 500, lambda c: 50 + 7 * c) - spikes(24, 500, lambda c: 450 - 3 * c)
    traces = scipy.signal.fftconvolve(earth, pilot[None], axes=1)
    save("in.sgy", segy_bytes(traces, fields=shots(1, 24, first_shot=7, _109=300)))
    lagwise(CORRELATE + "--lags -40:499")
    page = read()
    before, after = page["shot-before"], page["shot-after"]
    assert "shot 7" in after.text and "Time (s)" in after.text and "Channel" in after.text
    assert before.axis("side", [0, 1]) == pytest.approx([0.299, 0.299 + 899 * 0.002], abs=1e-4)
    assert after.axis("side", 0) == pytest.approx(0.219, abs=1e-4)
    assert after.ticks("bottom")[1] == pytest.approx(25 * (after.ticks("top")[1] - 1) - 300)
    for gain in ("agc", "balance", "none"):
        assert after.all("span", gain)
    for channel in range(24):
        times, colours = after.trace(channel + 1, "none")
        for colour, sample in ((0, 50 + 7 * channel), (255, 450 - 3 * channel)):
            assert colours[np.abs(times - 0.3 - 0.002 * sample).argmin(), 0] == colour
        assert np.mean((colours[:, 0] == 0) | (colours[:, 0] == 255)) < 0.02


def test_each_gain_does_what_it_says():
    traces = noise(12, 1200) * np.geomspace(10, 1, 1200, dtype="f4")
    traces[3] /= 8
    save("in.sgy", segy_bytes(traces, fields=shots(1, 12)))
    lagwise(INFO)
    shot = read()["shot-after"]

    def contrast(gain, channel, rows=slice(None)):
        return np.std(shot.trace(channel, gain)[1][rows, 0]) / 127.5

    assert says(shot.text, "AGC", "0.5 s", "3 × rms")
    for rows in (slice(300), slice(900, None)):
        assert contrast("agc", 4, rows) == pytest.approx(1 / 3, rel=0.1)
    assert contrast("balance", 4) == pytest.approx(1 / 3, rel=0.1)
    assert contrast("balance", 4, slice(300)) > 4 * contrast("balance", 4, slice(900, None))
    clip = float(re.search(r"clipped at (\S+)\.(?!\d)", shot.text)[1])
    shown = 1 - shot.trace(4, "none")[1][:, 0] / 127.5
    assert shown == pytest.approx(traces[3] / clip, abs=0.03)


@pytest.mark.parametrize("samples", [5001, 1_000_003])
def test_one_sample_of_a_long_trace_is_not_lost(samples):
    places = [1, samples // 3, samples // 2 + 1, samples - 1]
    np.save("in.npy", 0.01 * noise(4, samples) + spikes(4, samples, lambda _: places))
    lagwise("info in.npy --interval 1 --qc page.html")
    shot = read()["shot-after"]
    assert len(shot.all("path", "wiggle")) == 4
    for trace, place in enumerate(places):
        times = shot.times_of(BLACK, trace + 1)
        row = int(re.search(r"largest of ([\d,]+)", shot.text)[1].replace(",", ""))
        assert row < samples / 500 and np.abs(times - place / 1000).min() <= row / 2000
        assert len(times) == 1


def test_traces_of_any_length_and_delay_share_the_axis():
    traces = [np.eye(length)[20] for length in (100, 400, 60, 300)]
    delays = [0, 100, 400, -50]
    fields = [{109: delay, 13: ("i", 11 + i)} for i, delay in enumerate(delays)]
    lagwise("info - --input-type su --qc page.html", input=su_bytes(traces, fields=fields))
    shot = read()["shot-after"]
    for i, delay in enumerate(delays):
        assert shot.times_of(BLACK, 11 + i) == pytest.approx([delay / 1000 + 0.04], abs=1e-4)
        assert len(shot.times_of(NO_SAMPLE, 11 + i)) == 475 - len(traces[i])


def test_a_huge_shot_shows_the_nearest_channels_and_every_level():
    count = 20_000
    traces = noise(count, 8)
    traces[17_776] *= 1000
    fields = [{13: ("i", i + 1), 37: ("i", 2 * i - 24_001)} for i in range(count)]
    save("in.sgy", segy_bytes(traces, fields=fields))
    lagwise(INFO)
    page = read()
    assert says(page["shot-after"].text, "1,000 traces", "20,000")
    assert page["shot-after"].axis("top", [0, 1]) == pytest.approx([11_501.5, 12_501.5], abs=0.1)
    numbers, levels = page["levels-after"].curve("band")
    assert numbers[levels.argmax()] == pytest.approx(17_777, abs=32) and levels.max() > 50
    assert page["traces-after"].rows()[1][1:4] == ["17777", "0", "17777"]
    assert os.path.getsize("page.html") < 500_000


def test_the_shot_can_be_chosen():
    traces = spikes(48, 500, lambda trace: 100 + 100 * (trace // 16))
    save("in.sgy", segy_bytes(traces, fields=shots(3, 16, first_shot=101)))
    for flag, shot, time in (
        ("", 101, 0.2),
        ("--qc-shot 103", 103, 0.6),
        ("--qc-shot 5", 101, 0.2),
    ):
        run = lagwise(INFO + "--overwrite " + flag)
        page = read()
        assert f"shot {shot}" in page["shot-after"].text
        assert page["shot-after"].times_of(BLACK, 9) == pytest.approx([time], abs=1e-4)
    assert "shot 5" in run.stderr and "shot 5" in page["warnings"].text


def test_bad_traces_are_named_and_coloured(pilot):
    traces, fields = noise(60, 500), shots(2, 30)
    fields[0][29], traces[30], fields[30][29] = 6, 0, 4
    fields[4][29], traces[8], traces[12, 100], traces[44, 0] = 2, 0, np.nan, np.inf
    save("in.sgy", segy_bytes(traces, fields=fields))
    lagwise(CORRELATE + "--drop-aux")
    page = read()
    assert [row[:4] for row in page["traces-before"].rows()[1:5]] == [
        ["Marked dead", "5", "1", "5"],
        ["All zero", "9", "1", "9"],
        ["Not finite", "13", "1", "13"],
        ["Not finite", "45", "2", "15"],
    ]
    assert "60 → 58" in page.text and "2 auxiliary" in page.text
    assert page["levels-before"].curve("bad")[0][0] == pytest.approx(13, abs=0.1)
    before, after = page["shot-before"], page["shot-after"]
    assert before.times_of(NOT_FINITE, 13) == pytest.approx([0.2], abs=1e-4)
    assert after.times_of(NOT_FINITE, 13).size and not after.times_of(NOT_FINITE, 14).size
    for shot in (before, after):
        assert shot.axis("top", 0) == pytest.approx(1.5, abs=0.01)
        assert [c for c in range(2, 31) if shot.times_of(DEAD, c).size] == [5, 9]


def test_spectra_agree_with_scipy_and_show_the_whitening():
    traces = scipy.signal.lfilter([1], [1, -1.2, 0.6], noise(50, 4000))
    save("in.sgy", segy_bytes(traces))
    lagwise("decon in.sgy -o out.sgy --length 0.05 --qc page.html")
    page = read()
    assert not [node for node in page.all("section") if node.attributes["id"] == "pilot"]
    hertz, before = page["spectrum"].curve("before")
    known_hertz, power = scipy.signal.welch(traces, 500, nperseg=512, detrend=False)
    expected = 10 * np.log10(power.mean(axis=0) / power.mean(axis=0).max())
    inner = (hertz > 3) & (hertz < 247)
    assert before[inner] == pytest.approx(np.interp(hertz, known_hertz, expected)[inner], abs=0.7)
    assert before.min() < -15 and page["spectrum"].curve("after")[1][inner].min() > -2
    assert ["Operator length", "0.05 s"] in page["parameters"].rows()


def test_pilot_curves_are_those_of_the_pilot():
    lagwise("sweep -o pilot.npy --from 10 --to 80 --seconds 2 --interval 2 --taper 0.1")
    pilot = np.load("pilot.npy").astype(float)
    save("in.sgy", segy_bytes(noise(3, 1500)))
    lagwise(CORRELATE)
    page = read()
    times, signal = page["pilot-signal"].curve("after")
    assert signal == pytest.approx(pilot[np.rint(times / 0.002).astype(int)], abs=0.002)
    lags, wavelet = page["pilot-autocorrelation"].curve("after")
    expected = np.correlate(pilot, pilot, "full") / (pilot @ pilot)
    assert wavelet == pytest.approx(expected[1000 + np.rint(lags / 0.002).astype(int)], abs=0.002)
    hertz, db = page["pilot-spectrum"].curve("after")
    assert hertz[db > -6][[0, -1]] == pytest.approx([11.5, 78.5], abs=1)
    assert re.search(r"Passed.*?\d+ outputs.*?[\d.]%", page.text)


def test_a_stack_of_two_files_with_their_own_pilots():
    pilots = noise(4, 100) * np.array([[3], [3], [5], [5]], "f4")
    for name, first in (("a.sgy", 0), ("<b>.sgy", 2)):
        traces, fields = np.zeros((2, 17, 599)), shots(2, 17, first_shot=first + 1)
        for record, shot in enumerate(traces):
            shot[0, :100] = pilots[first]
            shot[1:, 100 + 100 * first :][:, :100] = pilots[first]
            fields[17 * record][29] = 6
        traces[1, 3, 0] = np.nan if first else 0
        save(name, segy_bytes(traces.reshape(34, -1), fields=fields))
    job = "correlate a.sgy <b>.sgy -o out.sgy --sweep-channel 1 --sweep-length 0.198 --stack 2 "
    lagwise(job + "--drop-aux --qc page.html --qc-shot 3")
    page = read()
    assert "68 → 32" in page.text and says(page["shot-after"].text, "Stacked", "shot 3")
    assert np.abs(page["shot-after"].times_of(BLACK, 9) - 0.6).min() < 1e-4
    assert "shot 3" in page["pilot"].text
    assert f"peak of {np.abs(pilots[2]).max():.4g}" in page["pilot-signal"].text
    assert page["traces-before"].rows()[1][:4] == ["Not finite", "21 of <b>.sgy", "4", "4"]
    assert ["Stack", "2 records, vertical"] in page["parameters"].rows()
    os.link("<b>.sgy", "b.html")
    refused(job + "--overwrite --qc b.html", "the input", "the page", status=2)


def test_the_page_is_the_same_on_any_thread_count_and_from_a_pipe(pilot):
    traces = noise(3000, 200)
    traces[::97] = 0
    fields = shots(2, 1500)[::-1]
    save("in.sgy", segy_bytes(traces, fields=fields))
    lagwise("correlate in.sgy --sweep pilot.npy -o plain.sgy")
    pages = []
    for threads in (1, 2, 7):
        lagwise(CORRELATE + f"--overwrite --device cpu --threads {threads}")
        pages.append(Path("page.html").read_text().split("<div id='run'>")[0])
        assert Path("out.sgy").read_bytes() == Path("plain.sgy").read_bytes()
    assert pages[0] == pages[1] == pages[2]
    from_file = read()
    piped = "correlate - --input-type segy --sweep pilot.npy -o - --qc page.html --overwrite"
    lagwise(piped + " --device cpu", input=Path("in.sgy").read_bytes())
    for part in ("shot", "spectra", "pilot", "traces"):
        assert read()[part] == from_file[part]


ODD = {
    "no traces": (np.zeros((0, 50)), "Traces"),
    "one sample": (np.ones((1, 1)), "Time (samples)"),
    "zeros": (np.zeros((5, 50)), "All zero: 5"),
    "NaN": (np.full((5, 50), np.nan), "Not finite: 5"),
    "constant": (np.full((5, 50), 3.0), "No trace"),
    "huge": (noise(5, 50).astype(float) * 1e300, "cycles per sample"),
    "tiny": (noise(5, 50).astype(float) * 1e-310, "cycles per sample"),
}


@pytest.mark.parametrize("name", ODD)
def test_odd_files_get_a_page(name):
    traces, phrase = ODD[name]
    np.save("in.npy", traces)
    np.save("pilot.npy", np.ones(1))
    for job in ("info in.npy", "correlate in.npy --sweep pilot.npy -o out.npy"):
        lagwise(job + " --qc page.html --overwrite")
        assert phrase in read().text


@pytest.mark.parametrize("encoding", ["ascii", "cp037"])
def test_text_from_files_stays_text(encoding):
    card = 'C 1 </pre><script>alert(1)</script> &lt; "it\'s" {0} <!--'
    name, pilot = "<img src=x onerror='a'>&é\x01\udcff.sgy", '<b onclick="b">.npy'
    save(name, segy_bytes(noise(3, 99), text=(card.ljust(80) + "C 2").ljust(3200).encode(encoding)))
    np.save(pilot, noise(9))
    lagwise("correlate --qc page.html -o out.sgy --sweep", pilot, name)
    page = read()
    assert page["text-header"].all("pre")[0].text == card + "\nC 2"
    for place in (page.all("title")[0], page.all("h1")[0], page["parameters"]):
        assert "<img src=x onerror='a'>&é\ufffd\ufffd.sgy" in place.text
    assert pilot in page["pilot"].text and pilot in page["run"].text and not page.all("img")


def test_a_bad_path_is_refused_before_the_job(pilot):
    save("in.sgy", segy_bytes(noise(3, 99)))
    save("page.html", "mine")
    os.mkdir("folder.html")
    for link, target in (("in", "in.sgy"), ("pilot", "pilot.npy"), ("output", "out.sgy")):
        os.symlink(target, f"{link}.html")
        refused(
            CORRELATE.replace("page", link) + "--overwrite", f"the {link}", "the page", status=2
        )
    refused(CORRELATE, "page.html exists", "--overwrite")
    refused(INFO, "page.html exists")
    refused("info in.sgy --qc in.html --overwrite", "the input", "the page", status=2)
    refused(CORRELATE.replace("page", "missing/page"), "missing/page.html")
    refused(CORRELATE.replace("page", "folder"), "folder", status=2)
    refused(CORRELATE.replace("page.html", "other.sgy"), "--qc", ".html", status=2)
    refused(
        "decon in.sgy --length 0.02 -o a.html --output-type su --qc ./a.html", "output", status=2
    )

    save("in.sgy", segy_bytes(noise(3, 99))[:-4])
    refused(CORRELATE + "--overwrite", "trace 3")
    assert Path("page.html").read_text() == "mine"


def test_a_field_record_is_drawn_as_it_is():
    lagwise("decon -o out.sgy --length 0.16 --qc page.html", outside("field/ozdata16.su"))
    shot = read()["shot-after"]
    trace = load("out.sgy").samples[20].astype(float)
    shown = 1 - shot.trace(21)[1][:, 0] / 127.5
    assert shown == pytest.approx(np.clip(trace / np.sqrt(np.mean(trace**2)) / 3, -1, 1), abs=0.03)


def test_the_demo_draws_its_reflectors_and_spares_another_page():
    lagwise("demo .")
    shot = read("qc.html")["shot-after"]
    for channel, offset in ((10, -1086), (180, 954)):
        for colour, zero_offset, velocity in ((BLACK, 1.56, 2950), (WHITE, 1.0, 2550)):
            arrival = np.hypot(zero_offset, offset / velocity) + 0.006
            assert np.abs(shot.times_of(colour, channel) - arrival).min() < 0.008
    save("qc.html", "mine")
    refused("demo .", "qc.html exists")
