"""Train `robust` or a variant. An ablation never sees a test class or a test domain."""

from typing import Any

from shiftshot.data.episodes import TaskShape
from shiftshot.methods.base import FewShotModel, build
from shiftshot.pipeline.jobs import open_benchmark, write_run
from shiftshot.pipeline.meta_training import MetaTraining, Run
from shiftshot.pipeline.robust_runs import RobustBudget, RobustRun
from shiftshot.pipeline.stage import Stage
from shiftshot.training.evaluation import evaluate_split

DEVELOPMENT_QUERIES = 5


def main(stage: Stage, name: str, group: str = "robust") -> None:
    entry = stage.param(f"runs.{group}.{name}", RobustRun)
    budget = stage.profile("robust", RobustBudget)
    run = MetaTraining(
        stage,
        name,
        Run(method="robust", settings=entry.settings),
        trunk=budget.trunk if entry.trunk == "robust" else None,
        total_images=getattr(budget.total_images, entry.budget),
    )
    shifts, store = open_benchmark(stage, "shifts")
    model, protocol = run.train().model, run.protocol
    shape = TaskShape(
        way=protocol.way, shot=protocol.shot, queries=min(protocol.queries, DEVELOPMENT_QUERIES)
    )

    def develop(model: FewShotModel[Any]) -> dict[str, Any]:
        return evaluate_split(
            model, shifts, store, shape, "val", max(2, protocol.episodes // 2), ("development",)
        )

    def with_settings(settings: dict[str, Any]) -> FewShotModel[Any]:
        variant = build(model.spec.model_copy(update={"settings": model.spec.settings | settings}))
        variant.load_state_dict(model.state_dict())
        return variant.to(store.device).eval()

    rescored = {
        label: develop(with_settings(settings)) for label, settings in entry.rescore.items()
    }
    scores = {"development": develop(model), "rescored": rescored}
    if group == "ablate":
        write_run(name, run.describe() | scores, run.curve, folder="ablations")
    else:
        run.write(run.evaluate() | scores)
