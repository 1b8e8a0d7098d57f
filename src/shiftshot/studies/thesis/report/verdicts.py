"""From each claim's measure to its verdict, under our own choices and under others."""

from collections.abc import Mapping
from typing import Any

from shiftshot.report.comparison import Difference, seeds_needed, verdict
from shiftshot.studies.thesis.entries import Choice
from shiftshot.studies.thesis.report.claims import CLAIMS, Claim
from shiftshot.studies.thesis.report.evidence import Evidence, NotRunError

LEAST_SETTINGS = 3  # Under which a claim must fail, ours among them, before we say that it does.
FAILURES = ("contradicted", "not_replicated")
Finding = dict[str, Any]


def check_claims(evidence: Evidence, choices: Mapping[str, Choice]) -> dict[str, Finding]:
    baseline = evidence.read("runs/baseline_leo")
    scope = f"At the {baseline['profile']} profile's budget, on {baseline['data']['name']}."
    return {
        name: _stated(claim) | _finding(claim, evidence, choices) | {"scope": scope}
        for name, claim in CLAIMS.items()
    }


def _stated(claim: Claim) -> Finding:
    return {
        "section": claim.section,
        "claim": claim.text,
        "measure": claim.measure.text,
        "compares": claim.measure.compares,
        "expectation": claim.expectation,
        **({} if claim.expectation == "positive" else {"margin": claim.margin}),
        "published": claim.published,
    }


def _finding(claim: Claim, evidence: Evidence, choices: Mapping[str, Choice]) -> Finding:
    try:
        ours = _tested(claim, evidence, evidence)
    except NotRunError as error:
        premise = {"text": f"params.yaml must have the run {error}", "holds": False}
        unmeasured = {"difference": None, "interval": None, "includes_training_noise": False}
        return unmeasured | {"premise": premise, "verdict": "untested"}
    others = {}
    for name, choice in choices.items():
        # A choice bears on a claim only if it replaces every run that is compared.
        compared, assumed = (evidence.under(choice.runs, keep_others=k) for k in (False, True))
        try:
            found = _tested(claim, compared, assumed)
        except NotRunError:
            continue
        kept = {key: found[key] for key in ("difference", "interval", "verdict")}
        others[name] = {"text": choice.text, "original_diva": choice.original_diva} | kept
    final = across_choices(ours["verdict"], others, about_diva=claim.about_diva)
    if not others and final == ours["verdict"]:
        return ours
    plain = {"in_direction": False} if final != ours["verdict"] else {}
    return ours | plain | {"verdict": final, "our_verdict": ours["verdict"], "choices": others}


def across_choices(ours: str, others: Mapping[str, Finding], *, about_diva: bool) -> str:
    """The verdict that survives the other choices under which a claim was tested."""
    found = [ours, *(other["verdict"] for other in others.values())]
    if "replicated" in found and set(found) & {*FAILURES, "works_here"}:
        return "depends_on_choices"
    if ours not in FAILURES:
        return ours
    for failures in (FAILURES[:1], FAILURES):
        agreeing = [other for other in others.values() if other["verdict"] in failures]
        with_original = not about_diva or any(other["original_diva"] for other in agreeing)
        if ours in failures and 1 + len(agreeing) >= LEAST_SETTINGS and with_original:
            return failures[-1]
    return "inconclusive"


def _tested(claim: Claim, compared: Evidence, assumed: Evidence) -> Finding:
    difference, found = claim.measure.of(compared), claim.premise.of(assumed)
    holds = bool(found >= claim.premise.least)
    return {
        "difference": difference.value,
        "interval": difference.interval,
        "includes_training_noise": difference.has_training_noise,
        "training_noise_from": _noise_source(difference),
        "premise": {
            "text": claim.premise.text,
            "at_least": claim.premise.least,
            "found": float(found),
            "holds": holds,
        },
        **(_judged(claim, difference) if holds else {"verdict": "untested"}),
    }


def _judged(claim: Claim, difference: Difference) -> dict[str, Any]:
    test = claim.expectation, difference, claim.published, claim.margin
    judged = verdict(*test) if difference.has_training_noise else "inconclusive"
    if judged == "inconclusive":
        return {"verdict": judged, "seeds_needed": seeds_needed(*test)}
    if judged == "replicated":
        low, high = difference.interval
        apart = claim.published is not None and not low <= claim.published <= high
        return {"verdict": judged, "in_direction": apart}
    return {"verdict": "works_here" if claim.failed_attempt else judged}


def _noise_source(difference: Difference) -> str | None:
    if not difference.has_training_noise:
        return None
    seeds = (f"{count} seeds of {run}" for run, count in difference.sources.items())
    return " and ".join(seeds) or "none: the same weights"
