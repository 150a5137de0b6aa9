"""Races C# against C++ on a batch of workload B: dotnet_speed.py BUILD."""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tools"))
from conda_forge import MissingToolError
from dotnet_package import ROOT, Workspace

SOURCES = ROOT / "bench" / "dotnet"
TARGET = 0.95
TRACES = 2000
ROUNDS = 41


def time_batch(program: subprocess.Popen[str]) -> tuple[float, float]:
    assert program.stdin is not None and program.stdout is not None
    print(file=program.stdin, flush=True)
    seconds, checksum = map(float, program.stdout.readline().split())
    return seconds, checksum


def race(commands: list[list[str]], environment: dict[str, str]) -> list[float]:
    """The median seconds of each. They take turns, so that drift affects both alike."""
    pipe = subprocess.PIPE
    programs = [
        subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=environment)
        for command in commands
    ]
    rounds = [[time_batch(program) for program in programs] for _ in range(ROUNDS)]
    for program in programs:
        program.communicate()
    if len({checksum for turns in rounds for _, checksum in turns}) != 1:
        sys.exit("C# and C++ gave different results.")
    return [statistics.median(time for time, _ in turns) for turns in zip(*rounds, strict=True)]


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as folder:
        try:
            workspace = Workspace(Path(folder), build)
        except MissingToolError as error:
            sys.exit(f"Cannot run: {error}.")
        workspace.pack()
        managed = [str(workspace.dotnet), str(workspace.build_program(SOURCES))]
        native = f"{folder}/workload_b"
        compiler = ["c++", "-std=c++20", "-O2", f"-I{ROOT}/include", "-o", native]
        library = [f"-L{build}/lib", f"-Wl,-rpath,{build}/lib", "-llagwise"]
        subprocess.run([*compiler, SOURCES / "workload_b.cpp", *library], check=True)

        ratios = []
        for threads in sorted({1, len(os.sched_getaffinity(0))}):
            commands = [[native, str(threads)], [*managed, str(threads)]]
            cpp, csharp = race(commands, workspace.environment)
            ratios.append(cpp / csharp)
            print(
                f"{threads} threads: C++ {TRACES / cpp:,.0f} and C# {TRACES / csharp:,.0f} "
                f"traces/s, ratio {ratios[-1]:.3f} (target {TARGET})"
            )
    return 0 if min(ratios) >= TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
