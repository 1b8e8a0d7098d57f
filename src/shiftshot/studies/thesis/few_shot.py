"""Planning, training and scoring a few-shot run."""

from pathlib import Path
from typing import Any

from shiftshot.common.config import parse
from shiftshot.common.seeds import derive_seed
from shiftshot.data.benchmark import Benchmark
from shiftshot.data.episodes import ImageStore, validation_episodes
from shiftshot.methods.base import FewShotModel, Spec, build, lineage, load_model, method_class
from shiftshot.nn.norms import NormName
from shiftshot.nn.trunk import Trunk
from shiftshot.pipeline.params import ParamReader
from shiftshot.pipeline.stage import Stage
from shiftshot.pipeline.stamps import MissingRunError, as_json
from shiftshot.report.cells import Result
from shiftshot.studies import training
from shiftshot.studies.scoring import ScoringPlan, score_seeds, scoring_settings
from shiftshot.studies.thesis.embeddings import SCRATCH, Embedding
from shiftshot.studies.thesis.entries import (
    EXPERIMENT,
    FEW_SHOT_GROUPS,
    LargeBudget,
    MetaChanges,
    ProposalRun,
    RobustBudget,
    RobustRun,
    Run,
    Shares,
)
from shiftshot.studies.thesis.repeats import original, seeds_of
from shiftshot.studies.training import Record, TrainingPlan
from shiftshot.training.evaluation import Protocol, evaluate
from shiftshot.training.loop import Curve, seeded
from shiftshot.training.meta import MetaBudget, mean_accuracy, meta_train, store_for

LEAST_GAIN = 0.01  # In validation accuracy, for which a run's training is doubled again.
DECIDING_EPISODES = 10  # In each training domain, on which that gain is measured.


class MetaPlan(TrainingPlan):
    method: str
    settings: dict[str, Any]
    embedding: str
    trunk: Trunk | None  # None if the embedding brings it.
    bn: NormName
    frozen: bool
    budget: MetaBudget
    doublings: int = 0
    is_repeat: bool = False  # Each seed then starts from a repeat of its embedding's pre-training.


class EpisodesPlan(ScoringPlan):
    protocol: Protocol


def find_run(params: ParamReader, name: str) -> Run:
    """The entry of that name, in whichever group it is."""
    if name == EXPERIMENT:
        chosen = {key: params.param(key, str) for key in ("method", "embedding", "bn")}
        return parse(Run, chosen | {"seeds": params.param("seeds", int, 1)})
    groups = {n: g for g in FEW_SHOT_GROUPS for n in params.param(f"runs.{g}", dict, {})}
    if name not in groups:
        raise MissingRunError(f"runs: this stage needs a run named {name}")
    kind = ProposalRun if groups[name] == "propose" else Run
    return params.param(f"runs.{groups[name]}.{name}", kind)


def plan_named(params: ParamReader, name: str) -> MetaPlan:
    """The plan of any few-shot run. An ablation of `robust` is named `ablations/NAME`."""
    if name != original(name):
        plan = plan_named(params, original(name))
        seeds = seeds_of(params, name, len(plan.seeds))
        return plan.model_copy(update={"seeds": seeds, "is_repeat": True})
    if name.startswith("ablations/") or name in params.param("runs.robust", dict):
        entry, budget = robust_entry(params, name), params.profile("robust", RobustBudget)
        images = {"total_images": getattr(budget.total_images, entry.budget)}
        own = MetaChanges() if entry.budget == "baseline" else budget.meta
        return plan_run(
            params,
            Run(method="robust", settings=entry.settings, seeds=entry.seeds),
            trunk=budget.trunk if entry.trunk == "robust" else None,
            changes=own.model_copy(update=images),
        )
    return plan_run(params, find_run(params, name))


def robust_entry(params: ParamReader, name: str) -> RobustRun:
    folder, _, key = name.rpartition("/")
    return params.param(f"runs.{'ablate' if folder else 'robust'}.{key}", RobustRun)


def plan_run(
    params: ParamReader,
    run: Run,
    *,
    trunk: Trunk | None = None,
    changes: MetaChanges | None = None,
) -> MetaPlan:
    """By default, with the profile's `trunk`, and no `changes` to its `meta`."""
    if run.large:
        large = params.profile("large", LargeBudget)
        trunk, changes = large.trunk, large
    if run.is_frozen():
        changes = params.profile("head", MetaChanges, {})
    trunk = trunk or params.profile("trunk", Trunk)
    return MetaPlan(
        **training.common_settings(params, training.read_seeds(params, run.seeds)),
        imports=(method_class(run.method).__module__, *training.trunk_imports(trunk)),
        domains=run.domains,
        method=run.method,
        settings=method_settings(params, run.method, run.settings),
        embedding=run.embedding,
        trunk=trunk if run.embedding == SCRATCH else None,
        bn=run.bn,
        frozen=run.is_frozen(),
        budget=_budget(params, run, changes or MetaChanges()),
        doublings=run.doublings,
    )


def _budget(params: ParamReader, run: Run, changes: MetaChanges) -> MetaBudget:
    whole = params.profile("meta", MetaBudget)
    images = changes.total_images or whole.total_images
    tasks = max(whole.tasks, run.least_tasks, changes.least_tasks)
    own = {
        "total_images": params.profile("shares", Shares, {}).of(run.budget, images),
        "filter_factor": changes.filter_factor or whole.filter_factor,
        "turned": whole.turned if run.turned is None else run.turned,
        "tasks": tasks,
        "way": max(2, whole.way * whole.tasks // tasks),
    }
    return whole.model_copy(update=own)


def method_settings(params: ParamReader, method: str, own: dict[str, Any]) -> dict[str, Any]:
    """A method's settings: those of the methods that it builds on, its entry's, then `own`."""
    entries = [params.param(f"methods.{name}", dict) for name in lineage(method)]
    merged = {key: value for entry in (*entries, own) for key, value in entry.items()}
    return as_json(parse(method_class(method).Settings, merged, f"methods.{method}"))


def imports_of(params: ParamReader, *runs: str) -> tuple[str, ...]:
    """What opening these runs' models imports by name."""
    return tuple(sorted({module for run in runs for module in plan_named(params, run).imports}))


def episode_settings(params: ParamReader, *runs: str) -> dict[str, Any]:
    """The fields of an EpisodesPlan."""
    protocol = params.profile("evaluation", Protocol)
    return scoring_settings(params) | {"protocol": protocol, "imports": imports_of(params, *runs)}


class Learner:
    """The model of one plan and seed, with its data, ready to `fit`."""

    def __init__(self, stage: Stage, plan: MetaPlan, seed: int) -> None:
        self.stage, self.plan, self.seed = stage, plan, seed
        self.benchmark, images = training.open_data(stage, plan.hardware, plan.data)
        self.domains = plan.training_domains(self.benchmark)
        self.curve: Curve = []
        self.images = 0  # That it has been trained on.
        self.embedding = Embedding.scratch()
        if plan.embedding != SCRATCH:
            repeat = plan.seeds.index(seed) if plan.is_repeat else None
            self.embedding = Embedding.read(stage.input(Embedding.path(plan.embedding, repeat)))
        trunk = self.embedding.spec.trunk or plan.trunk
        assert trunk
        spec = Spec(
            method=plan.method,
            settings=plan.settings,
            trunk=trunk,
            bn=plan.bn,
            latent=self.embedding.spec.latent,
            domain_latent=self.embedding.spec.domain_latent,
            domain_trunk=self.embedding.spec.domain_trunk,
            **plan.spec_for(self.benchmark),
            content=self.benchmark.index.source.content,
            framing=self.benchmark.index.source.framing,
            turned=plan.budget.turned,
        )
        with seeded(seed, "weights"):
            self.model = build(spec)
        self.embedding.load_into(self.model, frozen=plan.frozen)
        self.store = store_for(self.model.to(images.device), images)

    def fit(self, name: str) -> None:
        self._train(name, self.plan.budget.total_images, self.seed)
        reached = self._validate() if self.plan.doublings else 0.0
        for doubling in range(self.plan.doublings):
            self._train(name, self.images, derive_seed(self.seed, "doubling", doubling))
            before, reached = reached, self._validate()
            if reached - before < LEAST_GAIN:
                break

    def _train(self, name: str, images: int, seed: int) -> None:
        """Train on from the weights as they are, with a whole schedule of rates."""
        plan, done = self.plan, self.curve[-1]["step"] if self.curve else 0
        curve = meta_train(
            self.model,
            self.benchmark,
            self.store,
            self.domains,
            plan.budget.model_copy(update={"total_images": images}),
            plan.rates,
            plan.validation.shape_for(self.benchmark),
            plan.job(self.stage, name, seed),
        )
        self.curve += [row | {"step": done + row["step"]} for row in curve]
        self.images += images

    def _validate(self) -> float:
        shape = self.plan.validation.shape_for(self.benchmark)
        episodes = validation_episodes(self.benchmark, shape, DECIDING_EPISODES)
        return mean_accuracy(self.model, self.store, episodes)

    def record(self) -> Record:
        origin = self.plan.provenance(self.benchmark, self.seed)
        return {
            "method": self.plan.method,
            "embedding": self.plan.embedding,
            "bn": self.model.own_norm or self.plan.bn,
            "frozen": self.plan.frozen,
            **origin,
            "oracle": origin["oracle"] or self.embedding.spec.oracle,
            "training_images": self.images,
            **({"planned_images": self.plan.budget.total_images} if self.plan.doublings else {}),
            **({"final_training": self.curve[-1]} if self.curve else {}),
        }


def fit_run(stage: Stage, plan: MetaPlan, name: str) -> None:
    def train(seed: int, file: Path) -> tuple[Record, Curve]:
        learner = Learner(stage, plan, seed)
        learner.fit(name)
        learner.model.save(file)
        return learner.record(), learner.curve

    if plan.embedding != SCRATCH:  # All inputs are declared first, since they key each checkpoint.
        for repeat in range(len(plan.seeds)) if plan.is_repeat else [None]:
            stage.input(Embedding.path(plan.embedding, repeat))
    training.train_seeds(name, plan.seeds, train)
    training.write_run_receipt(name)


def score_model(
    model: FewShotModel[Any], benchmark: Benchmark, images: ImageStore, protocol: Protocol
) -> Result:
    store = store_for(model.to(images.device), images)
    return model.summary() | evaluate(model, benchmark, store, protocol)


def score_run(stage: Stage, plan: EpisodesPlan, name: str) -> list[Result]:
    benchmark, images = training.open_data(stage, plan.hardware, "benchmark")
    return score_seeds(
        stage,
        plan,
        name,
        lambda file: score_model(load_model(file), benchmark, images, plan.protocol),
    )


def with_settings(model: FewShotModel[Any], **changes: Any) -> FewShotModel[Any]:
    """The same weights, with changes to the spec that act only in evaluation."""
    variant = build(model.spec.model_copy(update=changes))
    variant.load_state_dict(model.state_dict())
    return variant.eval().requires_grad_(False)
