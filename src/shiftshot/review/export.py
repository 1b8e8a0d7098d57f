"""A session's results: the table, the class folders and a classifier."""

import csv
import io
import shutil
import tempfile
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import torch

from shiftshot.common.errors import InputError
from shiftshot.images.faults import Faults
from shiftshot.own_images import storage
from shiftshot.own_images.labels_file import MODEL, as_text
from shiftshot.own_images.sorting import copy_into
from shiftshot.own_images.storage import Answering, ClassifierState
from shiftshot.review.labels import NONE
from shiftshot.review.session import Session
from shiftshot.transfer.calibration import calibrated
from shiftshot.transfer.embedding import EncodedBatch, embed

PERSON = "person"
Folders = Literal["all", "person", "none"]


class Answer(NamedTuple):
    file: Path
    label: str
    confidence: str
    source: str  # Empty for a picture that is broken, or that the model has not reached.


def answers(session: Session) -> Iterator[Answer]:
    opinions, marks = session.learn(), session.marks()
    for number, file in enumerate(session.collection.files[: session.collection.size]):
        if number in marks:
            yield Answer(file, marks[number].label, "", PERSON)
        elif guesses := opinions.guesses(number):
            yield Answer(file, guesses[0][0], f"{guesses[0][1]:.4f}", MODEL)
        else:
            yield Answer(file, "", "", "")


def table(rows: list[Answer]) -> bytes:
    """With a byte-order mark, without which Excel misreads accents."""
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow(["path", "label", "confidence", "source"])
    writer.writerows([as_text(str(file)), as_text(label), *rest] for file, label, *rest in rows)
    return text.getvalue().encode("utf-8-sig", "surrogateescape")


def export(session: Session, out: Path, folders: Folders) -> dict[str, object]:
    """Into a new folder of `out`, which appears only when it is whole."""
    rows, notes = list(answers(session)), []
    out.mkdir(parents=True, exist_ok=True)
    partial = Path(tempfile.mkdtemp(prefix=".partial-", dir=out), "export")
    try:
        partial.mkdir()
        (partial / "labels.csv").write_bytes(table(rows))
        sources = {"all": (PERSON, MODEL), "person": (PERSON,), "none": ()}[folders]
        for file, label, _, source in rows:
            if source in sources and file.is_file():
                copy_into(partial / "classes", label, file)
            elif source in sources:
                notes.append(f"{file} has gone, so it was not copied.")
        try:
            storage.write(partial / "classifier.safetensors", classifier_of(session), Answering())
        except InputError as error:
            notes.append(f"There is no classifier: {error}")
        target = next(path for n in count(1) if not (path := out / f"export-{n}").exists())
        partial.rename(target)
    finally:
        shutil.rmtree(partial.parent)
    if blank := sum(not row.source for row in rows):
        notes.append(f"{blank:,} of the pictures have no label yet, or are broken.")
    written = sorted(path.name for path in target.iterdir())
    return {"folder": str(target.resolve()), "files": written, "notes": notes[-10:]}


def classifier_of(session: Session) -> ClassifierState:
    """From the examples that the page's model learned from, but for those of no class."""
    collection, marks = session.collection, session.marks()
    numbers = [n for n in session.learn().taught if n in marks and marks[n].label != NONE]
    if not collection.choice or len({marks[number].label for number in numbers}) < 2:
        raise InputError("it needs examples of two classes.")
    recogniser, framing = collection.choice.recogniser, collection.choice.framing
    files, faults = [collection.files[number] for number in numbers], Faults()
    read = list(EncodedBatch.joined(embed(files, recogniser.encoder, framing, faults)))
    faults.raise_all()
    classes, labels = np.unique([marks[number].label for number in numbers], return_inverse=True)
    task = calibrated(recogniser, read[0].rows, torch.tensor(labels))
    return ClassifierState(task, framing, read[0].thumbnails(), classes, session.options)
