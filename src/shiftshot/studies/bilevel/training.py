"""Training an SDL, MDL or 2L-Meta, on the one loop."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from statistics import fmean

from torch import Tensor

from shiftshot.bilevel.backbone import augment
from shiftshot.bilevel.models import MultiDomain
from shiftshot.bilevel.settings import Schedule
from shiftshot.common.ahead import read_ahead
from shiftshot.studies.bilevel.batches import JointBatch, draw_batch
from shiftshot.studies.bilevel.domain import Domain
from shiftshot.studies.bilevel.evaluation import Embedded, accuracies, embed
from shiftshot.training.loop import Curve, Job, Step, seeded, train

MakeModel = Callable[[list[int]], MultiDomain]  # From each domain's number of training classes.


@dataclass(frozen=True)
class Trained:
    model: MultiDomain
    schedule: Schedule
    curve: Curve
    validation: list[Embedded]

    def validate(self, steps: int = 0, rate: float = 0.0) -> float:
        """Accuracy on validation classes, after `steps` of adaptation at `rate`."""
        return mean_accuracy(self.model, self.validation, steps, rate)


def mean_accuracy(
    model: MultiDomain, domains: Sequence[Embedded], steps: int = 0, rate: float = 0.0
) -> float:
    return fmean(fmean(accuracies(domain, model.test_basis(), steps, rate)) for domain in domains)


def train_model(
    make: MakeModel,
    domains: Sequence[Domain],
    sizes: Sequence[int],
    schedule: Schedule,
    validation_episodes: int,
    job: Job,
) -> Trained:
    """Train on the training classes of `domains`, with `sizes[k]` images of each in a step."""
    device = job.hardware.torch_device()
    with seeded(job.seed, "weights"):
        model = make([len(domain.splits["train"]) for domain in domains]).to(device)
    batches: Iterator[JointBatch] | None = None

    def losses(step: Step) -> dict[str, Tensor]:
        nonlocal batches
        if batches is None:  # Only now is it known where a resumed run goes on from.
            steps = range(step.index, schedule.steps)
            ahead = read_ahead(partial(draw_batch, domains, sizes, job.seed), steps)
            batches = readers.enter_context(closing(ahead))
        images, labels = next(batches)
        features = model.backbone(augment(images.to(device) / 255, step.generator))
        by_domain = features.split(list(sizes))
        return {"loss": model.loss(by_domain, [y.to(device) for y in labels], step.progress)}

    optimisers = model.optimisers(schedule)
    upper = optimisers.pop("upper")
    with ExitStack() as readers:
        curve = train(model, losses, upper, schedule.steps, job, None, optimisers)
    embedded = [embed(model, domain, "val", validation_episodes) for domain in domains]
    curve[-1]["validation"] = mean_accuracy(model, embedded)
    return Trained(model, schedule, curve, embedded)
