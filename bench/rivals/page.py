"""Writes each machine's tables and chart into the performance page, and the README's headline."""

import operator
import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path

from . import chart
from .results import SERIES_LENGTHS, STANDARD, Race, Results, load, race_of, races_of
from .targets import Target, targets_of

BEGIN = "<!-- bench/race_rivals.py writes from here -->"
END = "<!-- to here -->"


def table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(row) + " |" for row in (heading, *rows)]
    return "\n".join([lines[0], "|---" * len(heading) + "|", *lines[1:]])


def paragraph(text: str) -> str:
    return textwrap.fill(text, 100, break_on_hyphens=False)


def figure(value: float | None) -> str:
    return "–" if value is None else f"{value:,.{(value < 10) + (value < 100)}f}"


def span(values: Iterable[float | None]) -> str:
    known = [value for value in values if value is not None]
    return f"{figure(min(known))} to {figure(max(known))}" if known else "–"


def case_name(case: str) -> str:
    return f"{int(case):,}" if case.isdigit() else case


def target_row(target: Target) -> list[str]:
    misses, verdict = target.misses(), target.verdict()
    if all(map(str.isdigit, target.values)):
        measured = span(target.values.values())
    else:
        measured = ", ".join(map(figure, target.values.values()))
    if len(misses) > len(STANDARD):
        verdict = f"**missed** at {len(misses)} of {len(target.values)} lengths"
    elif misses:
        verdict = "**missed** at " + "; ".join(map(case_name, misses))
    return [target.text, measured, verdict]


def race_table(race: Race) -> str:
    ours = [race.times.get(case, {}).get("Lagwise") for case in STANDARD]
    unit, scale = ("µs", 1e-3) if max(ns or 0 for ns in ours) > 5000 else ("ns", 1)
    rows = [[f"Lagwise, {unit} a trace", *(figure(ns and ns * scale) for ns in ours), ""]]
    for name in race.rivals:
        in_series = [race.lead(case, [name]) for case in race.series]
        raced = sum(lead is not None for lead in in_series)
        note = f", at {raced} lengths" if 0 < raced < SERIES_LENGTHS else ""
        cells = [figure(race.lead(case, [name])) for case in STANDARD]
        rows.append([name, *cells, span(in_series) + note])
    return table([race.title, *STANDARD, "Series"], rows)


def losses(races: Iterable[Race]) -> str:
    cases = [
        (lead, race.title, case_name(case), str(race.fastest(case, race.rivals)))
        for race in races
        for case in (*STANDARD, *race.series)
        if (lead := race.lead(case, race.rivals))
    ]
    rows = [
        [title, case, rival, figure(1 / lead)] for lead, title, case, rival in cases if lead < 1
    ]
    if rows:
        heading = ["Where Lagwise loses", "Workload", "To", "Which is this many times as fast"]
        return table(heading, rows)
    if not cases:
        return ""
    lead, title, case, rival = min(cases)
    return paragraph(
        f"No rival wins any of these {len(cases)} cases. The closest is {rival} at {case} "
        f"({title}), which takes {figure(lead)} times as long."
    )


def failures(results: Results, races: dict[str, Race]) -> str:
    cases: dict[tuple[str, str, str], list[str]] = {}
    for part, race in races.items():
        for case, record in results[part].items():
            for name, reason in record["failed"].items():
                cases.setdefault((race.title, name, reason), []).append(case_name(case))
    return paragraph(
        " ".join(
            f"{name} ({title}) is left out at {'; '.join(where)}: {reason}."
            for (title, name, reason), where in cases.items()
        )
    )


def overlap_note(results: Results) -> str:
    if "alone" not in results:
        return ""
    alone = race_of(results, "alone")
    again = ", ".join(figure(alone.lead(case, alone.rivals)) for case in STANDARD)
    return (
        "The one-core and GPU races ran side by side. With the machine to itself, "
        f"one core led the fastest rival on A to D by {again}."
    )


def versions(results: Results, races: dict[str, Race]) -> str:
    """Of each library once, by the first word of its contestants' names."""
    found = {
        name.split()[0]: version
        for part, race in races.items()
        for name, version in results["versions"][part]["versions"].items()
        if name in race.rivals
    }
    return ", ".join(f"{name} {version}" for name, version in found.items())


def machine_section(results: Results, name: str, docs: Path) -> str:
    machine, races = results["machine"]["machine"], races_of(results)
    title = " with ".join(filter(None, [machine["cpu"], machine["gpu"]]))
    about = (
        f"{machine['threads']} hardware threads of {machine['model']}, on {machine['date']}. "
        f"The rivals are {versions(results, races)}."
    )
    blocks = [f"### {title}", paragraph(f"{about} {overlap_note(results)}")]
    if with_series := [race for race in races.values() if race.series]:
        picture = f"images/speed-{name}.svg"
        chart.draw(with_series, docs / picture)
        blocks.append(f"![Speed against trace length, for Lagwise and each rival]({picture})")
    blocks.append(table(["Target", "Measured", ""], map(target_row, targets_of(results))))
    blocks += [losses(races.values()), *map(race_table, races.values()), failures(results, races)]
    return "\n\n".join(filter(None, blocks))


def headline(results: Results) -> str:
    """Workload B, wherever the machine ran it."""
    machine, rows = results["machine"]["machine"], []
    for part, race in races_of(results).items():
        if (rival := race.fastest("B", race.rivals)) and (lead := race.lead("B", [rival])):
            where = f"{race.title} ({machine['gpu' if part == 'gpu' else 'cpu']})"
            rate = float(f"{1e9 / race.times['B']['Lagwise']:.2g}")
            rows.append([where, f"{rate:,.0f}", f"{lead:.1f} times {rival}"])
    text = table(["Where", "Traces a second", "Against the fastest rival"], rows)
    if file := results.get("files", {}).get("ieee"):
        cpu, wall = map(
            operator.truediv, *(file["seconds"][k] for k in ("cpu, threads: all", "copy"))
        )
        text += "\n\n" + paragraph(
            f"File to file on those {machine['threads']} cores, {file['gigabytes']:g} GB of SEG-Y "
            f"on a RAM disk takes {cpu:.1f} times the CPU time of copying it, and {wall:.1f} times "
            "the wall time."
        )
    return text


def rewrite(page: Path, blocks: Iterable[str]) -> None:
    before, _, rest = page.read_text().partition(BEGIN)
    _, found, after = rest.partition(END)
    if not found:
        raise ValueError(f"{page} needs the line {BEGIN} and, after it, {END}")
    page.write_text("\n\n".join([before + BEGIN, *blocks, END + after]))


def render(folder: Path, page: Path, readme: Path | None = None) -> None:
    machines = {path.stem: load(path) for path in sorted(folder.glob("*.jsonl"))}
    # The machine with the most parts comes first.
    order = sorted(machines, key=lambda name: -len(machines[name]))
    rewrite(page, (machine_section(machines[name], name, page.parent) for name in order))
    if readme:
        rewrite(readme, [headline(machines[order[0]])])
