"""Paired differences between runs, and the rule that turns one into a verdict."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from shiftshot.common.errors import InputError
from shiftshot.common.statistics import stratified_mean
from shiftshot.report import noise
from shiftshot.report.cells import Result
from shiftshot.report.noise import Noise

MARGIN = 0.02  # The thesis calls differences in accuracy of up to this much marginal.
Expectation = Literal["positive", "no_gain", "no_difference"]
Verdict = Literal[
    "replicated",
    "not_replicated",
    "contradicted",
    "depends_on_choices",
    "works_here",
    "inconclusive",
    "untested",
]
MOST_SEEDS = 100  # As many as a run may have.


@dataclass(frozen=True)
class Difference:
    value: float
    half_width: float
    has_training_noise: bool = False
    sampling: float = 0.0  # The half-width before training noise was added.
    noises: tuple[Noise, ...] = ()
    sources: Mapping[str, int] = field(default_factory=dict)  # The runs that gave them: seeds.

    @property
    def interval(self) -> tuple[float, float]:
        return self.value - self.half_width, self.value + self.half_width

    def with_noise(self, *sides: tuple[Noise, int]) -> "Difference":
        """Add each side's training noise, given the number of seeds in its mean."""
        whole = np.hypot(self.half_width, noise.half_width(*sides))
        noises = tuple(its_noise for its_noise, _ in sides)
        return Difference(self.value, float(whole), True, self.half_width, noises)


def paired(first: ArrayLike, second: ArrayLike) -> Difference:
    """From matched samples, with Student's t."""
    gaps = np.subtract(first, second)
    error = gaps.std(ddof=1) / len(gaps) ** 0.5
    return Difference(float(gaps.mean()), float(stdtrit(len(gaps) - 1, 0.975) * error))


def accuracy_gap(first: Result, second: Result, column: str) -> Difference:
    """Pair two few-shot runs by episode within each domain, or two pre-trained models by class.

    `column` is a split of the domains, or for few-shot runs also a single domain.
    """
    if ("classes" in first) != ("classes" in second):
        raise InputError(
            "a pre-trained classifier and a few-shot run are scored on different tasks"
        )
    if _splits(first) != _splits(second):
        raise InputError("the runs to compare have different domains, or hold out different ones")
    if "classes" in first:
        a, b = first["classes"][column], second["classes"][column]
        if a["out_of"] != b["out_of"]:
            raise InputError("the runs to compare were scored on different images")
        present = np.array(a["out_of"]) > 0
        return paired(
            *(np.array(c["correct"])[present] / np.array(c["out_of"])[present] for c in (a, b))
        )
    a, b = first["episodes"], second["episodes"]
    if a["digest"] != b["digest"]:
        raise InputError(
            "the runs to compare were scored on different episodes, so they cannot be paired"
        )
    domains = [d for d, split in _splits(first).items() if column in (d, f"{split}_domains")]
    gaps = (np.subtract(a["correct"][d], b["correct"][d]) / a["out_of"] for d in domains)
    return Difference(*stratified_mean(gaps))


def _splits(result: Result) -> dict[str, str]:
    return {entry["domain"]: entry["split"] for entry in result["per_domain"]}


def verdict(
    expectation: Expectation,
    difference: Difference,
    published: float | None = None,
    margin: float = MARGIN,
) -> Verdict:
    """Replicated if the whole interval agrees with the claim, contradicted if none of it does.

    In between, an interval that includes zero and excludes the `published` effect is a failure
    to replicate, and any other is inconclusive.
    """
    lowest, highest = {
        "positive": (0, np.inf),
        "no_gain": (-np.inf, margin),
        "no_difference": (-margin, margin),
    }[expectation]
    low, high = difference.interval
    if lowest < low and high < highest:
        return "replicated"
    if high < lowest or low > highest:
        return "contradicted"
    if published is not None and low <= 0 <= high and not low <= published <= high:
        return "not_replicated"
    return "inconclusive"


def seeds_needed(
    expectation: Expectation,
    difference: Difference,
    published: float | None = None,
    margin: float = MARGIN,
) -> int | None:
    """The seeds of each run that would decide a claim, if its effect and noise stayed as found.

    None if MOST_SEEDS would not: the effect is then too near the line for these episodes.
    """
    alone = Difference(difference.value, difference.sampling)
    for seeds in range(2, MOST_SEEDS + 1 if difference.noises else 0):
        sides = [(Noise(found.variance, seeds - 1), seeds) for found in difference.noises]
        if verdict(expectation, alone.with_noise(*sides), published, margin) != "inconclusive":
            return seeds
    return None
