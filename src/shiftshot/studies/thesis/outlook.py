"""What `check` says before anything long starts: what is left to train, and how to do less."""

import textwrap
from typing import Any

import networkx as nx
from dvc.repo import Repo

from shiftshot.pipeline.graph import locked_stamp, pipeline_of, stamped_stages
from shiftshot.pipeline.runner.costs import planned_minutes
from shiftshot.pipeline.runner.estimate import duration
from shiftshot.pipeline.stamps import STAMPS
from shiftshot.pipeline.stamps.carried import stamp_digest
from shiftshot.report.document import COLUMNS_OF_TEXT
from shiftshot.studies.thesis.entries import EXPERIMENT


def outlook(repo: Repo, profile: str) -> str | None:
    """None if nothing but the experiment is left to train. The stamps must be current."""
    graph = repo.index.graph
    stages = {stage.addressing: stage for stage in graph if pipeline_of(stage) == "thesis"}
    stamps = {s: (STAMPS / call.name).read_text("utf-8") for s, call in stamped_stages(repo)}
    stale = {
        s for s in stages.values() if s in stamps and stamp_digest(stamps[s]) != locked_stamp(s)
    }
    to_run = stale.union(
        filter(_is_missing, stages.values()), *(nx.ancestors(graph, s) for s in stale)
    )
    first = {stages[EXPERIMENT], *nx.descendants(graph, stages[EXPERIMENT])}
    trainings = [stage for stage in to_run if stage.name.startswith("fit_")]
    if set(trainings) <= first:
        return None
    minutes = planned_minutes(stages.values())
    whole, alone = (
        duration(60 * sum(minutes.get(stage.addressing, 0) for stage in part))
        for part in (to_run, to_run & first)
    )
    pace = "on one core of an AMD Zen 5" + ("" if profile == "cpu" else " at the cpu profile")
    words = (
        f"{len(trainings)} of the study's models are missing or out of date. With no target, DVC "
        f"runs your experiment first and then trains them all, which takes about {whole} {pace}. "
        f"Ctrl-C loses little, since training resumes. The experiment alone takes about {alone}:"
    )
    command = f"dvc exp run {EXPERIMENT}    # add -S KEY=VALUE to change a setting"
    return f"{textwrap.fill(words, COLUMNS_OF_TEXT)}\n    {command}"


def _is_missing(stage: Any) -> bool:
    """A model that DVC's cache has, such as the shipped one, is only checked out."""
    return any(out.use_cache and not out.exists and out.changed_cache() for out in stage.outs)
