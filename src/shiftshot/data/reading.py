"""The one way in which a user's images become a model's input."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from shiftshot.common.ahead import read_ahead
from shiftshot.common.errors import InputError
from shiftshot.data.benchmark import pixel_digest
from shiftshot.data.faults import Faults
from shiftshot.data.framing import Framing
from shiftshot.data.images import ImageLike, Picture, as_picture
from shiftshot.data.listing import Classes

VOTERS = 50


class Framed(NamedTuple):
    position: int  # Among the images that were given.
    name: str
    image: np.ndarray  # uint8 [channels, size, size]
    digest: str  # Of the decoded pixels, so that a copy is known in any lossless format.


def voters(images: Sequence[ImageLike], most: int = VOTERS) -> Iterator[Picture]:
    """Evenly spaced pictures to decide something by. Whoever reads them all names the broken."""
    for image in images[:: max(1, -(-len(images) // most))]:
        with suppress(InputError):
            yield as_picture(image)


def read_framed(images: Iterable[ImageLike], framing: Framing, faults: Faults) -> Iterator[Framed]:
    """Decode and frame, on other threads and ahead of the caller. Broken images are left out."""

    def read(numbered: tuple[int, ImageLike]) -> Framed | str:
        position, image = numbered
        is_file = isinstance(image, str | os.PathLike)
        name = os.fspath(image) if is_file else f"image {position}"  # type: ignore[arg-type]
        try:
            picture = as_picture(image)
        except InputError as error:
            return str(error) if is_file else f"{name}: {error}"
        drawn = picture.pixels if picture.cutout is None else picture.cutout
        return Framed(position, name, framing(picture), pixel_digest(drawn))

    for result in read_ahead(read, enumerate(images)):
        if isinstance(result, str):
            faults.error(result)
            continue
        if framing.content == "drawings" and not result.image.any():
            faults.warn(f"{result.name}: no ink was found, so it frames to nothing")
        yield result


def read_classes(
    classes: Classes, framing: Framing, faults: Faults
) -> Iterator[tuple[str, Framed]]:
    """Each distinct image with its class, to draw episodes from.

    A copy is left out: as a query of its own original, it would count as a success.
    """
    labels = [name for name, files in classes.items() for _ in files]
    files = [file for members in classes.values() for file in members]
    originals: dict[str, tuple[str, str]] = {}
    copies = []
    for framed in read_framed(files, framing.decided_by(voters(files)), faults):
        label = labels[framed.position]
        if framed.digest not in originals:
            originals[framed.digest] = label, framed.name
            yield label, framed
        elif (original := originals[framed.digest])[0] == label:
            copies.append(f"{framed.name} is a copy of {original[1]}")
        else:
            faults.warn(f"{framed.name}: left out, as it is also in another class: {original[1]}")
    if copies:
        faults.warn(f"{len(copies)} of the images are copies, and are left out: {copies[0]}")
