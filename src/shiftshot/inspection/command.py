"""`shiftshot inspect`: score pictures against normal ones."""

import math
import sys
from collections.abc import Sequence
from pathlib import Path

from tqdm import tqdm

from shiftshot.common.errors import InputError
from shiftshot.inspection import storage
from shiftshot.inspection.drawing import Maps, Sheet
from shiftshot.inspection.inspector import Inspector
from shiftshot.own_images.figures import check_picture_path
from shiftshot.own_images.predict import Reader, Table
from shiftshot.own_images.storage import check_target

NORMAL, UNUSUAL = "normal", "unusual"


def check_outputs(sheet: Path | None, maps: Path | None, save: Path | None) -> None:
    """Before the slow part."""
    check_picture_path("--sheet", sheet)
    if maps and maps.exists() and not maps.is_dir():
        raise InputError(f"--maps: {maps} is not a folder")
    if save:
        check_target(save, "--save", storage.KIND)
    outputs = [path.resolve() for path in (sheet, maps, save) if path]
    if len(set(outputs)) < len(outputs):
        raise InputError("--sheet, --maps and --save each need a name of their own")


def promise(inspector: Inspector) -> str:
    """What the threshold is worth, in words."""
    if not (threshold := inspector._threshold()):
        return (
            "One normal picture, with any near copies of it, sets no threshold. So there are "
            "scores, and no labels."
        )
    words = f"Above a score of {threshold.score:.4f}, a picture is unusual."
    if threshold.promised <= inspector.false_alarms:
        return f"{words} Expect that of at most {threshold.promised:.1%} of normal ones."
    return (
        f"{words} The {inspector._state.normals.weights.sum():.0f} distinct normal pictures that "
        f"were tried can promise only {threshold.promised:.1%} of false alarms; "
        f"{inspector.false_alarms:.1%} takes {math.ceil(1 / inspector.false_alarms - 1):,}."
    )


def write_scores(
    inspector: Inspector, pictures: Sequence[Path], sheet_file: Path | None, folder: Path | None
) -> int:
    """Print `path,label,score` for each picture as it goes, and return how many files failed."""
    threshold = found.score if (found := inspector._threshold()) else None
    table, reader, sheet = Table(["path", "label", "score"]), Reader(), Sheet()
    maps, total, unusual = Maps(folder, pictures) if folder else None, 0, 0
    files = tqdm(
        reader.files(pictures), unit=" images", disable=sys.stdout.isatty() or None, leave=False
    )
    for finding in inspector._findings(files, reader):
        label = "" if threshold is None else UNUSUAL if finding.score > threshold else NORMAL
        table.add(finding.name, label, finding.score)
        total, unusual = total + 1, unusual + (label == UNUSUAL)
        if maps:
            maps.add(finding, threshold)
        if sheet_file:
            sheet.add(finding)
    if sheet_file:
        sheet.save(sheet_file, threshold)
    sys.stdout.flush()
    if threshold is not None:
        print(f"Unusual: {unusual:,} of {total:,}.", file=sys.stderr)
    return reader.failures
