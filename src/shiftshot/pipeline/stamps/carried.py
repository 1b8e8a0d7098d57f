"""Results that a rehearsal has carried over from older code.

For each, a committed file holds the digest of the code that computed it, and that of the stamp
which today's code gives. While the stamp is still that one, `check` writes the older code's digest
into it, so that the lock stays valid.
"""

import hashlib
import json
from pathlib import Path

from shiftshot.common.files import read_json, write_json
from shiftshot.pipeline.stamps import STAGES, stamp_text

FILE = STAGES / "rehearsed.json"


def stamp_digest(stamp: str) -> str:
    """As DVC's lock has it."""
    return hashlib.md5(stamp.encode(), usedforsecurity=False).hexdigest()


class Carried:
    def __init__(self, root: Path = Path()) -> None:
        self.file = root / FILE
        self.entries: dict[str, dict[str, str]] = read_json(self.file) if self.file.exists() else {}

    def covers(self, name: str, stamp: str) -> bool:
        return name in self.entries and self.entries[name]["rehearsed"] == stamp_digest(stamp)

    def applied(self, name: str, stamp: str) -> str:
        """The stamp that DVC should see."""
        if not self.covers(name, stamp):
            return stamp
        return stamp_text(self.entries[name]["computed_by"], json.loads(stamp)["plan"])

    def add(self, name: str, old: str, new: str) -> None:
        self.entries[name] = {
            "computed_by": json.loads(old)["code"],
            "rehearsed": stamp_digest(new),
        }
        write_json(self.file, dict(sorted(self.entries.items())))
