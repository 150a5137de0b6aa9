"""Tries Lagwise with what other machines have: check_machines.py BUILD [NAME...].

BUILD has the finished command. docs/testing.md says what each check shows.
"""

import json
import os
import shlex
import subprocess
import sys
import venv
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from conda_forge import MissingToolError, install

ROOT = Path(__file__).resolve().parent.parent
WORK = ROOT / "build" / "machines"
CORES = len(os.sched_getaffinity(0))
NEON_TESTS = ["channels", "cholesky", "correlate", "fft", "image", "pairs", "prediction", "rows"]


class CheckError(Exception):
    pass


def run(*words: str | Path, folder: Path = ROOT) -> None:
    subprocess.run(words, cwd=folder, check=True)


def output_of(*words: str | Path) -> str:
    return subprocess.run(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout


def expect(holds: bool, fault: str) -> None:
    if not holds:
        raise CheckError(fault)


def configure(folder: Path, **settings: str | Path) -> Path:
    usual = {
        "LAGWISE_BENCHMARKS": "OFF",
        "LAGWISE_CUDA": "OFF",
        "CMAKE_CXX_SCAN_FOR_MODULES": "OFF",
    }
    usual |= {"CMAKE_EXPORT_COMPILE_COMMANDS": "ON", "CMAKE_DISABLE_FIND_PACKAGE_MPI": "ON"}
    options = [f"-D{name}={value}" for name, value in (usual | settings).items()]
    run("cmake", "-G", "Ninja", "-B", folder / "build", "--no-warn-unused-cli", *options)
    return folder / "build"


def build(folder: Path, *targets: str) -> None:
    run("cmake", "--build", folder, "--parallel", str(CORES), "--target", *targets)


def check_processors(folder: Path) -> None:
    demo: list[str | Path] = [Path(sys.argv[1], "bin/lagwise"), "demo", folder, "--device", "cpu"]
    success = "the reflectors came back in every shot"
    for model, phrases in {
        "Nehalem": ["cpu (sse4", success],
        "Haswell,-aes,-pclmulqdq": ["cpu (avx2", success],
        "core2duo": ["this processor lacks SSE4"],
    }.items():
        said = output_of("qemu-x86_64", "-cpu", model, *demo)
        expect(all(phrase in said for phrase in phrases), f"On {model}:\n{said}")


def check_cards(folder: Path) -> None:
    nvcc = ["nvcc", "-std=c++20", "--expt-relaxed-constexpr", "-Iinclude", "-Isrc"]
    for family in ("two_pass", "double", "unstaged"):
        source = f"src/cuda/correlation/{family}_classes.cu"
        run(*nvcc, "-arch=compute_75", "-ptx", source, "-o", folder / "old.ptx")
        kernels = (folder / "old.ptx").read_text().split(".entry ")[1:]
        traps = bool(kernels) and all("trap;" in kernel for kernel in kernels)
        expect(traps, f"Compiled for sm_75, a kernel of {source} would do nothing.")
    source, cubin = "src/cuda/correlation/double_classes.cu", folder / "new.cubin"
    run(*nvcc, "-arch=compute_90", "-code=sm_120", "-cubin", source, "-o", cubin)
    expect(b"__cuda_syscall" not in cubin.read_bytes(), "On sm_120 a kernel makes a system call.")


def check_newest(folder: Path) -> None:
    libraries = ["fmt", "libhwy", "tbb-devel", "libpng", "zlib"]
    libraries += ["cli11", "nlohmann_json", "utfcpp", "gtest", "gmock"]
    prefix = install(folder / "prefix", "gxx", *libraries)
    tree = configure(folder, CMAKE_CXX_COMPILER=prefix / "bin/g++", CMAKE_PREFIX_PATH=prefix)

    def parse(entry: dict[str, str]) -> None:
        run(*shlex.split(entry["command"]), "-fsyntax-only", folder=tree)

    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(parse, json.loads((tree / "compile_commands.json").read_text())))


def check_nvcc(folder: Path) -> None:
    prefix = install(folder / "prefix", "cuda-nvcc-impl=12.0", "cuda-cccl")
    vendors = install(
        folder / "vendors",
        "cuda-version=12.1",
        *(f"libcu{name}-dev" for name in ("fft", "solver", "blas", "sparse")),
    )
    tree = configure(
        folder,
        LAGWISE_CUDA="ON",
        CMAKE_CUDA_COMPILER=prefix / "bin/nvcc",
        CMAKE_CUDA_HOST_COMPILER="g++-12",
        CMAKE_CUDA_ARCHITECTURES="90",
        CMAKE_CXX_FLAGS=f"-idirafter {vendors}/targets/x86_64-linux/include",
        CUDAToolkit_ROOT=prefix / "targets/x86_64-linux",
    )
    entries = json.loads((tree / "compile_commands.json").read_text())
    wanted = [e for e in entries if e["file"].endswith(".cu") or "/src/cuda/" in e["file"]]
    commands = [shlex.split(entry["command"]) for entry in wanted]
    build(tree, *(words[words.index("-o") + 1] for words in commands))


def unpack_for_arm(folder: Path, *packages: str) -> Path:
    """From this system's archive, with lists of its own, so that the system stays as it is."""
    if not (folder / "usr").exists():
        (folder / "lists" / "partial").mkdir(parents=True, exist_ok=True)
        apt = ["apt-get", "-qq", "-oAPT::Architecture=arm64", "-oAPT::Architectures=arm64"]
        apt += [f"-oDir::State::lists={folder}/lists", f"-oDir::Cache={folder}"]
        run(*apt, "update")
        run(*apt, "download", *packages, folder=folder)
        for package in folder.glob("*.deb"):
            run("dpkg", "--extract", package, folder)
    return folder


def check_neon(folder: Path) -> None:
    prefix = install(
        folder / "prefix", "libhwy>=1.2", "fmt", "libpng", "zlib", platform="linux-aarch64"
    )
    tbb = ["libtbb-dev", "libtbb12", "libtbbmalloc2", "libtbbbind-2-5"]
    debian = unpack_for_arm(folder / "debian", *tbb, "libgtest-dev", "libgmock-dev")
    tree = configure(
        folder,
        CMAKE_SYSTEM_NAME="Linux",
        CMAKE_SYSTEM_PROCESSOR="aarch64",
        CMAKE_CXX_COMPILER="aarch64-linux-gnu-g++",
        CMAKE_CXX_FLAGS_RELEASE="-O1",
        CMAKE_PREFIX_PATH=f"{prefix};{debian}/usr",
        LAGWISE_PRECOMPILED_HEADERS="ON",
    )
    build(tree, *(f"test_{name}" for name in NEON_TESTS))
    for name in NEON_TESTS:
        qemu = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]
        run(*qemu, tree / "bin" / f"test_{name}", "--gtest_filter=*neon*", "--gtest_brief=1")


def check_pip(folder: Path) -> None:
    venv.create(folder / "venv", clear=True, with_pip=True)
    python = folder / "venv/bin/python"
    settings = ["LAGWISE_QUICK", "CMAKE_DISABLE_FIND_PACKAGE_TBB"]
    options = [f"--config-settings=cmake.define.{name}=ON" for name in settings]
    run(python, "-m", "pip", "install", "--quiet", *options, ROOT, "jax==0.6.2", "pytest")
    (package,) = folder.glob("venv/lib/*/site-packages/lagwise")
    for binary in (*package.glob("_native*.so"), package / "bin/lagwise"):
        (found,) = (line for line in output_of("ldd", binary).splitlines() if "libtbb" in line)
        expect(str(package) in found, f"{binary.name} does not use the fetched oneTBB: {found}")
    run(
        python, "-m", "pytest", "-q", "-opythonpath=", "tests/python/test_libraries.py", "-k", "jax"
    )


CHECKS: dict[str, Callable[[Path], None]] = {
    "processors": check_processors,
    "cards": check_cards,
    "newest": check_newest,
    "nvcc": check_nvcc,
    "neon": check_neon,
    "pip": check_pip,
}


def main() -> int:
    names = sys.argv[2:] or list(CHECKS)
    if not set(names) <= set(CHECKS):
        sys.exit(f"The checks are: {' '.join(CHECKS)}")
    failed = []
    for name in names:
        print(f"== {name}", flush=True)
        (WORK / name).mkdir(parents=True, exist_ok=True)
        try:
            CHECKS[name](WORK / name)
        except (CheckError, MissingToolError, OSError, subprocess.CalledProcessError) as error:
            print(error)
            failed.append(name)
    print(f"{len(names) - len(failed)} passed, {len(failed)} failed", *failed)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
