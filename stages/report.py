"""Write the report, as HTML, Markdown and LaTeX tables."""

from pathlib import Path

from shiftshot.common.files import write_text
from shiftshot.pipeline.results import reader
from shiftshot.pipeline.stage import Stage
from shiftshot.report.document import to_html, to_latex, to_markdown
from shiftshot.report.thesis import scope, thesis_report


def main(stage: Stage) -> None:
    read = reader(stage)
    blocks = thesis_report(read, lambda name: stage.input(f"plots/{name}.png"))
    write_text("plots/report.html", to_html(blocks))
    write_text("plots/tables.tex", to_latex(blocks, scope(read)))
    write_text("docs/results.md", to_markdown(blocks, Path("docs")))
