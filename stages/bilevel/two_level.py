"""2L-Meta, or one of its variants at the learning rate that 2L-Meta chose."""

from functools import partial

from shiftshot.bilevel.models import TwoLevelMeta
from shiftshot.bilevel.settings import Adaptation, Subspace, Variant
from shiftshot.bilevel.study import Study
from shiftshot.pipeline.results import reader
from shiftshot.pipeline.stage import Stage


def main(stage: Stage, variant: str | None = None) -> None:
    study, settings = Study(stage), stage.param("bilevel.subspace", Subspace)
    if variant:
        changes = stage.param(f"bilevel.variants.{variant}", Variant).model_dump(exclude_none=True)
        make = partial(TwoLevelMeta, settings=settings.model_copy(update=changes))
        candidates = [
            study.train_jointly(variant, make, reader(stage, "bilevel/runs")("2l_meta")["rate"])
        ]
    else:
        candidates = study.candidates("2l_meta", partial(TwoLevelMeta, settings=settings))
    study.finish(variant or "2l_meta", candidates, stage.param("bilevel.adaptation", Adaptation))
