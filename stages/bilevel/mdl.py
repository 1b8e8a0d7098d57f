"""One model for all seen domains (equation 6), tested as it is and with 2L-Meta's adaptation."""

from shiftshot.bilevel.settings import Shared
from shiftshot.pipeline.params import ParamReader
from shiftshot.pipeline.stage import Stage
from shiftshot.studies.bilevel import recipes as bilevel


def plan_fit(params: ParamReader) -> bilevel.FitPlan:
    seeds = params.param("bilevel", Shared).seeds
    return bilevel.plan_fit(params, {"mdl": bilevel.joint_run(params)}, seeds)


def fit(stage: Stage, plan: bilevel.FitPlan) -> None:
    bilevel.fit_run(stage, plan, "mdl")


def plan_score(params: ParamReader) -> bilevel.ScorePlan:
    return bilevel.plan_score(params, adapts=True)


def score(stage: Stage, plan: bilevel.ScorePlan) -> None:
    bilevel.score_run(stage, plan, "mdl", adapted_row="mdl_adapted")
