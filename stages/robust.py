"""Score `robust` or a variant. An ablation never sees a test class or a test domain."""

from pathlib import Path
from typing import Any

from shiftshot.common.files import write_json
from shiftshot.data.episodes import TaskShape
from shiftshot.methods.base import FewShotModel, load_model
from shiftshot.pipeline.params import ParamReader
from shiftshot.pipeline.stage import Stage
from shiftshot.report.cells import Result
from shiftshot.report.seeds import combine
from shiftshot.studies.scoring import score_seeds
from shiftshot.studies.thesis import few_shot
from shiftshot.studies.thesis.few_shot import EpisodesPlan, episode_settings
from shiftshot.studies.thesis.repeats import write_results
from shiftshot.studies.training import model_file, open_data
from shiftshot.training.evaluation import evaluate_split

DEVELOPMENT_QUERIES = 5
NO_VIEWS = {"view_angles": [], "orientations": 1}


class DevelopmentPlan(few_shot.EpisodesPlan):
    rescore: dict[str, dict[str, Any]]


def plan_score(params: ParamReader, name: str) -> DevelopmentPlan:
    rescore = few_shot.robust_entry(params, name).rescore
    return DevelopmentPlan(**few_shot.episode_settings(params, name), rescore=rescore)


plan_ablation = plan_score


def score(stage: Stage, plan: DevelopmentPlan, name: str) -> None:
    benchmark, images = open_data(stage, plan.hardware, "benchmark")

    def finished(file: Path) -> Result:
        model, protocol = load_model(file), plan.protocol
        tested = few_shot.score_model(model, benchmark, images, protocol)
        settings = model.settings
        if settings.orientations > 1 or (settings.matching and settings.view_angles):
            plain = few_shot.with_settings(model, settings=model.spec.settings | NO_VIEWS)
            found = evaluate_split(
                plain.to(images.device), benchmark, images, protocol, "test", protocol.episodes
            )
            tested["without_views"] = {key: found[key] for key in ("train_domains", "test_domains")}
        return tested | _develop(stage, plan, file)

    write_results(stage, name, score_seeds(stage, plan, name, finished))


def ablation(stage: Stage, plan: DevelopmentPlan, name: str) -> None:
    result = score_seeds(stage, plan, name, lambda file: _develop(stage, plan, file))
    write_json(f"metrics/{name}.json", combine(result))


def _develop(stage: Stage, plan: DevelopmentPlan, file: Path) -> Result:
    """Accuracy on validation classes under the development shifts."""
    shifts, store = open_data(stage, plan.hardware, "shifts")
    protocol, model = plan.protocol, load_model(file)
    queries, episodes = min(protocol.queries, DEVELOPMENT_QUERIES), max(2, protocol.episodes // 2)
    shape = TaskShape(way=protocol.way, shot=protocol.shot, queries=queries)

    def measure(variant: FewShotModel[Any]) -> Result:
        return evaluate_split(
            variant.to(store.device), shifts, store, shape, "val", episodes, ("development",)
        )

    rescored = {
        label: measure(few_shot.with_settings(model, settings=model.spec.settings | settings))
        for label, settings in plan.rescore.items()
    }
    return {"development": measure(model), "rescored": rescored}


def plan_held_out(params: ParamReader, run: str) -> EpisodesPlan:
    return EpisodesPlan(**episode_settings(params, run))


def held_out(stage: Stage, chosen: EpisodesPlan, run: str) -> None:
    """Score a finished model on the shifts that nothing was chosen on."""
    shifts, store = open_data(stage, chosen.hardware, "shifts")
    model, protocol = load_model(stage.input(model_file(run))).to(store.device), chosen.protocol
    found = evaluate_split(model, shifts, store, protocol, "test", protocol.episodes, ("held_out",))
    write_json(f"metrics/held_out/{run}.json", found)
