"""Repeat Baseline LEO with another seed, to measure training noise."""

from itertools import count

from shiftshot.common.files import write_json
from shiftshot.pipeline.params import ParamReader
from shiftshot.pipeline.stage import Stage
from shiftshot.studies.thesis import few_shot
from shiftshot.studies.thesis.few_shot import EpisodesPlan, MetaPlan

RUN = "baseline_leo"


def plan_fit(params: ParamReader, extra: str) -> MetaPlan:
    plan, seed = few_shot.plan_named(params, RUN), int(extra)
    if seed == plan.seeds[0]:  # The same model again would show no noise.
        seed = next(free for free in count() if free not in params.param("extra_seeds", list))
    return plan.model_copy(update={"seeds": (seed,)})


def fit(stage: Stage, plan: MetaPlan, extra: str) -> None:
    few_shot.fit_run(stage, plan, f"seeds/{RUN}_{extra}")


def plan_score(params: ParamReader, extra: str) -> EpisodesPlan:
    return EpisodesPlan(**few_shot.episode_settings(params, RUN))


def score(stage: Stage, plan: EpisodesPlan, extra: str) -> None:
    name = f"seeds/{RUN}_{extra}"
    write_json(f"metrics/{name}.json", few_shot.score_run(stage, plan, name))
