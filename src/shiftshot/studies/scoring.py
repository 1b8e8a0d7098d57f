"""What all stages that score a run have in common."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from shiftshot.common.files import read_json
from shiftshot.common.hardware import Hardware
from shiftshot.pipeline.params import ParamReader
from shiftshot.pipeline.stage import Stage
from shiftshot.pipeline.stamps import Plan
from shiftshot.report.seeds import combine
from shiftshot.studies.training import model_file, read_hardware, records_file

Result = dict[str, Any]


class ScoringPlan(Plan):
    profile: str  # Only to label the result.
    hardware: Hardware


def scoring_settings(params: ParamReader) -> dict[str, Any]:
    """Scoring is in float32 and is not compiled, whatever training is."""
    hardware = read_hardware(params).model_copy(update={"precision": "float32", "compile": False})
    return {"profile": params.param("profile", str), "hardware": hardware}


def score_seeds(
    stage: Stage, plan: ScoringPlan, run: str, score: Callable[[Path], Result]
) -> Result:
    """Call `score(model file)` for each seed that `run` was trained with, and combine them."""
    records = read_json(stage.input(records_file(run)))
    return combine(
        [
            {"profile": plan.profile} | record | score(stage.input(model_file(run, repeat)))
            for repeat, record in enumerate(records)
        ]
    )
