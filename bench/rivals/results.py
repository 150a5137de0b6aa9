"""A machine's results file: one JSON object on each line, found by its part and its name."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Record = dict[str, Any]
# By part, and then by name.
Results = dict[str, dict[str, Record]]


def append(path: Path, part: str, name: str, **fields: Any) -> None:
    """One write, so that parts can run side by side and a stopped run keeps what it had."""
    with path.open("a") as file:
        file.write(json.dumps({"part": part, "name": name, **fields}) + "\n")


def load(path: Path) -> Results:
    """A later record replaces an earlier one."""
    results: Results = {}
    for line in path.read_text().splitlines():
        record = json.loads(line)
        results.setdefault(record["part"], {})[record["name"]] = record
    return results


def compact(path: Path) -> None:
    parts = sorted(load(path).items())
    path.write_text("".join(json.dumps(r) + "\n" for _, part in parts for r in part.values()))


STANDARD = ("A", "B", "C", "D")
SERIES_LENGTHS = 30
INTEL_ONLY = ("MKL", "IPP")


@dataclass(frozen=True)
class Race:
    title: str
    # Nanoseconds for each trace, by workload and then by contestant.
    times: dict[str, dict[str, float]]

    @property
    def series(self) -> list[str]:
        return sorted(filter(str.isdigit, self.times), key=int)

    @property
    def contestants(self) -> list[str]:
        return list(dict.fromkeys(name for row in self.times.values() for name in row))

    @property
    def rivals(self) -> list[str]:
        return [name for name in self.contestants if name not in ("Lagwise", "floor")]

    def fastest(self, workload: str, names: Iterable[str]) -> str | None:
        row = self.times.get(workload, {})
        return min(filter(row.__contains__, names), key=row.__getitem__, default=None)

    def lead(self, workload: str, names: Iterable[str]) -> float | None:
        """How many times as long as Lagwise the fastest of these takes, if both were measured."""
        name, row = self.fastest(workload, names), self.times.get(workload, {})
        return row[name] / row["Lagwise"] if name and "Lagwise" in row else None


def race_of(results: Results, part: str, title: str = "") -> Race:
    """MKL takes a generic path on other processors, so Intel's libraries count only on Intel's."""
    hidden = () if results["machine"]["machine"]["intel"] else INTEL_ONLY
    times = {
        workload: {name: ns for name, ns in record["ns"].items() if not name.startswith(hidden)}
        for workload, record in results.get(part, {}).items()
    }
    return Race(title, times)


def races_of(results: Results) -> dict[str, Race]:
    titles = {
        "avx512": "One core, AVX-512",
        "avx2": "One core, AVX2",
        "cores": f"{results['machine']['machine']['threads']} cores",
        "gpu": "GPU, resident",
    }
    return {part: race_of(results, part, text) for part, text in titles.items() if part in results}
