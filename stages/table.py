"""Gather one table, and its intervals, from the runs."""

from shiftshot.common.files import write_json
from shiftshot.pipeline.stage import Stage
from shiftshot.studies.results import reader
from shiftshot.studies.thesis.report.tables import ROWS, RUNS, build_table, only


def main(stage: Stage, name: str) -> None:
    table = build_table(name, reader(stage, "runs", [RUNS.get(row, row) for row in ROWS[name]]))
    write_json(f"metrics/{name}.json", only("accuracy", table))
    write_json(f"metrics/intervals/{name}.json", only("ci95", table))
