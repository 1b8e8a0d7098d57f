"""Four ways to fit a photograph into a square, with DINOv2-small and the `ridge` head."""

from collections.abc import Callable

import numpy as np
import torch
from sets import parser, show
from torch import Tensor

from shiftshot.images.decoding import read_picture
from shiftshot.images.faults import Faults
from shiftshot.images.listing import list_classes
from shiftshot.transfer.base import Recogniser, draw_episodes, open_backbone, score_episodes
from shiftshot.transfer.embedding import embed
from shiftshot.transfer.episodes import accuracy


def cropped(pixels: np.ndarray) -> list[np.ndarray]:
    side = min(pixels.shape[:2])
    top, left = ((length - side) // 2 for length in pixels.shape[:2])
    return [pixels[top : top + side, left : left + side]]


def padded(pixels: np.ndarray) -> list[np.ndarray]:
    spare = [max(pixels.shape[:2]) - length for length in pixels.shape[:2]]
    return [np.pad(pixels, [*((n // 2, n - n // 2) for n in spare), (0, 0)], "mean")]


def tiled(pixels: np.ndarray) -> list[np.ndarray]:
    """Overlapping squares, whose features are averaged."""
    side, long = sorted(pixels.shape[:2])
    starts = np.linspace(0, long - side, int(np.ceil(long / side - 0.1))).astype(int)
    axis = int(pixels.shape[1] == long)
    return [pixels.take(range(start, start + side), axis) for start in starts]


FRAMINGS: dict[str, Callable[[np.ndarray], list[np.ndarray]]] = {
    "Crop": cropped,
    "Squash": lambda pixels: [pixels],
    "Pad": padded,
    "Tile": tiled,
}


def features(recogniser: Recogniser, squares: list[list[np.ndarray]]) -> Tensor:
    every = [square for parts in squares for square in parts]
    batches = embed(every, recogniser.encoder, recogniser.framing, Faults())
    rows = torch.cat([batch.rows for batch in batches]).split([*map(len, squares)])
    return torch.stack([parts.mean(0) for parts in rows])


if __name__ == "__main__":
    arguments = parser(__doc__, 600).parse_args()
    ridge, table = Recogniser.of(open_backbone(precision="float32"), "ridge"), []
    for folder in arguments.folders:
        files = [(c, file) for c, members in list_classes(folder).items() for file in members]
        members = {c: [row for row, (own, _) in enumerate(files) if own == c] for c, _ in files}
        pictures = [(255 * read_picture(file).pixels).round().astype(np.uint8) for _, file in files]
        rows = {name: features(ridge, [*map(fit, pictures)]) for name, fit in FRAMINGS.items()}
        table.append(cells := [folder.name])
        for shot in (1, 5):
            queries = min(15, *(len(own) - shot for own in members.values()))
            drawn = draw_episodes(members, 5, shot, queries, arguments.episodes)
            for found in rows.values():
                cells.append(np.mean([*map(accuracy, score_episodes(ridge, found, drawn), drawn)]))
    show(["Set", *(f"{name}, {shot}-shot" for shot in (1, 5) for name in FRAMINGS)], table)
