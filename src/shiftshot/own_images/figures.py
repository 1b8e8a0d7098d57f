"""What the pictures that `predict` and `evaluate` draw have in common."""

from pathlib import Path

from matplotlib.figure import Figure

from shiftshot.common.files import atomic


def new_figure(width: float, height: float, title: str) -> Figure:
    figure = Figure((width, height), layout="constrained")
    figure.suptitle(title, fontsize=10.5, parse_math=False)
    return figure


def save(figure: Figure, path: Path) -> None:
    with atomic(path) as partial:
        figure.savefig(partial, dpi=150, metadata={"Software": None})
