"""Build the development and held-out shifts of `robust`."""

from pathlib import Path

from shiftshot.data.benchmark import Benchmark
from shiftshot.data.build import build_corrupted
from shiftshot.data.corruptions.unseen import SHIFT_SPLITS, SHIFTS, untrained_classes
from shiftshot.pipeline.stage import Stage


def main(stage: Stage) -> None:
    clean = untrained_classes(Benchmark.open(stage.input("data/benchmark")))
    build_corrupted(clean, Path("data/shifts"), threads=1, domains=SHIFT_SPLITS, corruptions=SHIFTS)
