"""Which pictures to ask about: those in most doubt, and those that may be of a new class."""

import numpy as np
import torch
from torch import Tensor

from shiftshot.own_images.asking import most_worth_asking
from shiftshot.review.reading import Reading

ASKED, ASKED_AMONG, EXPLORED = 18, 600, 1200
EXPLORING = 4  # One question in so many.
NEIGHBOURS = 4


def questions_for(
    reading: Reading, is_open: np.ndarray, chances: np.ndarray, taught: np.ndarray, asked: int
) -> list[int]:
    """`asked` is the number of questions so far, which says whose turn it is."""
    if not len(unlabelled := np.flatnonzero(is_open)):
        return []
    margins = chances[unlabelled, 0] - chances[unlabelled, 1]
    pool = unlabelled[np.argsort(margins, kind="stable")[:ASKED_AMONG]]
    best_two = torch.from_numpy(chances[pool, :2])
    questions = pool[most_worth_asking(best_two, reading.points(pool), ASKED)].tolist()
    sample = reading.sample(len(is_open))
    sample = sample[is_open[sample]][:EXPLORED]
    turns = [place for place in range(ASKED) if (asked + place) % EXPLORING == 1]
    novel = most_novel(reading.points(sample), reading.points(taught), len(turns))
    for place, number in zip(turns, sample[novel].tolist(), strict=False):
        questions.insert(place, number)
    return list(dict.fromkeys(questions))


def most_novel(points: Tensor, examples: Tensor, count: int) -> list[int]:
    """Greedily, the point that is much nearer to its own neighbours than to any example.

    A class without an example is such a clump. A picture that is merely odd has no neighbours.
    """
    likeness = points @ points.T
    company = likeness.topk(min(NEIGHBOURS + 1, len(points))).values[:, 1:].mean(1).nan_to_num(0)
    covered, chosen = (points @ examples.T).amax(1), list[int]()
    for _ in range(min(count, len(points))):
        chosen.append(place := int((company - covered).argmax()))
        covered = torch.maximum(covered, likeness[place])
    return chosen
