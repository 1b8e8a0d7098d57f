"""What the model makes of a collection, given the labels so far."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from torch import Tensor

from shiftshot.review.changes import Mark
from shiftshot.review.labels import NONE
from shiftshot.review.questions import questions_for
from shiftshot.review.reading import Reading
from shiftshot.transfer.calibration import STRANGER, with_trial
from shiftshot.transfer.fitted import FittedTask

MOST_TAUGHT, FEWEST_EACH = 1500, 5  # Examples. More would slow every answer, and add little.
MOST_SHARPENED = 1.3  # Look-alikes that were named together vouch for each other.
RANKED = 3
# The probability of another class than an example's own, from a fit without that example.
SUSPECT_ABOVE = 0.8
AT_ONCE = 256
Guess = tuple[str, float | None]  # A label, with its probability if it has one.


@dataclass(frozen=True)
class Opinions:
    reading: Reading
    version: int = -1  # Of the labels that it learned from.
    embedded: int = 0
    classes: list[str] = field(default_factory=list)
    # For each picture, its likeliest classes, or -1, and their probabilities, or NaN. Those of an
    # example come from a fit without it.
    ranked: np.ndarray = field(default_factory=lambda: np.empty((0, 1), int))
    chances: np.ndarray = field(default_factory=lambda: np.empty((0, 1)))
    questions: list[int] = field(default_factory=list)
    suspects: dict[int, str] = field(default_factory=dict)  # With the likelier label.
    taught: list[int] = field(default_factory=list)
    task: FittedTask | None = None
    # An inspector has no probabilities, and its scores change as pictures are scored again.
    sureness: np.ndarray | None = None
    passes: int = 0

    def guesses(self, number: int) -> list[Guess]:
        pairs = zip(self.ranked[number], self.chances[number], strict=True) if self.classes else ()
        return [(self.classes[c], None if np.isnan(p) else float(p)) for c, p in pairs if c >= 0]

    def guess(self, number: int) -> str | None:
        return next((label for label, _ in self.guesses(number)), None)

    def guessed(self, label: str) -> np.ndarray:
        """The pictures that it gives this label, the surest first."""
        if label not in self.classes:
            return np.empty(0, int)
        numbers = np.flatnonzero(self.ranked[:, 0] == self.classes.index(label))
        sureness = self.chances[:, 0] if self.sureness is None else self.sureness
        return numbers[np.argsort(-sureness[numbers], kind="stable")]


def examples_among(marks: Mapping[int, Mark], reading: Reading) -> dict[int, str]:
    """Those to learn from. The order in which they were labelled has no say."""
    members, digests = defaultdict(list), reading.collection.digests
    for number, mark in marks.items():
        if reading.ready[number]:
            members[mark.label].append(number)
    each = max(FEWEST_EACH, MOST_TAUGHT // max(1, len(members)))
    # A correction teaches more than a suggestion that was accepted.
    for numbers in members.values():
        numbers.sort(key=lambda n: (marks[n].guess == marks[n].label, digests[n], n))
    return {number: label for label in sorted(members) for number in members[label][:each]}


def form_opinions(reading: Reading, marks: Mapping[int, Mark], version: int) -> Opinions:
    ready = reading.ready.copy()
    examples = {n: label for n, label in examples_among(marks, reading).items() if ready[n]}
    classes = sorted(set(examples.values()))
    if not reading.choice or len(classes) < 2:
        return Opinions(reading, version, int(ready.sum()))
    recogniser, taught = reading.choice.recogniser, np.array([*examples])
    labels = torch.tensor([*map(classes.index, examples.values())])
    task, held_out = with_trial(recogniser.learn(reading.rows(taught), labels), most=None)
    assert task.calibration
    sharpness = min(task.calibration.sharpness, MOST_SHARPENED * recogniser.sharpness)
    task = replace(task, calibration=replace(task.calibration, sharpness=sharpness))

    classes = classes if NONE in classes else [*classes, NONE]
    ranked, chances = np.full((len(ready), RANKED), -1), np.full((len(ready), RANKED), np.nan)

    def keep(numbers: np.ndarray, probabilities: Tensor) -> None:
        best = probabilities.topk(min(RANKED, probabilities.shape[1]))
        ranked[numbers, : best.indices.shape[1]] = best.indices
        chances[numbers, : best.indices.shape[1]] = best.values

    others = np.setdiff1d(np.flatnonzero(ready), taught)
    strangers = np.zeros(len(ready), bool)
    for part in np.array_split(others, len(others) // AT_ONCE + 1) if len(others) else ():
        probabilities, familiarity = task.answers(reading.rows(part))
        keep(part, probabilities)
        strangers[part] = (familiarity.minimum(probabilities.amax(1)) <= STRANGER).numpy()
    if held_out:
        keep(taught[held_out.rows.numpy()], (sharpness * held_out.scores).softmax(1))
    suspects = _suspects(reading, marks, task, taught, classes, ranked, chances)

    is_open = ready.copy()
    is_open[[*marks]] = is_open[reading.collection.size :] = False
    asked = sum(mark.how == "asked" for mark in marks.values())
    questions = questions_for(reading, is_open, chances, taught, asked)
    # A stranger's best guesses follow "none of these", which has no probability of its own.
    strangers &= ranked[:, 0] != (none := classes.index(NONE))
    ranked[strangers, 1:], chances[strangers, 1:] = ranked[strangers, :-1], chances[strangers, :-1]
    ranked[strangers, 0], chances[strangers, 0] = none, np.nan
    ranked[:, 1:][(ranked[:, 1:] == none) & strangers[:, None]] = -1
    found = classes, ranked, chances, questions, suspects, [*examples], task
    return Opinions(reading, version, int(ready.sum()), *found)


def _suspects(
    reading: Reading,
    marks: Mapping[int, Mark],
    task: FittedTask,
    taught: np.ndarray,
    classes: list[str],
    ranked: np.ndarray,
    chances: np.ndarray,
) -> dict[int, str]:
    """Labels that both the model and the nearest other example contradict, the surest first."""
    sure = (n for n in marks if chances[n, 0] > SUSPECT_ABOVE and marks[n].how != "kept")
    doubted = np.array([n for n in sure if classes[ranked[n, 0]] != marks[n].label], int)
    if not len(doubted):
        return {}
    groups, sizes = dict(zip(taught, task.groups.tolist(), strict=True)), task.labels.bincount()
    own_groups = torch.tensor([groups.get(number, -1) for number in doubted])
    likeness = reading.points(doubted) @ reading.points(taught).T
    nearest = task.labels[likeness.masked_fill(own_groups[:, None] == task.groups, -2).argmax(1)]
    return {
        int(number): classes[label]
        for _, number, label in sorted(
            zip(-chances[doubted, 0], doubted, nearest.tolist(), strict=True)
        )
        if label == ranked[number, 0]
        and marks[number].label in classes[: len(sizes)]
        and sizes[classes.index(marks[number].label)] > 2
    }
