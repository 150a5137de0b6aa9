"""Speed against length, with a panel for each race."""

import math
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .results import Race

# Okabe and Ito's colours, which colour-blind readers can tell apart. Relatives share one.
STYLES = {
    "Lagwise": ("#D55E00", "-"),
    "floor": ("#555555", ":"),
    "FFTW MEASURE": ("#0072B2", "--"),
    "FFTW PATIENT": ("#0072B2", "-"),
    "MKL": ("#009E73", "-"),
    "IPP DFT": ("#CC79A7", "-"),
    "IPP CrossCorr": ("#CC79A7", "--"),
    "ducc0": ("#E69F00", "-"),
    "SciPy": ("#56B4E9", "-"),
    "cuFFT": ("#0072B2", "-"),
    "cuFFTDx": ("#009E73", "-"),
    "VkFFT": ("#CC79A7", "-"),
    "PyTorch": ("#E69F00", "-"),
    "CuPy": ("#56B4E9", "--"),
}
TICKS = [500, 1000, 2000, 5000, 10_000, 20_000, 60_000]
# Text stays text, and the same results give the same file.
SETTINGS: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "lagwise",
    "font.size": 9,
    "figure.constrained_layout.hspace": 0.08,
}


def draw_panel(axes: Axes, race: Race) -> None:
    lengths = list(map(int, race.series))
    for name, (colour, dashes) in STYLES.items():
        speeds = [n / race.times[str(n)].get(name, math.nan) for n in lengths]
        if name in race.contestants:
            width = 2.4 if name == "Lagwise" else 1.2
            label = "memory floor" if name == "floor" else name
            # Where lengths are missing, a line alone would hide the lone points.
            marker = "." if any(map(math.isnan, speeds)) else ""
            axes.plot(lengths, speeds, marker + dashes, color=colour, linewidth=width, label=label)
    axes.set(xscale="log", xlabel="samples in a trace", ylabel="billion samples a second")
    axes.set_title(race.title, loc="left", fontweight="bold")
    axes.set_xticks(TICKS, [f"{tick:,}" for tick in TICKS])
    axes.set_ylim(bottom=0)
    axes.minorticks_off()
    axes.grid(color="#E5E5E5")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(
        loc="upper center", bbox_to_anchor=(0.5, -0.18), ncols=4, frameon=False, fontsize=7.5
    )


def draw(races: list[Race], path: Path) -> None:
    columns = min(len(races), 2)
    rows = -(-len(races) // columns)
    with matplotlib.rc_context(SETTINGS):
        figure = Figure(figsize=(5.2 * columns, 3.8 * rows), layout="constrained")
        for index, race in enumerate(races):
            draw_panel(figure.add_subplot(rows, columns, index + 1), race)
        path.parent.mkdir(exist_ok=True)
        figure.savefig(path, metadata={"Date": None, "Creator": None})
