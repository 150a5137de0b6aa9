"""Runs clang-tidy on the C++ and CUDA files of a build: run_clang_tidy.py BUILD [FILE...]."""

import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CLANG_TIDY = Path(sys.executable).with_name("clang-tidy")


def clang_arguments(entry: dict[str, str]) -> list[str]:
    """Only include paths and definitions carry over: clang does not know nvcc's other flags."""
    words = shlex.split(entry["command"].replace("-isystem=", "-isystem "))
    # Templates and vector code are checked once, for the baseline instruction set.
    arguments = ["-std=c++20", "-DHWY_COMPILE_ONLY_STATIC="]
    for word, following in zip(words, [*words[1:], ""], strict=True):
        if word.startswith(("-I", "-D", "-msse")):
            arguments.append(word)
        elif word == "-isystem":
            arguments += [word, following]
        elif word == "--options-file":
            arguments += shlex.split((Path(entry["directory"]) / following).read_text())
    if entry["file"].endswith(".cu"):
        toolkit = Path(next(word for word in words if word.endswith("nvcc"))).resolve().parents[1]
        arguments += ["-xcuda", "--cuda-host-only", "-nocudalib", f"--cuda-path={toolkit}"]
        arguments += ["-Wno-unknown-cuda-version", "-isystem", f"{toolkit}/include/cccl"]
    return arguments


def findings_in(entry: dict[str, str]) -> str:
    result = subprocess.run(
        [str(CLANG_TIDY), "--quiet", entry["file"], "--", *clang_arguments(entry)],
        cwd=entry["directory"],
        capture_output=True,
        text=True,
        check=False,
    )
    return result.stdout + result.stderr if result.returncode != 0 else ""


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    wanted = [Path(name).resolve() for name in sys.argv[2:]] or [ROOT]
    entries = {
        entry["file"]: entry
        for entry in json.loads((build / "compile_commands.json").read_text())
        if any(Path(entry["file"]).is_relative_to(path) for path in wanted)
        and not Path(entry["file"]).is_relative_to(build.parent)
    }
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        findings = [text for text in pool.map(findings_in, entries.values()) if text]
    print("".join(findings) + f"clang-tidy: {len(findings)} of {len(entries)} files have findings.")
    return 1 if findings else 0


if __name__ == "__main__":
    sys.exit(main())
