"""Find the images in a user's folders, without decoding them."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from shiftshot.common.errors import InputError
from shiftshot.images.faults import Faults
from shiftshot.images.outputs import is_output

SYSTEM_NAMES = {
    *("thumbs.db", "ehthumbs.db", "desktop.ini", "__macosx", "$recycle.bin", "@eadir", "icon\r"),
    *("picasa.ini", "system volume information", "recycler", "lost+found", "#recycle"),
    *("ehthumbs_vista.db", "zbthumbnail.info", "pspbrwse.jbf", "__pycache__"),
}
# Notes and sidecars. Any other file is taken for an image, whatever its extension.
NOT_IMAGES = {
    *(".txt", ".md", ".csv", ".json", ".xml", ".yaml", ".yml", ".xmp", ".aae", ".dvc", ".lnk"),
    *(".jsonl", ".lock"),
    *(
        ".safetensors",
        ".ini",
        ".db",
        ".url",
        ".log",
        ".tsv",
        ".xlsx",
        ".ods",
        ".pp3",
        ".dop",
        ".thm",
    ),
    *(".tfw", ".jgw", ".pgw", ".prj", ".ovr"),
}
CLIPS = {".mp4", ".mov", ".avi", ".m4v", ".mkv", ".mts", ".mpg", ".mpeg", ".wmv", ".webm", ".wav"}
DEEPEST = 100  # Folders within folders.
# Windows keeps these beside a download, and they become files when copied to Linux.
STREAMS = ("zone.identifier", ":encryptable", "com.dropbox.attrs", "com.dropbox.attributes")
SPLIT_NAMES = {"train", "training", "val", "valid", "validation", "dev", "test", "testing"}

Classes = dict[str, list[Path]]
Folders = Sequence[Path]  # Several, if their names differ only in Unicode form.


def _visible(folder: Path, clips: bool = False) -> list[Path]:
    hidden = NOT_IMAGES if clips else NOT_IMAGES | CLIPS

    def shown(entry: os.DirEntry[str]) -> bool:
        name = entry.name.lower()
        noted = os.path.splitext(name)[1] in hidden or name.endswith(STREAMS)
        sidecar = noted and not entry.is_dir()
        unwanted = name.startswith((".", "~$")) or name in SYSTEM_NAMES or sidecar
        return not (unwanted or is_output(entry))

    try:
        with os.scandir(folder) as entries:
            return [folder / name for name in sorted(e.name for e in entries if shown(e))]
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from error


def walk_images(folder: Path, faults: Faults | None = None) -> Iterator[Path]:
    """Every image under `folder`, in name order. A folder that several links lead to counts once.

    A subfolder that cannot be read is added to `faults`. Without those, it is an error.
    """
    top, seen, clips = folder.resolve(), set[Path](), list[Path]()

    def walk(inner: Path, depth: int) -> Iterator[Path]:
        real = inner.resolve()
        is_shortcut = depth and inner.is_symlink() and _is_reached(real, top)
        if real in seen or is_shortcut:
            return
        seen.add(real)
        try:
            if depth > DEEPEST:
                raise InputError(f"{folder}: its folders go deeper than the limit of {DEEPEST}")
            entries = _visible(inner, clips=True)
        except InputError as error:
            if not (faults and depth):
                raise
            faults.error(str(error))
            return
        for path in entries:
            if os.path.isdir(path):
                yield from walk(path, depth + 1)
            elif path.suffix.lower() in CLIPS:
                clips.append(path)
            else:
                yield path

    yield from walk(folder, 0)
    if faults and clips:
        others = f" and {len(clips) - 1:,} more" if len(clips) > 1 else ""
        faults.warn(f"{clips[0]}{others}: clips are passed over")


def _is_reached(folder: Path, top: Path) -> bool:
    """Whether walking `top` comes to a folder without following any link."""
    return folder.is_relative_to(top) and not any(
        part.startswith(".") for part in folder.relative_to(top).parts
    )


def list_classes(folder: Path, faults: Faults | None = None) -> Classes:
    """The images of `folder/<class>/`.

    What has to be left out is added to `faults`. Without those, it is all raised as one error.
    """
    found = faults or Faults()
    classes = _classes(top := _unwrapped([folder]), found)
    inner = {tuple(_subfolders(_unwrapped(folders))) for folders in _subfolders(top).values()}
    if len(classes) > 1 and len(inner) == 1 and len(names := inner.pop()) > 1:
        found.warn(
            f"{folder}: its classes are {', '.join(classes)}. If they should be {names[0]} and "
            f"its like, pass {top[0] / next(iter(classes))}"
        )
    if faults is None:
        found.raise_all()
    return classes


def list_domains(folder: Path, faults: Faults | None = None) -> dict[str, Classes]:
    """The images of `folder/<domain>/<class>/`, or of `folder/<class>/` as a single domain."""
    top, found = _unwrapped([folder]), faults or Faults()
    children = {name: _unwrapped(folders) for name, folders in _subfolders(top).items()}
    nested = [name for name, folders in children.items() if _holds_classes(folders)]
    flat = [n for n, folders in children.items() if n not in nested and _visible(folders[0])]
    if nested and flat:
        raise InputError(
            f"{folder}: {nested[0]!r} holds folders but {flat[0]!r} does not; lay it out as "
            "<class>/<image> or as <domain>/<class>/<image>"
        )
    if nested:
        _check_level(top, found)
        for name in children.keys() - nested:
            found.error(f"{children[name][0]}: no images in this domain folder")
        domains = {name: _classes(children[name], found) for name in nested}
    else:
        domains = {folder.resolve().name: _classes(top, found)}
    if faults is None:
        found.raise_all()
    return domains


def _subfolders(folders: Folders) -> dict[str, list[Path]]:
    # macOS stores accents decomposed; a label should not depend on where its folder was made.
    found = defaultdict(list)
    for path in (path for folder in folders for path in _visible(folder) if path.is_dir()):
        found[unicodedata.normalize("NFC", path.name)].append(path)
    return dict(sorted(found.items()))


def _holds_classes(folders: Folders) -> bool:
    """A class folder may keep its pictures in one folder of its own, such as `images`."""
    entries = [path for folder in folders for path in _visible(folder)]
    return any(path.is_dir() for path in entries) and len(entries) > 1


def _unwrapped(folders: Folders) -> Folders:
    """Go down through levels that hold nothing but one folder of further folders."""
    seen: set[Path] = set()
    while len(folders) == 1 and len(entries := _visible(folders[0])) == 1:
        (only,) = entries
        if not only.is_dir() or only.resolve() in seen or not _subfolders([only]):
            break
        seen.add(only.resolve())
        folders = [only]
    return folders


def _check_level(folders: Folders, faults: Faults) -> None:
    """Name what, at a level of class or domain folders, is not one."""
    children = _subfolders(folders)
    named_splits = [name for name in children if name.lower() in SPLIT_NAMES]
    if len(named_splits) > 1 and all(_subfolders(children[name]) for name in named_splits):
        raise InputError(
            f"{folders[0]}: {', '.join(named_splits)} look like a split, not like classes or "
            f"domains. Pass one of them, such as {children[named_splits[-1]][0]}. For a study, put "
            "all class folders side by side, and list each one's split in split.csv"
        )
    files = [path for folder in folders for path in _visible(folder) if not path.is_dir()]
    for path in files:
        if not path.exists():
            faults.error(f"{path}: a link to {os.readlink(path)}, which does not exist")
    if children and (loose := [path for path in files if path.exists()]):
        others = f" and {len(loose) - 1} more" if len(loose) > 1 else ""
        faults.warn(f"{loose[0]}{others}: in no class folder, so not used")


def _classes(folders: Folders, faults: Faults) -> Classes:
    _check_level(folders, faults)
    if not (children := _subfolders(folders)):
        raise InputError(
            f"{folders[0]}: no class folders; put each class's images in a folder of its own"
        )
    classes = {}
    for name, paths in children.items():
        try:
            if not (files := [file for path in paths for file in walk_images(path, faults)]):
                raise InputError(f"{paths[0]}: no images in this class folder")
            classes[name] = files
        except InputError as error:
            faults.error(str(error))
    return classes
