"""What must be true for a claim's test to mean anything."""

from collections.abc import Callable
from dataclasses import dataclass
from math import log
from statistics import fmean

from shiftshot.report.cells import Result, mean_over_domains
from shiftshot.studies.thesis.report.evidence import Evidence
from shiftshot.studies.thesis.report.measures import bound_by_fold


@dataclass(frozen=True)
class Premise:
    text: str
    least: float
    of: Callable[[Evidence], float]


def _above_chance(result: Result) -> float:
    ways = len(result["classes"]["train_domains"]["out_of"]) if "classes" in result else 0
    return result["train_domains"]["accuracy"] - 1 / (ways or result["protocol"]["way"])


def learned(*runs: str) -> Premise:
    """A run that learned nothing shows no gain, and no difference from another such."""
    return Premise(
        f"{' and '.join(runs)} must have learned: accuracy above chance, on training domains",
        0.1,
        lambda evidence: min(_above_chance(evidence.run(run)) for run in runs),
    )


def reversal_acted(run: str) -> Premise:
    def own(result: Result) -> float:
        return result["final_training"]["discriminator_accuracy"]

    return Premise(
        f"Reversal must act: the fall in {run}'s discriminator, from its control at weight 0",
        0.2,
        lambda evidence: own(evidence.run(f"{run}_control")) - own(evidence.run(run)),
    )


def bound_lowered(run: str) -> Premise:
    def bound(result: Result) -> float:
        return fmean(bound_by_fold(result, "sigmoid"))

    return Premise(
        f"The refinement must act: the fall in {run}'s sigmoid critics' mean bound, in nats",
        0.01,
        lambda evidence: bound(evidence.run(f"{run}_control")) - bound(evidence.run(run)),
    )


def _domains(result: Result) -> int:
    return len(result["trained_on"].split())


DOMAIN_TO_HIDE = Premise(
    "There must be a domain to hide: a probe's accuracy on Baseline LEO's query embedding",
    0.8,
    lambda e: e.analysis("probes/", "baseline_leo")[0]["accuracy"]["query_embedding"],
)
EMBEDDING_MOVED = Premise(
    "Alignment must move the embedding: its relative change, on test domains",
    0.01,
    lambda e: mean_over_domains(e.run("aligned_leo"), "moved", "test"),
)
Z_D_HOLDS_DOMAIN = Premise(
    "Oracle DIVA's z_d must hold the domain: a probe's accuracy",
    0.8,
    lambda e: e.read("studies/latents_oracle_diva")["probe_accuracy"]["z_d"]["domain"],
)
LATENTS_IN_USE = Premise(
    "Every latent of both models must be in use: the fewest nats in one",
    0.5,
    lambda e: min(
        min(e.read(f"studies/latents_{model}")["nats"].values()) for model in ("diva", "diva_conv")
    ),
)
INFORMATION_TO_FIND = Premise(
    "The latents must share information: the sigmoid critics' mean bound, in nats",
    0.05,
    lambda e: fmean(bound_by_fold(e.run("diva_mine_control"), "sigmoid")),
)
DOMAINS_TOLD_APART = Premise(
    "WBN's domain network must tell training domains apart: one less its relative entropy",
    0.5,
    lambda e: (
        1
        - mean_over_domains(e.run("wbn_leo"), "domain_entropy", "train")
        / log(max(2, _domains(e.run("wbn_leo"))))
    ),
)
MIX_LEARNED = Premise(
    "TWBN's mix must be learned: its largest move from one half",
    0.02,
    lambda e: max(abs(share - 0.5) for share in e.run("twbn_leo")["weighted_share_by_layer"]),
)
