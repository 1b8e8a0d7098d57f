"""Copying pictures into a folder for each label. Nothing that is already there is replaced."""

import filecmp
import hashlib
import os
import re
import shutil
from itertools import count
from pathlib import Path

from shiftshot.common.errors import InputError
from shiftshot.common.files import atomic

LONGEST_NAME = 120  # In bytes. File systems take 255.
FORBIDDEN = re.compile(r'[\x00-\x1f\x7f<>:"/\\|?*\ud800-\udfff]|^[. ]|[. ]$')
DEVICES = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\..*)?")  # Which Windows reserves.


def folder_name(label: str) -> str:
    """The label itself, if it is a plain name on every system; else a likeness with a digest."""
    plain = FORBIDDEN.sub("_", label).encode()[:LONGEST_NAME].decode(errors="ignore")
    if plain == label and label and not DEVICES.fullmatch(label):
        return label
    digest = hashlib.sha256(label.encode(errors="surrogatepass")).hexdigest()[:6]
    return f"{plain.replace('.', '_')}-{digest}"


def check_folder(into: Path) -> None:
    if into.exists() and not into.is_dir():
        raise InputError(f"--into: {into} is not a folder")


def copy_into(into: Path, label: str, picture: Path) -> None:
    """A name that another picture has taken gets a number. The same picture is not copied twice."""
    folder = into / folder_name(label)
    if folder.is_symlink():
        raise InputError(f"{folder} is a link, which could lead out of {into}")
    for number in count(1):
        target = folder / (
            f"{picture.stem}-{number}{picture.suffix}" if number > 1 else picture.name
        )
        if not os.path.lexists(target):
            with atomic(target) as partial:
                shutil.copyfile(picture, partial)
            return
        if target.is_file() and filecmp.cmp(picture, target, shallow=False):
            return
