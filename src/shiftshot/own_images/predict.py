"""`shiftshot predict`: label images from a few examples of each class."""

import csv
import io
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from shiftshot.common.errors import InputError
from shiftshot.data.framing import Framing
from shiftshot.data.images import Picture, read_picture
from shiftshot.data.listing import list_classes, walk_images
from shiftshot.data.settings import Ink
from shiftshot.methods.base import FewShotModel
from shiftshot.own_images.bundled import load
from shiftshot.own_images.sheet import Sheet

BATCH = 64


def framing_for(model: FewShotModel[Any], ink: Ink) -> Framing:
    return Framing(model.spec.size, model.spec.channels, model.spec.content, ink)


def as_text(cell: str) -> str:
    """Keep a spreadsheet from running a cell as a formula."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell


class Reader:
    """Opens images, and reports each that it cannot open without stopping at it."""

    def __init__(self) -> None:
        self.failures = 0

    def report(self, error: InputError) -> None:
        self.failures += 1
        print(f"error: {error}", file=sys.stderr)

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
) -> int:
    """Print `path,label,confidence` for each query as it goes, and return how many failed."""
    if sheet_file and (sheet_file.is_dir() or sheet_file.suffix.lower() != ".png"):
        raise InputError(f"--sheet: {sheet_file} should be the name of a .png file")
    classes = list_classes(support)
    if len(classes) < 2:
        raise InputError(f"{support}: needs at least two class folders, and has one")
    model, names, reader = load(model_file), list(classes), Reader()

    files = [file for members in classes.values() for file in members]
    framing = framing_for(model, ink).decided_by(picture for _, picture in reader.pictures(files))
    if reader.failures:  # Without one of its examples, every answer could change.
        raise InputError(f"{support}: {reader.failures} of the examples could not be read")
    examples = [[framing(read_picture(file)) for file in members] for members in classes.values()]
    labels = torch.tensor([label for label, images in enumerate(examples) for _ in images])
    state = model.adapt(_batch([image for images in examples for image in images]), labels)

    if isinstance(sys.stdout, io.TextIOWrapper):  # File names need not be in the locale's encoding.
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    writer, sheet = csv.writer(sys.stdout, lineterminator="\n"), Sheet()
    writer.writerow(["path", "label", "confidence"])
    framed = ((path, framing(picture)) for path, picture in reader.pictures(reader.files(queries)))
    while batch := list(islice(framed, BATCH)):
        best = model.predict(state, _batch([image for _, image in batch])).softmax(1).max(1)
        for (path, image), confidence, label in zip(
            batch, best.values.tolist(), best.indices.tolist(), strict=True
        ):
            writer.writerow([as_text(os.fspath(path)), as_text(names[label]), f"{confidence:.4f}"])
            sheet.add(path.name, image, names[label], examples[label][0], confidence)
    if sheet_file:
        sheet.save(sheet_file)
    return reader.failures


def _batch(images: list[np.ndarray]) -> Tensor:
    return torch.from_numpy(np.stack(images)) / 255
