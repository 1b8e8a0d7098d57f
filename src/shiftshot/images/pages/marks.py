"""Marks: the connected patches of ink on a page, and which of them make up the symbol."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from shiftshot.images.pages.paper import rim

INK_THRESHOLD = 0.35  # Of the strongest ink. A mark is at least this dark somewhere.
JOINING_THRESHOLD = 0.2  # Fainter parts of a stroke belong to it down to this.
MOST_MARKS = 400
DOT_LENGTH = 2.5  # In its own widths. A longer mark is a stroke.
OUTSKIRTS = 0.12  # Of the page, along each edge.


@dataclass(frozen=True)
class Marks:
    labels: np.ndarray  # [rows, columns]
    numbers: np.ndarray  # Each mark's label. All that follow are by mark.
    boxes: np.ndarray  # Top, left, bottom and right.
    areas: np.ndarray
    widths: np.ndarray  # Of the pen that would have made it.
    at_edge: np.ndarray  # Whether it touches the edge of the picture or of the page.

    @classmethod
    def find(cls, dark: np.ndarray, strongest: float, outside: np.ndarray | None = None) -> "Marks":
        mask = dark > JOINING_THRESHOLD * strongest
        labels, count = ndimage.label(mask, np.ones((3, 3)))

        def tally(where: np.ndarray) -> np.ndarray:
            return np.bincount(labels[where], minlength=count + 1)[1:]

        areas, strong = tally(mask), tally(dark > INK_THRESHOLD * strongest) > 0
        padded = np.pad(mask, 1)
        beside = padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]
        outline = np.sum([tally(mask & ~neighbour) for neighbour in beside], 0)
        at_edge = np.isin(np.arange(1, count + 1), rim(labels))
        if outside is not None:
            at_edge |= tally(mask & outside) > 0
        spans = ndimage.find_objects(labels)
        kept = np.argsort(-areas * strong, kind="stable")[: min(MOST_MARKS, strong.sum())]
        boxes = [[r.start, c.start, r.stop, c.stop] for r, c in map(spans.__getitem__, kept)]
        # A band's outline is twice its length. Counted along the grid, it is a quarter longer.
        widths = 2.5 * areas[kept] / outline[kept]
        return cls(labels, kept + 1, np.reshape(boxes, (-1, 4)), areas[kept], widths, at_edge[kept])

    @property
    def sizes(self) -> np.ndarray:
        return (self.boxes[:, 2:] - self.boxes[:, :2]).max(1)

    def mask(self, chosen: np.ndarray) -> np.ndarray:
        wanted = np.zeros(self.labels.max() + 1, bool)
        wanted[self.numbers[chosen]] = True
        return wanted[self.labels]

    def gaps_to(self, chosen: np.ndarray) -> np.ndarray:
        """From each mark's box to the nearest box of the `chosen`."""
        others = self.boxes[chosen][None]
        apart = np.maximum(
            self.boxes[:, None, :2] - others[..., 2:], others[..., :2] - self.boxes[:, None, 2:]
        )
        return np.linalg.norm(np.maximum(apart, 0), axis=-1).min(1)

    def extent(self, chosen: np.ndarray) -> int:
        boxes = self.boxes[chosen]
        return int((boxes[:, 2:].max(0) - boxes[:, :2].min(0)).max())


def symbol(marks: Marks) -> np.ndarray:
    """Which marks belong to the symbol: the main one, and those near it that a like pen made."""
    centres = (marks.boxes[:, :2] + marks.boxes[:, 2:]) / 2 / marks.labels.shape
    off_centre = np.abs(centres - 0.5).max(1)
    prominence = marks.sizes * np.exp(-((off_centre / 0.35) ** 2)) * np.where(marks.at_edge, 0.4, 1)
    main = prominence.argmax()
    pen, chosen = marks.widths[main], np.arange(len(centres)) == main
    dots = marks.sizes < DOT_LENGTH * 1.6 * marks.widths  # A disc's width comes out as 0.6 of it.
    if dots[main]:  # A colon or Braille: dots of one size, anywhere on the page.
        alike = marks.areas > 0.3 * marks.areas[main]
        return chosen | (alike & (off_centre < 0.5 - OUTSKIRTS) & ~marks.at_edge)

    like_pen = (marks.widths > 0.4 * pen) & (marks.widths < 2.5 * pen)
    strokes = ~dots & like_pen
    inner = ~marks.at_edge & (off_centre < 0.5 - OUTSKIRTS)
    chosen |= strokes & inner & (marks.sizes > 0.3 * marks.sizes[main])
    while True:
        reach = marks.extent(chosen) * np.where(marks.at_edge, 0.12, 0.4)
        near = ~dots & (like_pen | ~marks.at_edge) & (marks.gaps_to(chosen) <= reach)
        if not (near & ~chosen).any():
            break
        chosen |= near
    # A pen leaves a dot at least as wide as its stroke. Dust is smaller, or further off.
    inked = dots & (marks.areas >= 0.7 * pen**2) & (marks.sizes < 8 * pen)
    return chosen | (inked & (marks.gaps_to(chosen) <= 0.45 * marks.extent(chosen)))
