"""The parts of a run. Each has a process of its own, since libraries choose their vectors once."""

import importlib
import json
import multiprocessing
import os
import statistics
import subprocess
import sys
import time
import timeit
from argparse import Namespace
from functools import cache, partial
from pathlib import Path

import numpy as np

from . import array_rivals, results
from .native import Module
from .race import (
    CardTrack,
    Contestant,
    Entrant,
    HostTrack,
    Job,
    Track,
    Workload,
    at_its_best,
    medians,
)

HOST_POOL_ELEMENTS = 250_000_000
TURN_SECONDS = 0.008


@cache
def module_of(build: Path, kind: str, wisdom: Path) -> Module:
    return Module(build / "rivals" / f"librivals_{kind}.so", wisdom)


def chosen_workloads(options: Namespace, module: Module) -> list[Workload]:
    def is_chosen(workload: Workload) -> bool:
        group = "standard" if workload.is_standard else "series"
        return not options.workloads or bool({workload.name, group} & set(options.workloads))

    return list(filter(is_chosen, module.workloads))


def plan_one(options: Namespace, patient: bool, workload: Workload) -> None:
    job = Job(workload, np.ones(workload.taps, np.float32))
    module_of(options.build, "cpu", options.wisdom).plan_fftw(job, patient)


def plan_fftw(options: Namespace) -> bool:
    """MEASURE at every likely length, and PATIENT for as long as the options allow."""
    options.wisdom.mkdir(parents=True, exist_ok=True)
    workloads = chosen_workloads(options, module_of(options.build, "cpu", options.wisdom))
    with multiprocessing.get_context("fork").Pool(len(os.sched_getaffinity(0))) as pool:
        pool.map(partial(plan_one, options, False), workloads[::-1], 1)
        pool.map_async(partial(plan_one, options, True), workloads, 1).wait(options.patience)
    return True


def enter(options: Namespace, module: Module, from_python: list[str]) -> dict[str, Entrant]:
    """Lagwise and the chosen rivals that are installed, whose versions are recorded."""
    wanted = [*module.versions, *from_python]
    if options.rivals is not None:
        wanted = [name for name in wanted if name in ("Lagwise", *options.rivals)]
    entrants = {name: each for name, each in module.entrants().items() if name in wanted}
    versions = {name: module.versions[name] for name in entrants if name != "Lagwise"}
    for name in filter(wanted.__contains__, from_python):
        try:
            entrants[name], versions[name] = array_rivals.load(name)
        except ImportError as error:
            print(f"{name} is left out: {error}")
    results.append(options.results, "versions", options.part, versions=versions)
    return entrants


def race_workload(options: Namespace, track: Track, job: Job, entrants: dict[str, Entrant]) -> bool:
    started = time.perf_counter()
    # First, because a plan would share the tables of another that is alive.
    plans = timeit.repeat(partial(entrants["Lagwise"], job, 0), number=1, repeat=5)
    contestants: dict[str, Contestant] = {}
    failed = {}
    for name, entrant in entrants.items():
        try:
            if contestant := at_its_best(track, job, entrant):
                contestants[name] = contestant
        except (RuntimeError, ArithmeticError) as error:
            failed[name] = str(error)
    if isinstance(track, CardTrack):
        contestants["floor"] = track.floor()
    rounds = 11 if job.workload.is_standard else 5
    times = medians(track, job, list(contestants.values()), rounds, TURN_SECONDS)

    nanoseconds = {name: round(1e9 * t, 3) for name, t in zip(contestants, times, strict=True)}
    results.append(
        options.results,
        options.part,
        job.workload.name,
        samples=job.workload.samples,
        ns=nanoseconds,
        plan_ms=round(1e3 * statistics.median(plans), 3),
        variants={name: each.description for name, each in contestants.items()},
        failed=failed,
    )
    line = ", ".join(f"{name} {value:.1f}" for name, value in nanoseconds.items())
    line += "".join(f"; {name} FAILED: {reason}" for name, reason in failed.items())
    took = time.perf_counter() - started
    print(f"{options.part} {job.workload.name}, ns a trace: {line} ({took:.1f} s)", flush=True)
    return "Lagwise" not in failed


def race(options: Namespace) -> bool:
    on_gpu = options.part == "gpu"
    module = module_of(options.build, "gpu" if on_gpu else "cpu", options.wisdom)
    entrants = enter(options, module, list(array_rivals.GPU if on_gpu else array_rivals.CPU))
    track = CardTrack(importlib.import_module("cupy")) if on_gpu else HostTrack(HOST_POOL_ELEMENTS)
    threads = options.threads if options.part == "cores" else 1
    workloads = chosen_workloads(options, module)
    if options.part == "alone":
        workloads = [workload for workload in workloads if workload.is_standard]
    return all([race_workload(options, track, track.job(w, threads), entrants) for w in workloads])


def ceilings(options: Namespace) -> bool:
    """`lagwise bench` defines the ceilings of many cores, and of the link to a GPU."""
    for w in chosen_workloads(options, module_of(options.build, "cpu", options.wisdom)):
        if not w.is_standard:
            continue
        command = [options.build / "bin/lagwise", "bench", "--json", "--seconds=3", "--memory=1000"]
        command += [f"--samples={w.samples}", f"--taps={w.taps}"]
        command += [f"--lags={w.first_lag}:{w.first_lag + w.lags - 1}"] + [
            "--circular"
        ] * w.circular
        report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
        results.append(options.results, "ceilings", w.name, cpu=report["cpu"], gpus=report["gpus"])
    return True


def files(options: Namespace) -> bool:
    command = [sys.executable, str(Path(__file__).parents[1] / "file_to_file.py"), "--json"]
    command += ["--command", options.build / "bin/lagwise", "--folder", options.folder]
    command += ["--gigabytes", str(options.gigabytes), "--threads", "1", "0"]
    # It exits with 1 for a missed target too, but prints no figures after a wrong result.
    printed = subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout
    for name, seconds in json.loads(printed.splitlines()[-1]).items():
        results.append(options.results, "files", name, gigabytes=options.gigabytes, seconds=seconds)
    return True


def run(options: Namespace) -> bool:
    special = {"plan": plan_fftw, "ceilings": ceilings, "files": files}
    return special.get(options.part, race)(options)
