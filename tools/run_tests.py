"""Runs CTest and pytest on a build, and says what was skipped and why: run_tests.py BUILD."""

import os
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

# A sanitizer's report must not pass for one of the command's own refusals, which exit with 1.
SANITIZER_OPTIONS = {
    "ASAN_OPTIONS": "exitcode=99:allocator_may_return_null=1",
    "UBSAN_OPTIONS": "exitcode=99:print_stacktrace=1",
    "TSAN_OPTIONS": "exitcode=99:die_after_fork=0",
}


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    os.environ.setdefault("LAGWISE_TEST_DATA", str(build.parents[2] / "shared" / "data"))
    os.environ["LAGWISE_COMMAND"] = str(build / "bin" / "lagwise")

    cores = str(len(os.sched_getaffinity(0)))
    ctest = ["ctest", "--test-dir", str(build), "--parallel", cores, "--output-on-failure"]
    parts: list[list[str]] = [[]]
    cache = (build / "CMakeCache.txt").read_text()
    if sanitizers := re.search(r"^LAGWISE_SANITIZERS:\w+=(.+)$", cache, re.MULTILINE):
        os.environ.update(SANITIZER_OPTIONS, LAGWISE_SANITIZERS=sanitizers[1])
        # The others load the Python module, and the interpreter lacks the sanitizers' runtime.
        files = [*sorted(map(str, Path("tests/command").glob("test_*.py"))), "tests/prediction"]
        # They end last, so two cores share them.
        parts = [files[::2], files[1::2]]
    reports = [build / "ctest.xml", *(build / f"pytest{i}.xml" for i in range(len(parts)))]
    for report in reports:
        report.unlink(missing_ok=True)

    # Side by side, because pytest uses one core.
    pytest = [sys.executable, "-m", "pytest", "-q"]
    runs = [
        subprocess.Popen(
            [*pytest, f"--junitxml={report}", *part], stdout=subprocess.PIPE, text=True
        )
        for report, part in zip(reports[1:], parts, strict=True)
    ]
    status = subprocess.call([*ctest, "--progress", "--output-junit", str(reports[0])])
    for run in runs:
        print(run.communicate()[0], end="")

    cases = [case for report in reports for case in ElementTree.parse(report).iter("testcase")]
    failed = [c for c in cases if c.find("failure") is not None or c.find("error") is not None]
    skipped = [case for case in cases if case.find("skipped") is not None]
    without_gpu = [case for case in skipped if b"GPU" in ElementTree.tostring(case)]
    if without_gpu:
        print(f"{len(without_gpu)} GPU tests were skipped, because no GPU is usable here.")
    passed = len(cases) - len(failed) - len(skipped)
    print(f"{passed} passed, {len(failed)} failed, {len(skipped)} skipped")
    return 1 if status or any(run.returncode for run in runs) else 0


if __name__ == "__main__":
    sys.exit(main())
