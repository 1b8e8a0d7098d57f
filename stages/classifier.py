"""Pre-train a Classifier, and keep an early checkpoint of it too (sections 5.2.3 and 5.3.3)."""

import copy

from torch import Tensor

from shiftshot.data.batches import Batch
from shiftshot.pipeline.embeddings import Embedding
from shiftshot.pipeline.pretraining import Pretraining, PretrainingRun
from shiftshot.pipeline.stage import Stage
from shiftshot.pretraining.classifier import Classifier
from shiftshot.training.loop import Step


def main(stage: Stage, name: str) -> None:
    domains = stage.param(f"runs.classifier.{name}", PretrainingRun).domains
    run = Pretraining(stage, name, Classifier, stage.param("pretraining.classifier", dict), domains)
    model, early = run.model, copy.deepcopy(run.model.embedder)
    early_step = int(model.settings.early_share * run.budget.steps)

    def losses(batch: Batch, step: Step) -> dict[str, Tensor]:
        if step.index == early_step:
            early.load_state_dict(model.embedder.state_dict())
        return model.losses(batch, step.generator, step.progress)

    run.train(losses, {"early": early})
    run.write()
    Embedding.of(model.embedder, model.spec.trunk, oracle=run.oracle).write(name)
    Embedding.of(early, model.spec.trunk, oracle=run.oracle).write(f"{name}_early")
