"""Draws the tutorials' pictures into docs/images: draw_manual.py COMMAND.

It runs the demo and then the tutorials' own commands, so the pictures show what a reader gets.
"""

import io
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import segyio
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray
from PIL import Image

DOCS = Path(__file__).resolve().parent.parent / "docs"
Samples = NDArray[Any]


def run_tutorials(command: Path, folder: Path) -> None:
    environment = os.environ | {"PATH": f"{command.parent}{os.pathsep}{os.environ['PATH']}"}
    lines = ["lagwise demo ."]
    for page in ("field-job.md", "node-survey.md"):
        lines += re.findall(r"^\$ (.*)", (DOCS / page).read_text().replace("\\\n", ""), re.M)
    for line in lines:
        words = ["bash", "-c", line]
        subprocess.run(words, cwd=folder, env=environment, check=True, stdout=subprocess.DEVNULL)


def read(path: Path) -> Samples:
    with segyio.open(path, ignore_geometry=True) as file:
        return np.array(file.trace.raw[:])


def draw_gather(axes: Axes, traces: Samples, seconds: float, title: str, across: str) -> None:
    """Black is positive, and grey saturates at twice the gather's rms."""
    clip = 2 * traces.std()
    extent = (0.5, len(traces) + 0.5, seconds, 0)
    axes.imshow(traces.T, cmap="gray_r", vmin=-clip, vmax=clip, aspect="auto", extent=extent)
    axes.set(title=title, xlabel=across, ylabel="Time (s)")
    axes.locator_params(axis="x", integer=True)


def save(figure: Figure, name: str) -> None:
    """Sixteen colours keep the files small."""
    figure.savefig(buffer := io.BytesIO(), dpi=90)
    Image.open(buffer).convert("RGB").quantize(16).save(DOCS / "images" / name, optimize=True)


def draw_field_job(folder: Path) -> None:
    raw, first, final = (read(folder / f"{name}.sgy")[:200] for name in ("raw", "first", "final"))
    figure = Figure((10, 4.4), layout="constrained")
    panels = figure.subplots(1, 3)
    draw_gather(panels[0], raw[:, :1001], 2, "raw.sgy, first 2 s of 10", "Channel")
    draw_gather(panels[1], first, 2, "first.sgy", "Channel")
    draw_gather(panels[2], final, 2, "final.sgy", "Channel")
    save(figure, "field-records.png")

    figure = Figure((10, 2.4), layout="constrained")
    curves = {
        "first.sgy, channel 167: hum": first[166],
        "first.sgy, channel 166: zero phase": first[165],
        "final.sgy, channel 167: minimum phase": final[166],
    }
    for axes, (title, trace) in zip(
        figure.subplots(1, 3, sharey=True), curves.items(), strict=True
    ):
        axes.plot(np.linspace(0, 2, trace.size), trace, "k", linewidth=1)
        axes.set(xlabel="Time (s)", xlim=(0.98, 1.17))
        axes.set_title(title, fontsize=11)
    save(figure, "field-trace.png")


def draw_nodes(folder: Path) -> None:
    figure = Figure((10, 5.2), layout="constrained")
    panels = figure.subplot_mosaic("aa;bc", height_ratios=(1, 2.5))
    record = read(folder / "nodes.sgy")[:4].ravel()
    panels["a"].plot(0.002 * np.arange(record.size), record, "0.6", linewidth=0.3)
    for seconds in re.findall(r":([\d.]+)Z", (folder / "shots.csv").read_text()):
        panels["a"].axvline(float(seconds), color="k", linewidth=1)
    panels["a"].set(title="nodes.sgy: node 1, and the shot times", xlabel="Time (s)", xlim=(0, 40))
    shot, receiver = read(folder / "by_shot.sgy")[:20], read(folder / "by_receiver.sgy")[:12]
    draw_gather(panels["b"], shot, 2, "by_shot.sgy: shot 1", "Channel")
    draw_gather(panels["c"], receiver, 2, "by_receiver.sgy: node 1", "Shot")
    save(figure, "nodes.png")


def main() -> int:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as name:
        run_tutorials(Path(sys.argv[1]).resolve(), folder := Path(name))
        draw_field_job(folder)
        draw_nodes(folder)
    return 0


if __name__ == "__main__":
    sys.exit(main())
