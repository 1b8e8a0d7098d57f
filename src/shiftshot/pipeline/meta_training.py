"""Training and scoring in one stage, for a script of your own that reads params as it goes."""

from typing import Any

from shiftshot.common.files import write_json
from shiftshot.nn.embedder import Trunk
from shiftshot.pipeline.recipes.entries import Run
from shiftshot.pipeline.recipes.few_shot import Learner, plan_run
from shiftshot.pipeline.recipes.training import model_file, write_curve
from shiftshot.pipeline.stage import Stage
from shiftshot.training.evaluation import Protocol, evaluate

__all__ = ["MetaTraining", "Run"]


class MetaTraining(Learner):
    """Builds a run's model; `train` it, then `evaluate` it or `write` it."""

    def __init__(
        self,
        stage: Stage,
        name: str,
        run: Run,
        *,
        seed: int | None = None,
        trunk: Trunk | None = None,
        total_images: int | None = None,
    ) -> None:
        plan = plan_run(stage, run, trunk=trunk, total_images=total_images)
        stage.uses(*plan.imports)
        super().__init__(stage, plan, plan.seeds[0] if seed is None else seed)
        self.name, self.run = name, run
        self.protocol = stage.profile("evaluation", Protocol)
        self.budget = plan.budget

    def train(self) -> "MetaTraining":
        self.plan = self.plan.model_copy(update={"budget": self.budget})
        self.fit(self.name)
        return self

    def describe(self) -> dict[str, Any]:
        return {"profile": self.stage.param("profile", str)} | self.record() | self.model.summary()

    def evaluate(self) -> dict[str, Any]:
        return self.describe() | evaluate(self.model, self.benchmark, self.store, self.protocol)

    def write(self, result: dict[str, Any]) -> None:
        self.model.save(model_file(self.name))
        write_json(f"metrics/runs/{self.name}.json", result)
        write_curve(self.name, self.curve)
