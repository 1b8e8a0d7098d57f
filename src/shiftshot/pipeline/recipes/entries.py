"""The entries under `runs` in params.yaml."""

import re
from typing import Annotated, Any, Literal

from pydantic import Field, PositiveFloat, PositiveInt

from shiftshot.common.config import Config
from shiftshot.common.errors import InputError
from shiftshot.methods.base import method_class
from shiftshot.nn.embedder import Trunk
from shiftshot.nn.norms import NormName
from shiftshot.pipeline.embeddings import SCRATCH


class MissingRunError(InputError):
    """A stage is about a run that params.yaml no longer has. The other stages can still run."""


def check_run_name(group: str, name: str) -> None:
    """A name becomes a file name and a shell word."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", name):
        raise InputError(
            f"{group}: {name!r} cannot name a run; use 1 to 64 of the characters A-Z, a-z, 0-9, "
            "_ and -, starting with a letter or a digit"
        )


Domains = Literal["train", "first", "all"]  # `all` makes an oracle.
# A share of the profile's images, or the name of one of its `shares`.
Budget = Annotated[float, Field(gt=0, le=1000)] | Literal["short", "brief"]
SeedCount = Annotated[int, Field(ge=1, le=100)]


class Shares(Config):
    """The budgets of studies that have no table in the thesis."""

    short: PositiveFloat = 0.5
    brief: PositiveFloat = 0.15

    def of(self, budget: Budget, images: int) -> int:
        return max(
            1, round(images * (getattr(self, budget) if isinstance(budget, str) else budget))
        )


class Repeatable(Config):
    seeds: SeedCount = 1  # Trained with `seed`, `seed + 1` and so on.
    settings: dict[str, Any] = {}


class Run(Repeatable):
    """A few-shot method, trained and scored."""

    method: str = "leo"
    builds_on: str | None = None  # Accepted, and not needed.
    embedding: str = SCRATCH
    bn: NormName = "task_specific"
    frozen: bool | None = None  # By default a pre-trained embedding is, if the method allows.
    domains: Domains = "train"
    budget: Budget = 1.0
    turned: bool | None = None  # By default, as the profile says.

    def is_frozen(self) -> bool:
        if self.frozen is not None:
            return self.frozen
        return self.embedding != SCRATCH and not method_class(self.method).trains_embedder


class PretrainingRun(Repeatable):
    domains: Domains = "train"
    budget: Budget = 1.0


class RefinementRun(Repeatable):
    refines: Literal["diva", "diva_conv"]


class RobustRun(Repeatable):
    budget: Literal["final", "baseline", "ablation"] = "ablation"
    trunk: Literal["robust", "baseline"] = "robust"
    # Settings that act only in evaluation, each tried on this run's own weights.
    rescore: dict[str, dict[str, Any]] = {}


class RobustImages(Config):
    final: PositiveInt
    baseline: PositiveInt
    ablation: PositiveInt


class RobustBudget(Config):
    trunk: Trunk
    total_images: RobustImages
