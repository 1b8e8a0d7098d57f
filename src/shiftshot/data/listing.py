"""Find the images in a user's folders, without opening them."""

import os
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from shiftshot.common.errors import InputError

SYSTEM_NAMES = {
    "thumbs.db",
    "ehthumbs.db",
    "desktop.ini",
    "__macosx",
    "$recycle.bin",
    "@eadir",
    "icon\r",
}
# Notes and sidecars. Any other file is taken for an image, whatever its extension.
NOT_IMAGES = {
    ".txt",
    ".md",
    ".csv",
    ".json",
    ".xml",
    ".yaml",
    ".yml",
    ".xmp",
    ".aae",
    ".dvc",
    ".lnk",
}

Classes = dict[str, list[Path]]


def _visible(folder: Path) -> Iterator[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                name = entry.name.lower()
                sidecar = os.path.splitext(name)[1] in NOT_IMAGES and not entry.is_dir()
                if not (name.startswith(".") or name in SYSTEM_NAMES or sidecar):
                    yield entry
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from error


def walk_images(folder: Path, _above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Every image under `folder`, in name order. Only one folder's names are held at a time."""
    if (real := folder.resolve()) in _above:  # A link that leads back up.
        return
    for name in sorted(entry.name for entry in _visible(folder)):
        if (path := folder / name).is_dir():
            yield from walk_images(path, _above | {real})
        else:
            yield path


def _subfolders(folder: Path) -> dict[str, Path]:
    # macOS stores accents decomposed; a label should not depend on where its folder was made.
    found = {
        unicodedata.normalize("NFC", e.name): Path(e.path) for e in _visible(folder) if e.is_dir()
    }
    return dict(sorted(found.items()))


def list_classes(folder: Path) -> Classes:
    """The images of `folder/<class>/`."""
    classes = {name: list(walk_images(path)) for name, path in _subfolders(folder).items()}
    if not classes:
        raise InputError(
            f"{folder}: no class folders; put each class's images in a folder of its own"
        )
    for name, files in classes.items():
        if not files:
            raise InputError(f"{folder / name}: no images in this class folder")
    return classes


def list_domains(folder: Path) -> dict[str, Classes]:
    """The images of `folder/<domain>/<class>/`, or of `folder/<class>/` as a single domain."""
    children = _subfolders(folder)
    nested = [name for name, path in children.items() if _subfolders(path)]
    if not nested:
        return {folder.resolve().name: list_classes(folder)}
    if flat := [name for name in children if name not in nested]:
        raise InputError(
            f"{folder}: {nested[0]!r} holds folders but {flat[0]!r} does not; lay it out as "
            "<class>/<image> or as <domain>/<class>/<image>"
        )
    return {name: list_classes(path) for name, path in children.items()}
