"""Finding the pictures that a table names."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from urllib.parse import unquote

from shiftshot.common.errors import InputError
from shiftshot.images.faults import Faults
from shiftshot.images.listing import walk_images
from shiftshot.images.reading import file_digest

DIGEST_LETTERS = 32
TRIED = 200  # Names, by which a table's base folder is chosen.
# Label Studio writes a picture's address on its own server.
UPLOADED, SERVED = (
    re.compile(r"/data/upload/\d+/[0-9a-f]{8}-"),
    re.compile(r"/data/local-files/\?d="),
)


def digest_cell(digest: str) -> str:
    """With a prefix, so that no spreadsheet takes it for a number."""
    return f"sha256:{digest[:DIGEST_LETTERS]}"


class Locator:
    """`pictures` are the files and folders that the command was given, to be labelled."""

    def __init__(self, table: Path, pictures: Sequence[Path]) -> None:
        self.table, self.pictures = table, pictures
        self.bases = [Path(), table.parent, *(path for path in pictures if path.is_dir())]

    def finds(self, name: str) -> bool:
        return any(self._under(base, name) for base in self.bases)

    def finder(self, names: Sequence[str]) -> Callable[[str], Path | None]:
        """All of a table's relative paths start from one folder: the one that has most of them."""
        tried = names[:: len(names) // TRIED + 1]
        found = {base: [self._under(base, name) for name in tried] for base in self.bases}
        best = max(found, key=lambda base: sum(map(bool, found[base])))
        for other, paths in found.items():
            is_rival = sum(map(bool, paths)) == sum(map(bool, found[best]))
            for name, one, two in zip(tried, found[best], paths, strict=True) if is_rival else ():
                if one and two and not one.samefile(two) and file_digest(one) != file_digest(two):
                    raise InputError(
                        f"{self.table}: {name} could be in {best.resolve()} or in "
                        f"{other.resolve()}, and those are different pictures. Give whole paths in "
                        "the table, or run the command from another folder"
                    )
        return partial(self._under, best)

    def by_content(self, cell: str, named: Path | None) -> Path | None:
        """The picture with that digest: the one named if it is still that, or else any other."""
        with suppress(OSError):
            if named and digest_cell(file_digest(named)) == cell:
                return named
        return self._by_digest.get(cell)

    def _under(self, base: Path, cell: str) -> Path | None:
        if upload := UPLOADED.match(cell):
            alike = self._by_name.get(unquote(cell[upload.end() :]), [])
            return alike[0] if len(alike) == 1 else None
        if served := SERVED.match(cell):
            cell = unquote(cell[served.end() :])
        slashed = cell.replace("\\", "/")
        names = cell, slashed, *(unicodedata.normalize(form, slashed) for form in ("NFC", "NFD"))
        paths = (base / name for name in dict.fromkeys(names) if 0 < len(name) < 4096)
        return next((path for path in paths if os.path.isfile(path)), None)

    @cached_property
    def _files(self) -> list[Path]:
        walks = (walk_images(p, Faults()) if p.is_dir() else [p] for p in self.pictures)
        return [file for files in walks for file in files if file.is_file()]

    @cached_property
    def _by_digest(self) -> dict[str, Path]:
        found: dict[str, Path] = {}
        for file in self._files:
            with suppress(OSError):
                found.setdefault(digest_cell(file_digest(file)), file)
        return found

    @cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for file in self._files:
            found[file.name.replace(" ", "_")].append(file)  # As Label Studio renames an upload.
        return found
