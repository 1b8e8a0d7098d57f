"""Repeat Baseline LEO with another seed, to measure training noise."""

from shiftshot.pipeline.jobs import write_run
from shiftshot.pipeline.meta_training import MetaTraining, Run
from shiftshot.pipeline.stage import Stage


def main(stage: Stage, seed: str) -> None:
    baseline = stage.param("runs.train.baseline_leo", Run)
    run = MetaTraining(stage, f"baseline_leo_{seed}", baseline, seed=int(seed)).train()
    write_run(run.name, run.evaluate(), run.curve, folder="seeds")
