"""The one way in which a user's images become a model's input."""

import errno
import hashlib
import os
import stat
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

import numpy as np

from shiftshot.common.ahead import read_ahead
from shiftshot.common.digests import pixel_digest
from shiftshot.common.errors import InputError
from shiftshot.images.decoding import LARGEST_HELD, ImageLike, Picture, as_picture
from shiftshot.images.faults import Faults
from shiftshot.images.framing import Framing
from shiftshot.images.intensity import Kind, Window, doubt, windows_of
from shiftshot.images.listing import Classes

VOTERS = 50
SAMPLED_SHOTS = 5
MOST_SCANNED = 2000  # Deep examples that are read for their window of intensity.

Item = TypeVar("Item")


class Framed(NamedTuple):
    position: int  # Among the images that were given.
    name: str
    image: np.ndarray  # uint8 [channels, size, size]
    digest: str  # Of the pixels, so that a copy is known in any lossless format.
    note: str | None = None  # What is worth a warning.
    source: str | None = None  # As a Picture's.


class _Decoded(NamedTuple):
    image: ImageLike
    picture: Picture


@dataclass(frozen=True)
class Examples:
    """Labelled images. A sample of them is decoded, once, for all that they have to decide."""

    images: list[ImageLike]  # To read in place of those given, so that none is decoded again.
    sample: dict[int, Picture]  # By position. Whoever reads them all names the broken.
    bands: tuple[int, ...]
    windows: dict[Kind, Window]

    @classmethod
    def of(
        cls, images: Sequence[ImageLike], labels: Sequence[object], bands: Sequence[int] = ()
    ) -> "Examples":
        def decoded(positions: Iterable[int]) -> Iterator[tuple[int, Picture]]:
            def read(position: int) -> tuple[int, Picture] | None:
                with suppress(InputError):
                    return position, sample.get(position) or _picture(images[position], bands)
                return None

            return filter(None, read_ahead(read, positions))

        sample: dict[int, Picture] = {}
        sample = dict(decoded(_sampled(images, labels)))
        deep = any(picture.levels for picture in sample.values())
        scanned = decoded(_spread(range(len(images)), MOST_SCANNED) if deep else ())
        windows = windows_of(picture.levels for _, picture in scanned if picture.levels)
        kept = [_Decoded(x, sample[n]) if n in sample else x for n, x in enumerate(images)]
        return cls(kept, sample, tuple(bands), windows)

    def settle(self, framing: Framing) -> Framing:
        """`framing`, with all that the examples decide of it."""
        scaled = replace(framing, bands=self.bands, windows=self.windows)
        return scaled.decided_by(self.sample.values())


def file_of(image: ImageLike) -> str | None:
    given = image.image if isinstance(image, _Decoded) else image
    return os.fspath(given) if isinstance(given, str | os.PathLike) else None


def source_of(image: ImageLike) -> str | None:
    """The digest of a file's bytes: those that were decoded, if they have been."""
    if isinstance(image, _Decoded):
        return image.picture.source
    with suppress(OSError):
        if (path := file_of(image)) and os.path.isfile(path) and _size(path) <= LARGEST_HELD:
            return file_digest(path)
    return None


def file_digest(path: str | os.PathLike[str]) -> str:
    """What a label belongs to: the file's content, whatever its name or folder."""
    if not stat.S_ISREG(os.stat(path).st_mode):
        raise OSError(errno.EINVAL, "not a regular file", path)
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def named_picture(position: int, image: ImageLike, bands: Sequence[int]) -> tuple[str, Picture]:
    name = file_of(image) or f"image {position}"
    try:
        return name, _picture(image, bands)
    except InputError as error:
        raise InputError(str(error) if file_of(image) else f"{name}: {error}") from error


def frame(position: int, image: ImageLike, framing: Framing) -> Framed:
    """Decode and frame one image. A fault is an InputError that names it."""
    name, picture = named_picture(position, image, framing.bands)
    framed, notes = framing(picture), [picture.note]
    if framing.content == "drawings":
        shown = framing.windowed(picture)
        known = shown.pixels if shown.cutout is None else shown.cutout
        notes += [] if framed.any() else ["no ink was found, so it frames to nothing"]
    else:
        known, levels = framed, picture.levels
        notes += [doubt(levels, framing.windows.get(levels.kind))] if levels else []
    note = "; ".join(filter(None, notes)) or None
    return Framed(position, name, framed, pixel_digest(known), note, picture.source)


def read_framed(images: Iterable[ImageLike], framing: Framing, faults: Faults) -> Iterator[Framed]:
    """Decode and frame, on other threads and ahead of the caller. Broken images are left out."""

    def read(numbered: tuple[int, ImageLike]) -> Framed | InputError:
        try:
            return frame(*numbered, framing)
        except InputError as error:
            return error

    for result in read_ahead(read, enumerate(images)):
        if isinstance(result, InputError):
            faults.error(str(result))
        else:
            faults.note(result.name, result.note)
            yield result


def read_classes(
    classes: Classes, framing: Framing, faults: Faults
) -> Iterator[tuple[str, Framed]]:
    """Each distinct image with its class, to draw episodes from."""
    labels = [name for name, files in classes.items() for _ in files]
    files = [file for members in classes.values() for file in members]
    examples, originals = Examples.of(files, labels, framing.bands), Originals(faults)
    for framed in read_framed(examples.images, examples.settle(framing), faults):
        if originals.admit(framed.name, framed.digest, labels[framed.position]):
            yield labels[framed.position], framed
    originals.report()


class Originals:
    """Tells copies apart. As a query of its own original, one would count as a success."""

    def __init__(self, faults: Faults) -> None:
        self._faults, self._copies = faults, list[str]()
        self._first: dict[str, tuple[object, str]] = {}

    def __len__(self) -> int:
        return len(self._first)

    def admit(self, name: str, digest: str, label: object) -> bool:
        if digest not in self._first:
            self._first[digest] = label, name
            return True
        if (original := self._first[digest])[0] == label:
            self._copies.append(f"{name} is a copy of {original[1]}")
        else:
            self._faults.warn(f"{name}: left out, as it is also in another class: {original[1]}")
        return False

    def report(self) -> None:
        if copies := self._copies:
            self._faults.warn(
                f"{len(copies)} of the images are copies, and are left out: {copies[0]}"
            )


def _picture(image: ImageLike, bands: Sequence[int]) -> Picture:
    return image.picture if isinstance(image, _Decoded) else as_picture(image, bands)


def _spread(items: Sequence[Item], most: int) -> Sequence[Item]:
    count = min(most, len(items))
    return [items[place * len(items) // count] for place in range(count)]


def _size(image: ImageLike) -> int:
    with suppress(OSError):
        return os.path.getsize(path) if (path := file_of(image)) else 0
    return 0


def _sampled(images: Sequence[ImageLike], labels: Sequence[object]) -> list[int]:
    """A few of each of some classes, so that they can be left out in turn.

    Files are spread by their sizes, so that their names have no say.
    """
    members = defaultdict(list)
    for position in sorted(range(len(labels)), key=lambda position: _size(images[position])):
        members[labels[position]].append(position)
    shots = max(SAMPLED_SHOTS, VOTERS // max(1, len(members)))
    groups = [_spread(positions, shots) for positions in members.values()]
    kept = _spread(groups, VOTERS // max(map(len, groups), default=1))
    return sorted(position for group in kept for position in group)
