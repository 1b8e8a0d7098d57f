"""The params of the `robust` stages."""

from typing import Any, Literal

from pydantic import PositiveInt

from shiftshot.common.config import Config
from shiftshot.nn.embedder import Trunk


class RobustImages(Config):
    final: PositiveInt
    baseline: PositiveInt
    ablation: PositiveInt


class RobustBudget(Config):
    trunk: Trunk
    total_images: RobustImages


class RobustRun(Config):
    budget: Literal["final", "baseline", "ablation"] = "ablation"
    trunk: Literal["robust", "baseline"] = "robust"
    settings: dict[str, Any] = {}
    # Settings that act only in evaluation, each tried on this run's own weights.
    rescore: dict[str, dict[str, Any]] = {}
