"""The benchmark's summary, tables and picture."""

from pathlib import Path

from shiftshot.common.files import read_json, write_json, write_text
from shiftshot.pipeline.params import ParamReader
from shiftshot.pipeline.stage import Stage
from shiftshot.pipeline.stamps import Plan, carried_list
from shiftshot.report.document import carried_over, to_latex, to_markdown
from shiftshot.report.style import save
from shiftshot.studies.results import reader
from shiftshot.studies.transfer.document import document, scope
from shiftshot.studies.transfer.figure import gains_figure
from shiftshot.studies.transfer.frame import tidy
from shiftshot.studies.transfer.results import read_grid
from shiftshot.studies.transfer.settings import Settings, read_settings

PICTURE = Path("plots/transfer/gains.png")


class ReportPlan(Plan):
    settings: Settings


def plan(params: ParamReader) -> ReportPlan:
    return ReportPlan(settings=read_settings().model_copy(update={"profiles": {}}))


def main(stage: Stage, chosen: ReportPlan) -> None:
    grid = read_grid(chosen.settings, lambda path: read_json(stage.input(path)))
    within = tidy(grid, chosen.settings.protocol.seed).query(
        "role == 'target' and condition == 'within' and head not in @grid.patched"
    )
    headline = within[within.encoder == grid.encoders[0]].pivot_table(
        "accuracy", "head", "shots", sort=False
    )
    write_json("metrics/transfer/targets.json", headline.add_prefix("shot").to_dict("index"))
    accuracies = grid.table("accuracy")
    write_json("metrics/transfer/summary.json", accuracies.pop("within"))
    write_json("metrics/transfer/conditions.json", accuracies)
    write_json("metrics/transfer/intervals.json", grid.table("ci95"))
    save(gains_figure(grid), PICTURE)
    read = reader(stage, "transfer/inspection")
    blocks = document(grid, PICTURE, {name: read(name) for name in chosen.settings.inspection})
    blocks += carried_over(read_json(stage.input(carried_list("transfer"))))
    write_text("plots/transfer/tables.tex", to_latex(blocks, scope(grid)))
    write_text("docs/benchmark_results.md", to_markdown(blocks, Path("docs")))
