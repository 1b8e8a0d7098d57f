"""Train a few-shot run, and score it on the fixed episodes."""

from shiftshot.common.files import write_json
from shiftshot.pipeline.params import ParamReader
from shiftshot.pipeline.stage import Stage
from shiftshot.studies.thesis import few_shot
from shiftshot.studies.thesis.few_shot import EpisodesPlan, MetaPlan


def plan_fit(params: ParamReader, name: str) -> MetaPlan:
    return few_shot.plan_named(params, name)


def fit(stage: Stage, plan: MetaPlan, name: str) -> None:
    few_shot.fit_run(stage, plan, name)


def plan_score(params: ParamReader, name: str) -> EpisodesPlan:
    return EpisodesPlan(**few_shot.episode_settings(params, name))


def score(stage: Stage, plan: EpisodesPlan, name: str) -> None:
    write_json(f"metrics/runs/{name}.json", few_shot.score_run(stage, plan, name))
