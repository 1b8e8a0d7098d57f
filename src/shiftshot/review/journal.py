"""The file of a collection's labels: a header, and then one line of JSON for each change."""

import json
import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from shiftshot.common.errors import InputError
from shiftshot.common.files import atomic

FORMAT = 2
START = b'{"shiftshot": "labels"'
OWNER_ONLY = 0o600
Entry = dict[str, Any]


class Journal:
    """Only one process has a journal open at a time.

    Attributes:
        header: Its first line, or an empty one for a new file.
        entries: The other lines when it was opened. A damaged one is None.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        if path.is_dir() or (path.exists() and not _starts_like(path, START)):
            raise InputError(f"{path} exists, and is not a journal of labels")
        path.parent.mkdir(parents=True, exist_ok=True)
        self._lock = FileLock(f"{path}.lock", thread_local=False, mode=OWNER_ONLY)
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            raise InputError(f"another `shiftshot review` is using {path}; use its page") from None
        self._open()
        self.header, self.entries = read(path)
        if self.header.get("format", 0) > FORMAT:
            self.close()
            raise InputError(f"{path}: is of a newer release; upgrade shiftshot")

    def append(self, entry: Entry) -> None:
        """It is on disk when this returns. After an error, the next entry takes its place."""
        self._file.truncate(self._end)
        rest = line = _line(entry)
        while rest:
            rest = rest[self._file.write(rest) :]
        os.fsync(self._file.fileno())
        self._end += len(line)

    def rewrite(self, folder: Path, entries: Iterable[Entry]) -> None:
        """Replace the whole file, in today's format."""
        header = {"shiftshot": "labels", "format": FORMAT, "folder": str(folder)}
        self._file.close()
        try:
            with atomic(self.path) as partial:
                partial.touch(OWNER_ONLY)
                with partial.open("wb") as file:
                    file.writelines(map(_line, (header, *entries)))
                    file.flush()
                    os.fsync(file.fileno())
        finally:
            self._open()

    def keep_original(self) -> Path:
        names = (Path(f"{self.path}.original-{number}") for number in count(1))
        return Path(shutil.copy(self.path, next(name for name in names if not name.exists())))

    def close(self) -> None:
        self._file.close()
        self._lock.release()

    def _open(self) -> None:
        self.path.touch(OWNER_ONLY)
        with suppress(PermissionError):  # It may be a colleague's, who has chosen to share it.
            self.path.chmod(OWNER_ONLY)
        self._file = self.path.open("a+b", buffering=0)
        self._end = self.path.read_bytes().rfind(b"\n") + 1


def read(path: Path) -> tuple[Entry, list[Entry | None]]:
    """A last line without its end was being written when the process died, and was never shown."""
    lines = [_parsed(line) for line in path.read_bytes().split(b"\n")[:-1] if line.strip()]
    return (lines[0] or {}, lines[1:]) if lines else ({}, [])


def _parsed(line: bytes) -> Entry | None:
    with suppress(ValueError):
        return entry if isinstance(entry := json.loads(line), dict) else None
    return None


def _line(entry: Entry) -> bytes:
    return json.dumps(entry).encode() + b"\n"


def _starts_like(path: Path, start: bytes) -> bool:
    with path.open("rb") as file:
        return start.startswith(file.read(len(start)))
