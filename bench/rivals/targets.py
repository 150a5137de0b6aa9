"""The project's speed targets, and how one machine's results stand against them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from .results import SERIES_LENGTHS, STANDARD, Race, Record, Results, races_of

SHARE_OF_CEILING = 0.9
GPU_OVER_FLOOR = {"A": 1.05, "B": 1.10, "C": 1.30, "D": 1.05}
LONGEST_NEAR_FLOOR = 22_000


@dataclass
class Target:
    text: str
    # By case. None was not measured.
    values: dict[str, float | None]
    bound: float | dict[str, float]
    at_most: bool = False
    # False if cases are absent from `values`.
    complete: bool = True
    excused: set[str] = field(default_factory=set)

    def misses(self) -> list[str]:
        def is_missed(case: str, value: float) -> bool:
            bound = self.bound[case] if isinstance(self.bound, dict) else self.bound
            return (value > bound if self.at_most else value < bound) and case not in self.excused

        return [case for case, v in self.values.items() if v is not None and is_missed(case, v)]

    def verdict(self) -> str:
        if self.misses():
            return "missed"
        return "met" if self.complete and None not in self.values.values() else "incomplete"


def leads(race: Race, cases: Iterable[str], names: list[str]) -> dict[str, float | None]:
    return {case: race.lead(case, names) for case in cases}


def over_floor(race: Race, cases: Iterable[str]) -> dict[str, float | None]:
    return {case: lead and 1 / lead for case, lead in leads(race, cases, ["floor"]).items()}


def one_core(results: Results, races: dict[str, Race]) -> Iterator[Target]:
    for part, bound in (("avx512", 2.0), ("avx2", 1.5)):
        if race := races.get(part):
            text = f"{race.title}: {bound} times the fastest rival"
            yield Target(text, leads(race, STANDARD, race.rivals), bound)
    widest = "avx512" if results["machine"]["machine"]["avx512"] else "avx2"
    if race := races.get(widest):
        whole = len(race.series) == SERIES_LENGTHS
        for name, rivals, bound in (
            ("the fastest rival", race.rivals, 1.7),
            ("FFTW MEASURE", ["FFTW MEASURE"], 2.0),
        ):
            text = f"One core, series: {bound} times {name}"
            yield Target(text, leads(race, race.series, rivals), bound, complete=whole)
        planning = results[widest].get("B", {}).get("plan_ms")
        yield Target("Planning B: under 2 ms", {"B": planning}, 2.0, at_most=True)


def all_cores(race: Race, ceilings: dict[str, Record]) -> Iterator[Target]:
    widest = {name: record["cpu"][-1] for name, record in ceilings.items()}
    shares = {name: widest.get(name, {}).get("share_of_ceiling") for name in STANDARD}
    yield Target(f"{race.title}: {SHARE_OF_CEILING} of the lower ceiling", shares, SHARE_OF_CEILING)
    at_bandwidth = {
        name
        for name, row in widest.items()
        if row["speed"] >= SHARE_OF_CEILING * row["memory_ceiling"]
    }
    text = f"{race.title}: 1.7 times the fastest rival, or {SHARE_OF_CEILING} of memory bandwidth"
    yield Target(text, leads(race, STANDARD, race.rivals), 1.7, excused=at_bandwidth)


def gpu(race: Race, ceilings: dict[str, Record]) -> Iterator[Target]:
    bounds = ", ".join(f"{bound:.2f}" for bound in GPU_OVER_FLOOR.values())
    text = f"GPU: within {bounds} times the floor"
    yield Target(text, over_floor(race, STANDARD), GPU_OVER_FLOOR, at_most=True)
    yield Target("GPU: ahead of cuFFTDx", leads(race, STANDARD, ["cuFFTDx"]), 1.0)

    whole = len(race.series) == SERIES_LENGTHS
    short = [case for case in race.series if int(case) <= LONGEST_NEAR_FLOOR]
    text = f"GPU, series up to {LONGEST_NEAR_FLOOR:,}: within 1.35 times the floor"
    yield Target(text, over_floor(race, short), 1.35, at_most=True, complete=whole)
    text = "GPU, series: 3 times cuFFT"
    yield Target(text, leads(race, race.series, ["cuFFT"]), 3.0, complete=whole)

    cards = {name: record["gpus"][0] for name, record in ceilings.items() if record["gpus"]}
    for memory, bound in (("pinned", 1.15), ("ordinary", 2.0)):
        ratios = {name: card["link_ceiling"] / card[memory] for name, card in cards.items()}
        text = f"GPU, from {memory} memory: within {bound} times the link's floor"
        yield Target(text, {name: ratios.get(name) for name in STANDARD}, bound, at_most=True)


def file_to_file(files: dict[str, Record], threads: int) -> Iterator[Target]:
    def over_copy(contestant: str, clock: int) -> dict[str, float | None]:
        times = {name.upper(): record["seconds"] for name, record in files.items()}
        return {name: each[contestant][clock] / each["copy"][clock] for name, each in times.items()}

    job = f"{next(iter(files.values()))['gigabytes']:g} GB of B, IBM and IEEE, file to file"
    for where, contestant in (("one core", "1"), (f"{threads} cores", "all")):
        text = f"{job} on {where}: within 1.5 times a copy's CPU time"
        yield Target(text, over_copy(f"cpu, threads: {contestant}", 0), 1.5, at_most=True)
    text = f"{job} on {threads} cores: within a copy's wall time"
    yield Target(text, over_copy("cpu, threads: all", 1), 1.0, at_most=True)


def targets_of(results: Results) -> Iterator[Target]:
    """Those of the parts that ran."""
    races, ceilings = races_of(results), results.get("ceilings", {})
    yield from one_core(results, races)
    if "cores" in races:
        yield from all_cores(races["cores"], ceilings)
    if "gpu" in races:
        yield from gpu(races["gpu"], ceilings)
    if "files" in results:
        yield from file_to_file(results["files"], results["machine"]["machine"]["threads"])
