"""What `check` says before anything long starts: what is left to train, and how to do less."""

import textwrap
from pathlib import Path
from typing import Any

import networkx as nx
from dvc.repo import Repo

from shiftshot.pipeline.graph import pipeline_of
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
    to_run = {stage for stage in stages.values() if _must_run(stage)}
    to_run |= {
        later for stage in to_run if _is_stale(stage) for later in nx.ancestors(graph, stage)
    }
    first = {stages[EXPERIMENT], *nx.descendants(graph, stages[EXPERIMENT])}
    trainings = [stage for stage in to_run if stage.name.startswith("fit_")]
    if set(trainings) <= first:
        return None
    minutes = planned_minutes(stages.values())
    whole, alone = (
        duration(60 * sum(minutes.get(stage.addressing, 0) for stage in part))
        for part in (to_run, to_run & first)
    )
    pace = "on one core of an AMD Zen 4" + ("" if profile == "cpu" else " at the cpu profile")
    words = (
        f"{len(trainings)} of the study's models are missing or out of date. With no target, DVC "
        f"runs your experiment first and then trains them all, which takes about {whole} {pace}. "
        f"Ctrl-C loses little, since training resumes. The experiment alone takes about {alone}:"
    )
    command = f"dvc exp run {EXPERIMENT}    # add -S KEY=VALUE to change a setting"
    return f"{textwrap.fill(words, COLUMNS_OF_TEXT)}\n    {command}"


def _is_stale(stage: Any) -> bool:
    stamps = (dep for dep in stage.deps if Path(dep.def_path).parent == STAMPS)
    return any(
        stamp_digest(Path(d.fs_path).read_text("utf-8")) != d.hash_info.value for d in stamps
    )


def _must_run(stage: Any) -> bool:
    """A model that DVC's cache has, such as the shipped one, is only checked out."""
    missing = (out for out in stage.outs if out.use_cache and not out.exists)
    return _is_stale(stage) or any(not out.hash_info or out.changed_cache() for out in missing)
