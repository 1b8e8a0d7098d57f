"""`split.csv`: which of the user's classes are for training, validation and testing."""

import unicodedata
from collections.abc import Sequence
from pathlib import Path

from shiftshot.common.errors import InputError
from shiftshot.common.tables import readings
from shiftshot.images.faults import Faults

SPLIT_FILE = "split.csv"
SPLITS = {"train": "train", "val": "val", "validation": "val", "test": "test"}


def find_split_file(folder: Path) -> Path | None:
    found = sorted(path for path in folder.iterdir() if path.name.lower() == SPLIT_FILE)
    if len(found) > 1:
        raise InputError(f"{folder}: holds both {found[0].name} and {found[1].name}; keep one")
    return found[0] if found else None


def read_split(path: Path, names: Sequence[str]) -> dict[str, str]:
    """Each class's split, from a column of classes and a column of splits, in either order.

    Titles and headers above the first such row, and further columns, are passed over.
    """

    def columns(cells: list[str]) -> tuple[int, int] | None:
        pairs = ((a, b) for a in range(len(cells)) for b in range(len(cells)) if a != b)
        return next(
            ((a, b) for a, b in pairs if cells[a] in names and cells[b].lower() in SPLITS), None
        )

    tables = [
        [(line, [unicodedata.normalize("NFC", cell) for cell in cells]) for line, cells in table]
        for table in (list(read()) for read in readings(path))
    ]
    layouts = [(table, [columns(cells) for _, cells in table]) for table in tables]
    rows, found = max(layouts, key=lambda layout: sum(map(bool, layout[1])))
    if not (votes := [pair for pair in found if pair]):
        raise InputError(
            f"{path}: no row has both a class folder's name, such as {names[0]!r}, and one of "
            "train, val, test"
        )
    # The columns that most rows agree on: a column of row numbers may hold class names by chance.
    name_at, split_at = max(dict.fromkeys(votes), key=votes.count)
    given: dict[str, str] = {}
    faults, mentioned, first = Faults(), set(), found.index(votes[0])
    for place, (line, cells) in enumerate(rows):
        name, split = ((cells + [""] * (at + 1))[at] for at in (name_at, split_at))
        known = name in names or split.lower() in SPLITS
        if not known and (place < first or not split or cells == rows[0][1]):
            continue  # A title, a header or a footer.
        mentioned.add(name)
        if split.lower() not in SPLITS:
            faults.error(f"{path}, line {line}: {split!r} is not one of train, val, test")
        elif name not in names:
            faults.error(f"{path}, line {line}: there is no class folder named {name!r}")
        elif given.setdefault(name, SPLITS[split.lower()]) != SPLITS[split.lower()]:
            faults.error(f"{path}, line {line}: class {name!r} is in two splits")
    if missing := [name for name in names if name not in mentioned]:
        faults.error(f"{path}: no split for class {missing[0]!r} ({len(missing)} in all)")
    faults.raise_all()
    return {name: given[name] for name in names}
