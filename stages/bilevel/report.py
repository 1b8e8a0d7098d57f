"""The second pipeline's tables and report."""

from pathlib import Path

from shiftshot.bilevel.report import document, gather, metrics
from shiftshot.bilevel.settings import Profile, Shared
from shiftshot.common.files import write_json, write_text
from shiftshot.pipeline.results import reader
from shiftshot.pipeline.stage import Stage
from shiftshot.report.document import to_html, to_latex, to_markdown


def main(stage: Stage) -> None:
    profile = stage.profile("bilevel", Profile)
    tables = gather(reader(stage, "bilevel/runs"), profile, stage.param("bilevel", Shared))
    for name, rows in tables.items():
        write_json(f"metrics/bilevel/{name}.json", metrics(name, rows))
    blocks = document(tables, reader(stage, "bilevel")("domains"), profile)
    write_text("plots/bilevel/report.html", to_html(blocks))
    write_text("plots/bilevel/tables.tex", to_latex(blocks, f"Data: {profile.folder}."))
    write_text("docs/bilevel_results.md", to_markdown(blocks, Path("docs")))
