"""Features that were computed before, kept by an image's content and the encoder's identity.

Each entry is one safetensors file, written atomically. So the folder may be deleted at any time,
and shared between processes. Whatever cannot be read or written is simply computed.
"""

import hashlib
import os
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from shiftshot.common.files import atomic
from shiftshot.data.sources import cache_root

VARIABLE = "SHIFTSHOT_FEATURE_CACHE"  # Another folder, or `off`.
MOST_BYTES = 4 << 30
LARGEST_FILE = 1 << 28  # A larger one is not hashed: it may be about to be refused.
# Features are kept for as long as the code that made them is the same.
MAKERS = "data/images.py data/_intensity.py data/_tiff.py data/framing.py data/reading.py "
MAKERS += "data/pages/*.py methods/any_pen.py transfer/_backbone.py transfer/_colours.py "
MAKERS += "transfer/_embedding.py transfer/_shortlist.py"

Entry = dict[str, np.ndarray]


class FeatureCache:
    def __init__(self, folder: Path, identity: str, most_bytes: int = MOST_BYTES) -> None:
        self.folder, self.most_bytes = folder, most_bytes
        self._salt = hashlib.sha256(_code() + identity.encode(errors="replace")).digest()

    @classmethod
    def of_user(cls, identity: str) -> "FeatureCache | None":
        chosen = os.environ.get(VARIABLE)
        folder = Path(chosen).expanduser() if chosen else cache_root()
        return None if chosen == "off" else cls(folder / "features", identity)

    def get(self, content: str) -> Entry | None:
        with suppress(OSError, SafetensorError):
            entry = load((path := self._path(content)).read_bytes())
            os.utime(path)
            return entry
        return None

    def put(self, content: str, entry: Entry) -> None:
        path, data = self._path(content), save(entry)
        with suppress(OSError):
            with atomic(path) as partial:
                partial.write_bytes(data)
            self._trim(path.parent)

    def _path(self, content: str) -> Path:
        key = hashlib.sha256(self._salt + content.encode()).hexdigest()[:32]
        return self.folder / key[:3] / f"{key}.safetensors"

    def _trim(self, shard: Path) -> None:
        """Keys spread evenly, so each subfolder keeps to its share, and none scans the others."""
        files = [(file.stat(), file) for file in shard.glob("[0-9a-f]*.safetensors")]
        room = self.most_bytes // 16**3
        for status, file in sorted(files, key=lambda found: -found[0].st_mtime_ns):
            if (room := room - status.st_size) < 0:
                file.unlink(missing_ok=True)


def file_content(path: str) -> str | None:
    with suppress(OSError):
        if os.path.isfile(path) and os.path.getsize(path) <= LARGEST_FILE:
            with open(path, "rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return None


@cache
def _code() -> bytes:
    found = (sorted(Path(__file__).parents[1].glob(pattern)) for pattern in MAKERS.split())
    return b"".join(file.read_bytes() for files in found for file in files)
