"""A picture as a backbone's patches. A long one is cut into squares, to keep its detail."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from shiftshot.common.ahead import read_ahead
from shiftshot.common.errors import InputError
from shiftshot.images.decoding import ImageLike, Picture
from shiftshot.images.faults import Faults
from shiftshot.images.framing import Framing
from shiftshot.images.intensity import doubt
from shiftshot.images.reading import named_picture
from shiftshot.transfer.encoders.backbone import BackboneEncoder

# Early layers see a break in a fine line, and the last one an animal in the grass.
DEPTHS = (0.42, 0.58, 1.0)
MOST_SQUARES = 16
SIZES = {170: 224, 400: 336}  # For pictures up to this many pixels across.
LARGEST_SIZE, SIZE_OF_LONG = 448, 336


class Patched(NamedTuple):
    position: int
    name: str
    picture: Picture
    layers: list[Tensor]  # Unit vectors [rows, columns, width], for each of DEPTHS.


def squares(picture: Picture) -> tuple[int, int]:
    """How many there are, down and across."""
    rows, columns, _ = picture.pixels.shape
    down, across = (
        min(MOST_SQUARES, max(1, round(ratio))) for ratio in (rows / columns, columns / rows)
    )
    return down, across


def size_for(pictures: Sequence[Picture]) -> int:
    """The side of a square, in pixels. Small pictures gain nothing from being enlarged much."""
    across = np.median([min(picture.pixels.shape[:2]) for picture in pictures] or [0])
    is_long = np.median([max(squares(picture)) for picture in pictures] or [1]) > 2
    largest = SIZE_OF_LONG if is_long else LARGEST_SIZE
    return next((size for most, size in SIZES.items() if across <= most), largest)


def as_image(picture: Picture) -> Image.Image:
    shades = (255 * picture.pixels + 0.5).astype(np.uint8)
    return Image.fromarray(shades[..., 0] if shades.shape[2] == 1 else shades).convert("RGB")


@dataclass(frozen=True)
class PatchReader:
    backbone: BackboneEncoder
    framing: Framing  # For its bands, and its windows of intensity.

    def read(self, images: Iterable[ImageLike], faults: Faults) -> Iterator[Patched]:
        """In the order given. Broken images go to `faults`, and are left out."""

        def decoded(
            numbered: tuple[int, ImageLike],
        ) -> tuple[int, str, Picture, Tensor] | InputError:
            try:
                name, picture = named_picture(*numbered, self.framing.bands)
            except InputError as error:
                return error
            return numbered[0], name, (shown := self.framing.windowed(picture)), self.cut(shown)

        for item in read_ahead(decoded, enumerate(images)):
            if isinstance(item, InputError):
                faults.error(str(item))
                continue
            position, name, picture, tiles = item
            faults.note(name, picture.note)
            if levels := picture.levels:
                faults.note(name, doubt(levels, self.framing.windows.get(levels.kind)))
            yield Patched(position, name, picture, self._layers(tiles))

    def cut(self, picture: Picture) -> Tensor:
        """uint8 [down, across, 3, size, size]"""
        (down, across), size = squares(picture), self.backbone.size
        image = as_image(picture).resize((across * size, down * size), Image.Resampling.BICUBIC)
        return (
            torch.from_numpy(np.array(image))
            .view(down, size, across, size, 3)
            .permute(0, 2, 4, 1, 3)
        )

    def _layers(self, tiles: Tensor) -> list[Tensor]:
        parts = [self.backbone.cells(tile[None], DEPTHS) for tile in tiles.flatten(0, 1)]
        layers = (
            torch.cat(layer).unflatten(0, tiles.shape[:2]) for layer in zip(*parts, strict=True)
        )
        return [
            x.transpose(1, 2).flatten(2, 3).flatten(0, 1).to(self.backbone.dtype) for x in layers
        ]
