"""Calling git."""

import subprocess
from pathlib import Path

from shiftshot.common.errors import InputError


def git(folder: Path, *arguments: str) -> bytes:
    ended = subprocess.run(["git", *arguments], cwd=folder, capture_output=True)
    if ended.returncode:
        raise InputError(f"git {arguments[0]}: {ended.stderr.decode(errors='replace').strip()}")
    return ended.stdout
