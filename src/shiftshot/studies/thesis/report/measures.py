"""The quantities that claims are about. Each has its own interval, and its own training noise."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from statistics import fmean, median_low

import numpy as np

from shiftshot.report.cells import Result
from shiftshot.report.comparison import Difference, paired
from shiftshot.report.rule import Quantity, Side, accuracy_difference, with_training_noise
from shiftshot.studies.thesis.report.evidence import Evidence


@dataclass(frozen=True)
class Measure:
    text: str
    of: Callable[[Evidence], Difference]
    compares: tuple[str, str, str] | None = None  # Two runs and a column, if `compare` gives it.


def accuracy(first: str, second: str, column: str) -> Measure:
    def of(evidence: Evidence) -> Difference:
        sides = evidence.side(first), evidence.side(second)
        return accuracy_difference(*sides, column, evidence.references())

    return Measure(f"{first} - {second}, {column}", of, (first, second, column))


def _over_seeds(sampling: Difference, quantity: Quantity, *sides: Side) -> Difference:
    """The mean of `quantity` on one side, less that on another if given.

    `sampling` is the same estimate from the first seeds, and gives the error that they all share.
    """
    first, *others = (fmean(map(quantity, side.twins)) for side in sides)
    return with_training_noise(replace(sampling, value=first - sum(others)), quantity, sides)


def _seeded(evidence: Evidence, run: str, seeds: list[Result]) -> Side:
    """A run whose `seeds` were measured by another stage than the one that scores it."""
    side = evidence.side(run)
    return Side(side.name, side.first_seed().result | {"seeds": seeds}, seeds)


def _code_gap(evidence: Evidence) -> Difference:
    seeds = [
        s for f in ("probes/", "probes/repeats/") for s in evidence.analysis(f, "baseline_leo")
    ]
    probes = seeds[0]
    return _over_seeds(
        paired(probes["correct"]["embedding"], probes["correct"]["code"]),
        lambda seed: seed["accuracy"]["embedding"] - seed["accuracy"]["code"],
        _seeded(evidence, "baseline_leo", seeds),
    )


def _fall_under_reversal(reader: str) -> Callable[[Evidence], Difference]:
    def of(evidence: Evidence) -> Difference:
        runs = "gr_leo_short_control", "gr_leo_short"
        sides = [_seeded(evidence, run, evidence.analysis("probes/", run)) for run in runs]
        gap = paired(*(side.twins[0]["correct"][reader] for side in sides))
        return _over_seeds(gap, lambda seed: seed["accuracy"][reader], *sides)

    return of


def _probe_above_chance(run: str, read: str) -> Callable[[Evidence], Difference]:
    def of(evidence: Evidence) -> Difference:
        seeds = evidence.analysis("probes/", run)
        return _over_seeds(
            paired(seeds[0]["correct"][read], seeds[0]["chance"]),
            lambda seed: seed["accuracy"][read] - seed["chance"],
            _seeded(evidence, run, seeds),
        )

    return of


def _extra_correlation(evidence: Evidence) -> Difference:
    def side(run: str) -> Side:
        first, others = (evidence.analysis(f"{f}/latents_", run) for f in ("studies", "repeats"))
        return _seeded(evidence, run, [first, *others])

    sides = side("diva_conv"), side("diva")
    gap = paired(*(side.twins[0]["correlation_by_fold"] for side in sides))
    return _over_seeds(gap, lambda seed: seed["mean_absolute_correlation"], *sides)


def bound_by_fold(result: Result, kind: str) -> np.ndarray:
    """MINE's bound in nats, as the mean over the three pairs of latents."""
    return np.mean(list(result[f"{kind}_bounds"].values()), 0)


def _bound_reduction(evidence: Evidence) -> Difference:
    sides = evidence.side("diva_mine_control"), evidence.side("diva_mine")
    gap = paired(*(3 * bound_by_fold(side.result, "sigmoid") for side in sides))
    return with_training_noise(gap, lambda run: 3 * fmean(bound_by_fold(run, "sigmoid")), sides)


def _unbounded_bound(evidence: Evidence) -> Difference:
    control = evidence.side("diva_mine_control")
    found = paired(bound_by_fold(control.result, "unbounded"), 0.0)
    return with_training_noise(found, lambda run: fmean(bound_by_fold(run, "unbounded")), [control])


def _critics_shortfall(evidence: Evidence) -> Difference:
    def lowest(result: Result) -> list[float]:
        return min(result["sigmoid_bounds"].values(), key=fmean)

    control = evidence.side("diva_mine_control")
    found = paired(1.0, lowest(control.result))
    return with_training_noise(
        found, lambda run: 1 - fmean(lowest(run)), [control], evidence.references()
    )


def _reconstruction_gain(evidence: Evidence) -> Difference:
    sides = evidence.side("diva_conv_mine"), evidence.side("diva_conv_mine_control")
    gap = paired(*(side.result["decibels_by_fold"] for side in sides))
    return with_training_noise(
        gap, lambda run: fmean(run["decibels_by_fold"]), sides, evidence.references()
    )


def _of_one_run(name: str, quantity: Quantity) -> Callable[[Evidence], Difference]:
    """A quantity that has no sampling error worth the name, so that seeds give all its interval."""

    def of(evidence: Evidence) -> Difference:
        found = _over_seeds(Difference(0.0, 0.0), quantity, evidence.side(name))
        return found if found.has_training_noise else Difference(found.value, 1.0)

    return of


def _above_chance(result: Result) -> float:
    return result["final_training"]["discriminator_accuracy"] - 0.5


def _early_lean(result: Result) -> float:
    shares = result["weighted_share_by_layer"]
    half = len(shares) // 2
    return fmean(shares[:half]) - fmean(shares[-half:])


def pseudo_unseen_domains(result: Result) -> list[str]:
    trained = [entry["domain"] for entry in result["per_domain"] if entry["split"] == "train"]
    return trained[result["classified_domains"] :]


def _median_gain(evidence: Evidence) -> Difference:
    """Most domains gain if the median one does. It gets the widest of their intervals."""
    domains = pseudo_unseen_domains(evidence.run("pseudo_unseen"))
    gains = [accuracy("pseudo_unseen", "pseudo_unseen_control", d).of(evidence) for d in domains]
    if not gains:  # The study has a single training domain.
        return Difference(0.0, 1.0)
    widest = max(gains, key=lambda gain: gain.half_width)
    return replace(widest, value=median_low(gain.value for gain in gains))


CODE_GAP = Measure("domain probe on baseline_leo's embedding - on its code", _code_gap)
PROBE_FALL = Measure(
    "a fresh domain probe on gr_leo_short_control - on gr_leo_short",
    _fall_under_reversal("query_embedding"),
)
DISCRIMINATOR_FALL = Measure(
    "the discriminator's accuracy, gr_leo_short_control - gr_leo_short",
    _fall_under_reversal("discriminator"),
)
EXTRA_CORRELATION = Measure("mean absolute correlation, diva_conv - diva", _extra_correlation)
BOUND_REDUCTION = Measure(
    "sum of the three sigmoid bounds, diva_mine_control - diva_mine", _bound_reduction
)
UNBOUNDED_BOUND = Measure(
    "mean bound of unbounded critics on diva_mine_control, in nats", _unbounded_bound
)
CRITICS_SHORTFALL = Measure(
    "1 less the lowest of the sigmoid critics' bounds on diva_mine_control, in nats",
    _critics_shortfall,
)
RECONSTRUCTION_GAIN = Measure(
    "peak signal-to-noise ratio in decibels, diva_conv_mine - diva_conv_mine_control",
    _reconstruction_gain,
)
CLASS_LEAK = Measure(
    "a class probe on colour_diva's z_d and z_x, less chance",
    _probe_above_chance("colour_diva", "z_d_and_z_x"),
)
DOMAIN_IN_CLASS_CODE = Measure(
    "a probe for the test domain on one of dme_fc_short's class codes, less chance",
    _probe_above_chance("dme_fc_short", "class"),
)
PAIR_ACCURACY = Measure(
    "the pair discriminator's accuracy without reversal, less 0.5",
    _of_one_run("pair_leo_control", _above_chance),
)
EARLY_LEAN = Measure(
    "weighted BN's share in the first half of twbn_leo_short's norms, less that in the second",
    _of_one_run("twbn_leo_short", _early_lean),
)
MEDIAN_GAIN = Measure(
    "pseudo_unseen - pseudo_unseen_control, in the median pseudo-unseen domain", _median_gain
)
