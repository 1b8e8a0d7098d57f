"""Gather the results of `robust`, and draw them."""

from shiftshot.common.files import write_json
from shiftshot.pipeline.results import reader
from shiftshot.pipeline.stage import Stage
from shiftshot.report.beyond import gather, part, per_domain_figure
from shiftshot.report.style import save


def main(stage: Stage) -> None:
    rows = gather(reader(stage), stage.param("runs.ablate", dict))
    write_json("metrics/beyond.json", part(rows, "accuracy"))
    write_json("metrics/intervals/beyond.json", part(rows, "ci95"))
    save(per_domain_figure(reader(stage)), "plots/beyond.png")
