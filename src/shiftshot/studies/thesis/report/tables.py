"""Tables 1-8 of the thesis: which run fills each cell."""

from shiftshot.report.cells import ReadRun, cells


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
# Rows that the thesis names differently from their run.
RUNS = {"meta_trained_task_specific": "baseline_leo", "meta_oracle_task_specific": "meta_oracle"}


def build_table(name: str, read: ReadRun) -> dict[str, dict[str, dict[str, float]]]:
    return {row: cells(read(RUNS.get(row, row)), by_domain=name == "table4") for row in ROWS[name]}


def only(key: str, table: dict[str, dict[str, dict[str, float]]]) -> dict[str, dict[str, float]]:
    return {
        row: {column: cell[key] for column, cell in columns.items()}
        for row, columns in table.items()
    }
