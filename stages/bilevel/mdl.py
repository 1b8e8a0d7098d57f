"""One model for all seen domains (equation 6), tested as it is and with 2L-Meta's adaptation."""

from shiftshot.bilevel.models import MultiDomain
from shiftshot.bilevel.settings import Adaptation
from shiftshot.bilevel.study import Study
from shiftshot.pipeline.stage import Stage


def main(stage: Stage) -> None:
    study = Study(stage)
    candidates = study.candidates("mdl", MultiDomain)
    study.finish("mdl", candidates)
    study.finish("mdl_adapted", candidates, stage.param("bilevel.adaptation", Adaptation))
