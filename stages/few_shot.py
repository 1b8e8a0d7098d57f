"""Train a few-shot run, and score it on the fixed episodes."""

from pathlib import Path
from typing import Any

from shiftshot.common.errors import InputError
from shiftshot.common.files import write_json
from shiftshot.methods.base import load_model
from shiftshot.pipeline.params import ParamReader
from shiftshot.pipeline.stage import Stage
from shiftshot.report.cells import Result
from shiftshot.report.seeds import combine
from shiftshot.studies.scoring import score_seeds
from shiftshot.studies.thesis import few_shot
from shiftshot.studies.thesis.embeddings import SCRATCH, pretrained_run
from shiftshot.studies.thesis.entries import EXPERIMENT, ProposalRun
from shiftshot.studies.thesis.few_shot import EpisodesPlan, MetaPlan
from shiftshot.studies.thesis.repeats import write_results
from shiftshot.studies.training import open_data
from shiftshot.training.evaluation import evaluate_split

ALIGNED, WEAKLY_REVERSED = "aligned_leo", "gr_leo_weak"


def plan_fit(params: ParamReader, name: str, pretrained: str = SCRATCH) -> MetaPlan:
    """For repeats on an embedding, dvc.yaml names the `pretrained` run that they wait for."""
    plan = few_shot.plan_named(params, name)
    if plan.is_repeat and pretrained_run(plan.embedding) != pretrained:
        raise InputError(f"dvc.yaml puts {name} on {pretrained}, but it is on {plan.embedding}")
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
    by_domain = {cell["domain"]: cell["accuracy"] for cell in result["per_domain"]}
    if chosen.own_images and "identity" in by_domain:  # Users care first about their own images.
        headline["clean"] = by_domain["identity"]
    write_json("metrics/experiment.json", headline)


class RescoringPlan(EpisodesPlan):
    settings: dict[str, Any]  # They act only in evaluation.


def plan_propose(params: ParamReader, name: str) -> RescoringPlan:
    unadapted = params.param(f"runs.propose.{name}", ProposalRun).unadapted
    return RescoringPlan(**few_shot.episode_settings(params, name), settings=unadapted)


def propose(stage: Stage, plan: RescoringPlan, name: str) -> None:
    """Score a method that adapts its embedder, and the same weights with that turned off."""
    benchmark, images = open_data(stage, plan.hardware, "benchmark")

    def score(file: Path) -> Result:
        model, protocol = load_model(file), plan.protocol
        still = few_shot.with_settings(model, settings=model.spec.settings | plan.settings)
        found = evaluate_split(
            still.to(images.device), benchmark, images, protocol, "test", protocol.episodes
        )
        unadapted = {key: found[key] for key in ("train_domains", "test_domains")}
        return few_shot.score_model(model, benchmark, images, protocol) | {"unadapted": unadapted}

    write_results(stage, name, score_seeds(stage, plan, name, score))


def plan_align(params: ParamReader) -> RescoringPlan:
    trained = few_shot.find_run(params, WEAKLY_REVERSED)
    aligned = few_shot.plan_run(params, trained.model_copy(update={"method": ALIGNED}))
    fields: dict[str, Any] = few_shot.episode_settings(params) | {"imports": aligned.imports}
    return RescoringPlan(**fields, settings=aligned.settings)


def align(stage: Stage, chosen: RescoringPlan) -> None:
    """Score GR LEO's own weights with discriminator prediction alignment (section 6.2.3).

    Its reversal is weak, because a discriminator at chance leaves alignment nothing to act on.
    """
    benchmark, images = open_data(stage, chosen.hardware, "benchmark")

    def score(file: Path) -> Result:
        model = few_shot.with_settings(load_model(file), method=ALIGNED, settings=chosen.settings)
        return {"method": ALIGNED} | few_shot.score_model(model, benchmark, images, chosen.protocol)

    write_results(stage, ALIGNED, score_seeds(stage, chosen, WEAKLY_REVERSED, score))
