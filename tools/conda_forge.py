"""Installs tools from conda-forge, each set once and in a folder of its own."""

import shutil
import subprocess
from pathlib import Path


class MissingToolError(Exception):
    """Its message says what to install."""


def install(prefix: Path, *packages: str, platform: str | None = None) -> Path:
    if any(prefix.glob("conda-meta/*.json")):
        return prefix
    names = " ".join(packages)
    installer = shutil.which("micromamba") or shutil.which("conda")
    if installer is None:
        raise MissingToolError(f"install micromamba or conda, which can fetch {names}")
    print(f"Installing {names} from conda-forge into {prefix}", flush=True)
    create = [installer, "create", "--yes", "--quiet", "--prefix", str(prefix)]
    create += ["--platform", platform] if platform else []
    if subprocess.call([*create, "--override-channels", "-c", "conda-forge", *packages]):
        raise MissingToolError(f"find out why {installer} could not fetch {names}")
    return prefix
