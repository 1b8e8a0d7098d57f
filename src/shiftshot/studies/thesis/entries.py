"""The groups under `runs` in params.yaml, and their entries. Each group is a stage of dvc.yaml."""

from typing import Annotated, Any, Literal

from pydantic import Field, PositiveFloat, PositiveInt

from shiftshot.common.config import Config
from shiftshot.methods.base import method_class
from shiftshot.nn.norms import NormName
from shiftshot.nn.trunk import Trunk
from shiftshot.pipeline.params import ParamReader
from shiftshot.studies.thesis.embeddings import SCRATCH
from shiftshot.studies.training import Domains

# A share of the profile's images, or the name of one of its `shares`.
Budget = Annotated[float, Field(gt=0, le=1000)] | Literal["short", "brief"]
SeedCount = Annotated[int, Field(ge=1, le=100)]


class Shares(Config):
    """The budgets of studies that have no table in the thesis."""

    short: PositiveFloat = 0.5
    brief: PositiveFloat = 0.15

    def of(self, budget: Budget, images: int) -> int:
        share = getattr(self, budget) if isinstance(budget, str) else budget
        return max(1, round(images * share))


class MetaChanges(Config):
    """How some runs depart from the profile's `meta`."""

    total_images: PositiveInt | None = None
    least_tasks: PositiveInt = 1  # In a step. If `meta` has fewer, its ways are shared out.
    filter_factor: PositiveFloat | None = None


class LargeBudget(MetaChanges):
    trunk: Trunk


class Repeatable(Config):
    seeds: SeedCount = 1  # Trained with `seed`, `seed + 1` and so on.
    settings: dict[str, Any] = {}


class Run(Repeatable):
    """A few-shot method, trained and scored."""

    method: str = "leo"
    embedding: str = SCRATCH
    bn: NormName = "task_specific"
    frozen: bool | None = None  # By default a pre-trained embedding is, if the method allows.
    domains: Domains = "train"
    budget: Budget = 1.0
    turned: bool | None = None  # By default, as the profile says.
    large: bool = False  # With the profile's `large` trunk and images.
    least_tasks: PositiveInt = 1  # As in MetaChanges.
    # The most times that its training may be doubled, while validation still rises.
    doublings: int = Field(default=0, ge=0, le=10)

    def is_frozen(self) -> bool:
        if self.frozen is not None:
            return self.frozen
        return self.embedding != SCRATCH and not method_class(self.method).trains_embedder


class ProposalRun(Run):
    unadapted: dict[str, Any]  # The settings that turn its adaptation off, in evaluation.


class PretrainingRun(Repeatable):
    domains: Domains = "train"
    budget: Budget = 1.0


class DivaRun(PretrainingRun):
    original: bool = False  # With the settings of DIVA's own paper, `pretraining.original_diva`.


class RefinementRun(Repeatable):
    refines: str  # A DIVA.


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
    meta: MetaChanges = MetaChanges()  # Not for the runs at the baseline's budget.


class Choice(Config):
    """Another setting of something that the thesis leaves open, under which claims are judged."""

    text: str
    # For each run that a claim names, the one that stands in for it. `RUN.PART` takes the scores
    # from that part of the run's result.
    runs: dict[str, str]
    original_diva: bool = False


EXPERIMENT = "experiment"
# dvc.yaml can name an embedding's file only where every entry has one.
GROUPS_FROM_SCRATCH = ("train", "extend", "vary", "propose")
GROUPS_ON_EMBEDDINGS = ("reuse", "inform")
FEW_SHOT_GROUPS = (*GROUPS_FROM_SCRATCH, *GROUPS_ON_EMBEDDINGS)


def scored_runs(params: ParamReader) -> list[str]:
    """The runs that get an accuracy in metrics/runs/, your `experiment` first."""
    groups = (*FEW_SHOT_GROUPS, "robust", "classifier", "diva", "conv", "mine")
    return [EXPERIMENT, *(name for g in groups for name in params.param(f"runs.{g}", dict))]
