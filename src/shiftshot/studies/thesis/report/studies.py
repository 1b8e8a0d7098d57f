"""The thesis's experiments that have no table, each gathered into one metrics file."""

from collections.abc import Callable, Iterable
from statistics import fmean
from typing import Any

from shiftshot.report.cells import COLUMNS, ReadRun, Result, cells, mean_over_domains
from shiftshot.report.comparison import paired
from shiftshot.report.seeds import repeats
from shiftshot.studies.thesis.report.claims import COLLAPSED_NATS
from shiftshot.studies.thesis.report.measures import pseudo_unseen_domains


def _rows(*runs: str) -> Callable[[ReadRun], dict[str, Any]]:
    return lambda read: {run: cells(read(run)) for run in runs}


def _by_split(result: Result, measure: str) -> dict[str, float]:
    return {
        f"{measure}_{split}_domains": mean_over_domains(result, measure, split)
        for split in ("train", "test")
    }


def mine(read: ReadRun) -> dict[str, Any]:
    def row(result: Result) -> dict[str, Any]:
        bounds = {
            f"{kind}_{pair}": fmean(folds)
            for kind in ("sigmoid", "unbounded")
            for pair, folds in result[f"{kind}_bounds"].items()
        }
        highest = max(value for key, value in bounds.items() if key.startswith("unbounded"))
        fidelity = {"reconstruction_decibels": fmean(result["decibels_by_fold"])}
        return cells(result) | fidelity | bounds | {"unbounded_collapsed": highest < COLLAPSED_NATS}

    runs = (
        f"{model}_mine{control}" for model in ("diva", "diva_conv") for control in ("_control", "")
    )
    return {run: row(read(run)) for run in runs}


def adversaries(read: ReadRun) -> dict[str, Any]:
    rows: dict[str, Any] = {run: cells(read(run)) for run in ("baseline_leo", "baseline_leo_short")}
    for run in ("gr_leo_control", "gr_leo", "entropy_leo", "pair_leo_control", "pair_leo"):
        own = read(run)["final_training"]["discriminator_accuracy"]
        rows[run] = cells(read(run)) | {"own_discriminator_accuracy": own}
    return rows


def alignment(read: ReadRun) -> dict[str, Any]:
    aligned = read("aligned_leo")
    errors = _by_split(aligned, "error_before") | _by_split(aligned, "error_after")
    errors |= _by_split(aligned, "moved")
    return {
        "gr_leo_weak": cells(read("gr_leo_weak")),
        "aligned_leo": cells(aligned) | {"typical_error": aligned["typical_error"]} | errors,
    }


def pseudo_unseen(read: ReadRun) -> dict[str, Any]:
    def row(result: Result) -> dict[str, Any]:
        unseen = pseudo_unseen_domains(result)
        columns = cells(result, by_domain=True).items()
        return {
            f"{name} (pseudo-unseen)" if name in unseen else name: cell for name, cell in columns
        }

    return {run: row(read(run)) for run in ("pseudo_unseen_control", "pseudo_unseen")}


def weighted_norms(read: ReadRun) -> dict[str, Any]:
    rows = {
        run: cells(read(run)) | _by_split(read(run), "domain_entropy")
        for run in ("wbn_leo", "twbn_leo")
    }
    shares = enumerate(read("twbn_leo")["weighted_share_by_layer"], 1)
    rows["twbn_leo"] |= {f"weighted_share_layer_{layer}": share for layer, share in shares}
    return rows


def proposals(read: ReadRun, runs: Iterable[str]) -> dict[str, Any]:
    """Each method beside its control, and what turning its adaptation off would cost it."""
    rows: dict[str, Any] = {
        run: cells(read(run)) for run in ("baseline_leo_short", "wbn_leo_short")
    }
    for run in runs:
        result, rows[run] = read(run), cells(read(run))
        for column in COLUMNS:
            gains = [
                s[column]["accuracy"] - s["unadapted"][column]["accuracy"] for s in repeats(result)
            ]
            half_width = paired(gains, 0.0).half_width if len(gains) > 1 else None
            gain = {"accuracy": fmean(gains), "ci95": half_width} if half_width else fmean(gains)
            rows[run][f"gain_from_adapting_{column}"] = gain
    return rows


STUDIES: dict[str, Callable[[ReadRun], dict[str, Any]]] = {
    "leo_ablations": _rows(
        "baseline_leo_short", "leo_original", "leo_constant_code", "leo_no_inner_step"
    ),
    "mine": mine,
    "colour": lambda read: {
        "colour_diva": cells(read("colour_diva")) | {"data": read("colour_diva")["data"]["name"]}
    },
    "unfrozen": _rows(
        "baseline_leo_short",
        "unfrozen_early",
        "unfrozen_late",
        "unfrozen_identity",
        "baseline_leo",
        "unfrozen_full",
    ),
    "domain_information": _rows("oracle_diva_latents_pretraining", "joined_domain", "film_domain"),
    "adversaries": adversaries,
    "alignment": alignment,
    "pseudo_unseen": pseudo_unseen,
    "weighted_norms": weighted_norms,
}
# The runs that only these studies report. Any other run outside the tables is the user's own.
STUDY_RUNS = (
    *("leo_original", "leo_constant_code", "leo_no_inner_step"),
    *("diva_mine", "diva_mine_control", "diva_conv_mine", "diva_conv_mine_control"),
    *("identity_classifier", "unfrozen_early", "unfrozen_late", "unfrozen_identity"),
    *("joined_domain", "film_domain", "unfrozen_full", "dme_fc_short", "gr_leo_weak"),
    *("baseline_leo_large", "wbn_leo_short"),
    *("baseline_leo_brief", "baseline_leo_unturned", "diva_short", "twbn_leo_short"),
    *("gr_leo_control", "gr_leo_short", "gr_leo_short_control"),
    *("pair_leo_control", "entropy_leo", "pair_leo", "pseudo_unseen", "pseudo_unseen_control"),
)
