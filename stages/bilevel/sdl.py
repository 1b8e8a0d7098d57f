"""One model for each seen domain (equation 5), at the best of the same rate factors as MDL."""

from shiftshot.bilevel.models import MultiDomain
from shiftshot.bilevel.study import Study
from shiftshot.pipeline.stage import Stage


def main(stage: Stage) -> None:
    study = Study(stage)
    for name, schedule in study.profile.seen.items():
        batches = {name: schedule.batch}
        candidates = [
            study.train(f"{name}-{rate:g}", MultiDomain, batches, schedule.at(rate))
            for rate in study.rates(schedule)
        ]
        study.finish(f"sdl/{name}", candidates)
