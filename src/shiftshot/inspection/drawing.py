"""The pictures that `inspect` draws: a map for each picture, and a sheet of the most unusual."""

import os
from bisect import insort
from collections.abc import Sequence
from itertools import count
from pathlib import Path

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from shiftshot.common.files import atomic
from shiftshot.images.outputs import MAKER, mark_as_output
from shiftshot.inspection.inspector import Finding
from shiftshot.inspection.patches import as_image
from shiftshot.own_images import figures
from shiftshot.own_images.heat import with_heat
from shiftshot.own_images.sorting import copy_name

LEAST_ACROSS = 448  # Pixels. A smaller picture is enlarged.
COOL, HOT = 0.75, 1.5  # As shares of the threshold, so that all maps have one scale.
ON_SHEET, SHEET_INCHES = 12, 16


def mapped(finding: Finding, threshold: float | None) -> tuple[Image.Image, Image.Image]:
    """The picture, plain and under its map. Without a threshold, each map has its own scale."""
    image = as_image(finding.picture)
    if (factor := min(LEAST_ACROSS / min(image.size), 4096 / max(image.size))) > 1:
        size = round(factor * image.width), round(factor * image.height)
        image = image.resize(size, Image.Resampling.BICUBIC)
    scale = threshold or max(float(finding.distances.quantile(0.95)) / COOL, finding.score / HOT)
    return image, with_heat(image, finding.distances, COOL * scale, HOT * scale)


def paired(finding: Finding, threshold: float | None) -> Image.Image:
    """The map beside the plain picture, since a map hides a hairline. Wide ones are stacked."""
    plain, heated = map(np.asarray, mapped(finding, threshold))
    axis = 0 if plain.shape[1] > 1.5 * plain.shape[0] else 1
    return Image.fromarray(
        np.concatenate([plain, np.full_like(plain.take(range(6), axis), 255), heated], axis)
    )


class Maps:
    def __init__(self, folder: Path, queries: Sequence[Path]) -> None:
        self.folder, self.queries, self._drawn = folder, queries, set[str]()
        if not folder.exists():
            mark_as_output(folder)

    def add(self, finding: Finding, threshold: float | None) -> None:
        """It replaces the map of an earlier run, and no other file."""
        stem, _ = copy_name(Path(finding.name), self.queries)
        paths = (self.folder / f"{stem}{f'-{n}' if n > 1 else ''}.png" for n in count(1))
        path = next(
            p for p in paths if p.name.lower() not in self._drawn and figures.is_replaceable(p)
        )
        self._drawn.add(path.name.lower())
        (notes := PngInfo()).add_text("Software", MAKER)
        with atomic(path) as partial:
            paired(finding, threshold).save(partial, pnginfo=notes, compress_level=3)


class Sheet:
    """Keeps the most unusual, so that memory does not grow with the pictures."""

    def __init__(self) -> None:
        self.total, self._kept = 0, list[Finding]()

    def add(self, finding: Finding) -> None:
        self.total += 1
        insort(self._kept, finding, key=lambda kept: -kept.score)
        del self._kept[ON_SHEET:]

    def save(self, path: Path, threshold: float | None) -> None:
        pairs = [paired(finding, threshold) for finding in self._kept]
        shape = float(np.median([pair.height / pair.width for pair in pairs] or [1]))
        columns = 3 if shape > 0.8 else 2
        rows = max(1, -(-len(pairs) // columns))
        title = f"The {len(pairs)} most unusual of {self.total:,} pictures, each beside its map"
        height = rows * (min(shape, 2.5) * SHEET_INCHES / columns + 0.4) + 0.4
        figure = figures.new_figure(SHEET_INCHES, height, title)
        for place, (finding, pair) in enumerate(zip(self._kept, pairs, strict=True), 1):
            axes = figure.add_subplot(rows, columns, place)
            axes.imshow(pair)
            caption = f"{figures.short(os.path.basename(finding.name))}: {finding.score:.3f}"
            if threshold is not None:
                caption += ", unusual" if finding.score > threshold else ", normal"
            axes.set_title(caption, parse_math=False)
            axes.set_axis_off()
        figures.save(figure, path)
