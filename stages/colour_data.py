"""Build C-CIFAR PT."""

from pathlib import Path

from shiftshot.data.build import build_corrupted
from shiftshot.data.colour import COLOUR_CORRUPTIONS, COLOUR_SPLITS, ColourDataset, load_colour
from shiftshot.pipeline.params import ParamReader
from shiftshot.pipeline.stage import Stage
from shiftshot.pipeline.stamps import Plan


class ColourPlan(Plan):
    dataset: ColourDataset
    per_class: int


def plan(params: ParamReader) -> ColourPlan:
    budget = params.profile("colour", dict)
    return ColourPlan(dataset=budget["dataset"], per_class=budget["per_class"])


def main(stage: Stage, chosen: ColourPlan) -> None:
    clean = load_colour(chosen.dataset, chosen.per_class)
    build_corrupted(
        clean, Path("data/colour"), threads=1, domains=COLOUR_SPLITS, corruptions=COLOUR_CORRUPTIONS
    )
