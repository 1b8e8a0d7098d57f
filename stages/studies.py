"""Gather the experiments that have no table in the thesis."""

from shiftshot.common.files import write_json
from shiftshot.pipeline.stage import Stage
from shiftshot.report.rule import REFERENCES
from shiftshot.studies.results import reader
from shiftshot.studies.thesis.report.studies import STUDIES


def main(stage: Stage) -> None:
    for name, gather in STUDIES.items():
        write_json(f"metrics/studies/{name}.json", gather(reader(stage, "runs", REFERENCES)))
