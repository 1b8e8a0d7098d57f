"""Score the user's own run, chosen by `method`, `embedding` and `bn`."""

from shiftshot.common.files import write_json
from shiftshot.pipeline.params import ParamReader
from shiftshot.pipeline.stage import Stage
from shiftshot.studies.thesis.entries import EXPERIMENT
from shiftshot.studies.thesis.few_shot import (
    EpisodesPlan,
    episode_settings,
    score_run,
)


class ExperimentPlan(EpisodesPlan):
    own_images: bool


def plan(params: ParamReader) -> ExperimentPlan:
    own_images = params.param("data.source", str) == "folder"
    return ExperimentPlan(**episode_settings(params, EXPERIMENT), own_images=own_images)


def main(stage: Stage, chosen: ExperimentPlan) -> None:
    result = score_run(stage, chosen, EXPERIMENT)
    write_json(f"metrics/runs/{EXPERIMENT}.json", result)
    headline = {column: result[column]["accuracy"] for column in ("train_domains", "test_domains")}
    if chosen.own_images:  # Most users care first about their images as they are.
        for cell in result["per_domain"]:
            if cell["domain"] == "identity":
                headline["clean"] = cell["accuracy"]
    write_json("metrics/experiment.json", headline)
