"""Times Lagwise's Python calls beside their floors and best rivals, and lists the worst first.

Needs lagwise on PYTHONPATH. PyTorch, OpenCV and ObsPy race if they are installed, and a GPU needs
PyTorch. Exits with 1 if a result differs from a rival's, or a target is missed.
"""

import argparse
import importlib
import itertools
import os
import statistics
import sys


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", default=["map"], help="all, map, or those of cases.py")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--megabytes", type=int, default=16, help="of input in a full batch")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cases", type=int, default=300, help="in the map")
    parser.add_argument("--only", default="", help="the cases whose names hold this text")
    options = parser.parse_args()

    # BLAS reads this once, as it is loaded.
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = str(options.threads)
    cases, timing, fft = map(importlib.import_module, ("cases", "timing", "scipy.fft"))
    groups = cases.GROUPS | {
        "map": itertools.islice(cases.random_cases(options.seed), options.cases)
    }
    if options.groups == ["all"]:
        options.groups = list(groups)
    if unknown := set(options.groups) - set(groups):
        parser.error(f"expected groups among {', '.join(groups)}, but got {', '.join(unknown)}")
    chosen = [case for name in options.groups for case in groups[name] if options.only in str(case)]
    bench = timing.Bench(options.device, options.threads, options.megabytes)
    with fft.set_workers(options.threads):
        outcomes = [bench.race(case.contest(bench, **case.arguments)) for case in chosen]

    print(f"{'Lead':>6} {'Over':8} {'Floors':>7} {'us':>10}  Case")
    failures = 0
    for case, outcome in sorted(zip(chosen, outcomes, strict=True), key=lambda it: it[1].lead):
        target = case.targets[bench.on_gpu]
        notes = [f"MISSES {target:g}"] * (outcome.lead < target)
        if bench.on_gpu and outcome.seconds > case.floors * outcome.floor:
            notes += [f"MISSES {case.floors:g} FLOORS"]
        notes += [f"DIFFERS FROM {name}" for name in outcome.wrong]
        failures += bool(notes)
        rival = min(outcome.rivals, key=outcome.rivals.get, default="")
        figures = f"{outcome.seconds / outcome.floor:7.1f} {outcome.seconds * 1e6:10.1f} "
        print(f"{outcome.lead:6.2f} {rival:8}", figures, case, *notes)
    if leads := [outcome.lead for outcome in outcomes if outcome.rivals]:
        ahead, mean = sum(lead >= 1 for lead in leads), statistics.geometric_mean(leads)
        print(f"Ahead in {ahead} of {len(leads)} cases, by {mean:.2f} in the geometric mean")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
