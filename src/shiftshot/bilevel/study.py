"""The steps of the second pipeline's training stages."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np
import torch
from torch import Tensor

from shiftshot.bilevel.backbone import augment
from shiftshot.bilevel.domain import Domain
from shiftshot.bilevel.evaluation import Embedded, accuracies, embed, summarise
from shiftshot.bilevel.models import MultiDomain
from shiftshot.bilevel.settings import Adaptation, Profile, Schedule
from shiftshot.bilevel.sources import open_domains
from shiftshot.common.modelfile import ModelFile
from shiftshot.common.seeds import derive_seed
from shiftshot.pipeline.jobs import claim_hardware, write_run
from shiftshot.pipeline.stage import Stage
from shiftshot.training.loop import Curve, Job, Step, Validation, seeded, train

MakeModel = Callable[[int, list[int]], MultiDomain]  # From the width and each domain's classes.


@dataclass(frozen=True)
class Trained:
    model: MultiDomain
    schedule: Schedule
    curve: Curve
    validation: list[Embedded]

    def validate(self, steps: int = 0, rate: float = 0.0) -> float:
        basis = self.model.test_basis()
        return fmean(fmean(accuracies(domain, basis, steps, rate)) for domain in self.validation)


class Study:
    def __init__(self, stage: Stage) -> None:
        stage.input("metrics/bilevel/domains.json")
        self.stage, self.hardware = stage, claim_hardware(stage)
        self.seed, self.profile = stage.param("seed", int), stage.profile("bilevel", Profile)
        self.domains = open_domains(self.profile)
        self._tested: dict[MultiDomain, dict[str, Embedded]] = {}

    def train(
        self, name: str, make: MakeModel, batches: dict[str, int], schedule: Schedule
    ) -> Trained:
        """Train on the training classes of some domains, with a batch size for each."""
        domains, device = [self.domains[key] for key in batches], self.hardware.torch_device()
        with seeded(self.seed, "weights"):
            model = make(self.profile.width, [len(d.splits["train"]) for d in domains]).to(device)

        def losses(step: Step) -> dict[str, Tensor]:
            rng = np.random.default_rng(derive_seed(self.seed, "batch", step.index))
            images, labels = zip(*(_batch(d, batches[d.name], rng) for d in domains), strict=True)
            features = model.backbone(augment(torch.cat(images).to(device) / 255, step.generator))
            by_domain = features.split(list(batches.values()))
            return {"loss": model.loss(by_domain, [y.to(device) for y in labels], step.progress)}

        latest: list[Embedded] = []

        def embed_validation() -> Trained:
            latest[:] = (embed(model, d, "val", self.profile.validation_episodes) for d in domains)
            return Trained(model, schedule, [], latest)

        optimisers = model.optimisers(schedule)
        job = Job(name, self.seed, self.hardware, Validation(times=1), self.stage.checkpoint(name))
        upper = optimisers.pop("upper")
        curve = train(
            model,
            losses,
            upper,
            schedule.steps,
            job,
            lambda: embed_validation().validate(),
            optimisers,
        )
        # A run that resumed at its very end has not embedded them yet.
        return Trained(model, schedule, curve, latest or embed_validation().validation)

    def train_jointly(self, name: str, make: MakeModel, rate: float) -> Trained:
        batches = dict.fromkeys(self.profile.seen, self.profile.joint.batch)
        batches[next(iter(batches))] = self.profile.first_batch
        return self.train(f"{name}-{rate:g}", make, batches, self.profile.joint.at(rate))

    def rates(self, schedule: Schedule) -> list[float]:
        return [schedule.rate * factor for factor in self.profile.rate_factors]

    def candidates(self, name: str, make: MakeModel) -> list[Trained]:
        """One model for each learning rate. MDL and 2L-Meta get the same ones."""
        return [self.train_jointly(name, make, rate) for rate in self.rates(self.profile.joint)]

    def finish(
        self, name: str, candidates: Sequence[Trained], adaptation: Adaptation | None = None
    ) -> None:
        """Choose a model and an adaptation rate on validation classes, then test and write it."""
        steps, rates = (adaptation.steps, adaptation.rates) if adaptation else (0, (0.0,))
        tried = [(run.validate(steps, rate), run, rate) for run in candidates for rate in rates]
        _, best, best_rate = max(tried, key=lambda entry: entry[0])
        if best.model not in self._tested:
            count = self.profile.episodes
            self._tested = {
                best.model: {
                    n: embed(best.model, d, "test", count) for n, d in self.domains.items()
                }
            }
        basis = best.model.test_basis()
        scores = {
            n: accuracies(e, basis, steps, best_rate) for n, e in self._tested[best.model].items()
        }
        result: dict[str, Any] = {
            "profile": self.stage.param("profile", str),
            "seed": self.seed,
            "rate": best.schedule.rate,
            "adaptation_rate": best_rate,
            "tuning": [
                {"rate": run.schedule.rate, "adaptation_rate": rate, "validation": score}
                for score, run, rate in tried
            ],
            **summarise(scores, list(self.profile.seen)),
        }
        write_run(name, result, best.curve, folder="bilevel/runs")
        spec = {
            "class": type(best.model).__name__,
            "width": self.profile.width,
            "size": self.profile.size,
        }
        ModelFile("bilevel", spec, best.model.state_dict()).write(
            f"models/bilevel/{name}.safetensors"
        )


def _batch(domain: Domain, size: int, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
    classes = domain.splits["train"]
    labels = rng.integers(len(classes), size=size)
    positions = rng.integers([domain.count(classes[label]) for label in labels])
    keys = [
        (classes[label], position)
        for label, position in zip(labels, positions.tolist(), strict=True)
    ]
    return domain.read(keys), torch.from_numpy(labels)
