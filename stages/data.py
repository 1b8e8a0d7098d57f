"""Build the benchmark that all other stages share."""

from pathlib import Path

from shiftshot.common.ahead import job_cores
from shiftshot.common.digests import content_digest
from shiftshot.data.build import build_corrupted
from shiftshot.data.corruptions.choice import corrupted_domains
from shiftshot.data.folders import build_from_folder
from shiftshot.data.glyphs import load_glyphs
from shiftshot.data.omniglot import load_omniglot
from shiftshot.data.settings import DataSettings
from shiftshot.pipeline.params import ParamReader, in_study
from shiftshot.pipeline.stage import Stage
from shiftshot.pipeline.stamps import Plan

TARGET = Path("data/benchmark")


class DataPlan(Plan):
    settings: DataSettings
    content: str  # The name of a built-in data set, or the digest of the user's folder.


def plan(params: ParamReader) -> DataPlan:
    settings = params.param("data", DataSettings)
    if settings.source == "folder":
        return DataPlan(settings=settings, content=content_digest(in_study(settings.folder)))
    return DataPlan(settings=settings, content=params.profile("dataset", str))


def main(stage: Stage, chosen: DataPlan) -> None:
    settings, threads = chosen.settings, job_cores()
    if settings.source == "folder":
        build_from_folder(stage.input(in_study(settings.folder)), settings, TARGET, threads)
        return
    clean = load_glyphs() if chosen.content == "glyphs" else load_omniglot()
    clean = clean.with_rotations() if settings.rotations else clean
    splits, functions = corrupted_domains(settings)
    build_corrupted(
        clean, TARGET, seed=settings.seed, threads=threads, domains=splits, corruptions=functions
    )
