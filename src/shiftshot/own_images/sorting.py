"""Copying pictures into a folder for each label. Nothing that is already there is replaced.

Each picture ends in one folder. A hidden file lists the copies, so that a later run can tell one
that it may move from one that a person has put where it is.
"""

import hashlib
import json
import os
import re
import shutil
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from itertools import count
from pathlib import Path

from shiftshot.common.errors import InputError
from shiftshot.common.files import atomic
from shiftshot.images.outputs import MARKER, mark_as_output
from shiftshot.images.reading import file_digest

LIST = ".shiftshot-copies.jsonl"
LONGEST_NAME = 120  # In bytes. File systems take 255.
FORBIDDEN = re.compile(r'[\x00-\x1f\x7f<>:"/\\|?*\ud800-\udfff]|^[. ]|[. ]$')
DEVICES = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\..*)?")  # Which Windows reserves.


def folder_name(label: str, is_shared: bool = False) -> str:
    """The label itself, if it is a plain name on every system; else a likeness with a digest."""
    plain = _plain(label)
    if plain == label and label and not (is_shared or DEVICES.fullmatch(label)):
        return label
    digest = hashlib.sha256(label.encode(errors="surrogatepass")).hexdigest()[:6]
    return f"{plain.replace('.', '_')}-{digest}"


def copy_name(picture: Path, inputs: Sequence[Path]) -> tuple[str, str]:
    """A plain stem and suffix. The stem also has the picture's subfolders, such as its card."""
    root = next((path for path in inputs if picture.parent.is_relative_to(path)), picture.parent)
    if sum(map(os.path.isdir, inputs[:100])) > 1 and root in inputs:
        root = root.parent
    stem = "_".join([*picture.parent.relative_to(root).parts, picture.stem])
    return _plain(stem), picture.suffix[:1] + _plain(picture.suffix[1:])[:12]


def check_folder(into: Path, inputs: Iterable[Path], support: Path | None) -> None:
    if into.exists() and not into.is_dir():
        raise InputError(f"--into: {into} is not a folder")
    if into.resolve() in (path.resolve() for path in inputs):
        raise InputError(f"--into: {into} is the folder to label; name another, or one in it")
    if support and into.resolve().is_relative_to(support.resolve()):
        raise InputError(
            f"--into: {into} is among the examples, and the model's guesses would become examples; "
            "name another folder"
        )


class Sorter:
    def __init__(self, into: Path, labels: Iterable[str], inputs: Sequence[Path] = ()) -> None:
        """`inputs` are the files and folders that the pictures come from."""
        self.into, self.inputs = into, inputs
        self.left = 0  # Pictures that stay where a person has put them.
        if not (into.exists() and any(into.iterdir())):
            mark_as_output(into)
        self._folders = _folders(into, list(dict.fromkeys(labels)))
        self._made: dict[str, tuple[str, bool]] = {}  # A copy's folder, and whether a person chose.
        with suppress(FileNotFoundError):
            for line in (into / LIST).read_bytes().splitlines():
                with suppress(ValueError, TypeError):  # A run was killed as it wrote that line.
                    digest, folder, by_person = json.loads(line)
                    self._made[digest] = folder, by_person
        given = {path.resolve() for path in inputs}
        if taken := [folder for folder in self._folders.values() if folder.resolve() in given]:
            raise InputError(f"--into: copies would go into {taken[0]}, which is an input")
        known = {*(f.name for f in self._folders.values()), *(f for f, _ in self._made.values())}
        self._by_size, self._digest = defaultdict[int, list[Path]](list), cache(file_digest)
        for folder in into.iterdir():
            is_ours = folder.name in known or (into / MARKER).exists()
            if is_ours and folder.is_dir() and not folder.is_symlink():
                for file in filter(Path.is_file, folder.iterdir()):
                    self._by_size[file.stat().st_size].append(file)

    def place(self, picture: Path, label: str, by_person: bool) -> None:
        folder, digest = self._folders[label], file_digest(picture)
        if folder.is_symlink():
            raise InputError(f"{folder} is a link, which could lead out of {self.into}")
        alike = self._by_size[picture.stat().st_size]
        copies = [file for file in alike if self._digest(file) == digest]
        if not copies:
            target = _free_name(folder, *copy_name(picture, self.inputs))
            with atomic(target) as partial:
                shutil.copyfile(picture, partial)
                os.utime(partial, ns=(picture.stat().st_atime_ns, picture.stat().st_mtime_ns))
        elif any(copy.parent == folder for copy in copies):
            if by_person and self._made.get(digest) != (folder.name, True):
                self._note(digest, folder, by_person)
            return
        elif by_person or self._made.get(digest) == (copies[0].parent.name, False):
            target = _free_name(folder, copies[0].stem, copies[0].suffix)
            folder.mkdir(exist_ok=True)
            copies[0].rename(target)
            alike.remove(copies[0])
            self._digest.cache_clear()
            with suppress(OSError):
                copies[0].parent.rmdir()
        else:
            self.left += 1
            return
        alike.append(target)
        self._note(digest, folder, by_person)

    def _note(self, digest: str, folder: Path, by_person: bool) -> None:
        self._made[digest] = folder.name, by_person
        with (self.into / LIST).open("a", encoding="ascii") as file:
            file.write(json.dumps([digest, folder.name, by_person]) + "\n")


def _folders(into: Path, labels: list[str]) -> dict[str, Path]:
    """Where the file system ignores case, `A` and `a` would be one folder."""
    with tempfile.NamedTemporaryFile(prefix=".case", dir=into) as probe:
        ignores_case = (into / Path(probe.name).name.upper()).exists()
    spellings = Counter(label.casefold() for label in labels)
    return {
        label: into / folder_name(label, ignores_case and spellings[label.casefold()] > 1)
        for label in labels
    }


def _plain(name: str) -> str:
    return FORBIDDEN.sub("_", name).encode()[:LONGEST_NAME].decode(errors="ignore")


def _free_name(folder: Path, stem: str, suffix: str) -> Path:
    """A name that another picture has taken gets a number."""
    names = (f"{stem}-{number}{suffix}" if number > 1 else stem + suffix for number in count(1))
    return next(folder / name for name in names if not os.path.lexists(folder / name))
