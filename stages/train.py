"""Meta-train and evaluate one entry of `runs`."""

from shiftshot.pipeline.meta_training import MetaTraining, Run
from shiftshot.pipeline.stage import Stage


def main(stage: Stage, group: str, name: str) -> None:
    run = MetaTraining(stage, name, stage.param(f"runs.{group}.{name}", Run)).train()
    run.write(run.evaluate())
