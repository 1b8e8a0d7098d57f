"""Atomic writes: a reader sees the old file or the whole new one."""

import errno
import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

DECIMALS = 4


@contextmanager
def atomic(path: Path | str) -> Iterator[Path]:
    """Yield a path to write to, and move it to `path` if the block ends without an error."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{os.getpid()}-{path.name}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def reserve(path: Path) -> None:
    """Claim a sparse file's space now. Writing to its memory map on a full disk is a bus error."""
    size, free = path.stat().st_size, shutil.disk_usage(path).free
    if size > free:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(path.parent))
    if hasattr(os, "posix_fallocate"):
        with path.open("r+b") as file:
            os.posix_fallocate(file.fileno(), 0, size)


def write_text(path: Path | str, text: str) -> None:
    with atomic(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="\n")


def write_json(path: Path | str, value: Any) -> None:
    """Write JSON that diffs well: floats rounded, and each list of numbers on one line."""
    text = json.dumps(_rounded(value), indent=2, allow_nan=False)
    numbers = re.compile(r"\[\n[-+\d.e,\s]+\]")
    write_text(path, numbers.sub(lambda found: "".join(found[0].split()), text) + "\n")


def read_json(path: Path | str) -> Any:
    return json.loads(Path(path).read_text(encoding="utf-8"))


def _rounded(value: Any) -> Any:
    if isinstance(value, float):
        return round(value, DECIMALS) if abs(value) >= 0.01 else float(f"{value:.3g}")
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_rounded(item) for item in value]
    return value
