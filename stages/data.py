"""Build the data sets that the other stages share."""

from pathlib import Path

from shiftshot.common.ahead import job_cores
from shiftshot.common.digests import content_digest
from shiftshot.data.benchmark import Benchmark
from shiftshot.data.build import build_corrupted
from shiftshot.data.colour import COLOUR_CORRUPTIONS, COLOUR_SPLITS, ColourDataset, load_colour
from shiftshot.data.corruptions.choice import corrupted_domains
from shiftshot.data.corruptions.unseen import SHIFT_SPLITS, SHIFTS, untrained_classes
from shiftshot.data.folders import build_from_folder
from shiftshot.data.glyphs import load_glyphs
from shiftshot.data.omniglot import load_omniglot
from shiftshot.data.settings import DataSettings
from shiftshot.pipeline.params import ParamReader, in_study
from shiftshot.pipeline.receipts import write_receipt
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
    else:
        clean = load_glyphs() if chosen.content == "glyphs" else load_omniglot()
        clean = clean.with_rotations() if settings.rotations else clean
        splits, functions = corrupted_domains(settings)
        build_corrupted(
            clean,
            TARGET,
            seed=settings.seed,
            threads=threads,
            domains=splits,
            corruptions=functions,
        )
    write_receipt("benchmark", TARGET)


class ColourPlan(Plan):
    dataset: ColourDataset
    per_class: int


def plan_colour(params: ParamReader) -> ColourPlan:
    budget = params.profile("colour", dict)
    return ColourPlan(dataset=budget["dataset"], per_class=budget["per_class"])


def colour(stage: Stage, chosen: ColourPlan) -> None:
    """Build C-CIFAR PT."""
    clean = load_colour(chosen.dataset, chosen.per_class)
    build_corrupted(
        clean, Path("data/colour"), threads=1, domains=COLOUR_SPLITS, corruptions=COLOUR_CORRUPTIONS
    )
    write_receipt("colour", Path("data/colour"))


def shifts(stage: Stage) -> None:
    """Build the development and held-out shifts of `robust`."""
    clean = untrained_classes(Benchmark.open(stage.input("data/benchmark")))
    build_corrupted(clean, Path("data/shifts"), threads=1, domains=SHIFT_SPLITS, corruptions=SHIFTS)
    write_receipt("shifts", Path("data/shifts"))
