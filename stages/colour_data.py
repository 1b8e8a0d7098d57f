"""Build C-CIFAR PT."""

from pathlib import Path

from shiftshot.data.build import build_corrupted
from shiftshot.data.colour import COLOUR_CORRUPTIONS, COLOUR_SPLITS, load_colour
from shiftshot.pipeline.stage import Stage


def main(stage: Stage) -> None:
    generated = stage.profile("colour.dataset", str) == "generated"
    clean = load_colour(
        "generated" if generated else "cifar10", stage.profile("colour.per_class", int)
    )
    build_corrupted(
        clean, Path("data/colour"), threads=1, domains=COLOUR_SPLITS, corruptions=COLOUR_CORRUPTIONS
    )
