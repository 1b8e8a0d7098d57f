"""What `evaluate` learns from its episodes besides their accuracy."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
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
        self, names: list[str], probabilities: Tensor, examples: Tensor, queries: Tensor
    ) -> None:
        """One episode: probabilities [ways, queries, ways], and thumbnails [ways, images, ...]."""
        self.total_confidence += float(probabilities.amax(-1).sum())
        for way, (name, guesses) in enumerate(zip(names, probabilities.argmax(-1), strict=True)):
            self.asked[name] += len(guesses)
            self.met.update({(name, other): len(guesses) for other in names})
            for query, guess in enumerate(guesses.tolist()):
                if guess != way:
                    pair = name, names[guess]
                    self.mistaken[pair] += 1
                    shown = self._pictures.setdefault(pair, [examples[guess, 0].numpy().copy()])
                    if len(shown) <= SHOWN_MISTAKES:
                        picture = queries[way, query].numpy().copy()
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
