"""The one rule for training noise, which `compare`, the claims and the tables share.

A run's noise is the spread over its own seeds. A run with one seed borrows that of a run of the
same kind and budget: the one that it is compared with, or else the first such in REFERENCES.
With no such run its noise is unknown. Two results of the same weights have none between them.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from shiftshot.common.errors import InputError
from shiftshot.report.cells import COLUMNS, Result, cells
from shiftshot.report.comparison import Difference, accuracy_gap
from shiftshot.report.noise import Noise
from shiftshot.report.seeds import repeats

# One repeated run of each kind and budget that the study has.
REFERENCES = (
    *("baseline_leo", "baseline_leo_short", "meta_oracle", "unfrozen_late"),
    *("diva_features_task_specific", "oracle_diva_latents_pretraining"),
    *("diva", "diva_short", "oracle_diva", "oracle_classifier_short", "diva_mine_control"),
)
Quantity = Callable[[Result], float]


@dataclass(frozen=True)
class Side:
    name: str
    result: Result
    twins: Sequence[Result]  # The same recipe under each seed that it was trained with.

    @classmethod
    def of(cls, name: str, result: Result) -> "Side":
        if not all(column in result for column in COLUMNS):
            raise InputError(f"{name} has no accuracy to compare")
        return cls(name, result, repeats(result))

    def first_seed(self) -> "Side":
        return Side.of(self.name, self.result.get("first_seed", self.result))


def lenders_among(results: Mapping[str, Result]) -> list[Side]:
    return [Side.of(run, r) for run, r in results.items() if all(c in r for c in COLUMNS)]


def kind(result: Result) -> tuple[Any, ...]:
    """What two runs must share for the noise of one to stand for the other's."""
    from_scratch, refined = result.get("embedding") == "scratch", "sigmoid_bounds" in result
    budget = result.get("planned_images", result.get("training_images"))
    keys = "profile", "data", "protocol", "frozen", "oracle"
    return *(result.get(key) for key in keys), budget, from_scratch, refined


def same_weights(first: Result, second: Result) -> bool:
    """Whether one training gave both. Its last loss, to four digits, tells trainings apart."""
    keys = "seed", "data", "training_images", "embedding", "bn", "final_training"
    a, b = ([[seed.get(key) for key in keys] for seed in repeats(r)] for r in (first, second))
    return "final_training" in first and a == b


def comparable(first: Side, second: Side) -> tuple[Side, Side]:
    """The two sides, or their first seeds if only those have the same weights."""
    a, b = first.first_seed(), second.first_seed()
    return (a, b) if same_weights(a.result, b.result) else (first, second)


def with_training_noise(
    found: Difference, quantity: Quantity, sides: Sequence[Side], references: Sequence[Side] = ()
) -> Difference:
    """Widen an estimate of `quantity` on one side, or of its difference between two."""
    if len(sides) == 2 and same_weights(sides[0].result, sides[1].result):
        return found.with_noise()
    if len(sides) == 2 and _share_pretraining(*sides):
        gaps = [quantity(a) - quantity(b) for a, b in zip(*(s.twins for s in sides), strict=True)]
        sources = {side.name: len(gaps) for side in sides}
        return replace(found.with_noise((Noise.of(gaps), len(gaps))), sources=sources)

    known = [lender for side in sides if (lender := _lender(side, [*sides, *references]))]
    if len(known) < len(sides):
        return found
    noises = {id(side): Noise.of([quantity(twin) for twin in side.twins]) for side in known}
    shares = [(noises[id(k)], len(repeats(s.result))) for k, s in zip(known, sides, strict=True)]
    return replace(found.with_noise(*shares), sources={k.name: len(k.twins) for k in known})


def accuracy_difference(
    first: Side, second: Side, column: str, references: Sequence[Side] = ()
) -> Difference:
    """`first` less `second`, with the noise of both the episodes and the training."""
    sides = comparable(first, second)
    gap = accuracy_gap(sides[0].result, sides[1].result, column)
    return with_training_noise(gap, accuracy_in(column), sides, references)


def accuracy_in(column: str) -> Quantity:
    return lambda result: cells(result, by_domain=True)[column]["accuracy"]


def with_borrowed_noise(result: Result, references: Sequence[Side]) -> Result:
    """A result of one seed, with intervals that cover training noise. A repeated one's do."""
    if "seeds" in result or not all(column in result for column in COLUMNS):
        return result

    def widened(cell: Result, column: str) -> Result:
        alone, sides = Difference(cell["accuracy"], cell["ci95"]), [Side.of("", result)]
        whole = with_training_noise(alone, accuracy_in(column), sides, references)
        return cell | {"ci95": whole.half_width}

    by_domain = [widened(cell, cell["domain"]) for cell in result["per_domain"]]
    return result | {c: widened(result[c], c) for c in COLUMNS} | {"per_domain": by_domain}


def _lender(side: Side, others: Sequence[Side]) -> Side | None:
    alike = (other for other in (side, *others) if kind(other.result) == kind(side.result))
    return next((other for other in alike if len(other.twins) > 1), None)


def _share_pretraining(first: Side, second: Side) -> bool:
    """Whether each seed of both starts from one pre-trained model, so that they pair up."""

    def starts(side: Side) -> list[tuple[str, int]]:
        parts = "_(features|latents|early)$"
        return [(re.sub(parts, "", t["embedding"]), t["seed"]) for t in repeats(side.result)]

    pretrained = all(s.result.get("embedding", "scratch") != "scratch" for s in (first, second))
    return pretrained and len(starts(first)) > 1 and starts(first) == starts(second)
