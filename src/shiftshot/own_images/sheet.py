"""A contact sheet of predictions: each query beside the nearest example of its predicted class."""

from bisect import insort
from pathlib import Path

import numpy as np

from shiftshot.own_images.figures import save_grid, short, side_by_side

MOST_QUERIES = 60
COLUMNS = 5


class Sheet:
    """Keeps the first queries or the least confident, so that memory does not grow with them."""

    def __init__(self, doubtful: bool = False) -> None:
        self.doubtful, self.total = doubtful, 0
        self.has_examples = False
        self.share_of_patches: float | None = None  # In the answers, if the head marks any.
        self._ranked: list[tuple[float, str, np.ndarray]] = []

    @property
    def entries(self) -> list[tuple[str, np.ndarray]]:
        return [(caption, strip) for _, caption, strip in self._ranked]

    def has_room(self, confidence: float = 1.0) -> bool:
        if len(self._ranked) < MOST_QUERIES:
            return True
        return self.doubtful and confidence < self._ranked[-1][0]

    def add(self, name: str, pictures: list[np.ndarray], label: str, confidence: float) -> None:
        """`pictures` are the query, and its map and its nearest example if there are such."""
        self.total += 1
        if self.has_room(confidence):
            caption = f"{short(name)}\n→ {short(label)} ({confidence:.0%})"
            entry = confidence if self.doubtful else 0.0, caption, side_by_side(pictures)
            insort(self._ranked, entry, key=lambda ranked: ranked[0])
            del self._ranked[MOST_QUERIES:]

    def save(self, path: Path) -> None:
        title = "Each query as the model saw it"
        if self.has_examples:
            title += ", beside its nearest example"
        which = "least confident " if self.doubtful else ""
        title += f" ({which}{len(self._ranked)} of {self.total})"
        if (share := self.share_of_patches) is None:
            return save_grid(self.entries, title, COLUMNS, path)
        title += f".\nThe marked patches have a share of {share:.0%} in each answer"
        return save_grid(self.entries, title, 3, path)
