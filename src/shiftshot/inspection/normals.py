"""What is learned from the normal pictures: their patches, and how unusual they find each other."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from torch import Tensor

from shiftshot.inspection.bank import MOST_PATCHES, Bank, score_of

MOST_TRIED_BYTES = 1 << 29  # Of the patches that wait to be scored, each picture without its group.
MOST_TRIED = 200


class Threshold(NamedTuple):
    score: float
    promised: float  # The share of new normal pictures that lie above it, on average, at most.


@dataclass(frozen=True)
class Normals:
    bank: Bank
    scores: np.ndarray  # Of some of the pictures, each against the other groups.
    weights: np.ndarray  # Those of a group sum to 1.

    @classmethod
    def of(
        cls, pictures: Iterable[Sequence[Tensor]], groups: Sequence[int], most: int = MOST_PATCHES
    ) -> "Normals":
        """The last pictures are the ones tried, since a patch stands in only for later ones."""
        bank, tried = Bank(most=most), list[tuple[int, Sequence[Tensor]]]()
        for layers, group in zip(pictures, groups, strict=True):
            bank.add(layers, group)
            tried.append((group, layers))
            while len(tried) > MOST_TRIED or _bytes(tried) > MOST_TRIED_BYTES:
                del tried[0]
        if len(set(groups)) < 2:
            return cls(bank, np.empty(0), np.empty(0))
        scores = [score_of(bank.distances(layers, without=group)) for group, layers in tried]
        _, places, sizes = np.unique([g for g, _ in tried], return_inverse=True, return_counts=True)
        return cls(bank, np.array(scores), 1 / sizes[places])

    def threshold(self, false_alarms: float) -> Threshold | None:
        """The conformal one: among those tried, a new normal picture may have any rank alike."""
        if not len(self.scores):
            return None
        order = np.argsort(-self.scores, kind="stable")
        above = np.cumsum(self.weights[order]) - self.weights[order]
        rates = (above + 1) / (self.weights.sum() + 1)
        place = max(0, int(np.searchsorted(rates, false_alarms + 1e-9)) - 1)
        return Threshold(float(self.scores[order[place]]), float(rates[place]))


def _bytes(tried: list[tuple[int, Sequence[Tensor]]]) -> int:
    return sum(layer.nbytes for _, layers in tried for layer in layers)
