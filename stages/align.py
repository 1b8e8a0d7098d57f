"""Evaluate GR LEO's own weights with discriminator prediction alignment (section 6.2.3)."""

from shiftshot.common.files import write_json
from shiftshot.methods.base import load_model
from shiftshot.pipeline.meta_training import MetaTraining, Run
from shiftshot.pipeline.stage import Stage


def main(stage: Stage) -> None:
    trained = stage.param("runs.extend.gr_leo", Run)
    run = MetaTraining(stage, "aligned_leo", trained.model_copy(update={"method": "aligned_leo"}))
    run.model.load_state_dict(load_model(stage.input("models/gr_leo.safetensors")).state_dict())
    run.model.eval()
    write_json("metrics/runs/aligned_leo.json", run.evaluate())
