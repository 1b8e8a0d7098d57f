"""`shiftshot predict`: label images from a few examples of each class."""

import csv
import io
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from tqdm import tqdm

from shiftshot.common.errors import InputError
from shiftshot.common.modelfile import ModelFile
from shiftshot.data.faults import Faults, warnings_on_stderr
from shiftshot.data.framing import Framing
from shiftshot.data.images import Picture, read_picture
from shiftshot.data.listing import list_classes, walk_images
from shiftshot.data.settings import Ink
from shiftshot.methods.base import FewShotModel
from shiftshot.own_images import storage
from shiftshot.own_images.choosing import ContentChoice, Device
from shiftshot.own_images.classifier import FewShotClassifier
from shiftshot.own_images.figures import check_picture_path
from shiftshot.own_images.recognisers import ModelRecogniser
from shiftshot.own_images.sheet import Sheet


def framing_for(model: FewShotModel[Any], ink: Ink) -> Framing:
    return replace(ModelRecogniser(model).framing, ink=ink)


def as_text(cell: str) -> str:
    """Keep a spreadsheet from running a cell as a formula."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell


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
    support: Path,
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
) -> int:
    """Print `path,label,confidence` for each query as it goes, and return how many files failed."""
    check_picture_path("--sheet", sheet_file)
    if save and save.exists():
        try:
            ModelFile.read(save, storage.KIND)
        except InputError:
            raise InputError(f"--save: {save} exists and is not a saved classifier") from None
    classifier = FewShotClassifier(content, backbone, model_file, ink, device=device, size=size)
    failures = fit_folder(classifier.set_params(unknown_below=unknown_below), support)
    if save:
        classifier.save(save)
    return failures + (write_labels(classifier, queries, top, sheet_file) if queries else 0)


def fit_folder(classifier: FewShotClassifier, support: Path) -> int:
    """Fit on class folders, and return how many had to be left out. A broken example is fatal."""
    faults = Faults(as_they_come=True)
    classes = list_classes(support, faults)
    if len(classes) < 2:
        raise InputError(f"{support}: needs at least two class folders, and has {len(classes)}")
    files, labels = zip(
        *((f, name) for name, members in classes.items() for f in members), strict=True
    )
    with warnings_on_stderr():
        classifier.fit(files, labels)
    print(f"Reading {classifier.content_}, as {classifier.reason_}.", file=sys.stderr)
    return faults.failures


def write_labels(
    classifier: FewShotClassifier, queries: Sequence[Path], top: int, sheet_file: Path | None
) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # File names need not be in the locale's encoding.
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    writer, sheet, reader = csv.writer(sys.stdout, lineterminator="\n"), Sheet(), Reader()
    fitted, top = classifier.fitted, min(top, len(classifier.classes_))
    further = [
        f"{column}_{rank}" for rank in range(2, top + 1) for column in ("label", "confidence")
    ]
    writer.writerow(["path", "label", "confidence", *further])
    # Rows on a terminal show the progress by themselves.
    with tqdm(unit=" images", disable=sys.stdout.isatty() or None, leave=False) as progress:
        for batch, inputs in classifier.stream(reader.files(queries), reader):
            probabilities = fitted.probabilities(inputs)
            best, answers = probabilities.topk(top), classifier.labels_for(probabilities.numpy())
            for framed, answer, confidences, ranked in zip(batch, answers, *best, strict=True):
                labels = [answer, *classifier.classes_[ranked[1:].numpy()]]
                cells = [
                    (as_text(str(a)), f"{p:.4f}") for a, p in zip(labels, confidences, strict=True)
                ]
                writer.writerow([as_text(framed.name), *(cell for pair in cells for cell in pair)])
            if sheet_file and sheet.has_room():
                nearest = fitted.thumbnails[fitted.nearest_examples(inputs, best.indices[:, 0])]
                for framed, answer, example, p in zip(
                    batch, answers, nearest, best.values, strict=True
                ):
                    name = os.path.basename(framed.name)
                    sheet.add(name, framed.image, str(answer), example.numpy(), float(p[0]))
            else:
                sheet.total += len(batch)
            progress.update(len(batch))
    if sheet_file:
        sheet.save(sheet_file)
    return reader.failures
