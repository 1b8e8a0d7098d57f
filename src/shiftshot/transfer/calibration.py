"""Confidence that means what it says, from the examples alone."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from shiftshot.transfer.fitted import FittedTask
from shiftshot.transfer.recogniser import Recogniser

MOST_FOLDS = 5
MOST_TRIED = 500  # Examples. More would hardly change one factor.
# How far, as a log factor, a task's own sharpness is expected to lie from the usual one.
PRIOR_SPREAD = 0.7
SOFTNESS = 0.02  # Of the step from a stranger to a familiar image, in cosine.
STRANGER = 0.1  # The familiarity below which an image is unknown at any threshold.


def held_out_scores(
    recogniser: Recogniser, inputs: Tensor, labels: Tensor
) -> tuple[Tensor, Tensor]:
    """Each example's scores from a fit without it, and its label. A lone example has none.

    A fold leaves out one example of every class, so that its own class is at no disadvantage.
    """
    counts = labels.bincount()
    folds = torch.where(counts[labels] > 1, ranks_in_class(labels) % MOST_FOLDS, -1)
    scores = torch.zeros(len(labels), len(counts))
    for fold in range(int(folds.max()) + 1):
        held = folds == fold
        scores[held] = recogniser.learn(inputs[~held], labels[~held]).scores(inputs[held])
    return scores[folds >= 0], labels[folds >= 0]


def ranks_in_class(labels: Tensor) -> Tensor:
    ranks = torch.empty_like(labels)
    ranks[labels.argsort(stable=True)] = torch.cat(
        [torch.arange(int(n)) for n in labels.bincount()]
    )
    return ranks


def fit_sharpness(scores: Tensor, labels: Tensor, usual: float) -> float:
    """The most probable factor from scores to logits, under a log-normal prior about `usual`."""
    logs = torch.linspace(-5, 3, 121) * PRIOR_SPREAD
    factors = usual * logs.exp()
    right = scores[torch.arange(len(labels)), labels]
    losses = (factors[:, None, None] * scores).logsumexp(2).sum(1) - factors * right.sum()
    return float(factors[(losses + (logs / PRIOR_SPREAD) ** 2 / 2).argmin()])


def calibrate(recogniser: Recogniser, inputs: Tensor, labels: Tensor) -> float:
    """The sharpness of one task. A large one is judged by some examples of some of its classes."""
    each = max(MOST_FOLDS, MOST_TRIED // len(labels.bincount()))
    tried = (ranks_in_class(labels) < each) & (labels < MOST_TRIED // MOST_FOLDS)
    return fit_sharpness(
        *held_out_scores(recogniser, inputs[tried], labels[tried]), recogniser.sharpness
    )


@dataclass(frozen=True)
class Calibration:
    sharpness: float
    # A query is a stranger if its cosine to every example is below this. With None, none is.
    familiar_above: float | None = None

    @classmethod
    def of(
        cls, recogniser: Recogniser, inputs: Tensor, labels: Tensor, sharpness: float | None = None
    ) -> "Calibration":
        alone, encoder = replace(recogniser, together=False), recogniser.encoder
        slow = recogniser.head.reads == "network"  # Each fold would be a training of its own.
        sharpness = sharpness or (alone.sharpness if slow else calibrate(alone, inputs, labels))
        if not encoder.strangers:
            return cls(sharpness)
        # The closer the examples keep together, the closer a query has to come.
        points = encoder.likeness_points(inputs[ranks_in_class(labels) < 10][:MOST_TRIED])
        usual = float((points @ points.T).fill_diagonal_(-1).amax(1).mean())
        lowest, slope = encoder.strangers
        return cls(sharpness, lowest + slope * usual)

    def familiarity(self, examples: Tensor, queries: Tensor) -> Tensor:
        """For each query, from 0 for a stranger to 1. Both are an encoder's `likeness_points`."""
        assert self.familiar_above is not None
        nearest = (queries @ examples.T).amax(1)
        return ((nearest - self.familiar_above) / SOFTNESS).sigmoid()

    def probabilities(self, scores: Tensor, familiarity: Tensor) -> Tensor:
        """Of a stranger, nothing is known: all its classes are as likely. Their order is kept."""
        known = (self.sharpness * scores.double()).softmax(1)
        weight = familiarity.double().clamp(min=1e-6)[:, None]
        return weight * known + (1 - weight) / scores.shape[1]


def calibrated(
    recogniser: Recogniser, inputs: Tensor, labels: Tensor, sharpness: float | None = None
) -> FittedTask:
    """Learn one task, and how far its answers can be trusted."""
    return FittedTask(
        recogniser, inputs, labels, Calibration.of(recogniser, inputs, labels, sharpness)
    )
