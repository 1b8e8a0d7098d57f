"""2L-Meta, or one of its variants at the learning rate that 2L-Meta chose."""

from shiftshot.bilevel.settings import Shared
from shiftshot.pipeline.params import ParamReader
from shiftshot.pipeline.stage import Stage
from shiftshot.studies.bilevel import recipes as bilevel

MAIN = "2l_meta"


def plan_fit(params: ParamReader, name: str = MAIN) -> bilevel.FitPlan:
    shared = params.param("bilevel", Shared)
    changes = {} if name == MAIN else shared.variants[name].model_dump(exclude_none=True)
    run = bilevel.joint_run(params, shared.subspace.model_copy(update=changes))
    return bilevel.plan_fit(params, {name: run}, shared.seeds if name == MAIN else 1)


def fit(stage: Stage, plan: bilevel.FitPlan, name: str = MAIN) -> None:
    bilevel.fit_run(stage, plan, name, rate_of=None if name == MAIN else MAIN)


def plan_score(params: ParamReader, name: str = MAIN) -> bilevel.ScorePlan:
    return bilevel.plan_score(params, adapts=True)


def score(stage: Stage, plan: bilevel.ScorePlan, name: str = MAIN) -> None:
    bilevel.score_run(stage, plan, name)
