"""Train a few-shot run, and score it on the fixed episodes."""

from shiftshot.common.errors import InputError
from shiftshot.common.files import write_json
from shiftshot.pipeline.params import ParamReader
from shiftshot.pipeline.stage import Stage
from shiftshot.report.seeds import combine
from shiftshot.studies.thesis import few_shot
from shiftshot.studies.thesis.embeddings import SCRATCH, pretrained_run
from shiftshot.studies.thesis.entries import EXPERIMENT
from shiftshot.studies.thesis.few_shot import (
    EpisodesPlan,
    MetaPlan,
)
from shiftshot.studies.thesis.repeats import write_results


def plan_fit(params: ParamReader, name: str, pretrained: str = "") -> MetaPlan:
    """For repeats on an embedding, dvc.yaml names the `pretrained` run that they wait for."""
    plan = few_shot.plan_named(params, name)
    if plan.is_repeat and pretrained_run(plan.embedding) != (pretrained or SCRATCH):
        raise InputError(
            f"dvc.yaml puts {name} on {pretrained or SCRATCH}, but it is on {plan.embedding}"
        )
    return plan


def fit(stage: Stage, plan: MetaPlan, name: str, *_: str) -> None:
    few_shot.fit_run(stage, plan, name)


def plan_score(params: ParamReader, name: str) -> EpisodesPlan:
    return EpisodesPlan(**few_shot.episode_settings(params, name))


def score(stage: Stage, plan: EpisodesPlan, name: str) -> None:
    write_results(stage, name, few_shot.score_run(stage, plan, name))


class ExperimentPlan(EpisodesPlan):
    own_images: bool


def plan_experiment(params: ParamReader) -> ExperimentPlan:
    own_images = params.param("data.source", str) == "folder"
    return ExperimentPlan(**few_shot.episode_settings(params, EXPERIMENT), own_images=own_images)


def experiment(stage: Stage, chosen: ExperimentPlan) -> None:
    """Score the user's own run, chosen by `method`, `embedding` and `bn`."""
    result = combine(few_shot.score_run(stage, chosen, EXPERIMENT))
    write_json(f"metrics/runs/{EXPERIMENT}.json", result)
    headline = {column: result[column]["accuracy"] for column in ("train_domains", "test_domains")}
    if chosen.own_images:  # Most users care first about their images as they are.
        for cell in result["per_domain"]:
            if cell["domain"] == "identity":
                headline["clean"] = cell["accuracy"]
    write_json("metrics/experiment.json", headline)
