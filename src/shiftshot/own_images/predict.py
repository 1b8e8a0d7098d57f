"""`shiftshot predict`: label images from a few examples of each class."""

import io
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
from PIL import Image
from torch import Tensor
from tqdm import tqdm

from shiftshot.common.errors import InputError
from shiftshot.images.faults import Faults, printable
from shiftshot.images.listing import walk_images
from shiftshot.images.reading import frame
from shiftshot.own_images import storage
from shiftshot.own_images.classifier import FewShotClassifier
from shiftshot.own_images.figures import check_picture_path
from shiftshot.own_images.heat import with_heat
from shiftshot.own_images.inputs import UNKNOWN
from shiftshot.own_images.labels_file import csv_line
from shiftshot.own_images.sheet import Sheet
from shiftshot.own_images.sorting import Sorter, check_folder
from shiftshot.own_images.storage import ClassifierState
from shiftshot.own_images.summary import Summary
from shiftshot.transfer.calibration import STRANGER
from shiftshot.transfer.embedding import EncodedBatch
from shiftshot.transfer.together import check_count


class Reader(Faults):
    """Finds images, and reports each that it cannot without stopping at it."""

    def __init__(self, leaving_out: Path | None = None) -> None:
        super().__init__(as_they_come=True)
        self.outputs = leaving_out and leaving_out.resolve()

    def files(self, arguments: Iterable[Path]) -> Iterator[Path]:
        for argument in arguments:
            found, outputs = False, self.outputs
            holds_outputs = outputs and outputs.is_relative_to(argument.resolve())
            try:
                for path in walk_images(argument, self) if os.path.isdir(argument) else [argument]:
                    found = True
                    if not (
                        outputs and holds_outputs and path.parent.resolve().is_relative_to(outputs)
                    ):
                        yield path
                if not found:
                    raise InputError(f"{argument}: no images in this folder")
            except InputError as error:
                self.error(str(error))


class Table:
    """CSV on standard output. A terminal gets escapes for what it would obey."""

    def __init__(self, header: Sequence[str]) -> None:
        if isinstance(sys.stdout, io.TextIOWrapper):  # File names need not suit the locale.
            sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
        self._shown = printable if sys.stdout.isatty() else str
        self.add(*header)

    def add(self, *cells: str | float) -> None:
        sys.stdout.write(
            csv_line(self._shown(c) if isinstance(c, str) else f"{c:.4f}" for c in cells)
        )


@dataclass(frozen=True)
class Outputs:
    top: int = 1
    sheet: Path | None = None
    doubtful: bool = False
    into: Path | None = None
    save: Path | None = None

    def check(self, queries: Sequence[Path], support: Path | None, together: bool) -> None:
        """Before the slow part."""
        check_picture_path("--sheet", self.sheet)
        if self.into:
            check_folder(self.into, queries, support)
        if save := self.save:
            storage.check_target(save, "--save")
            if save.resolve() in (other.resolve() for other in (self.sheet, self.into) if other):
                raise InputError(
                    f"--save: {save} is also another output; give each a name of its own"
                )
        if together:
            walks = (walk_images(q, Faults()) if os.path.isdir(q) else [q] for q in queries)
            check_count(sum(1 for files in walks for _ in files))


def write_labels(
    classifier: FewShotClassifier,
    queries: Sequence[Path],
    outputs: Outputs,
    examples: Sequence[Path] = (),
) -> int:
    """Print `path,label,confidence` for each query as it goes, and return how many files failed.

    `examples` are the files that it was fitted on, if they are at hand, for the sheet to show.
    """
    state, top = classifier._state, min(outputs.top, len(classifier.classes_))
    names, known = [str(name) for name in state.classes], state.labels_by_digest()
    sorter = Sorter(outputs.into, [*names, UNKNOWN], queries) if outputs.into else None
    further = [f"{key}_{rank}" for rank in range(2, top + 1) for key in ("label", "confidence")]
    table, summary = Table(["path", "label", "confidence", *further]), Summary()
    sheet, reader = Sheet(outputs.doubtful), Reader(outputs.into)
    # Rows on a terminal show the progress by themselves.
    hidden = sys.stdout.isatty() and not classifier.together
    counted = tqdm(reader.files(queries), unit=" images", disable=hidden or None, leave=False)
    for batch, (probabilities, familiarity) in classifier._answered(counted, reader):
        answers = classifier._labels_for(probabilities.numpy(), familiarity.numpy())
        chances, ranked = (part.tolist() for part in probabilities.topk(top))
        for place, framed in enumerate(batch.images):
            labels = [str(answers[place]), *(names[label] for label in ranked[place][1:])]
            table.add(framed.name, *chain(*zip(labels, chances[place], strict=True)))
            is_far = bool(familiarity[place] <= STRANGER)
            summary.labels[labels[0]] += 1
            summary.far += is_far
            if sorter:
                file, label = Path(framed.name), UNKNOWN if is_far else labels[0]
                try:
                    sorter.place(file, label, framed.digest in known)
                except FileNotFoundError:
                    reader.error(f"{file}: it has gone, so it was not copied")
        if outputs.sheet:
            _add_to_sheet(sheet, state, examples, batch, answers, probabilities)
    if outputs.sheet:
        sheet.save(outputs.sheet)
    sys.stdout.flush()
    lines = summary.lines(state, outputs.into and outputs.into / UNKNOWN)
    if sorter and sorter.left:
        lines.append(f"Left in another folder, where a person's label has them: {sorter.left:,}.")
    print(*lines, sep="\n", file=sys.stderr)
    return reader.failures


def _add_to_sheet(
    sheet: Sheet,
    state: ClassifierState,
    examples: Sequence[Path],
    batch: EncodedBatch,
    answers: np.ndarray,
    probabilities: Tensor,
) -> None:
    confidences, labels = probabilities.max(1)
    sheet.has_examples = bool(examples)
    order = confidences.argsort(stable=True).tolist() if sheet.doubtful else range(len(labels))
    for place in order:
        framed, confidence = batch.images[place], float(confidences[place])
        if not sheet.has_room(confidence):
            sheet.total += 1
            continue
        shown = [framed.image]
        with suppress(InputError):  # A file may have gone since it was read.
            if framed.image.shape[-1] < state.framing.size:  # The cache keeps only a thumbnail.
                shown = [frame(place, framed.name, state.framing).image]
            if examples:
                (nearest,) = state.task.nearest_examples(
                    batch.rows[place, None], labels[place, None]
                )
                shown.append(frame(place, examples[nearest], state.framing).image)
        if found := state.task.where(batch.rows[place, None]):
            (oddness,), sheet.share_of_patches = found
            ends = float(oddness.quantile(0.95)), float(oddness.max())
            heated = with_heat(Image.fromarray(shown[0].transpose(1, 2, 0)), oddness, *ends)
            shown.insert(1, np.asarray(heated).transpose(2, 0, 1))
        sheet.add(os.path.basename(framed.name), shown, str(answers[place]), confidence)
