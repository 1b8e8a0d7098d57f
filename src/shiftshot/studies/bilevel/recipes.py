"""Planning, training and scoring the second pipeline's models."""

from functools import cache
from pathlib import Path
from typing import Any

from shiftshot.bilevel.models import MultiDomain, TwoLevelMeta
from shiftshot.bilevel.saving import load_model, save_model
from shiftshot.bilevel.settings import Adaptation, Collection, Profile, Schedule, Subspace
from shiftshot.common.config import Config
from shiftshot.common.files import read_json, write_json
from shiftshot.common.hardware import Hardware
from shiftshot.pipeline.params import ParamReader
from shiftshot.pipeline.stage import Stage
from shiftshot.pipeline.stamps import Plan
from shiftshot.report.cells import Result
from shiftshot.report.seeds import combine
from shiftshot.studies import training
from shiftshot.studies.bilevel.evaluation import accuracies, embed, summarise
from shiftshot.studies.bilevel.sources import open_domains
from shiftshot.studies.bilevel.training import Trained, mean_accuracy, train_model
from shiftshot.studies.scoring import ScoringPlan, score_seeds, scoring_settings
from shiftshot.training.loop import Curve, Job

DOMAINS = Path("metrics/bilevel/domains.json")
SEEN_DOMAINS = Path("metrics/bilevel/seen.json")  # Apart, so that an unseen one retrains nothing.


class ModelRun(Config):
    batches: dict[str, int]  # The images of each domain in a step.
    schedule: Schedule
    subspace: Subspace | None = None  # 2L-Meta's.


class FitPlan(Plan):
    seeds: tuple[int, ...]
    hardware: Hardware
    collection: Collection
    width: int
    rate_factors: tuple[float, ...]
    validation_episodes: int
    runs: dict[str, ModelRun]


class ScorePlan(ScoringPlan):
    collection: Collection
    episodes: int
    validation_episodes: int
    adaptation: Adaptation | None


def joint_run(params: ParamReader, subspace: Subspace | None = None) -> ModelRun:
    """One model for all seen domains: MDL, or with a `subspace` 2L-Meta."""
    profile = params.profile("bilevel", Profile)
    return ModelRun(batches=profile.joint_batches(), schedule=profile.joint, subspace=subspace)


def plan_fit(params: ParamReader, runs: dict[str, ModelRun], seeds: int = 1) -> FitPlan:
    profile = params.profile("bilevel", Profile)
    return FitPlan(
        seeds=training.read_seeds(params, seeds),
        hardware=training.read_hardware(params),
        collection=profile.collection().model_copy(update={"unseen": ()}),
        width=profile.width,
        rate_factors=profile.rate_factors,
        validation_episodes=profile.validation_episodes,
        runs=runs,
    )


def plan_score(params: ParamReader, *, adapts: bool) -> ScorePlan:
    profile = params.profile("bilevel", Profile)
    return ScorePlan(
        **scoring_settings(params),
        collection=profile.collection(),
        episodes=profile.episodes,
        validation_episodes=profile.validation_episodes,
        adaptation=params.param("bilevel.adaptation", Adaptation) if adapts else None,
    )


def fit_run(stage: Stage, plan: FitPlan, name: str, rate_of: str | None = None) -> None:
    """Choose a learning rate with the first seed, or take another run's. Then train every seed."""
    stage.input(SEEN_DOMAINS)
    plan.hardware.claim()
    run, domains = plan.runs[name], open_domains(plan.collection)
    rates = [run.schedule.rate * factor for factor in plan.rate_factors]
    if rate_of:
        rates = [read_json(stage.input(training.records_file(f"bilevel/{rate_of}")))[0]["rate"]]

    def make(classes: list[int]) -> MultiDomain:
        if run.subspace:
            return TwoLevelMeta(plan.width, classes, run.subspace)
        return MultiDomain(plan.width, classes)

    def train_at(rate: float, seed: int) -> Trained:
        label = f"{name}-{rate:g}"
        return train_model(
            make,
            [domains[domain] for domain in run.batches],
            list(run.batches.values()),
            run.schedule.at(rate),
            plan.validation_episodes,
            Job(label, seed, plan.hardware, checkpoint=stage.checkpoint(f"{label}-{seed}")),
        )

    candidates = [train_at(rate, plan.seeds[0]) for rate in rates]
    tried = {trained.schedule.rate: trained.validate() for trained in candidates}
    best = max(candidates, key=lambda trained: tried[trained.schedule.rate])

    def train(seed: int, file: Path) -> tuple[training.Record, Curve]:
        trained = best if seed == plan.seeds[0] else train_at(best.schedule.rate, seed)
        save_model(trained.model, plan.collection.size, file)
        record = {"seed": seed, "rate": best.schedule.rate, "trained_on": " ".join(run.batches)}
        tuning = [_tried(rate, 0.0, validation) for rate, validation in tried.items()]
        return record | {"tuning": tuning}, trained.curve

    training.train_seeds(f"bilevel/{name}", plan.seeds, train)


def score_run(stage: Stage, plan: ScorePlan, run: str, adapted_row: str | None = None) -> None:
    """Score each seed of `run`, at the adaptation rate that does best on validation classes.

    If that goes under `adapted_row`, the run's own row is scored without adaptation.
    """
    stage.input(DOMAINS)
    plan.hardware.claim()
    domains, seen = open_domains(plan.collection), plan.collection.seen
    first, *_ = read_json(stage.input(training.records_file(f"bilevel/{run}")))
    rows = {run: None} | {adapted_row or run: plan.adaptation}

    def tune(model: MultiDomain, adaptation: Adaptation | None) -> tuple[int, float, list[Result]]:
        if not adaptation:
            return 0, 0.0, []
        held = [embed(model, domains[name], "val", plan.validation_episodes) for name in seen]
        tried = {r: mean_accuracy(model, held, adaptation.steps, r) for r in adaptation.rates}
        records = [_tried(first["rate"], *entry) for entry in tried.items()]
        return adaptation.steps, max(tried, key=tried.__getitem__), records

    @cache  # The rows share a model's embeddings, which are nearly all of the cost.
    def score(file: Path) -> dict[str, Result]:
        model = load_model(file).model.to(plan.hardware.torch_device())
        tuned = {row: tune(model, adaptation) for row, adaptation in rows.items()}
        scores: dict[str, dict[str, list[float]]] = {row: {} for row in rows}
        for name, domain in domains.items():
            embedded = embed(model, domain, "test", plan.episodes)
            for row, (steps, rate, _) in tuned.items():
                scores[row][name] = accuracies(embedded, model.test_basis(), steps, rate)
        return {
            row: {"adaptation_rate": rate, "tuning": first["tuning"] + tried}
            | summarise(scores[row], seen)
            for row, (_, rate, tried) in tuned.items()
        }

    def score_row(row: str) -> Result:
        return combine(score_seeds(stage, plan, f"bilevel/{run}", lambda file: score(file)[row]))

    for row in rows:
        write_json(f"metrics/bilevel/runs/{row}.json", score_row(row))


def _tried(rate: float, adaptation_rate: float, validation: float) -> dict[str, Any]:
    return {"rate": rate, "adaptation_rate": adaptation_rate, "validation": validation}
