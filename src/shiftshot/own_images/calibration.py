"""Confidence that means what it says, from the support set alone."""

import torch
from torch import Tensor

from shiftshot.own_images.recognisers import Recogniser

MOST_FOLDS = 5
# How far, as a log factor, a task's own sharpness is expected to lie from the usual one.
PRIOR_SPREAD = 0.7


def held_out_scores(
    recogniser: Recogniser, inputs: Tensor, labels: Tensor
) -> tuple[Tensor, Tensor]:
    """Each example's scores from a fit without it, and its label. A lone example has none.

    A fold leaves out one example of every class, so that its own class is at no disadvantage.
    """
    counts = labels.bincount()
    ranks = torch.empty_like(labels)
    ranks[labels.argsort(stable=True)] = torch.cat([torch.arange(int(n)) for n in counts])
    folds = torch.where(counts[labels] > 1, ranks % MOST_FOLDS, -1)
    scores = torch.zeros(len(labels), len(counts))
    for fold in range(int(folds.max()) + 1):
        held = folds == fold
        scores[held] = recogniser.learn(inputs[~held], labels[~held]).scores(inputs[held])
    return scores[folds >= 0], labels[folds >= 0]


def fit_sharpness(scores: Tensor, labels: Tensor, usual: float) -> float:
    """The most probable factor from scores to logits, under a log-normal prior about `usual`."""
    logs = torch.linspace(-5, 3, 121) * PRIOR_SPREAD
    factors = usual * logs.exp()
    right = scores[torch.arange(len(labels)), labels]
    losses = torch.stack([((f * scores).logsumexp(1) - f * right).sum() for f in factors])
    return float(factors[(losses + (logs / PRIOR_SPREAD) ** 2 / 2).argmin()])


def calibrate(recogniser: Recogniser, inputs: Tensor, labels: Tensor) -> float:
    return fit_sharpness(*held_out_scores(recogniser, inputs, labels), recogniser.sharpness)
