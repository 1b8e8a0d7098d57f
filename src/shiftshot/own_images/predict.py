"""`shiftshot predict`: label images from a few examples of each class."""

import csv
import io
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from torch import Tensor
from tqdm import tqdm

from shiftshot.common.errors import InputError
from shiftshot.images.faults import Faults, warnings_on_stderr
from shiftshot.images.listing import list_classes, walk_images
from shiftshot.images.reading import frame
from shiftshot.own_images import sorting, storage
from shiftshot.own_images.classifier import UNKNOWN, FewShotClassifier
from shiftshot.own_images.figures import check_picture_path
from shiftshot.own_images.labels_file import as_text, read_labels
from shiftshot.own_images.sheet import Sheet
from shiftshot.own_images.storage import ClassifierState
from shiftshot.transfer.embedding import EncodedBatch


class Reader(Faults):
    """Finds images, and reports each that it cannot without stopping at it."""

    def __init__(self) -> None:
        super().__init__(as_they_come=True)

    def files(self, arguments: Iterable[Path]) -> Iterator[Path]:
        for argument in arguments:
            found = False
            try:
                for path in walk_images(argument) if argument.is_dir() else [argument]:
                    found = True
                    yield path
                if not found:
                    raise InputError(f"{argument}: no images in this folder")
            except InputError as error:
                self.error(str(error))


def check_outputs(sheet: Path | None, into: Path | None, save: Path | None = None) -> None:
    """Before the slow part."""
    check_picture_path("--sheet", sheet)
    if into:
        sorting.check_folder(into)
    if save:
        storage.check_target(save, "--save")
        if save.resolve() in (other.resolve() for other in (sheet, into) if other):
            raise InputError(f"--save: {save} is also another output; give each a name of its own")


def labelled_files(
    support: Path | None, labels: Path | None, faults: Faults, pictures: Path | None = None
) -> dict[Path, str]:
    """The examples of class folders and of a labels file. Where both have one, the file decides."""
    classes = list_classes(support, faults) if support else {}
    listed = read_labels(labels, pictures) if labels else {}
    relabelled = {file.resolve() for file in listed}
    files = ((file, name) for name, members in classes.items() for file in members)
    return {f: name for f, name in files if not listed or f.resolve() not in relabelled} | listed


def fit_folder(
    classifier: FewShotClassifier, support: Path | None, labels: Path | None = None
) -> int:
    """Fit on the examples, and return how many had to be left out. A broken example is fatal."""
    examples = labelled_files(support, labels, faults := Faults(as_they_come=True))
    if (count := len(set(examples.values()))) < 2:
        what = "labels" if labels else "class folders"
        raise InputError(f"{labels or support}: needs at least two {what}, and has {count}")
    with warnings_on_stderr():
        classifier.fit(list(examples), list(examples.values()))
    print(f"Reading {classifier.content_}, as {classifier.reason_}.", file=sys.stderr)
    return faults.failures


def write_labels(
    classifier: FewShotClassifier,
    queries: Sequence[Path],
    top: int,
    sheet_file: Path | None,
    into: Path | None = None,
    doubtful: bool = False,
) -> int:
    """Print `path,label,confidence` for each query as it goes, and return how many files failed."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # File names need not be in the locale's encoding.
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    writer, sheet, reader = csv.writer(sys.stdout, lineterminator="\n"), Sheet(doubtful), Reader()
    top = min(top, len(classifier.classes_))
    further = [
        f"{column}_{rank}" for rank in range(2, top + 1) for column in ("label", "confidence")
    ]
    writer.writerow(["path", "label", "confidence", *further])
    files = _outside(into, queries, reader) if into else reader.files(queries)
    # Rows on a terminal show the progress by themselves.
    hidden = sys.stdout.isatty() and not classifier.together
    counted = tqdm(files, unit=" images", disable=hidden or None, leave=False)
    for batch, (probabilities, familiarity) in classifier._answered(counted, reader):
        best = probabilities.topk(top)
        answers = classifier._labels_for(probabilities.numpy(), familiarity.numpy())
        for framed, answer, confidences, ranked in zip(batch.images, answers, *best, strict=True):
            labels = [answer, *classifier.classes_[ranked[1:].numpy()]]
            cells = [
                (as_text(str(a)), f"{p:.4f}") for a, p in zip(labels, confidences, strict=True)
            ]
            writer.writerow([as_text(framed.name), *(cell for pair in cells for cell in pair)])
            if into:
                sorting.copy_into(into, str(answer) or UNKNOWN, Path(framed.name))
        if sheet_file:
            _add_to_sheet(sheet, classifier._state, batch, answers, probabilities)
    if sheet_file:
        sheet.save(sheet_file)
    return reader.failures


def _outside(into: Path, queries: Sequence[Path], reader: Reader) -> Iterator[Path]:
    """The queries, without the copies in a folder of theirs."""
    target = into.resolve()
    for argument in queries:
        holds_copies = target.is_relative_to(argument.resolve())
        if target == argument.resolve():
            raise InputError(f"--into: {into} is the folder to label; name another, or one in it")
        for file in reader.files([argument]):
            if not (holds_copies and file.parent.resolve().is_relative_to(target)):
                yield file


def _add_to_sheet(
    sheet: Sheet,
    state: ClassifierState,
    batch: EncodedBatch,
    answers: np.ndarray,
    probabilities: Tensor,
) -> None:
    confidences, labels = probabilities.max(1)
    order = confidences.argsort(stable=True).tolist() if sheet.doubtful else range(len(labels))
    for place in order:
        framed, confidence = batch.images[place], float(confidences[place])
        if not sheet.has_room(confidence):
            sheet.total += 1
            continue
        (nearest,) = state.task.nearest_examples(batch.rows[place, None], labels[place, None])
        seen = framed.image
        if seen.shape[-1] < state.framing.size:  # The cache keeps only a thumbnail.
            seen = frame(place, framed.name, state.framing).image
        example = state.thumbnails[nearest].numpy()
        sheet.add(os.path.basename(framed.name), seen, str(answers[place]), example, confidence)
