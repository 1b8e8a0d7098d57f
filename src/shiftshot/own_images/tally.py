"""What `evaluate` learns from its episodes besides their accuracy."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from shiftshot.own_images.figures import save_grid, short, side_by_side

MOST_CONFUSIONS = 10
SHOWN_MISTAKES = 3


class Tally:
    def __init__(self) -> None:
        self.asked: Counter[str] = Counter()
        self.met: Counter[tuple[str, str]] = Counter()  # Queries of a class, with another on offer.
        self.mistaken: Counter[tuple[str, str]] = Counter()
        self.total_confidence = 0.0
        self._pictures: dict[tuple[str, str], list[np.ndarray]] = {}

    def add(
        self,
        names: list[str],
        answers: Tensor,
        probabilities: Tensor,
        examples: Tensor,
        queries: Tensor,
    ) -> None:
        """One task, with thumbnails of the queries and of an example of each class."""
        self.total_confidence += float(probabilities.amax(-1).sum())
        for way, count in Counter(answers.tolist()).items():
            self.asked[names[way]] += count
            self.met.update({(names[way], other): count for other in names})
        guesses = probabilities.argmax(-1)
        for query in torch.where(guesses != answers)[0].tolist():
            guess = int(guesses[query])
            self.mistaken[pair := (names[answers[query]], names[guess])] += 1
            shown = self._pictures.setdefault(pair, [examples[guess].numpy().copy()])
            if len(shown) <= SHOWN_MISTAKES:
                picture = queries[query].numpy().copy()
                if not any(np.array_equal(picture, other) for other in shown):
                    shown.insert(-1, picture)

    def summary(self) -> dict[str, Any]:
        wrong: Counter[str] = Counter()
        for (name, _), count in self.mistaken.items():
            wrong[name] += count
        return {
            "confidence": round(self.total_confidence / self.asked.total(), 4),
            "per_class": {n: round(1 - wrong[n] / self.asked[n], 4) for n in sorted(self.asked)},
            "confusions": [
                {
                    "class": pair[0],
                    "taken_for": pair[1],
                    "count": n,
                    "rate": round(n / self.met[pair], 4),
                }
                for pair, n in self.mistaken.most_common(MOST_CONFUSIONS)
            ],
        }

    def draw(self, path: Path) -> None:
        entries = [
            (
                f"{short(pair[0])} taken for {short(pair[1])}: {count / self.met[pair]:.0%}",
                side_by_side(self._pictures[pair]),
            )
            for pair, count in self.mistaken.most_common(MOST_CONFUSIONS)
        ]
        title = "The commonest confusions: mistaken queries, and last an example of the other class"
        save_grid(entries, title if entries else "No query was mistaken", 2, path)
