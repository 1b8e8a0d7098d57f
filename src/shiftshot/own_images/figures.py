"""What the pictures that `predict` and `evaluate` draw have in common."""

import os
import warnings
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from shiftshot.common.errors import InputError
from shiftshot.common.files import atomic
from shiftshot.images.faults import printable
from shiftshot.images.outputs import MAKER

if TYPE_CHECKING:
    from matplotlib.figure import Figure

NAME_LETTERS = 24


def check_picture_path(option: str, path: Path | None) -> None:
    """Refuse to replace any file but a picture that was drawn here."""
    if path and (path.is_dir() or path.suffix.lower() != ".png"):
        raise InputError(f"{option}: {path} should be the name of a .png file")
    if path and not is_replaceable(path):
        raise InputError(f"{option}: {path} exists, and shiftshot did not draw it; give a new name")


def is_replaceable(path: Path) -> bool:
    if path.is_file():
        with suppress(OSError, Image.DecompressionBombError), Image.open(path) as image:
            return image.info.get("Software") == MAKER
    return not os.path.lexists(path)


def new_figure(width: float, height: float, title: str) -> "Figure":
    from matplotlib.figure import Figure

    figure = Figure((width, height), layout="constrained")
    figure.suptitle(title, fontsize=10.5, parse_math=False)
    return figure


def save(figure: "Figure", path: Path) -> None:
    with atomic(path) as partial, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(partial, dpi=150, metadata={"Software": MAKER})


def side_by_side(images: list[np.ndarray]) -> np.ndarray:
    """uint8 [channels, size, size] each -> one RGB strip, all at the first one's size."""
    side = images[0].shape[-1]
    tiles = (Image.fromarray(x.repeat(3 // len(x), 0).transpose(1, 2, 0)) for x in images)
    gap = np.full((side, max(1, side // 24), 3), 255, np.uint8)
    parts = [part for tile in tiles for part in (gap, np.asarray(tile.resize((side, side))))]
    return np.concatenate(parts[1:], 1)


def short(name: str) -> str:
    name = printable(name.encode(errors="replace").decode())
    return name if len(name) <= NAME_LETTERS else f"{name[: NAME_LETTERS - 1]}…"


def save_grid(entries: list[tuple[str, np.ndarray]], title: str, columns: int, path: Path) -> None:
    """Strips of images, each under its caption."""
    rows = max(1, -(-len(entries) // columns))
    figure = new_figure(10, 1.4 * rows + 0.4, title)
    figure.set_layout_engine("constrained", w_pad=0.14)
    for place, (caption, strip) in enumerate(entries, 1):
        axes = figure.add_subplot(rows, columns, place)
        axes.imshow(strip, interpolation="nearest" if len(strip) < 40 else "antialiased")
        axes.set_title(caption, fontsize=8, parse_math=False)
        axes.set_axis_off()
    save(figure, path)
