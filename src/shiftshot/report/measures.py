"""The quantities that claims are about. Each has its own interval, and its own training noise."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np

from shiftshot.report.comparison import Difference, accuracy_gap, paired
from shiftshot.report.evidence import Evidence, with_noise
from shiftshot.report.tables import Result


@dataclass(frozen=True)
class Measure:
    text: str
    noise: str  # Whose seeds give its training noise.
    of: Callable[[Evidence], Difference]


def few_shot_accuracy(first: str, second: str, column: str) -> Measure:
    def of(evidence: Evidence) -> Difference:
        groups = [evidence.baseline_seeds, *evidence.seeds_of("baseline_leo_short")]
        return _accuracy(evidence, first, second, column, groups)

    return Measure(f"{first} - {second}, {column}", "Baseline LEO, at two budgets", of)


def class_accuracy(first: str, second: str, column: str) -> Measure:
    """Of pre-trained models, among all the training classes."""
    refined = first.startswith("diva_mine")  # Both start from one DIVA, whose own noise cancels.
    sources = (first, second) if refined else ("classifier", "diva_short")

    def of(evidence: Evidence) -> Difference:
        return _accuracy(evidence, first, second, column, evidence.seeds_of(*sources))

    return Measure(f"{first} - {second}, {column}", " and ".join(sources), of)


def _accuracy(
    evidence: Evidence, first: str, second: str, column: str, groups: list[list[Result]]
) -> Difference:
    sides = evidence.run(first), evidence.run(second)
    gap = accuracy_gap(*sides, column)
    return with_noise(gap, lambda result: result[column]["accuracy"], groups, sides)


def probe_gap(first: tuple[str, str], second: tuple[str, str]) -> Measure:
    """Between two domain probes, each given as a run and what of it the probe reads."""
    within_one_model = first[0] == second[0]

    def quantity(result: Result) -> float:
        accuracy = result["accuracy"]
        return accuracy[first[1]] - (accuracy[second[1]] if within_one_model else 0)

    def of(evidence: Evidence) -> Difference:
        probes = evidence.read("studies/probes")
        gap = paired(*(probes[run]["correct"][what] for run, what in (first, second)))
        seeds = [probes["baseline_leo"], *probes["baseline_leo"].get("other_seeds", [])]
        return with_noise(gap, quantity, [seeds], [{}] * (1 if within_one_model else 2))

    text = f"domain probe on {' '.join(first)} - on {' '.join(second)}"
    return Measure(text, "the same probes on Baseline LEO's seeds", of)


def _extra_correlation(evidence: Evidence) -> Difference:
    conv, diva = (evidence.read(f"studies/latents_{name}") for name in ("diva_conv", "diva"))
    gap = paired(conv["correlation_by_fold"], diva["correlation_by_fold"])
    groups: list[Any] = [
        evidence.read(f"seeds/latents_{n}") for n in ("diva", "diva_short") if evidence.has(n)
    ]
    return with_noise(gap, lambda seed: seed["mean_absolute_correlation"], groups, [{}] * 2)


def bound_by_fold(result: Result, kind: str) -> np.ndarray:
    """MINE's bound in nats, as the mean over the three pairs of latents."""
    return np.mean(list(result[f"{kind}_bounds"].values()), 0)


def _bound_reduction(evidence: Evidence) -> Difference:
    names = "diva_mine_control", "diva_mine"
    sides = [evidence.run(name) for name in names]
    gap = paired(*(3 * bound_by_fold(side, "sigmoid") for side in sides))
    groups = evidence.seeds_of(*names)
    return with_noise(gap, lambda run: 3 * fmean(bound_by_fold(run, "sigmoid")), groups, sides)


def _unbounded_bound(evidence: Evidence) -> Difference:
    control, groups = evidence.run("diva_mine_control"), evidence.seeds_of("diva_mine_control")
    found = paired(bound_by_fold(control, "unbounded"), 0.0)
    return with_noise(found, lambda run: fmean(bound_by_fold(run, "unbounded")), groups, [control])


def _of_one_run(
    name: str, repeated: str, quantity: Callable[[Result], float]
) -> Callable[[Evidence], Difference]:
    """A quantity that has no sampling error worth the name, so that seeds give all its interval."""

    def of(evidence: Evidence) -> Difference:
        result, groups = evidence.run(name), evidence.seeds_of(repeated)
        found = with_noise(Difference(quantity(result), 0.0), quantity, groups, [result])
        return found if found.has_training_noise else Difference(found.value, 1.0)

    return of


def _above_chance(result: Result) -> float:
    return result["final_training"]["discriminator_accuracy"] - 0.5


def _early_lean(result: Result) -> float:
    shares = result["weighted_share_by_layer"]
    half = len(shares) // 2
    return fmean(shares[:half]) - fmean(shares[-half:])


EXTRA_CORRELATION = Measure(
    "mean absolute correlation, diva_conv - diva", "diva_short", _extra_correlation
)
BOUND_REDUCTION = Measure(
    "sum of the three sigmoid bounds, diva_mine_control - diva_mine", "both runs", _bound_reduction
)
UNBOUNDED_BOUND = Measure(
    "mean bound of unbounded critics on diva_mine_control, in nats", "that run", _unbounded_bound
)
PAIR_ACCURACY = Measure(
    "the pair discriminator's accuracy without reversal, less 0.5",
    "pair_leo_control",
    _of_one_run("pair_leo_control", "pair_leo_control", _above_chance),
)
EARLY_LEAN = Measure(
    "weighted BN's share in the first half of twbn_leo's norms, less that in the second",
    "twbn_leo_short",
    _of_one_run("twbn_leo", "twbn_leo_short", _early_lean),
)
