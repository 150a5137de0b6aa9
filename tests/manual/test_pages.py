"""The manual's examples give the results that it claims, and its links lead somewhere."""

import os
import re
import runpy
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import lagwise

ROOT = Path(__file__).resolve().parents[2]
COMMAND = Path(os.environ.get("LAGWISE_COMMAND", ROOT / "build/release/bin/lagwise")).resolve()
PAGES = [
    ROOT / "README.md",
    ROOT / "CONTRIBUTING.md",
    ROOT / "bindings/dotnet/README.md",
    *sorted(ROOT.glob("docs/*.md")),
]
# Programs that other tests build and run.
PROGRAMS = {
    "cpp": ["examples/*.cpp", "tests/manual/*.cpp"],
    "c": ["examples/c/*.c"],
    "csharp": ["tests/dotnet/*.cs"],
    "cmake": ["tests/consumers/cmake/CMakeLists.txt"],
}
RUNS_THE_COMMAND = re.compile(r"(^|\| )(build/release/bin/)?lagwise ")
ECHO_SECONDS = 0.6
# A trace near the source, its interval, and how late the weathering and the wavelet make the
# demo's reflector at 1.56 s.
TUTORIAL_OUTPUTS = {
    "field-job.md": {"first.sgy": (100, 0.002, 0.012), "final.sgy": (100, 0.004, 0.04)},
    "node-survey.md": {"by_shot.sgy": (10, 0.002, 0.012), "by_receiver.sgy": (120, 0.002, 0.012)},
}
# With the demo's files, these print the messages that troubleshooting.md explains.
MISTAKES = """
head -c 50000 raw.sgy | lagwise convert - --input-type segy -o out.sgy
(head -c 3225 raw.sgy; printf '\\5'; tail -c +3227 raw.sgy) > ieee.sgy; lagwise info ieee.sgy
lagwise convert raw.sgy -o - --output-type su | lagwise convert - -o out.sgy
lagwise convert raw.sgy sweep.sgy -o out.sgy
lagwise convert raw.sgy --records 9 -o out.sgy
lagwise correlate raw.sgy -o out.sgy
lagwise correlate raw.sgy --sweep-channel 1 -o out.sgy
lagwise correlate raw.sgy --sweep-linear 10:80:8 -o out.sgy
lagwise correlate raw.sgy --sweep sweep.sgy --sweep-interval 1 -o out.sgy
lagwise correlate raw.sgy --sweep sweep.sgy --listen 2000 -o out.sgy
lagwise correlate raw.sgy --sweep sweep.sgy --ground-force -o out.sgy
lagwise correlate raw.sgy --sweep sweep.sgy --stack 3 -o out.sgy
lagwise correlate raw.sgy --sweep sweep.sgy --stack source -o out.sgy
lagwise correlate raw.sgy --sweep sweep.sgy --resample 8 -o coarse.sgy
sed s/T10/T12/ shots.csv > a.csv; lagwise convert nodes.sgy --shots a.csv --length 9 -o out.sgy
lagwise convert nodes.sgy --shots shots.csv --length 16 -o gaps.sgy
"""


def shell(line, folder):
    """The exit status, and all that was printed."""
    result = subprocess.run(
        ["bash", "-o", "pipefail", "-c", line.replace("build/release/bin/", "")],
        cwd=folder,
        env=os.environ | {"PATH": f"{COMMAND.parent}{os.pathsep}{os.environ['PATH']}"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    return result.returncode, result.stdout


@pytest.fixture(scope="module")
def demo_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    status, printed = shell("lagwise demo .", folder)
    assert status == 0, printed
    return folder


@pytest.fixture
def demo(demo_files, tmp_path):
    """A folder of the demo's files for one test to write in."""
    return shutil.copytree(demo_files, tmp_path / "demo")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.S | re.M)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [line for line in lines if RUNS_THE_COMMAND.search(line)]


def for_each_page(has_code=bool):
    pages = [page for page in PAGES if has_code(page)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


def bare(code):
    return re.sub(r"//.*|# .*|/\*.*?\*/|\s", "", code)


@for_each_page(lambda page: any(blocks(page, language) for language in PROGRAMS))
def test_compiled_code_is_quoted_from_a_program_that_runs(page):
    for language, patterns in PROGRAMS.items():
        programs = [bare(path.read_text()) for pattern in patterns for path in ROOT.glob(pattern)]
        for block in blocks(page, language):
            for paragraph in block.split("\n\n"):
                assert any(bare(paragraph) in program for program in programs), paragraph


@for_each_page(lambda page: blocks(page, "python"))
def test_python_code_checks_its_results(page, demo, monkeypatch):
    monkeypatch.chdir(demo)
    names = {}
    for block in blocks(page, "python"):
        assert "assert " in block, block
        exec(compile(block, page.name, "exec"), names)


@for_each_page(lambda page: blocks(page, "console"))
def test_tutorials_print_what_is_shown(page, demo):
    transcript = "".join(blocks(page, "console")).replace("\\\n", "")
    for exchange in re.split(r"^\$ ", transcript, flags=re.M)[1:]:
        line, _, shown = exchange.partition("\n")
        status, printed = shell(line, demo)
        assert status == 0, f"{line}\n{printed}"
        pattern = ".*".join(re.escape(part.strip()) for part in shown.split("..."))
        assert re.fullmatch(pattern, printed.strip(), re.S), f"{line}\n{printed}"
    for name, (row, interval, late) in TUTORIAL_OUTPUTS[page.name].items():
        trace = lagwise.io.read(demo / name).samples[row]
        start = round(1.3 / interval)
        seconds = (start + np.abs(trace[start:]).argmax()) * interval
        assert 1.56 <= seconds <= 1.56 + late, name


def test_troubleshooting_quotes_real_messages(demo):
    _, printed = shell(MISTAKES, demo)
    quoted = re.findall(r"^\| `(.*?)` \|", (ROOT / "docs/troubleshooting.md").read_text(), re.M)
    assert quoted
    assert [words for words in quoted if words not in printed] == [], printed


def write_field_files(folder):
    """Four shots of a pilot and two receivers with one echo, under the manual's names."""
    time = np.arange(6001) * 0.002
    sweep = np.cos(2 * np.pi * (10 + 70 / 24 * time) * time).astype(np.float32)
    delay = round(ECHO_SECONDS / 0.002)
    echo = np.pad(sweep, (delay, 2000 - delay))
    traces = echo + np.random.default_rng(0).standard_normal((12, 8001), np.float32)
    traces[::3] = np.pad(sweep, (0, 2000))
    headers = {"fldr": np.arange(12) // 3 + 1, "tracf": np.arange(12) % 3 + 1}
    (folder / "line7").mkdir()
    for name in ["raw.sgy", "raw.su", "line7/a.su", "line7/b.su"]:
        lagwise.io.write(folder / name, traces, headers, interval_us=2000)
    lagwise.io.write(folder / "pilot.su", sweep[None], interval_us=2000)
    np.savetxt(folder / "pilot.txt", sweep)
    writers = runpy.run_path(str(ROOT / "tests/command/recorder_files.py"))
    (folder / "shot.segd").write_bytes(writers["segd"]([writers["ChannelSet"](traces[1:3])]))
    # Two sweeps of two vibrators: the pilot, their forces and a receiver.
    coded = np.outer([1, 1, 1, 0.7, 1, 1, -1, 0.3], traces[0]).astype(np.float32)
    coded[3::4] = np.outer([0.7, 0.3], echo)
    rows = np.arange(8)
    headers = {"fldr": rows // 4 + 1, "tracf": rows % 4 + 1, "trid": [6, 20, 20, 1] * 2}
    lagwise.io.write(folder / "coded.sgy", coded, headers | {"ep": [1] * 8}, interval_us=2000)

    (folder / "shots.csv").write_text(table := blocks(ROOT / "docs/continuous.md", "text")[0])
    record = np.zeros(16000, np.float32)
    for seconds in re.findall(r"T10:00:([\d.]+)", table):
        record[round(float(seconds) / 0.002) :][:8001] += echo
    (folder / "nodes").mkdir()
    for node in (1, 2):
        start = {"tracf": node, "year": 2024, "day": 65, "hour": 10}
        lagwise.io.write(folder / f"nodes/{node}.sgy", [record], start, interval_us=2000)


def check_echo(path, line):
    """The last trace is a receiver's. Whether correlated or only copied, it must show the echo."""
    with lagwise.io.Reader(path) as reader:
        trace, interval = [*reader][-1].samples[-1], (reader.interval_us or 2000) / 1e6
    if "lagwise convert" in line:
        trace = lagwise.correlate(trace, np.loadtxt(path.parent / "pilot.txt"), "valid")
    expected = 0 if re.search(r"convert pilot|cat pilot|three.sgy", line) else ECHO_SECONDS
    # These steps change the wavelet's shape, which moves its peak.
    samples = 10 if re.search("min-phase|decon", line) else 0.5
    assert np.abs(trace).argmax() == pytest.approx(expected / interval, abs=samples), line


def check_sweep(path, line):
    """Its length, and the band that holds nearly all of its energy."""
    low, high, seconds, ms = (
        float(re.search(rf"--{name} (\S+)", line)[1])
        for name in ("from", "to", "seconds", "interval")
    )
    sweep = lagwise.io.read(path).samples[0]
    assert len(sweep) == round(1000 * seconds / ms) + 1, line
    energy = np.cumsum(np.abs(np.fft.rfft(sweep)) ** 2)
    band = np.searchsorted(energy, energy[-1] * np.array([0.001, 0.999])) / seconds
    assert band == pytest.approx([low, high], abs=0.1 * (high - low)), line


@for_each_page(commands)
def test_commands_find_the_echo(page, tmp_path):
    write_field_files(tmp_path)
    for line in commands(page):
        # Examples are alternatives, so several may write the same name.
        if output := re.search(r" (?:-o|>) (\w\S+)", line):
            (tmp_path / output[1]).unlink(missing_ok=True)
        quick = " --seconds 0.2 --memory 16" if "lagwise bench" in line else ""
        status, printed = shell(line + quick, tmp_path)
        assert status == 0, f"{line}\n{printed}"
        if output:
            (check_sweep if "lagwise sweep" in line else check_echo)(tmp_path / output[1], line)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@for_each_page()
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.S)
    for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_contents_list_every_page():
    listed = re.findall(r"\]\((.*?)\)", (ROOT / "docs/README.md").read_text())
    assert {page.name for page in ROOT.glob("docs/*.md")} - {"README.md", *listed} == set()
