"""A table of `path,label`, as shiftshot or another tool writes it, or as a spreadsheet saves it."""

import csv
import io
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from shiftshot.common.errors import InputError
from shiftshot.common.tables import Row, readings
from shiftshot.images.faults import Faults
from shiftshot.own_images.inputs import UNKNOWN
from shiftshot.own_images.locating import Locator

MOST_ROWS = 200_000
FIRST_ROWS = 50  # Among which the header is sought.
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
PATH_HEADERS = re.compile(
    r"((image|img|picture|photo|file)[ _]?)?(path|file|(file)?name)|image|img|picture|photo"
)
LABEL_HEADERS = ("label", "class", "category", "species", "choice", "class_name", "labels")
OTHER_HEADERS = {"confidence", "source", "suggested", "digest", "id", "score", "split", ""}
SPREADSHEET_ERROR = re.compile(r"#(NAME\?|N/A|(REF|VALUE|NUM|NULL|DIV/0|SPILL|ERROR)!)|Err:\d+")
PERSON, MODEL = "person", "model"


class Cells(NamedTuple):
    """One row, by the columns of an export. Only the first two need be there."""

    path: str
    label: str
    confidence: str
    source: str
    suggested: str  # What the model said, so that a correction shows.
    digest: str


class Guess(NamedTuple):
    label: str
    confidence: float


class LabelsFile(NamedTuple):
    labels: dict[Path, str]  # A person's.
    # The model's rows of a table that has no `suggested` to show which of them were corrected.
    guesses: dict[Path, Guess]
    rows: int


def as_text(cell: str) -> str:
    """Keep a spreadsheet from running a cell as a formula."""
    return f"'{cell}" if cell.lstrip("'").startswith(FORMULA_STARTS) else cell


def csv_line(cells: Iterable[str]) -> str:
    """Python's writer quotes a carriage return only if its lines end with one."""
    csv.writer(line := io.StringIO()).writerow(map(as_text, cells))
    return line.getvalue().removesuffix("\r\n") + "\n"


def read_labels(
    file: Path, pictures: Sequence[Path] = (), classes: Collection[str] = ()
) -> LabelsFile:
    """Every fault is named in one error. `classes` are those that are known from elsewhere."""
    locator, faults = Locator(file, pictures), Faults()
    columns, rows = _table(file, locator, faults)
    wanted = [(line, cells) for line, cells in rows if _may_be_a_person_s(cells, columns)]
    find = locator.finder([cells.path for _, cells in wanted if not cells.digest])
    found, first = LabelsFile({}, {}, len(rows)), dict[Path, tuple[str, int]]()
    for line, cells in wanted:
        where, path = f"{file}, line {line}", find(cells.path)
        is_guess = cells.source == MODEL and "suggested" not in columns
        if SPREADSHEET_ERROR.fullmatch(cells.label):
            faults.error(f"{where}: {cells.label} is a spreadsheet's error, where a label was")
        elif cells.digest and not (path := locator.by_content(cells.digest, path)):
            faults.error(f"{where}: the picture that was {cells.path!r} has gone, or has changed")
        elif path and is_guess:
            found.guesses[path] = Guess(
                cells.label, _number(cells.confidence.replace(",", ".")) or 0
            )
        elif path:
            label, earlier = first.setdefault(path.resolve(), (cells.label, line))
            if label != cells.label:
                faults.error(f"{where}: {cells.path} is {label!r} on line {earlier}")
            elif earlier == line:
                found.labels[path] = label
        elif not is_guess:
            faults.error(f"{where}: there is no picture {cells.path!r}")
    exported = (cells.suggested for _, cells in rows if cells.suggested)
    for fault in _misspellings(found.labels.values(), {*classes, *exported}):
        faults.error(f"{file}: {fault}")
    faults.raise_all()
    return found


def _may_be_a_person_s(cells: Cells, columns: Collection[str]) -> bool:
    if cells.label == UNKNOWN and not cells.source:  # As `predict` answers when it cannot say.
        return False
    is_unchanged = (
        cells.source == MODEL and "suggested" in columns and cells.label == cells.suggested
    )
    return bool(cells.label) and not is_unchanged


def _table(
    file: Path, locator: Locator, faults: Faults
) -> tuple[dict[str, int], list[tuple[int, Cells]]]:
    """Under whichever separator gives a header, or else a column of pictures."""
    starts = []
    for read in readings(file):
        with suppress(InputError):
            starts.append((read, list(islice(read(), FIRST_ROWS))))
    for layout_of in (_by_header, _by_pictures):
        for read, start in starts:
            if layout := layout_of(start, locator):
                header, columns = layout
                names = start[header - 1][1] if header else None
                rows = _cells(file, islice(read(), header, None), names, columns, faults)
                return columns, list(rows)
    raise InputError(f"{file}: needs the columns `path` and `label`, with a picture in each row")


Layout = tuple[int, dict[str, int]]  # The rows before the first picture, and each column's place.


def _by_header(start: list[Row], _: Locator) -> Layout | None:
    for place, (_line, cells) in enumerate(start):
        names = {name.lower(): at for at, name in reversed(list(enumerate(cells)))}
        paths = [at for name, at in names.items() if PATH_HEADERS.fullmatch(name)]
        labels = [names[name] for name in LABEL_HEADERS if name in names]
        if paths and labels:
            own = {key: names[key] for key in Cells._fields if key in names}
            return place + 1, {"path": min(paths), "label": labels[0]} | own
    return None


def _by_pictures(start: list[Row], locator: Locator) -> Layout | None:
    """For a table with no header, or with one in another language."""
    found = (
        (place, at)
        for place, (_, cells) in enumerate(start)
        for at, cell in enumerate(cells[:8] if len(cells) > 1 else ())
        if locator.finds(_unguarded(cell))
    )
    place, path = next(found, (0, None))
    if path is None:
        return None
    while place and "." in "".join(start[place - 1][1][path : path + 1]):  # A missing picture.
        place -= 1
    if not place or len(names := start[place - 1][1]) < 2:
        return place, {"path": path, "label": 1 if path == 0 else 0}
    others = [
        at for at, name in enumerate(names) if at != path and name.lower() not in OTHER_HEADERS
    ]
    return (place, {"path": path, "label": others[0]}) if len(others) == 1 else None


def _cells(
    file: Path,
    rows: Iterable[Row],
    header: list[str] | None,
    columns: dict[str, int],
    faults: Faults,
) -> Iterator[tuple[int, Cells]]:
    width = len(header or ())
    for count, (line, row) in enumerate(rows):
        if count >= MOST_ROWS:
            raise InputError(f"{file}: has more than the limit of {MOST_ROWS:,} rows")
        width = width or len(row)
        places = (columns.get(key, len(row)) for key in Cells._fields)
        path, *others = (_unguarded(row[at]) if at < len(row) else "" for at in places)
        label, confidence, source, suggested, digest = (
            unicodedata.normalize("NFC", c) for c in others
        )
        if "\n" in label or "\r" in label:
            faults.error(f"{file}, line {line}: a quotation mark is not closed on its line")
        elif any(row[width:]):
            faults.error(
                f"{file}, line {line}: has more cells than the first row. Put a label or a path "
                "that holds the separator in quotation marks"
            )
        elif label.startswith('{"'):
            faults.error(f"{file}, line {line}: has several labels, and a picture can have one")
        elif row != header:
            yield line, Cells(path, label, confidence, source.lower(), suggested, digest)


def _misspellings(labels: Iterable[str], known: set[str]) -> Iterator[str]:
    """Two names that are probably one. Single letters may well differ only in their case."""
    first: dict[object, str] = {}
    for label in dict.fromkeys([*sorted(known), *labels]):
        number = _number(label)
        key = label if len(label) == 1 and number is None else " ".join(label.lower().split())
        other = first.setdefault(key if number is None else number, label)
        if other != label and label not in known:
            cause = "spell them alike" if number is None else "a spreadsheet drops leading zeros"
            yield (
                f"{label!r} and {other!r} are probably one class; {cause}. If they are two, give "
                "each a folder in --support"
            )


def _number(cell: str) -> float | None:
    return float(cell) if re.fullmatch(r"\d{1,15}(\.\d+)?", cell, re.ASCII) else None


def _unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and as_text(cell[1:]) == cell else cell
