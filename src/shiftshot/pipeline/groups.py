"""The groups under `runs` in params.yaml. Each is a `foreach` in dvc.yaml."""

from shiftshot.pipeline.params import ParamReader

EXPERIMENT = "experiment"
# dvc.yaml can name an embedding's file only where every entry has one.
GROUPS_FROM_SCRATCH = ("train", "extend", "vary")
GROUPS_ON_EMBEDDINGS = ("reuse", "inform")
FEW_SHOT_GROUPS = (*GROUPS_FROM_SCRATCH, *GROUPS_ON_EMBEDDINGS)


def scored_runs(params: ParamReader) -> list[str]:
    """The runs that get an accuracy in metrics/runs/, your `experiment` first."""
    groups = (*FEW_SHOT_GROUPS, "robust", "classifier", "diva", "mine")
    return [EXPERIMENT, *(name for g in groups for name in params.param(f"runs.{g}", dict))]
