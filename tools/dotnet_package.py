"""Packs a build for .NET, as BUILD/nupkg/Lagwise.VERSION.nupkg: dotnet_package.py BUILD."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from conda_forge import MissingToolError, install

ROOT = Path(__file__).resolve().parent.parent
SDK_PREFIX = ROOT / "build" / "dotnet-sdk"
BUNDLED = ("libtbb.", "libhwy.", "libfmt.", "libpng")


def find_dotnet() -> Path:
    """The SDK on the PATH, or else conda-forge's, which is installed under build/ once."""
    if on_path := shutil.which("dotnet"):
        sdks = subprocess.check_output([on_path, "--list-sdks"], text=True)
        if any(int(major) >= 8 for major in re.findall(r"^\d+", sdks, re.MULTILINE)):
            return Path(on_path).resolve()
    try:
        return install(SDK_PREFIX, "dotnet-sdk=8") / "lib" / "dotnet" / "dotnet"
    except MissingToolError as error:
        raise MissingToolError(f"install the .NET SDK 8 or later, or else {error}") from None


class Workspace:
    """Builds copies of .NET projects in a folder, and leaves nothing elsewhere."""

    def __init__(self, folder: Path, build: Path) -> None:
        self.dotnet = find_dotnet()
        self.folder = folder
        self.build = build
        self.feed = build / "nupkg"
        self.environment = os.environ | {
            "DOTNET_CLI_HOME": str(folder),
            "DOTNET_CLI_TELEMETRY_OPTOUT": "1",
            "DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE": "1",
            "DOTNET_GENERATE_ASPNET_CERTIFICATE": "0",
            "DOTNET_NOLOGO": "1",
            "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",
            "NUGET_PACKAGES": str(folder / "packages"),
        }

    def run(self, *arguments: str | Path) -> None:
        subprocess.run([self.dotnet, *arguments], cwd=self.folder, env=self.environment, check=True)

    def pack(self) -> Path:
        native = self.folder / "native"
        version = self._collect_native_libraries(native)
        shutil.rmtree(self.feed, ignore_errors=True)
        self.feed.mkdir()
        properties = [
            f"-p:Version={version}",
            f"-p:NativeFolder={native}",
            f"-p:LicenseFile={ROOT / 'LICENSE'}",
        ]
        self._msbuild("pack", ROOT / "bindings" / "dotnet", self.feed, *properties)
        return self.feed / f"Lagwise.{version}.nupkg"

    def build_program(self, project: Path) -> Path:
        """Builds a folder's project against the package, and returns its assembly."""
        name = next(project.glob("*.csproj")).stem
        output = self.folder / "programs" / name
        self._msbuild("build", project, output, "--source", self.feed, "-p:UseAppHost=false")
        return output / f"{name}.dll"

    def _msbuild(self, verb: str, project: Path, output: Path, *options: str | Path) -> None:
        copy = self.folder / "projects" / project.parent.name
        shutil.copytree(project, copy, ignore=shutil.ignore_patterns("bin", "obj"))
        flags = ["--configuration", "Release", "--verbosity", "quiet", "--disable-build-servers"]
        self.run(verb, copy, "--output", output, *flags, *options)

    def _collect_native_libraries(self, native: Path) -> str:
        """The library looks beside itself for the others. Returns its version."""
        prefix = self.folder / "prefix"
        install = ["--prefix", str(prefix), "--component", "library", "--strip"]
        subprocess.check_output(["cmake", "--install", str(self.build), *install])
        library = next(prefix.rglob("liblagwise.so")).resolve()
        native.mkdir()
        shutil.copy(library, native / "liblagwise.so")
        needed = subprocess.check_output(["ldd", self.build / "lib" / "liblagwise.so"], text=True)
        for name, path in re.findall(r"(\S+) => (.+) \(0x", needed):
            if name.startswith(BUNDLED):
                shutil.copy(path, native / name)
        return library.name.removeprefix("liblagwise.so.")


def main() -> int:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    build = Path(sys.argv[1]).resolve()
    subprocess.run(["cmake", "--build", build, "--target", "lagwise_shared"], check=True)
    with tempfile.TemporaryDirectory() as folder:
        try:
            print(Workspace(Path(folder), build).pack())
        except MissingToolError as error:
            sys.exit(f"Cannot pack: {error}.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
