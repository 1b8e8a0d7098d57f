"""Finding the normal pictures and the others, in a plain folder or in a category of MVTec AD."""

from itertools import islice
from pathlib import Path

from shiftshot.common.errors import InputError
from shiftshot.images.faults import Faults
from shiftshot.images.listing import walk_images
from shiftshot.inspection.inspector import MOST_NORMAL


def is_mvtec(folder: Path) -> bool:
    return (folder / "train" / "good").is_dir() and (folder / "test").is_dir()


def normal_files(folder: Path, faults: Faults) -> list[Path]:
    if not folder.is_dir():
        raise InputError(f"--normal: {folder} is not a folder")
    inner = folder / "train" / "good" if is_mvtec(folder) else folder
    files = list(islice(walk_images(inner, faults), MOST_NORMAL + 1))
    if not 0 < len(files) <= MOST_NORMAL:
        fault = f"more than the limit of {MOST_NORMAL:,} pictures" if files else "no pictures"
        raise InputError(f"--normal: {inner} holds {fault}")
    return files


def to_inspect(argument: Path) -> Path:
    """Of MVTec's, neither the normal pictures nor the masks."""
    return argument / "test" if is_mvtec(argument) else argument
