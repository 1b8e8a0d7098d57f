"""The look of every figure."""

from pathlib import Path

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from shiftshot.common.files import atomic

# Okabe and Ito's colours, which stay distinct under colour blindness.
BLUE, ORANGE, GREY = "#0072B2", "#E69F00", "#8C8C8C"
GREEN, RED = "#009E73", "#D55E00"

mpl.rcParams.update(
    {
        "font.size": 9,
        "axes.titlesize": 9.5,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
        "figure.constrained_layout.use": True,
    }
)


def words(name: str) -> str:
    # A dollar sign in a user's folder name would start mathematics.
    return name.replace("_", " ").replace("$", r"\$")


def new_figure(width: float, height: float, title: str, data: str) -> Figure:
    """The title always names the data, so that a synthetic figure says so wherever it ends up."""
    figure = Figure((width, height))
    figure.suptitle(f"{title} ({words(data)})", fontsize=10.5)
    return figure


def show_tiles(axes: Axes, tiles: np.ndarray, rows: list[str], columns: list[str]) -> None:
    """Draw images [rows, columns, channels, size, size] in [0, 1] as a labelled grid."""
    padded = np.pad(tiles, [(0, 0)] * 3 + [(1, 1)] * 2, constant_values=0.75)
    down, across, channels, step, _ = padded.shape
    sheet = padded.transpose(0, 3, 1, 4, 2).reshape(down * step, across * step, channels)
    axes.imshow(sheet.repeat(3 // channels, -1), interpolation="nearest")
    axes.set_xticks((np.arange(len(columns)) + 0.5) * step - 0.5, columns)
    axes.set_yticks((np.arange(len(rows)) + 0.5) * step - 0.5, rows)
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.spines[:].set_visible(False)
    axes.set_anchor("N")


def save(figure: Figure, path: Path | str) -> None:
    with atomic(path) as partial:
        figure.savefig(partial, dpi=150, metadata={"Software": None})
