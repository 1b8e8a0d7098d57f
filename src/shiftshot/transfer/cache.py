"""Features that were computed before, kept by an image's content and the encoder's identity.

The folder may be deleted at any time, and shared between processes. Whatever cannot be read or
written is simply computed.
"""

import hashlib
import os
import sqlite3
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import diskcache
import numpy as np
from diskcache.core import MODE_PICKLE
from safetensors import SafetensorError
from safetensors.numpy import load, save

from shiftshot.data.sources import cache_root

VARIABLE = "SHIFTSHOT_FEATURE_CACHE"  # Another folder, or `off`.
MOST_BYTES = 4 << 30
# Features are kept for as long as the code that made them is the same.
MAKERS = (
    *("images/**/*.py", "nn/**/*.py", "transfer/encoders/*.py", "transfer/embedding.py"),
    *("methods/any_pen.py", "methods/base.py", "transfer/heads/patches.py"),
)
SETTINGS = {
    "eviction_policy": "least-recently-used",
    # With no memory map, a damaged index is an error and not a crash, and network drives work.
    "sqlite_journal_mode": "truncate",
    "sqlite_mmap_size": 0,
    "sqlite_synchronous": 0,
}
UNUSABLE = (OSError, sqlite3.Error, diskcache.Timeout, SafetensorError)

Entry = dict[str, np.ndarray]


class _BytesOnly(diskcache.Disk):
    """diskcache would unpickle an entry that asked for it, which could run code."""

    def fetch(self, mode: int, filename: str | None, value: Any, read: bool) -> Any:
        return None if mode == MODE_PICKLE else super().fetch(mode, filename, value, read)


class FeatureCache:
    def __init__(self, folder: Path, identity: str, most_bytes: int = MOST_BYTES) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        folder.chmod(0o700)  # It holds a thumbnail of each picture.
        self._entries = diskcache.Cache(folder, 1, _BytesOnly, size_limit=most_bytes, **SETTINGS)
        self._salt = hashlib.sha256(_code() + identity.encode(errors="replace")).hexdigest()[:32]

    @classmethod
    def of_user(cls, identity: str) -> "FeatureCache | None":
        if (chosen := os.environ.get(VARIABLE)) != "off":
            with suppress(*UNUSABLE):
                return cls(Path(chosen or cache_root()).expanduser() / "encoded", identity)
        return None

    def get(self, content: str) -> Entry | None:
        with suppress(*UNUSABLE):
            stored = self._entries.get(key := self._salt + content)
            if isinstance(stored, bytes) and stored[:32] == _checksum(key, stored[32:]):
                return load(stored[32:])
        return None

    def put(self, content: str, entry: Entry) -> None:
        with suppress(*UNUSABLE):
            key, stored = self._salt + content, save(entry)
            self._entries.set(key, _checksum(key, stored) + stored)


def _checksum(key: str, stored: bytes) -> bytes:
    return hashlib.sha256(key.encode() + stored).digest()


@cache
def _code() -> bytes:
    found = (sorted(Path(__file__).parents[1].glob(pattern)) for pattern in MAKERS)
    return b"".join(file.read_bytes() for files in found for file in files)
