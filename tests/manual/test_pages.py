"""The manual's code runs, and its links lead somewhere."""

import os
import re
import runpy
import subprocess
from pathlib import Path

import numpy as np
import pytest

import lagwise

ROOT = Path(__file__).resolve().parents[2]
COMMAND = Path(os.environ.get("LAGWISE_COMMAND", ROOT / "build/release/bin/lagwise")).resolve()
PAGES = [ROOT / "README.md", ROOT / "bindings/dotnet/README.md", *sorted(ROOT.glob("docs/*.md"))]
# Programs that other tests build and run.
PROGRAMS = {
    "cpp": ["examples/*.cpp", "tests/manual/*.cpp"],
    "c": ["examples/c/*.c"],
    "csharp": ["tests/dotnet/*.cs"],
    "cmake": ["tests/consumers/cmake/CMakeLists.txt"],
}
RUNS_THE_COMMAND = re.compile(r"(^|\| )(build/release/bin/)?lagwise ")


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
def test_python_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), names)


def write_field_files(folder):
    """Four shots of three channels, the first of them the pilot, under the manual's names."""
    time = np.arange(6001) * 0.002
    sweep = np.cos(2 * np.pi * (10 + 70 / 24 * time) * time).astype(np.float32)
    traces = np.random.default_rng(0).standard_normal((12, 8001), np.float32)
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
    rows = np.arange(8)
    headers = {"fldr": rows // 4 + 1, "tracf": rows % 4 + 1, "trid": [6, 20, 20, 1] * 2}
    lagwise.io.write(folder / "coded.sgy", coded, headers | {"ep": [1] * 8}, interval_us=2000)

    (folder / "nodes").mkdir()
    for node in (1, 2):
        start = {"tracf": node, "year": 2024, "day": 65, "hour": 10}
        lagwise.io.write(
            folder / f"nodes/{node}.sgy", [np.tile(traces[node], 2)], start, interval_us=2000
        )
    (folder / "shots.csv").write_text(blocks(ROOT / "docs/continuous.md", "text")[0])
    (folder / "receivers.csv").write_text("channel,x,y\n1,500000,4100000\n2,500010,4100000\n")


@for_each_page(commands)
def test_commands_run(page, tmp_path):
    write_field_files(tmp_path)
    environment = os.environ | {"PATH": f"{COMMAND.parent}{os.pathsep}{os.environ['PATH']}"}
    for line in commands(page):
        # Examples are alternatives, so several may write the same name.
        if output := re.search(r" -o (\w\S+)", line):
            (tmp_path / output[1]).unlink(missing_ok=True)
        words = ["bash", "-o", "pipefail", "-c", line.replace("build/release/bin/", "")]
        result = subprocess.run(
            words, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False
        )
        assert result.returncode == 0, f"{line}\n{result.stderr}"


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


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in ROOT.glob("docs/*.md") if f"docs/{page.name}" not in readme] == []
