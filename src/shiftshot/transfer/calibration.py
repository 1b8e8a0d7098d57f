"""Confidence that means what it says, from the examples alone."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
from torch import Tensor

from shiftshot.transfer.copies import representatives
from shiftshot.transfer.fitted import FittedTask
from shiftshot.transfer.recogniser import Recogniser

MOST_FOLDS = 5
MOST_TRIED = 500  # Examples. More would hardly change one factor.
# How far, as a log factor, a task's own sharpness is expected to lie from the usual one.
PRIOR_SPREAD = 0.7
# A head's usual sharpness suits this many classes, this far apart. Distance is 1 less a cosine.
USUAL_WAYS, USUALLY_APART = 5, 0.5
FEWER_WAYS = 0.6  # The power by which it falls with fewer classes, whose scores spread more widely.
SHIFT = 0.5  # The power by which it falls for a query further off than the classes are apart.
SOFTNESS = 0.02  # Of the step from a stranger to a familiar image, in cosine.
STRANGER = 0.1  # The familiarity below which an image is unknown at any threshold.


class HeldOut(NamedTuple):
    """Examples, each scored by a fit without its group. A class of one group has none."""

    rows: Tensor  # Their places among the examples.
    scores: Tensor
    labels: Tensor
    weights: Tensor  # Those of a group sum to 1.

    @property
    def accuracy(self) -> float:
        return self.balanced(self.scores.argmax(1) == self.labels)

    def balanced(self, values: Tensor) -> float:
        """The mean over the classes of a value for each example."""
        shares = self.weights / self.labels.bincount(self.weights)[self.labels]
        return float(shares @ values.float() / shares.sum())


def held_out_scores(task: FittedTask, most: int | None = None) -> HeldOut:
    """A fold leaves out one group of every class, so that its own class is at no disadvantage.

    With `most`, a large task is judged by about that many groups, of some of its classes.
    """
    classes = task.labels[representatives(task.groups)]
    ranks, counts = ranks_in_class(classes)[task.groups], classes.bincount()
    used = torch.ones_like(task.labels, dtype=torch.bool)
    if most:
        used = (ranks < max(MOST_FOLDS, most // len(counts))) & (task.labels < most // MOST_FOLDS)
    folds = torch.where(used & (counts[task.labels] > 1), ranks % MOST_FOLDS, -1)
    scores = torch.zeros(len(folds), int(task.labels[used].max()) + 1)
    alone = replace(task.recogniser, together=False)
    for fold in range(int(folds.max()) + 1):
        kept = used & (folds != fold)
        groups = task.groups[kept].unique(return_inverse=True)[1]
        without = FittedTask(alone, task.inputs[kept], task.labels[kept], groups)
        scores[folds == fold] = without.scores(task.inputs[folds == fold])
    (rows,) = torch.where(folds >= 0)
    weights = 1 / task.groups.bincount()[task.groups[rows]]
    return HeldOut(rows, scores[rows], task.labels[rows], weights)


def ranks_in_class(labels: Tensor) -> Tensor:
    ranks = torch.empty_like(labels)
    ranks[labels.argsort(stable=True)] = torch.cat(
        [torch.arange(int(n)) for n in labels.bincount()]
    )
    return ranks


def fit_sharpness(
    scores: Tensor, labels: Tensor, usual: float, weights: Tensor | None = None
) -> float:
    """The most probable factor from scores to logits, under a log-normal prior about `usual`."""
    logs = torch.linspace(-5, 3, 121) * PRIOR_SPREAD
    factors = usual * logs.exp()
    right = scores[torch.arange(len(labels)), labels]
    each = (factors[:, None, None] * scores).logsumexp(2) - factors[:, None] * right
    losses = each.sum(1) if weights is None else each @ weights
    return float(factors[(losses + (logs / PRIOR_SPREAD) ** 2 / 2).argmin()])


@dataclass(frozen=True)
class Calibration:
    sharpness: float
    # A query is a stranger if its cosine to every example is below this. With None, none is.
    familiar_above: float | None = None
    # From an example to the nearest of another class, as 1 less their cosine.
    usual_distance: float | None = None

    @classmethod
    def of(cls, task: FittedTask, held_out: HeldOut | None) -> "Calibration":
        encoder, usual = task.recogniser.encoder, task.recogniser.sharpness
        familiar_above = apart = None
        if encoder.strangers:
            nearest, apart = _distances(task)
            # The closer the examples keep together, the closer a query has to come.
            familiar_above = encoder.strangers[0] + encoder.strangers[1] * (1 - nearest)
            # Scores are relative. Where all the classes look alike, they mostly rank noise.
            ways = len(task.labels.bincount())
            usual *= apart / USUALLY_APART * min(1, ways / USUAL_WAYS) ** FEWER_WAYS
        if held_out:
            usual = fit_sharpness(held_out.scores, held_out.labels, usual, held_out.weights)
        return cls(usual, familiar_above, apart)

    def familiarity(self, nearest: Tensor) -> Tensor:
        """From 0 for a stranger to 1, by each query's cosine to its nearest example."""
        assert self.familiar_above is not None
        return ((nearest - self.familiar_above) / SOFTNESS).sigmoid()

    def softening(self, nearest: Tensor) -> Tensor:
        """An example vouches only for queries that are nearer to it than other classes are."""
        if not self.usual_distance:
            return torch.ones_like(nearest)
        return (self.usual_distance / (1 - nearest).clamp(min=self.usual_distance)) ** SHIFT

    def probabilities(self, scores: Tensor, familiarity: Tensor) -> Tensor:
        """Of a stranger, nothing is known: all its classes are as likely. Their order is kept."""
        known = (self.sharpness * scores.double()).softmax(1)
        weight = familiarity.double().clamp(min=1e-6)[:, None]
        return weight * known + (1 - weight) / scores.shape[1]


def _distances(task: FittedTask) -> tuple[float, float]:
    """The mean distance from an example to the nearest of another group, and of another class."""
    first = representatives(task.groups)
    first = first[ranks_in_class(task.labels[first]) < 10]
    some = first[:: -(-len(first) // MOST_TRIED)]
    points, labels = task.recogniser.encoder.likeness_points(task.inputs[some]), task.labels[some]
    distances = (1 - points @ points.T).clamp(min=1e-3).fill_diagonal_(1)
    to_others = distances.masked_fill(labels[:, None] == labels, 1)
    return float(distances.amin(1).mean()), float(to_others.amin(1).mean())


def calibrated(
    recogniser: Recogniser, inputs: Tensor, labels: Tensor, groups: Tensor | None = None
) -> FittedTask:
    """Learn one task, and how far its answers can be trusted."""
    return with_trial(recogniser.learn(inputs, labels, groups))[0]


def with_trial(
    task: FittedTask, most: int | None = MOST_TRIED
) -> tuple[FittedTask, HeldOut | None]:
    """The task with its calibration, and the trial that this rests on, if there can be one."""
    slow = task.recogniser.head.reads == "network"  # Each fold would be a training of its own.
    held_out = None if slow else held_out_scores(task, most)
    held_out = held_out if held_out and len(held_out.rows) else None
    return replace(task, calibration=Calibration.of(task, held_out)), held_out
