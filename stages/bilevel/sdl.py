"""One model for each seen domain (equation 5)."""

from shiftshot.bilevel.settings import Profile
from shiftshot.pipeline.params import ParamReader
from shiftshot.pipeline.stage import Stage
from shiftshot.studies.bilevel import recipes as bilevel


def plan_fit(params: ParamReader) -> bilevel.FitPlan:
    runs = {
        f"sdl/{name}": bilevel.ModelRun(batches={name: schedule.batch}, schedule=schedule)
        for name, schedule in params.profile("bilevel", Profile).seen.items()
    }
    return bilevel.plan_fit(params, runs)


def fit(stage: Stage, plan: bilevel.FitPlan) -> None:
    for name in plan.runs:
        bilevel.fit_run(stage, plan, name)


def plan_score(params: ParamReader) -> bilevel.ScorePlan:
    return bilevel.plan_score(params, adapts=False)


def score(stage: Stage, plan: bilevel.ScorePlan) -> None:
    for name in plan.collection.seen:
        bilevel.score_run(stage, plan, f"sdl/{name}")
