"""Letting the queries inform each other, whatever the head.

1. If they come from another domain than the examples, they are moved back by that shift.
2. Their scores are smoothed over their nearest neighbours (Zhou et al., 2004).
3. After a shift, the classes' centres are found again among the queries, by soft k-means.

No step assumes that the classes are equally common.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

from shiftshot.common.errors import InputError
from shiftshot.transfer.encoders.base import Task
from shiftshot.transfer.head import class_means

FEWEST_QUERIES, MOST_QUERIES = 8, 50_000
NEIGHBOURS = 5
SMOOTHING = 0.7  # The neighbours' share of a score, at one example a class.
DOUBTFUL, CERTAIN = 0.3, 0.6  # How much of a shift must be beyond chance.
CONFOUNDED = 0.8  # How far to undo the part of it that unequal classes could also explain.
ROUNDS, FIRMNESS = 3, 2.75  # Of soft k-means.


def check_count(queries: int) -> None:
    if queries > MOST_QUERIES:
        raise InputError(f"together: takes at most {MOST_QUERIES:,} queries, not {queries:,}")


def scored_together(task: Task, examples: Tensor, labels: Tensor, queries: Tensor) -> Tensor:
    """Scores [queries, ways]. Only features can be moved, so pixels skip the first step."""
    check_count(len(queries))
    if len(queries) < FEWEST_QUERIES:
        return task.scores(queries)
    certainty = 0.0
    if queries.ndim == 2:
        shift, certainty = domain_shift(examples, labels, queries)
        queries = queries - certainty * shift
    parts = queries.split(256)
    scores = torch.cat([task.scores(part) for part in parts])
    points = F.normalize(torch.cat([task.embed(part) for part in parts]), dim=1)
    shots = len(labels) / scores.shape[1]
    scores = smoothed(scores, points, SMOOTHING * shots**-0.25)
    anchors = class_means(F.normalize(task.embed(examples), dim=1), labels) * shots / 2
    return _reclustered(scores, points, anchors, certainty / 2) if certainty else scores


def domain_shift(examples: Tensor, labels: Tensor, queries: Tensor) -> tuple[Tensor, float]:
    """How far the queries lie from the examples, and from 0 to 1 how surely a domain did that.

    Unequal classes move the queries' mean too, but only within the span of the class means. So the
    evidence is the rest of the shift, against what so few images would give by chance.
    """
    means, middle = class_means(examples, labels), queries.mean(0)
    centre = means.mean(0)
    span, _ = torch.linalg.qr((means[1:] - means[0]).T)
    within = span @ (span.T @ (middle - centre))
    beyond = middle - centre - within
    counts = labels.bincount()
    effective = len(counts) ** 2 / (1 / counts).sum()  # As many equal classes' examples would do.
    chance = (examples - centre).square().sum(1).mean() / (effective - 1)
    chance += (queries - middle).square().sum(1).mean() / len(queries)
    real = 1 - chance / beyond.square().sum().clamp(min=1e-12)
    certainty = ((real - DOUBTFUL) / (CERTAIN - DOUBTFUL)).clamp(0, 1)
    return beyond + CONFOUNDED * within, float(certainty)


def smoothed(scores: Tensor, points: Tensor, share: float) -> Tensor:
    """Less so where neighbours seldom get the same label, as when they share only a background."""
    nearest = [(part @ points.T).topk(NEIGHBOURS + 1) for part in points.split(1024)]
    likeness, neighbours = (torch.cat(column)[:, 1:] for column in zip(*nearest, strict=True))
    guesses = scores.argmax(1)
    chance = (guesses.bincount() / len(guesses)).square().sum()
    agreement = (guesses[neighbours] == guesses[:, None]).float().mean()
    share *= float((1.5 * (agreement - chance) / (1 - chance + 1e-6)).clamp(0, 1))

    own = torch.arange(len(points)).repeat_interleave(NEIGHBOURS)
    starts, ends = torch.cat([own, neighbours.flatten()]), torch.cat([neighbours.flatten(), own])
    weights = (likeness.clamp(min=0) ** 3 + 1e-6).flatten().repeat(2)
    degrees = torch.zeros(len(points)).index_add(0, starts, weights)
    weights = (weights / (degrees[starts] * degrees[ends]).sqrt())[:, None]
    result = scores = scores - scores.mean(1, keepdim=True)
    for _ in range(15):
        result = ((1 - share) * scores).index_add(0, starts, weights * result[ends], alpha=share)
    return result


def _reclustered(scores: Tensor, points: Tensor, anchors: Tensor, share: float) -> Tensor:
    result, spread = scores, scores.std(1).mean().clamp(min=1e-9)
    for _ in range(ROUNDS):
        members = (FIRMNESS * result / spread).softmax(1)
        likeness = points @ F.normalize(members.T @ points + anchors, dim=1).T
        result = scores.lerp(likeness * spread / likeness.std(1).mean().clamp(min=1e-9), share)
    return result
