"""Tables 1-8 of the thesis: which run fills each cell."""

from typing import TYPE_CHECKING

from shiftshot.report.cells import Result, cells

if TYPE_CHECKING:
    import pandas as pd


def _pairs(embeddings: str, norms: str) -> tuple[str, ...]:
    return tuple(
        f"{embedding}_{norm}" for embedding in embeddings.split() for norm in norms.split()
    )


_SUPERVISED = "classifier diva_features diva_latents"
ROWS: dict[str, tuple[str, ...]] = {
    "table1": ("diva", "classifier"),
    "table2": ("diva", "diva_conv"),
    "table3": (
        *_pairs(_SUPERVISED, "naive pretraining task_specific"),
        *_pairs("vae_features vae_latents", "naive"),
        "meta_trained_task_specific",
    ),
    "table4": ("oracle_diva", "oracle_classifier"),
    "table5": (
        *_pairs("oracle_classifier", "pretraining task_specific"),
        "oracle_diva_features_pretraining",
        *_pairs("oracle_diva_latents", "pretraining task_specific"),
        "meta_oracle_task_specific",
        *_pairs(_SUPERVISED, "pretraining task_specific"),
        "meta_trained_task_specific",
    ),
    "table6": ("baseline_leo", "dme_attention", "dme_fc"),
    "table7": ("baseline_leo", "gr_leo"),
    "table8": ("baseline_leo", "wbn_leo", "twbn_leo"),
    "baselines": ("baseline_leo_short", "leo_tasknorm", "protonet", "maml", "anil", "baseline_pp"),
}
BEYOND = (
    *("robust", "baseline_leo", "meta_oracle"),
    *("robust_matched", "robust_unlike", "leo_shifted", "baseline_leo_short"),
)
HELD_OUT = ("baseline_leo", "robust")  # Those that are also scored on the held-out shifts.
# Rows that the thesis names differently from their run.
RUNS = {"meta_trained_task_specific": "baseline_leo", "meta_oracle_task_specific": "meta_oracle"}


BY_DOMAIN = ("table4",)  # The tables that also have a column for each domain.
Cells = dict[str, dict[str, float]]  # By row, then column.


def accuracies(table: str, results: "pd.DataFrame") -> Cells:
    """A table's cells, from a tidy frame whose runs are named as its rows."""
    rows: Cells = {}
    for row, scores in results.groupby("run", sort=False):
        # A few-shot run is judged on test classes. A pre-trained classifier knows only its own.
        if (scores.classes == "test").any():
            scores = scores[scores.classes == "test"]
        columns = rows.setdefault(str(row), {})
        for split, part in scores.groupby("domain_split", sort=False):
            if table in BY_DOMAIN:
                columns |= part.groupby("domain", sort=False).accuracy.mean().to_dict()
            columns[f"{split}_domains"] = float(part.accuracy.mean())
    return rows


def intervals(table: str, results: dict[str, Result]) -> Cells:
    """The half-width of each cell's 95% interval."""
    found = {row: cells(result, by_domain=table in BY_DOMAIN) for row, result in results.items()}
    return {row: {key: cell["ci95"] for key, cell in found[row].items()} for row in found}
