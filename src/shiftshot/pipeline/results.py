"""Reading `metrics/` from a stage."""

from collections.abc import Callable
from typing import Any

from shiftshot.common.files import read_json
from shiftshot.pipeline.stage import Stage


def reader(stage: Stage, folder: str = "") -> Callable[[str], Any]:
    """A function that reads `metrics/<folder>/<name>.json` by name."""
    return lambda name: read_json(stage.input(f"metrics/{folder}/{name}.json"))
