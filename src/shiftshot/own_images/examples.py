"""The examples that a command was given: class folders, a labels file, or both."""

import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from shiftshot.common.errors import InputError
from shiftshot.images.faults import Faults, printable, warnings_on_stderr
from shiftshot.images.listing import list_classes
from shiftshot.images.reading import file_digest
from shiftshot.own_images.classifier import FewShotClassifier
from shiftshot.own_images.inputs import UNKNOWN, classes_of
from shiftshot.own_images.labels_file import Guess, read_labels
from shiftshot.own_images.options import Options

OUT_OF_CHARACTER = 0.25  # The model's belief in a row's label, as a share of what the row states.
FEW_CORRECTIONS = 10


def labelled_files(
    support: Path | None,
    labels: Path | None,
    options: Options,
    faults: Faults,
    pictures: Sequence[Path] = (),
) -> dict[Path, str]:
    """Where both have a picture, the file decides. `pictures` are those that it may name."""
    classes = list_classes(support, faults) if support else {}
    examples = {file: name for name, members in classes.items() for file in members}
    if not labels:
        return examples
    table = read_labels(labels, pictures, classes)
    taken = table.labels | _corrections(labels, table.guesses, examples | table.labels, options)
    rest = " The others have no label, or only the model's." if len(taken) < table.rows else ""
    print(
        printable(f"Took {len(taken):,} of the {table.rows:,} rows of {labels}.{rest}"),
        file=sys.stderr,
    )
    relabelled = set(map(_content, taken)) if examples else set()
    return {
        file: name for file, name in examples.items() if _content(file) not in relabelled
    } | taken


def fit_files(
    classifier: FewShotClassifier, examples: Mapping[Path, str], origin: Path | None
) -> None:
    """A broken example is fatal, since without it every answer could change."""
    try:
        classes_of(np.array([*examples.values()], object))
    except InputError as error:
        raise InputError(f"{origin}: {error}") from error
    with warnings_on_stderr():
        classifier.fit(list(examples), list(examples.values()))
    print(f"Reading {classifier.content_}, as {classifier.reason_}.", file=sys.stderr)


def _content(file: Path) -> object:
    with suppress(OSError):
        return file_digest(file)
    return file


def _corrections(
    table: Path, guesses: Mapping[Path, Guess], examples: Mapping[Path, str], options: Options
) -> dict[Path, str]:
    """The rows that say `model`, and whose label the model of these examples would not give."""
    classes = set(examples.values())
    found = {file: g.label for file, g in guesses.items() if g.label not in (*classes, UNKNOWN)}
    asked = [file for file, guess in guesses.items() if guess.label in classes]
    if asked and len(classes) > 1:
        classifier = FewShotClassifier(**dict(options)).fit(list(examples), list(examples.values()))
        for batch, answers in classifier._answered(asked, Faults()):
            for framed, chances in zip(batch.images, answers.probabilities, strict=True):
                label, stated = guesses[asked[framed.position]]
                if chances[classifier.classes_.tolist().index(label)] < OUT_OF_CHARACTER * stated:
                    found[asked[framed.position]] = label
    if len(found) > max(FEW_CORRECTIONS, len(guesses) / 2):
        raise InputError(
            f"{table}: most rows whose source is `model` do not fit these examples, so corrections "
            "cannot be told among them. Give the --support that it was made with, or delete the "
            "rows that nobody has checked and the column `source`"
        )
    return found
