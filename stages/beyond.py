"""Gather the results of `robust`, and draw them."""

from shiftshot.common.files import write_json
from shiftshot.pipeline.params import ParamReader
from shiftshot.pipeline.stage import Stage
from shiftshot.pipeline.stamps import Plan
from shiftshot.report.style import save
from shiftshot.studies.results import reader
from shiftshot.studies.thesis.report.beyond import gather, part, per_domain_figure
from shiftshot.studies.thesis.report.tables import BEYOND


class BeyondPlan(Plan):
    ablations: tuple[str, ...]


def plan(params: ParamReader) -> BeyondPlan:
    return BeyondPlan(ablations=tuple(params.param("runs.ablate", dict)))


def main(stage: Stage, chosen: BeyondPlan) -> None:
    read = reader(stage, lenders=BEYOND)
    rows = gather(read, chosen.ablations)
    write_json("metrics/beyond.json", part(rows, "accuracy"))
    write_json("metrics/intervals/beyond.json", part(rows, "ci95"))
    save(per_domain_figure(read), "plots/beyond.png")
