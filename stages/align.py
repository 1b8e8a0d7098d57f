"""Score GR LEO's own weights with discriminator prediction alignment (section 6.2.3)."""

from pathlib import Path
from typing import Any

from shiftshot.methods.base import load_model
from shiftshot.pipeline.params import ParamReader
from shiftshot.pipeline.stage import Stage
from shiftshot.report.cells import Result
from shiftshot.studies.scoring import score_seeds
from shiftshot.studies.thesis import few_shot
from shiftshot.studies.thesis.repeats import write_results
from shiftshot.studies.training import open_data

RUN, METHOD = "gr_leo", "aligned_leo"


class AlignmentPlan(few_shot.EpisodesPlan):
    settings: dict[str, Any]


def plan(params: ParamReader) -> AlignmentPlan:
    trained = few_shot.find_run(params, RUN)
    aligned = few_shot.plan_run(params, trained.model_copy(update={"method": METHOD}))
    fields: dict[str, Any] = few_shot.episode_settings(params) | {"imports": aligned.imports}
    return AlignmentPlan(**fields, settings=aligned.settings)


def main(stage: Stage, chosen: AlignmentPlan) -> None:
    benchmark, images = open_data(stage, chosen.hardware, "benchmark")

    def score(file: Path) -> Result:
        model = few_shot.with_settings(load_model(file), method=METHOD, settings=chosen.settings)
        return {"method": METHOD} | few_shot.score_model(model, benchmark, images, chosen.protocol)

    write_results(stage, METHOD, score_seeds(stage, chosen, RUN, score))
