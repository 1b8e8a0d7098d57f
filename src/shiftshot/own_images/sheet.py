"""A contact sheet of predictions: each query beside an example of its predicted class."""

import warnings
from pathlib import Path

import numpy as np

MOST_QUERIES = 60
COLUMNS = 5
NAME_LETTERS = 24


class Sheet:
    """Keeps the first queries only, so that memory does not grow with their number."""

    def __init__(self) -> None:
        self.entries: list[tuple[str, np.ndarray]] = []
        self.total = 0

    def add(
        self, name: str, query: np.ndarray, label: str, example: np.ndarray, confidence: float
    ) -> None:
        self.total += 1
        if len(self.entries) < MOST_QUERIES:
            gap = np.full_like(query[..., :2], 255)
            pair = np.concatenate([query, gap, example], -1).transpose(1, 2, 0)
            title = f"{_short(name)}\n→ {_short(label)} ({confidence:.0%})"
            self.entries.append((title, pair.repeat(3 // pair.shape[-1], -1)))

    def save(self, path: Path) -> None:
        from shiftshot.own_images.figures import new_figure, save

        rows = max(1, -(-len(self.entries) // COLUMNS))
        title = "Each query as the model saw it, beside its predicted class"
        figure = new_figure(
            2 * COLUMNS, 1.3 * rows + 0.4, f"{title} ({len(self.entries)} of {self.total})"
        )
        for place, (caption, pair) in enumerate(self.entries, 1):
            axes = figure.add_subplot(rows, COLUMNS, place)
            axes.imshow(pair, interpolation="nearest")
            axes.set_title(caption, fontsize=8, parse_math=False)
            axes.set_axis_off()
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            save(figure, path)


def _short(name: str) -> str:
    name = name.encode(errors="replace").decode()
    return name if len(name) <= NAME_LETTERS else f"{name[: NAME_LETTERS - 1]}…"
