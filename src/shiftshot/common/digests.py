"""Telling whether a file or a folder has changed. Unlike DVC, these follow symbolic links."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

LARGE_FILE_BYTES = 1 << 26


def content_digest(path: Path) -> str:
    """The same on any machine that has the same files."""
    return _digest(path, hashed_bytes=float("inf"))


def fingerprint(path: Path) -> str:
    """Quicker, for one machine: large files are known by their size and time alone."""
    return _digest(path, LARGE_FILE_BYTES)


def _digest(path: Path, hashed_bytes: float) -> str:
    digest = hashlib.sha256()
    for file in _files(path):
        digest.update(os.fsencode(file.relative_to(path)) + b"\0")
        if not file.is_file():
            digest.update(b"missing")
        elif (status := file.stat()).st_size > hashed_bytes:
            digest.update(f"{status.st_size}/{status.st_mtime_ns}".encode())
        else:
            with file.open("rb") as content:
                digest.update(hashlib.file_digest(content, "sha256").digest())
    return digest.hexdigest()[:16]


def _files(path: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    if not path.is_dir():
        yield path
    elif (real := path.resolve()) not in above:  # A link may lead back up.
        for child in sorted(path.iterdir()):
            if not child.name.startswith("."):
                yield from _files(child, above | {real})


def pixel_digest(images: np.ndarray) -> str:
    """Identify images by their decoded pixels, whatever archive or format they came in."""
    return hashlib.sha256(np.ascontiguousarray(images).data).hexdigest()[:16]
