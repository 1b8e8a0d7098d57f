"""One model for each seen domain (equation 5)."""

from shiftshot.bilevel.models import MultiDomain
from shiftshot.bilevel.study import Study
from shiftshot.pipeline.stage import Stage


def main(stage: Stage) -> None:
    study = Study(stage)
    for name, schedule in study.profile.seen.items():
        study.finish(
            f"sdl/{name}", [study.train(name, MultiDomain, {name: schedule.batch}, schedule)]
        )
