"""Knowing what shiftshot has written among a user's pictures, so that it never becomes an input."""

import os
from contextlib import suppress
from pathlib import Path

MAKER = "shiftshot"  # The `Software` of each picture that it draws.
MARKER = ".shiftshot-output"  # A file in each folder of its copies or maps.


def mark_as_output(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / MARKER).touch()


def is_output(entry: os.DirEntry[str]) -> bool:
    with suppress(OSError):
        if entry.is_dir():
            return os.path.exists(os.path.join(entry.path, MARKER))
        if entry.name.lower().endswith(".png") and entry.is_file():
            with open(entry.path, "rb") as file:
                return f"tEXtSoftware\0{MAKER}".encode() in file.read(256)
    return False
