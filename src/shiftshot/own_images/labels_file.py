"""A table of `path,label`, as `predict` writes it or as a spreadsheet saves it again."""

import os
import unicodedata
from pathlib import Path
from typing import NamedTuple

from shiftshot.common.errors import InputError
from shiftshot.common.tables import Row, candidate_tables
from shiftshot.images.faults import Faults

LARGEST_BYTES = 1 << 26
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
PATH_HEADERS = {"path", "file", "filename", "file name", "image", "picture"}
LABEL_HEADERS = {"label", "class"}
UNKNOWN, MODEL = "unknown", "model"


class Columns(NamedTuple):
    path: int = 0
    label: int = 1
    source: int | None = None


def as_text(cell: str) -> str:
    """Keep a spreadsheet from running a cell as a formula."""
    return f"'{cell}" if cell.lstrip("'").startswith(FORMULA_STARTS) else cell


def read_labels(file: Path, pictures: Path | None = None) -> dict[Path, str]:
    """Each picture's label. Every fault is named in one error.

    A relative path starts from the current folder, from the file's own, or from `pictures`. Rows
    without a label, with `unknown`, or with `model` as their `source` are no one's labels.
    """
    if file.stat().st_size > LARGEST_BYTES:
        raise InputError(f"{file}: larger than the limit of {LARGEST_BYTES >> 20} MB")
    folders = [Path(), file.parent, *([pictures] if pictures else [])]
    header, columns, rows = _table(file, folders)
    faults, labels = Faults(), dict[Path, tuple[str, int, Path]]()
    for line, cells in rows:
        name, label, source = (
            "" if at is None or at >= len(cells) else cells[at] for at in columns
        )
        label = unicodedata.normalize("NFC", _unguarded(label))
        if label.lower() in ("", UNKNOWN) or source.lower() == MODEL or cells == header:
            continue
        if not (path := _located(name, folders)):
            faults.error(f"{file}, line {line}: there is no picture {name!r}")
        elif (first := labels.setdefault(path.resolve(), (label, line, path)))[0] != label:
            faults.error(f"{file}, line {line}: {name} is {first[0]!r} on line {first[1]}")
    del faults.errors[20:]
    faults.raise_all()
    return {path: label for label, _, path in labels.values()}


def _table(file: Path, folders: list[Path]) -> tuple[list[str], Columns, list[Row]]:
    """With whichever separator gives a header, or else a first column of pictures."""
    tables = candidate_tables(file)
    for rows in tables:
        for place, (_, cells) in enumerate(rows[:50]):
            names = {name.lower(): at for at, name in reversed(list(enumerate(cells)))}
            path, label = (
                [names[n] for n in h & names.keys()] for h in (PATH_HEADERS, LABEL_HEADERS)
            )
            if path and label:
                return cells, Columns(min(path), min(label), names.get("source")), rows[place + 1 :]
    for rows in tables:
        firsts = [cells[0] for _, cells in rows[:50] if len(cells) > 1]
        is_headed = any(cell.lower() in PATH_HEADERS for cell in firsts)
        if not is_headed and any(_located(cell, folders) for cell in firsts):
            return [], Columns(), rows
    raise InputError(f"{file}: needs the columns `path` and `label`, with a picture in each row")


def _unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and as_text(cell[1:]) == cell else cell


def _located(cell: str, folders: list[Path]) -> Path | None:
    names = [cell, _unguarded(cell), _unguarded(cell).replace("\\", "/")]
    names += [unicodedata.normalize(form, names[-1]) for form in ("NFC", "NFD")]
    paths = (folder / name for name in names if 0 < len(name) < 4096 for folder in folders)
    return next((path for path in paths if os.path.isfile(path)), None)
