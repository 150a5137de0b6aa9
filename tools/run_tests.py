"""Runs CTest and pytest on a build, and says what was skipped and why: run_tests.py BUILD."""

import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    reports = [build / "ctest.xml", build / "pytest.xml"]
    for report in reports:
        report.unlink(missing_ok=True)
    os.environ.setdefault("LAGWISE_TEST_DATA", str(build.parents[2] / "shared" / "data"))
    os.environ["LAGWISE_COMMAND"] = str(build / "bin" / "lagwise")

    cores = str(len(os.sched_getaffinity(0)))
    ctest = ["ctest", "--test-dir", str(build), "--parallel", cores, "--output-on-failure"]
    statuses = [
        subprocess.call([*ctest, "--progress", "--output-junit", str(reports[0])]),
        subprocess.call([sys.executable, "-m", "pytest", "-q", f"--junitxml={reports[1]}"]),
    ]

    cases = [case for report in reports for case in ElementTree.parse(report).iter("testcase")]
    failed = [c for c in cases if c.find("failure") is not None or c.find("error") is not None]
    skipped = [case for case in cases if case.find("skipped") is not None]
    without_gpu = [case for case in skipped if b"GPU" in ElementTree.tostring(case)]
    if without_gpu:
        print(f"{len(without_gpu)} GPU tests were skipped, because no GPU is usable here.")
    passed = len(cases) - len(failed) - len(skipped)
    print(f"{passed} passed, {len(failed)} failed, {len(skipped)} skipped")
    return 1 if any(statuses) else 0


if __name__ == "__main__":
    sys.exit(main())
