"""The second pipeline's tables and report."""

from pathlib import Path

from shiftshot.bilevel.settings import Profile, Shared
from shiftshot.common.files import read_json, write_json, write_text
from shiftshot.pipeline.params import ParamReader
from shiftshot.pipeline.stage import Stage
from shiftshot.pipeline.stamps import Plan, carried_list
from shiftshot.report.document import carried_over, to_html, to_latex, to_markdown
from shiftshot.studies.bilevel.report import document, gather, metrics
from shiftshot.studies.results import reader


class ReportPlan(Plan):
    profile: Profile
    shared: Shared


def plan(params: ParamReader) -> ReportPlan:
    profile = params.profile("bilevel", Profile)
    return ReportPlan(profile=profile, shared=params.param("bilevel", Shared))


def main(stage: Stage, chosen: ReportPlan) -> None:
    profile = chosen.profile
    tables = gather(reader(stage, "bilevel/runs"), profile, chosen.shared)
    for name, rows in tables.items():
        write_json(f"metrics/bilevel/{name}.json", metrics(name, rows))
    blocks = document(tables, reader(stage, "bilevel")("domains"), profile)
    blocks += carried_over(read_json(stage.input(carried_list("bilevel"))))
    write_text("plots/bilevel/report.html", to_html(blocks))
    write_text("plots/bilevel/tables.tex", to_latex(blocks, f"Data: {profile.folder}."))
    write_text("docs/bilevel_results.md", to_markdown(blocks, Path("docs")))
