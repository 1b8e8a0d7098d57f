"""`shiftshot predict`: label images from a few examples of each class."""

import csv
import io
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor
from tqdm import tqdm

from shiftshot.common.errors import InputError
from shiftshot.data.faults import Faults, warnings_on_stderr
from shiftshot.data.framing import Framing
from shiftshot.data.images import Picture, read_picture
from shiftshot.data.listing import list_classes, walk_images
from shiftshot.data.reading import frame
from shiftshot.data.settings import Ink
from shiftshot.methods.base import FewShotModel
from shiftshot.own_images import _sorting, storage
from shiftshot.own_images._labels_file import as_text, read_labels
from shiftshot.own_images.choosing import ContentChoice, Device
from shiftshot.own_images.classifier import UNKNOWN, FewShotClassifier
from shiftshot.own_images.figures import check_picture_path
from shiftshot.own_images.fitted import Fitted
from shiftshot.own_images.sheet import Sheet
from shiftshot.transfer._embedding import Batch
from shiftshot.transfer._model import ModelEncoder


def framing_for(model: FewShotModel[Any], ink: Ink) -> Framing:
    return replace(ModelEncoder(model, "").framing, ink=ink)


class Reader(Faults):
    """Finds and opens images, and reports each that it cannot without stopping at it."""

    def __init__(self) -> None:
        super().__init__(as_they_come=True)

    def report(self, error: InputError) -> None:
        self.error(str(error))

    def pictures(self, paths: Iterable[Path]) -> Iterator[tuple[Path, Picture]]:
        for path in paths:
            try:
                yield path, read_picture(path)
            except InputError as error:
                self.report(error)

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
                self.report(error)


def predict_to_csv(
    support: Path | None,
    queries: Sequence[Path],
    model_file: Path | None,
    ink: Ink,
    sheet_file: Path | None,
    *,
    content: ContentChoice = "auto",
    backbone: str | None = None,
    device: Device = "auto",
    size: int | None = None,
    unknown_below: float | None = None,
    top: int = 1,
    save: Path | None = None,
    labels: Path | None = None,
    into: Path | None = None,
    doubtful: bool = False,
    **options: Any,
) -> int:
    """Print `path,label,confidence` for each query as it goes, and return how many files failed.

    Further `options` are the classifier's.
    """
    check_outputs(sheet_file, into, save)
    classifier = FewShotClassifier(content, backbone, model_file, ink, device=device, size=size)
    failures = fit_folder(
        classifier.set_params(unknown_below=unknown_below, **options), support, labels
    )
    if save:
        classifier.save(save)
    if queries:
        failures += write_labels(classifier, queries, top, sheet_file, into, doubtful)
    return failures


def check_outputs(sheet: Path | None, into: Path | None, save: Path | None = None) -> None:
    """Before the slow part."""
    check_picture_path("--sheet", sheet)
    if into:
        _sorting.check_folder(into)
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
    for batch, (probabilities, familiarity) in classifier.answered(counted, reader):
        best = probabilities.topk(top)
        answers = classifier.labels_for(probabilities.numpy(), familiarity.numpy())
        for framed, answer, confidences, ranked in zip(batch.images, answers, *best, strict=True):
            labels = [answer, *classifier.classes_[ranked[1:].numpy()]]
            cells = [
                (as_text(str(a)), f"{p:.4f}") for a, p in zip(labels, confidences, strict=True)
            ]
            writer.writerow([as_text(framed.name), *(cell for pair in cells for cell in pair)])
            if into:
                _sorting.copy_into(into, str(answer) or UNKNOWN, Path(framed.name))
        if sheet_file:
            _add_to_sheet(sheet, classifier.fitted, batch, answers, probabilities)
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
    sheet: Sheet, fitted: Fitted, batch: Batch, answers: np.ndarray, probabilities: Tensor
) -> None:
    confidences, labels = probabilities.max(1)
    order = confidences.argsort(stable=True).tolist() if sheet.doubtful else range(len(labels))
    for place in order:
        framed, confidence = batch.images[place], float(confidences[place])
        if not sheet.has_room(confidence):
            sheet.total += 1
            continue
        (nearest,) = fitted.nearest_examples(batch.rows[place, None], labels[place, None])
        seen = framed.image
        if seen.shape[-1] < fitted.framing.size:  # The cache keeps only a thumbnail.
            seen = frame(place, framed.name, fitted.framing).image
        example = fitted.thumbnails[nearest].numpy()
        sheet.add(os.path.basename(framed.name), seen, str(answers[place]), example, confidence)
