"""The user's own run, chosen by `method`, `embedding` and `bn`."""

from shiftshot.common.config import parse
from shiftshot.common.files import write_json
from shiftshot.pipeline.meta_training import MetaTraining, Run
from shiftshot.pipeline.stage import Stage


def main(stage: Stage) -> None:
    choice = parse(Run, {key: stage.param(key, str) for key in ("method", "embedding", "bn")})
    run = MetaTraining(stage, "experiment", choice).train()
    result = run.evaluate()
    run.write(result)
    columns = ("train_domains", "test_domains")
    write_json(
        "metrics/experiment.json", {column: result[column]["accuracy"] for column in columns}
    )
