"""The files of a review, and which picture each one holds."""

import hashlib
import os
import threading
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path

from shiftshot.common.errors import InputError
from shiftshot.images.faults import Faults
from shiftshot.images.listing import walk_images
from shiftshot.images.reading import file_digest
from shiftshot.own_images.locating import DIGEST_LETTERS
from shiftshot.review.changes import Place

MOST_PICTURES = 200_000


class Collection:
    """A file's number is its place here. Examples from outside the folder come last.

    A file is hashed only when it is read or labelled, or when it may be a labelled picture.
    """

    def __init__(self, folder: Path, leaving_out: Path | None = None) -> None:
        if not folder.is_dir():
            raise InputError(f"{folder}: not a folder")
        self.folder = folder.resolve()
        files = walk_images(self.folder, Faults(as_they_come=True))
        if leaving_out and not self.folder.is_relative_to(outputs := leaving_out.resolve()):
            files = (file for file in files if not file.is_relative_to(outputs))
        self.files = list(islice(files, MOST_PICTURES + 1))
        if not 0 < len(self.files) <= MOST_PICTURES:
            fault = f"more than {MOST_PICTURES:,} pictures" if self.files else "no pictures"
            raise InputError(f"{folder}: holds {fault}")
        self.size = len(self.files)
        self.places = [
            _place(file, file.relative_to(self.folder).as_posix()) for file in self.files
        ]
        self.numbers = {place.path: number for number, place in enumerate(self.places)}
        self.digests: dict[int, str] = {}
        self.holders: dict[str, list[int]] = {}  # The files that are known to have each digest.
        self._noting = threading.Lock()
        # Shuffles that a restart does not change. Only random checks use the second.
        hashes = [hashlib.sha256(os.fsencode(place.path)).digest() for place in self.places]
        self.shuffled = sorted(range(self.size), key=lambda number: hashes[number][:16])
        self.to_check = sorted(range(self.size), key=lambda number: hashes[number][16:])

    def digest(self, number: int) -> str | None:
        """None for a file that cannot be read, or that has changed since the review began."""
        if self.has_changed(number):
            return None
        if number not in self.digests:
            with suppress(OSError):
                self.note(number, file_digest(self.files[number]))
        return self.digests.get(number)

    def has_changed(self, number: int) -> bool:
        """A new time alone, as from a backup program, is no change."""
        now = _place(self.files[number], self.places[number].path)
        with suppress(OSError):
            known = self.digests.get(number)
            if (
                now != self.places[number]
                and known == file_digest(self.files[number])[:DIGEST_LETTERS]
            ):
                self.places[number] = now
        return now != self.places[number]

    def note(self, number: int, digest: str) -> None:
        with self._noting:
            if number not in self.digests:
                self.digests[number] = digest = digest[:DIGEST_LETTERS]
                self.holders[digest] = [*self.holders.get(digest, ()), number]

    def identify(self, path: Path | str) -> tuple[str, Place] | None:
        """The picture in a file. One from outside the folder joins the examples, unless it is here.

        Call this before anything is read.
        """
        key = self._key_of(path) if isinstance(path, Path) else path
        if (number := self.numbers.get(key)) is not None:
            return (digest, self.places[number]) if (digest := self.digest(number)) else None
        with suppress(OSError):
            if os.path.isabs(key):
                digest, place = file_digest(key)[:DIGEST_LETTERS], _place(Path(key), key)
                if digest not in self.holders:
                    self.numbers[key] = len(self.files)
                    self.files.append(Path(key))
                    self.places.append(place)
                    self.note(self.numbers[key], digest)
                return digest, place
        return None

    def find(self, places: Mapping[str, Place], *, every_copy: bool = False) -> set[str]:
        """Look for pictures where they were, and then among the files of their sizes."""
        for digest, place in places.items():
            number = self.numbers.get(place.path)
            if number is not None and self.places[number] == place:
                self.note(number, digest)
            elif number is not None and self.places[number].size == place.size:
                self.digest(number)
        sought = defaultdict(set)
        for digest, place in places.items():
            if every_copy or digest not in self.holders:
                sought[place.size].add(digest)
        for number, place in enumerate(self.places[: self.size]):
            if sought.get(place.size) and number not in self.digests:
                found = self.digest(number)
                if found and not every_copy:
                    sought[place.size].discard(found)
        return places.keys() & self.holders.keys()

    def _key_of(self, file: Path) -> str:
        for path in (
            Path(os.path.abspath(file)),
            file.parent.resolve() / file.name,
            file.resolve(),
        ):
            key = path.is_relative_to(self.folder) and path.relative_to(self.folder).as_posix()
            if key and key in self.numbers:
                return key
        return str(file.resolve())


def _place(file: Path, path: str) -> Place:
    with suppress(OSError):
        status = file.stat()
        return Place(path, status.st_size, max(status.st_mtime_ns, status.st_ctime_ns))
    return Place(path, -1, 0)
