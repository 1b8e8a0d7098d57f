"""The steps of a meta-training stage."""

from typing import Any

from pydantic import PositiveFloat

from shiftshot.common.config import Config
from shiftshot.methods.base import Spec, build, lineage, method_class
from shiftshot.nn.embedder import Trunk
from shiftshot.nn.norms import NormName
from shiftshot.pipeline import jobs
from shiftshot.pipeline.embeddings import SCRATCH, Embedding
from shiftshot.pipeline.stage import Stage
from shiftshot.training.evaluation import Protocol, evaluate
from shiftshot.training.loop import Curve, seeded
from shiftshot.training.meta import MetaBudget, meta_train, store_for
from shiftshot.training.optimiser import Rates


class Run(Config):
    """An entry under `runs` in params.yaml."""

    method: str = "leo"
    builds_on: str | None = None  # Tells dvc.yaml of the other file that the method imports.
    embedding: str = SCRATCH
    bn: NormName = "task_specific"
    frozen: bool | None = None  # By default a pre-trained embedding is, if the method allows.
    domains: jobs.Domains = "train"
    budget: PositiveFloat = 1.0  # A share of the profile's `meta.total_images`.
    settings: dict[str, Any] = {}

    def is_frozen(self) -> bool:
        if self.frozen is not None:
            return self.frozen
        return self.embedding != SCRATCH and not method_class(self.method).trains_embedder


def method_settings(stage: Stage, method: str) -> dict[str, Any]:
    entries = (stage.param(f"methods.{name}", dict) for name in lineage(method))
    return {key: value for entry in entries for key, value in entry.items()}


class MetaTraining:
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
        self.stage, self.name, self.run = stage, name, run
        self.seed = stage.param("seed", int) if seed is None else seed
        self.benchmark, images = jobs.open_benchmark(stage)
        self.domains = jobs.choose_domains(self.benchmark, run.domains)
        self.protocol = stage.profile("evaluation", Protocol)
        whole = stage.profile("meta", MetaBudget)
        total_images = total_images or round(run.budget * whole.total_images)
        self.budget = whole.model_copy(update={"total_images": total_images})
        self.curve: Curve = []

        self.embedding = Embedding.scratch()
        if run.embedding != SCRATCH:
            self.embedding = Embedding.read(stage.input(Embedding.path(run.embedding)))
        _, channels, size, _ = self.benchmark.images.shape
        spec = Spec(
            method=run.method,
            settings=method_settings(stage, run.method) | run.settings,
            trunk=self.embedding.spec.trunk or trunk or stage.profile("trunk", Trunk),
            bn=run.bn,
            latent=self.embedding.spec.latent,
            domain_latent=self.embedding.spec.domain_latent,
            channels=channels,
            size=size,
            content=self.benchmark.index.source.content,
            domains=len(self.domains),
            classes=len(self.benchmark.classes("train")),
        )
        with seeded(self.seed, "weights"):
            self.model = build(spec)
        self.embedding.load_into(self.model, frozen=run.is_frozen())
        self.store = store_for(self.model.to(images.device), images)

    def train(self) -> "MetaTraining":
        rates = self.stage.param("optimiser", Rates)
        job = jobs.make_job(self.stage, self.name, self.seed)
        self.curve = meta_train(
            self.model,
            self.benchmark,
            self.store,
            self.domains,
            self.budget,
            rates,
            self.protocol,
            job,
        )
        return self

    def describe(self) -> dict[str, Any]:
        origin = jobs.provenance(self.stage, self.benchmark, self.seed, self.domains)
        return {
            "method": self.run.method,
            "embedding": self.run.embedding,
            "bn": self.model.own_norm or self.run.bn,
            "frozen": self.run.is_frozen(),
            **origin,
            "oracle": origin["oracle"] or self.embedding.spec.oracle,
            "training_images": self.budget.total_images,
            **({"final_training": self.curve[-1]} if self.curve else {}),
            **self.model.summary(),
        }

    def evaluate(self) -> dict[str, Any]:
        return self.describe() | evaluate(self.model, self.benchmark, self.store, self.protocol)

    def write(self, result: dict[str, Any]) -> None:
        self.model.save(f"models/{self.name}.safetensors")
        jobs.write_run(self.name, result, self.curve)
