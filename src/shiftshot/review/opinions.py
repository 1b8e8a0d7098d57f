"""What the model makes of a collection, given the labels so far."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from shiftshot.own_images.asking import most_worth_asking
from shiftshot.review.collection import Collection
from shiftshot.review.labels import NONE, Mark
from shiftshot.transfer.calibration import STRANGER, calibrated, fit_sharpness, held_out_scores

MOST_TAUGHT, FEWEST_EACH = 1500, 5  # Examples. More would slow every answer, and add little.
RANKED = 3
ASKED, ASKED_AMONG = 12, 600
SUSPECT_BELOW = 0.2  # The probability of an example's own label, from a fit without it.
AT_ONCE = 256


@dataclass(frozen=True)
class Opinions:
    version: int = -1  # Of the labels that it learned from.
    embedded: int = 0
    classes: list[str] = field(default_factory=list)
    # For each picture, its likeliest classes and their probabilities. -1 where there is none.
    ranked: np.ndarray = field(default_factory=lambda: np.empty((0, 1), int))
    chances: np.ndarray = field(default_factory=lambda: np.empty((0, 1)))
    questions: list[int] = field(default_factory=list)
    suspects: dict[int, str] = field(default_factory=dict)  # With the likelier label.
    taught: list[int] = field(default_factory=list)

    def guesses(self, number: int) -> list[tuple[str, float]]:
        pairs = zip(self.ranked[number], self.chances[number], strict=True) if self.classes else ()
        return [(self.classes[label], float(chance)) for label, chance in pairs if label >= 0]

    def guess(self, number: int) -> str | None:
        return next((label for label, _ in self.guesses(number)), None)

    def guessed(self, label: str) -> np.ndarray:
        """The pictures that it gives this label, the surest first."""
        if label not in self.classes:
            return np.empty(0, int)
        numbers = np.flatnonzero(self.ranked[:, 0] == self.classes.index(label))
        return numbers[np.argsort(-self.chances[numbers, 0], kind="stable")]


def examples_among(marks: Mapping[int, Mark], ready: np.ndarray) -> dict[int, str]:
    """Those to learn from. A random check is left out, so that it stays a fair test."""
    members, checked = defaultdict(list), dict[str, list[int]]()
    for number, mark in marks.items():
        if ready[number] and mark.how == "checked":
            checked.setdefault(mark.label, [number])
        elif ready[number]:
            members[mark.label].append(number)
    classes = checked | members
    each = max(FEWEST_EACH, MOST_TAUGHT // max(1, len(classes)))
    # A correction teaches more than a suggestion that was accepted.
    for numbers in classes.values():
        numbers.sort(key=lambda number: marks[number].guess == marks[number].label)
    return {number: label for label, numbers in classes.items() for number in numbers[:each]}


def form_opinions(collection: Collection, marks: Mapping[int, Mark], version: int) -> Opinions:
    ready = collection.ready.copy()
    examples = examples_among(marks, ready)
    classes = sorted(set(examples.values()))
    if not collection.choice or len(classes) < 2:
        return Opinions(version, int(ready.sum()))
    recogniser, taught = collection.choice.recogniser, np.array([*examples])
    rows, labels = collection.rows(taught), torch.tensor([*map(classes.index, examples.values())])
    held_out, answers = held_out_scores(recogniser, rows, labels)
    # Look-alikes that were named together vouch for each other, which would make it too sure.
    sharpness = min(fit_sharpness(held_out, answers, usual := recogniser.sharpness), 1.3 * usual)
    task = calibrated(recogniser, rows, labels, sharpness)

    classes = classes if NONE in classes else [*classes, NONE]
    ranked, chances = np.full((len(ready), RANKED), -1), np.zeros((len(ready), RANKED))
    for part in np.array_split(np.flatnonzero(ready), int(ready.sum()) // AT_ONCE + 1):
        probabilities, familiarity = task.answers(collection.rows(part))
        best = probabilities.topk(min(RANKED, probabilities.shape[1]))
        ranked[part, : best.indices.shape[1]] = best.indices
        chances[part, : best.indices.shape[1]] = best.values
        ranked[part[familiarity.numpy() <= STRANGER], 0] = classes.index(NONE)

    tried = taught[(labels.bincount()[labels] > 1).numpy()].tolist()
    doubted = _doubted(held_out * sharpness, answers, labels.bincount())
    suspects = {tried[place]: classes[label] for place, label in doubted}
    # An accepted suggestion that was not learned from is judged by the model itself.
    for number in marks:
        if number not in examples and chances[number, 0] > 1 - SUSPECT_BELOW:
            suspects[number] = classes[ranked[number, 0]]
    suspects = {n: to for n, to in suspects.items() if marks[n].how != "kept" and marks[n][0] != to}

    ready[[*marks]] = ready[collection.size :] = False
    questions = _questions(collection, np.flatnonzero(ready), chances)
    embedded = int((ranked[:, 0] >= 0).sum())
    return Opinions(version, embedded, classes, ranked, chances, questions, suspects, [*examples])


def _doubted(logits: Tensor, answers: Tensor, counts: Tensor) -> list[tuple[int, int]]:
    """Places among the held-out examples, each with its likelier class, the least likely first."""
    own = logits.softmax(1).gather(1, answers[:, None])[:, 0]
    doubted = (
        (own < SUSPECT_BELOW) & (logits.softmax(1).amax(1) > 2.5 * own) & (counts[answers] > 2)
    )
    return [
        (place, int(logits[place].argmax())) for place in own.argsort().tolist() if doubted[place]
    ]


def _questions(collection: Collection, unlabelled: np.ndarray, chances: np.ndarray) -> list[int]:
    if not len(unlabelled):
        return []
    margins = chances[unlabelled, 0] - chances[unlabelled, 1]
    pool = unlabelled[np.argsort(margins, kind="stable")[:ASKED_AMONG]]
    asked = most_worth_asking(torch.from_numpy(chances[pool]), collection.points(pool), ASKED)
    return pool[asked].tolist()
