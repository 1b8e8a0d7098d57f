"""`shiftshot.results`."""

from typing import Literal

import pandas as pd

from shiftshot.common.errors import unknown
from shiftshot.pipeline.params import study_root
from shiftshot.pipeline.revisions import WORKSPACE, Revision
from shiftshot.studies.thesis import frame as thesis
from shiftshot.studies.transfer import frame as transfer

FRAMES = {"thesis": thesis.frame_at, "transfer": transfer.frame_at}


def results(
    revision: str | None = None, pipeline: Literal["thesis", "transfer"] = "thesis"
) -> pd.DataFrame:
    """The results of the study that the current folder is in, as a tidy table.

    Args:
        revision: A git revision, or the name of a DVC experiment. By default, the workspace.
        pipeline: `thesis`, or `transfer` for the benchmark on real domains.

    Returns:
        One row for each `run`, `seed`, split of `classes` and `domain`, with its `accuracy`, and in
        `ci95` the half-width of the 95% interval that the episodes give it. The benchmark has a row
        for each `condition` and number of `shots` too. Further columns describe the run.

    Example:
        >>> scores = results("main").query("classes == 'test'")  # doctest: +SKIP
        >>> scores.pivot_table("accuracy", "run", "domain_split")  # doctest: +SKIP
    """
    if pipeline not in FRAMES:
        raise unknown("pipeline", pipeline, FRAMES)
    return FRAMES[pipeline](Revision(study_root(), revision or WORKSPACE))
