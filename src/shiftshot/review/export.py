"""A session's results: the table, the class folders and a classifier."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Literal, NamedTuple

import psutil

from shiftshot.common.errors import InputError
from shiftshot.images.outputs import mark_as_output
from shiftshot.own_images.labels_file import MODEL, PERSON, Cells, csv_line
from shiftshot.own_images.locating import digest_cell
from shiftshot.own_images.sorting import Sorter
from shiftshot.review.session import Session

Folders = Literal["all", "person", "none"]
PARTIAL = ".partial-"


class Exported(NamedTuple):
    file: Path
    cells: Cells  # Its source is empty if it is broken, or if the model has not reached it.


def answers(session: Session) -> Iterator[Exported]:
    collection = session.collection
    with session.looking() as labels:
        labelled = {
            key: labels.places[key]
            for key in (*labels.marks, *labels.checks)
            if key in labels.places
        }
    collection.find(labelled, every_copy=True)
    opinions = session.learn()
    for number, file in enumerate(collection.files[: collection.size]):
        is_replaced = collection.has_changed(number) and file.exists()
        digest = None if is_replaced else collection.digests.get(number)
        cells = Cells(str(file), "", "", "", "", digest_cell(digest) if digest else "")
        if digest and (label := labels.label_of(digest)):
            cells = cells._replace(label=label, source=PERSON)
        elif not is_replaced and (guesses := opinions.guesses(number)):
            label, chance = guesses[0]
            confidence = "" if chance is None else f"{chance:.4f}"
            cells = cells._replace(
                label=label, confidence=confidence, source=MODEL, suggested=label
            )
        yield Exported(file, cells)


def table(rows: list[Exported]) -> bytes:
    """With a byte-order mark, without which Excel misreads accents."""
    lines = map(csv_line, (Cells._fields, *(cells for _, cells in rows)))
    return "".join(lines).encode("utf-8-sig", "surrogateescape")


def export(session: Session, out: Path, folders: Folders) -> dict[str, object]:
    """Into a new folder of `out`, which appears only when it is whole."""
    rows, notes = list(answers(session)), []
    if not out.exists():
        mark_as_output(out)
    clear_unfinished(out)
    partial = Path(tempfile.mkdtemp(prefix=f"{PARTIAL}{os.getpid()}-", dir=out), "export")
    try:
        mark_as_output(partial)
        (partial / "labels.csv").write_bytes(table(rows))
        sources = {"all": (PERSON, MODEL), "person": (PERSON,), "none": ()}[folders]
        if copied := [row for row in rows if row.cells.source in sources]:
            sorter = Sorter(
                partial / "classes",
                (cells.label for _, cells in copied),
                [session.collection.folder],
            )
            for file, cells in copied:
                try:
                    sorter.place(file, cells.label, cells.source == PERSON)
                except FileNotFoundError:
                    notes.append(f"{file} has gone, so it was not copied.")
        try:
            session.save_model(partial)
        except InputError as error:
            notes.append(f"The model was not saved: {error}")
        target = next(path for n in count(1) if not (path := out / f"export-{n}").exists())
        partial.rename(target)
    finally:
        shutil.rmtree(partial.parent)
    if blank := sum(not cells.source for _, cells in rows):
        notes.append(f"{blank:,} of the pictures have no label yet, or are broken.")
    written = sorted(path.name for path in target.iterdir() if not path.name.startswith("."))
    return {"folder": str(target.resolve()), "files": written, "notes": notes[-10:]}


def clear_unfinished(out: Path) -> None:
    """The copies of an export whose server was killed."""
    for folder in out.glob(f"{PARTIAL}*/export"):
        owner = folder.parent.name.split("-")[1]
        if not (owner.isdecimal() and psutil.pid_exists(int(owner))):
            shutil.rmtree(folder.parent, ignore_errors=True)
