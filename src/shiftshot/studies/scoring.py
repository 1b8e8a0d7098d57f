"""What all stages that score a run have in common."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from shiftshot.common.files import read_json
from shiftshot.common.hardware import Hardware
from shiftshot.pipeline.params import ParamReader
from shiftshot.pipeline.stage import Stage
from shiftshot.pipeline.stamps import Plan
from shiftshot.report.cells import Result
from shiftshot.studies.training import Record, model_file, read_hardware, records_file


class ScoringPlan(Plan):
    profile: str  # Only to label the result.
    hardware: Hardware


def scoring_settings(params: ParamReader) -> dict[str, Any]:
    """Scoring is in float32 and is not compiled, whatever training is."""
    hardware = read_hardware(params).model_copy(update={"precision": "float32", "compile": False})
    return {"profile": params.param("profile", str), "hardware": hardware}


def score_seeds(
    stage: Stage, plan: ScoringPlan, run: str, score: Callable[[Path], Result]
) -> list[Result]:
    """Call `score(model file)` for each seed that `run` was trained with."""
    return [
        {"profile": plan.profile} | record | score(file) for record, file in trained(stage, run)
    ]


def trained(stage: Stage, run: str) -> list[tuple[Record, Path]]:
    """The training record and the model's file of each of a run's seeds."""
    records = read_json(stage.input(records_file(run)))
    return [(record, stage.input(model_file(run, n))) for n, record in enumerate(records)]
