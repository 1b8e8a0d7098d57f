"""Write the report, as HTML, Markdown and LaTeX tables."""

from pathlib import Path

from shiftshot.common.files import read_json, write_text
from shiftshot.pipeline.params import ParamReader
from shiftshot.pipeline.stage import Stage
from shiftshot.pipeline.stamps import Plan, carried_list
from shiftshot.report.document import carried_over, to_html, to_latex, to_markdown
from shiftshot.report.rule import REFERENCES
from shiftshot.report.style import save
from shiftshot.studies.results import reader
from shiftshot.studies.thesis.report.document import scope, thesis_report
from shiftshot.studies.thesis.report.overview import cells_figure, claims_figure
from shiftshot.studies.thesis.report.own_runs import own_runs

DRAWN_HERE = {"cells": cells_figure, "claims": claims_figure}


class ReportPlan(Plan):
    own_runs: tuple[str, ...]


def plan(params: ParamReader) -> ReportPlan:
    return ReportPlan(own_runs=tuple(own_runs(params)))


def main(stage: Stage, chosen: ReportPlan) -> None:
    def picture(name: str) -> Path:
        path = Path(f"plots/{name}.png")
        return path if name in DRAWN_HERE else stage.input(path)

    read = reader(stage, lenders=REFERENCES)
    for name, draw in DRAWN_HERE.items():
        save(draw(read), picture(name))
    blocks = thesis_report(read, picture, chosen.own_runs)
    blocks += carried_over(read_json(stage.input(carried_list("thesis"))))
    write_text("plots/report.html", to_html(blocks))
    write_text("plots/tables.tex", to_latex(blocks, scope(read)))
    write_text("docs/results.md", to_markdown(blocks, Path("docs")))
