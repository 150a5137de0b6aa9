"""Uses a build as a user would, in a new folder: check.py NAME BUILD."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tools"))
from check_wheel import SYSTEM_LIBRARIES
from conda_forge import MissingToolError
from dotnet_package import ROOT, Workspace

SKIPPED = 77
C_EXAMPLE = ROOT / "examples" / "c" / "correlate_traces.c"
HEADERS = ROOT / "include" / "lagwise"


def run(*command: str | Path, **environment: str) -> str:
    result = subprocess.run(
        command, env=os.environ | environment, stdout=subprocess.PIPE, text=True, check=False
    )
    assert result.returncode == 0, f"{command} ended with {result.returncode}:\n{result.stdout}"
    return result.stdout


def install(folder: Path, build: Path) -> Path:
    """Installs under one name and moves to another, so that no absolute path can help."""
    run("cmake", "--install", build, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved prefix")


def build_with_cmake(folder: Path, prefix: Path, language: str, source: str) -> Path:
    project = shutil.copytree(Path(__file__).with_name("cmake"), folder / "project")
    shutil.copy(C_EXAMPLE, project)
    settings = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DLANGUAGE={language}", f"-DSOURCE={source}"]
    run("cmake", "-G", "Ninja", "-S", project, "-B", folder / "build", *settings)
    run("cmake", "--build", folder / "build")
    return folder / "build" / "my_program"


def check_cmake(folder: Path, build: Path) -> None:
    prefix = install(folder, build)
    print(run(build_with_cmake(folder, prefix, "CXX", "main.cpp")))
    assert "correlate" in run(prefix / "bin" / "lagwise", "--help")


def check_c(folder: Path, build: Path) -> None:
    if shutil.which("pkg-config") is None:
        raise MissingToolError("install pkg-config")
    prefix = install(folder, build)
    packages = next(prefix.rglob("pkgconfig"))
    flags = run("pkg-config", "--cflags", "--libs", "lagwise", PKG_CONFIG_PATH=str(packages))
    strict = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]
    source = shutil.copy(C_EXAMPLE, folder)
    run("cc", *strict, source, "-o", folder / "consumer", *shlex.split(flags), "-lm")
    print(run(folder / "consumer", LD_LIBRARY_PATH=str(packages.parent)))
    source = shutil.copy(C_EXAMPLE.with_name("correlate_files.c"), folder)
    run("cc", *strict, source, "-o", folder / "job", *shlex.split(flags))
    run(prefix / "bin" / "lagwise", "demo", folder / "demo")
    files = [folder / "demo" / name for name in ("raw.sgy", "sweep.sgy", "from_c.sgy")]
    print(run(folder / "job", *files, LD_LIBRARY_PATH=str(packages.parent)))
    assert files[-1].exists()
    print(run(build_with_cmake(folder, prefix, "C", C_EXAMPLE.name)))


def check_dotnet(folder: Path, build: Path) -> None:
    workspace = Workspace(folder, build)
    with zipfile.ZipFile(workspace.pack()) as package:
        licences = {f"licenses/{name}.txt" for name in ("Apache-2.0", "fmt", "libpng")}
        assert {"LICENSE", "lib/net8.0/Lagwise.dll", *licences} <= set(package.namelist())
        bundled = {Path(name).name for name in package.namelist()}
    needed = set(re.findall(r"(\S+) => ", run("ldd", build / "lib" / "liblagwise.so")))
    missing = [name for name in needed - bundled if not re.fullmatch(SYSTEM_LIBRARIES, name)]
    assert not missing, f"bundle these, with their licences: {missing}"
    workspace.run(workspace.build_program(ROOT / "tests" / "dotnet"))
    workspace.run(workspace.build_program(ROOT / "examples" / "dotnet"), "5000")


def defined_symbols(*arguments: str | Path) -> set[str]:
    return set(re.findall(r"^\w+ [A-Zu] (\S+)$", run("nm", *arguments), re.MULTILINE))


def scope_of(symbol: str) -> str:
    """The first name after lagwise or lagwise::detail in a mangled one: a class or a function."""
    match = re.match(r"_Z(?:T[ISV])?NK?7lagwise(?:6detail)?(\d+)(.*)", symbol)
    return match[2][: int(match[1])] if match else ""


def check_exports(folder: Path, build: Path) -> None:
    library = next(install(folder, build).rglob("liblagwise.so"))
    exported = defined_symbols("--dynamic", library)
    c_functions = set(
        re.findall(r"^\w.* (lagwise_\w+)\(", (HEADERS / "lagwise.h").read_text(), re.M)
    )
    headers = "".join(path.read_text() for path in HEADERS.glob("*.hpp"))
    classes = re.findall(r"^(?:class|struct) (\w+)[^;\n]*\{", headers, re.MULTILINE)
    functions = re.findall(r"^\w[^(){}=;\n]* (\w+)\((?:[^{};]|\{\})*\);", headers, re.MULTILINE)
    public = {*classes, *functions}

    extra = {name for name in exported - c_functions if scope_of(name) not in public}
    assert not extra, f"exported, but in no public header: {sorted(extra)}"

    # Weak symbols are inline code, which users compile themselves, or the instances of templates.
    archive = run("nm", build / "src" / "liblagwise.a", build / "src" / "liblagwise_job.a")
    instances = set(re.findall(r"^extern template class (\w+)", headers, re.MULTILINE))
    wanted = c_functions | {
        name
        for kind, name in re.findall(r"^\w+ ([TW]) (\S+)$", archive, re.MULTILINE)
        if scope_of(name) in (public if kind == "T" else instances)
    }
    assert wanted <= exported, f"add to cmake/exports.map: {sorted(wanted - exported)}"
    print(f"{len(c_functions)} C and {len(exported - c_functions)} C++ symbols are exported.")


def main() -> int:
    checks = {"exports": check_exports, "cmake": check_cmake, "c": check_c, "dotnet": check_dotnet}
    with tempfile.TemporaryDirectory() as folder:
        try:
            checks[sys.argv[1]](Path(folder), Path(sys.argv[2]).resolve())
        except MissingToolError as error:
            print(f"Cannot run this test: {error}.")
            return 1 if os.environ.get("CI") == "true" else SKIPPED
    return 0


if __name__ == "__main__":
    sys.exit(main())
