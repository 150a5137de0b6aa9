"""The performance page says what the results files say."""

import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from rivals import page, results

ROOT = Path(__file__).resolve().parents[2]
SERIES = [str(501 + 2000 * i) for i in range(30)]


def rendered(folder, races, intel=True, failed=None):
    path = folder / "box.jsonl"
    machine = {"cpu": "Chip", "gpu": None, "intel": intel, "avx512": True, "threads": 4}
    results.append(path, "machine", "machine", date="2030-01-01", model="9", **machine)
    for part, rows in races.items():
        results.append(path, "versions", part, versions={"MKL": "1.0", "FFTW MEASURE": "3.3"})
        for name, ns in rows.items():
            results.append(path, part, name, ns=ns, plan_ms=1.0, failed=failed or {})
    document = folder / "page.md"
    document.write_text(f"before\n{page.BEGIN}\nstale\n{page.END}\nafter\n")
    page.render(folder, document)
    return document.read_text()


def rows_of(names, **changes):
    usual = {"Lagwise": 1000, "FFTW MEASURE": 3000, "MKL": 2500}
    return {name: usual | changes.get(name, {}) for name in names}


def test_a_faster_rival_is_a_loss_and_a_missed_target(tmp_path):
    text = rendered(tmp_path, {"avx512": rows_of("ABCD", C={"MKL": 800})})
    assert "fastest rival | 2.50, 2.50, 0.80, 2.50 | **missed** at C |" in text
    assert "| One core, AVX-512 | C | MKL | 1.25 |" in text
    assert text.startswith("before\n") and text.endswith("\nafter\n") and "stale" not in text


def test_intel_libraries_count_only_on_intel(tmp_path):
    text = rendered(tmp_path, {"avx512": rows_of("ABCD")}, intel=False)
    assert "fastest rival | 3.00, 3.00, 3.00, 3.00 | met |" in text
    assert "MKL" not in text


def test_a_series_with_a_length_missing_meets_nothing(tmp_path):
    text = rendered(tmp_path, {"avx512": rows_of(SERIES[1:])})
    assert "1.7 times the fastest rival | 2.50 to 2.50 | incomplete |" in text
    chart = ElementTree.parse(tmp_path / "images/speed-box.svg")
    assert {"Lagwise", "MKL"} <= set(chart.getroot().itertext())


def test_gpu_targets_are_upper_bounds_and_failures_are_named(tmp_path):
    rows = {name: {"Lagwise": 12, "floor": 10} for name in "ABCD"}
    text = rendered(tmp_path, {"gpu": rows}, failed={"cuFFTDx": "its results are wrong"})
    assert "times the floor | 1.20, 1.20, 1.20, 1.20 | **missed** at A; B; D |" in text
    assert "ahead of cuFFTDx | –, –, –, – | incomplete |" in text
    assert "is left out at A; B; C; D: its results are wrong" in text


def test_a_page_without_markers_is_left_alone(tmp_path):
    document = tmp_path / "page.md"
    document.write_text("mine")
    with pytest.raises(ValueError, match="needs the line"):
        page.render(tmp_path, document)
    assert document.read_text() == "mine"


def test_the_manual_shows_the_stored_results(tmp_path):
    pages = ROOT / "docs/performance.md", ROOT / "README.md"
    copies = [Path(shutil.copy(each, tmp_path)) for each in pages]
    page.render(ROOT / "bench/results", *copies)
    for copy, original in zip(copies, pages, strict=True):
        assert copy.read_text() == original.read_text(), "run bench/race_rivals.py --steps render"
