"""Check params.yaml. Every stage waits for this one, whose output never changes."""

from shiftshot.common.files import write_text
from shiftshot.pipeline.schema import check_params
from shiftshot.pipeline.stage import PARAMS, Stage, read_params


def main(stage: Stage) -> None:
    check_params(read_params(stage.input(PARAMS)))
    write_text("data/params.ok", "params.yaml passed its check.\n")
