"""A contact sheet of predictions: each query beside the nearest example of its predicted class."""

from pathlib import Path

import numpy as np

from shiftshot.own_images.figures import save_grid, short, side_by_side

MOST_QUERIES = 60
COLUMNS = 5


class Sheet:
    """Keeps the first queries only, so that memory does not grow with their number."""

    def __init__(self) -> None:
        self.entries: list[tuple[str, np.ndarray]] = []
        self.total = 0

    def has_room(self) -> bool:
        return len(self.entries) < MOST_QUERIES

    def add(
        self, name: str, query: np.ndarray, label: str, example: np.ndarray, confidence: float
    ) -> None:
        self.total += 1
        if self.has_room():
            caption = f"{short(name)}\n→ {short(label)} ({confidence:.0%})"
            self.entries.append((caption, side_by_side([query, example])))

    def save(self, path: Path) -> None:
        title = "Each query as the model saw it, beside its nearest example"
        save_grid(self.entries, f"{title} ({len(self.entries)} of {self.total})", COLUMNS, path)
