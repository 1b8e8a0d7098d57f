"""The thesis's findings, each as a difference that this study measures."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from shiftshot.report.comparison import (
    MARGIN,
    Difference,
    Expectation,
    accuracy_gap,
    paired,
    verdict,
)
from shiftshot.report.tables import Result

TRAIN, TEST = "train_domains", "test_domains"


@dataclass(frozen=True)
class Evidence:
    read: Callable[[str], Result]  # A file under metrics/, without its extension.
    baseline_seeds: list[Result]

    def with_training_noise(self, difference: Difference, column: str) -> Difference:
        return difference.widened([run[column]["accuracy"] for run in self.baseline_seeds])


@dataclass(frozen=True)
class Claim:
    section: str
    text: str
    expectation: Expectation
    measure: str
    difference: Callable[[Evidence], Difference]


def on_accuracy(
    section: str, text: str, expectation: Expectation, runs: str, column: str = TEST
) -> Claim:
    """A claim about `first - second`, two runs."""

    def difference(evidence: Evidence) -> Difference:
        first, second = (evidence.read(f"runs/{name}") for name in runs.split(" - "))
        return evidence.with_training_noise(accuracy_gap(first, second, column), column)

    return Claim(section, text, expectation, f"{runs}, {column}", difference)


def on_probes(section: str, text: str, first: tuple[str, str], second: tuple[str, str]) -> Claim:
    def difference(evidence: Evidence) -> Difference:
        probes = evidence.read("studies/probes")
        gap = paired(*(probes[run]["correct"][what] for run, what in (first, second)))
        return evidence.with_training_noise(gap, TRAIN)

    measure = f"domain probe on {' '.join(first)} - on {' '.join(second)}"
    return Claim(section, text, "positive", measure, difference)


def _bound_reduction(evidence: Evidence) -> Difference:
    runs = (evidence.read(f"runs/{name}") for name in ("diva_mine_control", "diva_mine"))
    return paired(*(np.sum(list(run["sigmoid_bounds"].values()), 0) for run in runs))


def _extra_correlation(evidence: Evidence) -> Difference:
    studies = (evidence.read(f"studies/latents_{name}") for name in ("diva_conv", "diva"))
    return paired(*(study["correlation_by_fold"] for study in studies))


CLAIMS = {
    "original_leo_adds_nothing": on_accuracy(
        "5.1.5",
        "The parts that Baseline LEO drops from the original are not needed.",
        "no_gain",
        "leo_original - baseline_leo_short",
        TRAIN,
    ),
    "constant_code_suffices": on_accuracy(
        "5.1.5",
        "A constant initial code does as well as the encoder.",
        "no_difference",
        "leo_constant_code - baseline_leo_short",
        TRAIN,
    ),
    "diva_beats_classifier": on_accuracy(
        "5.2.4",
        "DIVA classifies test domains better than Classifier.",
        "positive",
        "diva - classifier",
    ),
    "diva_conv_beats_diva": on_accuracy(
        "5.2.4",
        "DIVA Conv classifies test domains better than DIVA.",
        "positive",
        "diva_conv - diva",
    ),
    "diva_conv_is_more_entangled": Claim(
        "5.2.4",
        "DIVA Conv's latents correlate more than DIVA's.",
        "positive",
        "mean absolute correlation, diva_conv - diva",
        _extra_correlation,
    ),
    "mine_lowers_the_bound": Claim(
        "5.2.5",
        "MINE refinement lowers the bounds on mutual information.",
        "positive",
        "sum of the three sigmoid bounds, diva_mine_control - diva_mine",
        _bound_reduction,
    ),
    "mine_does_not_raise_accuracy": on_accuracy(
        "5.2.5",
        "MINE refinement does not raise class accuracy.",
        "no_gain",
        "diva_mine - diva_mine_control",
        TRAIN,
    ),
    "vae_is_worse": on_accuracy(
        "5.3.3",
        "The VAE's embedding is worse than DIVA's.",
        "positive",
        "diva_features_naive - vae_features_naive",
    ),
    "features_beat_latents": on_accuracy(
        "5.3.3",
        "DIVA's features beat its latents.",
        "positive",
        "diva_features_naive - diva_latents_naive",
    ),
    "task_norm_helps_diva": on_accuracy(
        "5.3.3",
        "Task-specific normalisation helps DIVA on test domains.",
        "positive",
        "diva_features_task_specific - diva_features_naive",
    ),
    "task_norm_costs_on_training_domains": on_accuracy(
        "5.3.3",
        "Task-specific normalisation hurts DIVA on training domains.",
        "positive",
        "diva_features_naive - diva_features_task_specific",
        TRAIN,
    ),
    "meta_training_beats_pretraining": on_accuracy(
        "5.3.3",
        "A meta-trained embedding beats the thesis's best pre-trained one on test domains.",
        "positive",
        "baseline_leo - diva_features_task_specific",
    ),
    "less_pretraining_is_better": on_accuracy(
        "5.3.3",
        "Meta-training from an early checkpoint beats a late one on test domains.",
        "positive",
        "unfrozen_early - unfrozen_late",
    ),
    "identity_pretraining_is_better": on_accuracy(
        "5.3.3",
        "Pre-training on the identity domain alone is the better start for test domains.",
        "positive",
        "unfrozen_identity - unfrozen_late",
    ),
    "oracle_diva_classifies_better": on_accuracy(
        "5.4.1",
        "Oracle DIVA classifies better than Oracle Classifier.",
        "positive",
        "oracle_diva - oracle_classifier",
    ),
    "oracle_classifier_embeds_better": on_accuracy(
        "5.4.2",
        "Oracle Classifier's embedding beats Oracle DIVA's.",
        "positive",
        "oracle_classifier_pretraining - oracle_diva_features_pretraining",
    ),
    "oracles_prefer_pretraining_norm": on_accuracy(
        "5.4.2",
        "With an oracle, pre-training normalisation wins on test domains too.",
        "positive",
        "oracle_classifier_pretraining - oracle_classifier_task_specific",
    ),
    "meta_oracle_is_best": on_accuracy(
        "5.4.2",
        "Meta-Oracle beats the thesis's best pre-trained oracle.",
        "positive",
        "meta_oracle - oracle_classifier_pretraining",
    ),
    "z_d_hurts": on_accuracy(
        "5.4.3",
        "Joining z_d to z_y hurts on test domains.",
        "positive",
        "oracle_diva_latents_pretraining - joined_domain",
    ),
    "film_does_not_help": on_accuracy(
        "5.4.3",
        "FiLM driven by z_d does not help on test domains.",
        "no_gain",
        "film_domain - oracle_diva_latents_pretraining",
    ),
    "dme_does_not_help": on_accuracy(
        "6.1.3", "DME has no advantage over Baseline LEO.", "no_gain", "dme_fc - baseline_leo"
    ),
    "embedding_reveals_domain": on_probes(
        "6.2.2",
        "The embedding reveals the domain, and the adapted code less so.",
        ("baseline_leo", "embedding"),
        ("baseline_leo", "code"),
    ),
    "reversal_hides_domain": on_probes(
        "6.2.2",
        "Gradient reversal makes the domain harder to read from the embedding.",
        ("baseline_leo", "query_embedding"),
        ("gr_leo", "query_embedding"),
    ),
    "reversal_does_not_help": on_accuracy(
        "6.2.2",
        "Gradient reversal does not help on test domains.",
        "no_gain",
        "gr_leo - baseline_leo",
    ),
    "alignment_changes_nothing": on_accuracy(
        "6.2.3",
        "Discriminator prediction alignment leaves accuracy as it was.",
        "no_difference",
        "aligned_leo - gr_leo",
    ),
    "pseudo_unseen_hurts": on_accuracy(
        "6.2.4",
        "Aligning pseudo-unseen domains hurts on test domains.",
        "positive",
        "pseudo_unseen_control - pseudo_unseen",
    ),
    "wbn_hurts": on_accuracy(
        "6.3.2", "WBN hurts on test domains.", "positive", "baseline_leo - wbn_leo"
    ),
    "twbn_hurts_less": on_accuracy(
        "6.3.2", "TWBN does better than WBN on test domains.", "positive", "twbn_leo - wbn_leo"
    ),
}


def check_claims(evidence: Evidence) -> dict[str, dict[str, Any]]:
    baseline = evidence.baseline_seeds[0]
    scope = (
        f"At the {baseline['profile']} profile's budget, on {baseline['data']['name']}, "
        "with this project's choices."
    )
    findings = {}
    for name, claim in CLAIMS.items():
        difference = claim.difference(evidence)
        findings[name] = {
            "section": claim.section,
            "claim": claim.text,
            "measure": claim.measure,
            "expectation": claim.expectation,
            **({} if claim.expectation == "positive" else {"margin": MARGIN}),
            "difference": difference.value,
            "interval": difference.interval,
            "includes_training_noise": difference.has_training_noise,
            "verdict": verdict(claim.expectation, difference),
            "scope": scope,
        }
    return findings
