"""The file of a collection's labels: one line of JSON for each change, and nothing is rewritten."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from shiftshot.common.errors import InputError

HEADER = {"shiftshot": "labels", "format": 1}


class Journal:
    """Only one process has a journal open at a time."""

    def __init__(self, path: Path) -> None:
        self.path = path
        first = json.dumps(HEADER).encode() + b"\n"
        if path.is_dir() or (path.exists() and not _starts_like(path, first[:22])):
            raise InputError(f"{path} exists, and is not a journal of labels")
        path.parent.mkdir(parents=True, exist_ok=True)
        self._lock = FileLock(f"{path}.lock", thread_local=False)
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            raise InputError(f"another `shiftshot review` is using {path}; use its page") from None
        self._file = path.open("a+b", buffering=0)
        content = path.read_bytes()
        # A last line without its end was being written when the process died, and was never shown.
        *self._lines, unfinished = content.split(b"\n")
        self._end = len(content) - len(unfinished)
        if not self._lines:
            self.append(HEADER)

    def entries(self) -> Iterator[tuple[int, Any]]:
        """Those that were there when it was opened, each with its line's number."""
        for number, line in enumerate(self._lines, 1):
            try:
                entry = json.loads(line.strip() or "{}")
            except ValueError as error:
                raise InputError(f"{self.path}, line {number}: damaged ({error})") from error
            if number == 1 and entry["format"] > HEADER["format"]:
                raise InputError(f"{self.path}: is of a newer release; upgrade shiftshot")
            if number > 1 and entry:
                yield number, entry

    def append(self, entry: dict[str, Any]) -> None:
        """It is on disk when this returns. After an error, the next entry takes its place."""
        self._file.truncate(self._end)
        rest = line = json.dumps(entry).encode() + b"\n"
        while rest:
            rest = rest[self._file.write(rest) :]
        os.fsync(self._file.fileno())
        self._end += len(line)

    def close(self) -> None:
        self._file.close()
        self._lock.release()


def _starts_like(path: Path, start: bytes) -> bool:
    with path.open("rb") as file:
        return start.startswith(file.read(len(start)))
