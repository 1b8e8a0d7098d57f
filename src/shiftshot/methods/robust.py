"""`robust`: a cleaner, LEO and local matching, trained under random shifts. See docs/robust.md."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from shiftshot.common.limits import Width
from shiftshot.data.augmentation.shifts import Family, Shifted, resample, shifted, turning
from shiftshot.data.episodes import Support, Tasks, TaskShape, TaskSource, turned
from shiftshot.methods._cleaner import Cleaner
from shiftshot.methods._matching import Cells, Matcher
from shiftshot.methods.base import Spec
from shiftshot.methods.leo import Adapted, Leo
from shiftshot.nn import layers
from shiftshot.nn.embedder import Embedder, EmbedderState
from shiftshot.nn.norms import NormState

MATCHED_BLOCK = 1  # Its output is 7x7 for 28x28 images.
PAIRS_AT_ONCE = {"cpu": 400, "cuda": 100_000}  # Of images, matched in evaluation.
CLEANER_TASK = 8  # Images. Few, so that each step shows the cleaner many made-up domains.
ORIENTATIONS = (0, 5, 2, 7, 4, 1, 6, 3)  # As `turned` numbers them. The second is the transpose.


@dataclass(frozen=True)
class Matched(Adapted):
    """In evaluation, each task is here once for each of the orientations."""

    background: Tensor  # [tasks, 1, channels, 1, 1]
    cell_norm: NormState
    views: list[Cells]  # The support set's cells, in each view of it.
    shares: Tensor  # [tasks, ways, support images]
    cleaner_norms: EmbedderState = field(default_factory=list)


class Robust(Leo):
    class Settings(Leo.Settings):
        shifts: tuple[Family, ...] = (
            *("warp", "clutter", "scribble", "strays", "thickness", "gaps", "occlusion"),
            *("jitter", "filter", "backdrop", "tone", "noise", "threshold"),
        )
        shift_chance: float = Field(default=0.1, ge=0, le=1)
        # Factors on that chance.
        shift_odds: dict[Family, NonNegativeFloat] = {
            "warp": 3.0,
            "strays": 3.0,
            "filter": 2.0,
            "noise": 2.0,
            "clutter": 1.5,
            "scribble": 1.5,
            "thickness": 1.5,
            "tone": 1.5,
        }
        clean_share: float = Field(default=0.5, ge=0, le=1)  # Of tasks, kept for the first domain.
        corrupted_odds: NonNegativeFloat = 0.3  # A factor on the other tasks' chances.
        cleaner: tuple[Width, Width] | None = (24, 48)  # Its widths. Only grey images get one.
        cleaner_share: float = Field(default=0.5, gt=0, le=4)  # Its images, against the tasks'.
        balance: NonNegativeFloat = 0.0
        class_weight: NonNegativeFloat = 0.0
        centre_input: bool = False
        matching: bool = True
        cell_width: PositiveInt = 28
        view_angles: tuple[float, ...] = (-0.5, -0.25, 0.25, 0.5)
        orientations: Literal[1, 2, 4, 8] = 2
        leo_weight: NonNegativeFloat = 0.5

    settings: Settings
    trains_embedder = True
    reads_features_only = False

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        settings = self.settings
        self.names_classes = bool(settings.class_weight)
        self.cleaner = None
        if settings.cleaner and spec.channels == 1:
            self.cleaner = Cleaner(*settings.cleaner)
            # It sees the image too, since the cleaner may erase what it should have kept.
            self.embedder = Embedder(
                2, spec.trunk, self.make_norm, latent=spec.latent, size=spec.size
            )
        if settings.matching:
            channels = self.embedder.map_shapes[MATCHED_BLOCK][2]
            self.matcher = Matcher(channels, settings.cell_width, self.make_norm)
            self.match_temperature = layers.Temperature(15.0)
        if settings.class_weight:
            self.class_head = nn.Linear(self.embedder.width, spec.named_classes, bias=False)

    def adapt_tasks(self, support: Support) -> Matched:
        # With the background at zero, the convolutions' zero padding draws no frame.
        background = support.images.mean((1, 3, 4), keepdim=True) * self.settings.centre_input
        images, cleaner_norms = self._prepare(support.images - background, None)
        support = replace(support, labels=support.labels.repeat(self._orientations(), 1))
        maps, norms = self.embedder.maps(images, None)
        features = self.embedder.features(maps[-1])
        views: list[Cells] = []
        cell_norm: NormState = ()
        if self.settings.matching:
            cells, cell_norm = self.matcher.describe(maps[MATCHED_BLOCK], None)
            angles = () if self.training else self.settings.view_angles
            views = [cells, *(self._tilted(images, angle, norms, cell_norm) for angle in angles)]
        return Matched(
            **vars(self.adapt_head(features, norms, support)),
            background=background,
            cell_norm=cell_norm,
            views=views,
            shares=layers.class_shares(support.labels, support.ways, images.dtype),
            cleaner_norms=cleaner_norms,
        )

    def predict_tasks(self, state: Any, queries: Tensor) -> Tensor:
        def logits(chunk: Tensor) -> Tensor:
            _, leo, *matches = self._read(state, chunk)
            scores = matches[0] + self.settings.leo_weight * leo if matches else leo
            return scores.unflatten(0, (-1, len(queries))).mean(0)

        pairs = PAIRS_AT_ONCE.get(queries.device.type, PAIRS_AT_ONCE["cpu"])
        at_once = max(1, pairs // state.shares[:, 0].numel())
        return torch.cat([logits(chunk) for chunk in queries.split(at_once, 1)], 1)

    def embed_queries(self, state: Any, queries: Tensor) -> Tensor:
        images, _ = self._prepare(queries - state.background, state.cleaner_norms)
        return torch.cat(self.embedder(images, state.norms).split(len(queries)), 2)

    def losses(self, source: TaskSource) -> dict[str, Tensor]:
        settings, tasks = self.settings, self._shifted_tasks(source)
        state = self.adapt_tasks(tasks.support)
        features, *scores = self._read(state, tasks.queries)
        # Separate losses: with one on their sum, each score would lean on the other.
        losses = [_task_losses(logits, tasks.query_labels) for logits in scores]
        for back in tasks.directions()[1:]:  # LEO alone: matching would cost as much again.
            head = self.adapt_head(features, state.norms, back.support)
            logits = self.classify(state.features, head.weights)
            losses[0] = (losses[0] + _task_losses(logits, back.query_labels)) / 2
        # Some shifts leave a task hopeless. Unweighted, its gradient would drown the others'.
        weights = (losses[-1].detach() + 0.3) ** -settings.balance
        if settings.class_weight:
            labels = torch.cat([tasks.support.labels, tasks.query_labels], 1)
            named = self.class_head(torch.cat([state.features, features], 1))
            losses.append(
                settings.class_weight * _task_losses(named, tasks.classes.gather(1, labels))
            )
        loss = (torch.stack(losses) * weights).sum() / weights.sum() + state.penalty
        scalars = {"loss": loss, "accuracy": layers.accuracy(scores[-1], tasks.query_labels)}
        if self.cleaner is None:
            return scalars
        cleaning = self.cleaner.loss(*self._shifted_drawings(source))
        return scalars | {"loss": loss + cleaning, "cleaning": cleaning}

    def images_per_step(self, shape: TaskShape, tasks: int) -> int:
        """The cleaner's drawings count too, though it reads no label."""
        return (tasks + (self._cleaner_tasks(tasks) if self.cleaner else 0)) * shape.images

    def _cleaner_tasks(self, tasks: int) -> int:
        return max(1, round(self.settings.cleaner_share * tasks))

    def _shifted_tasks(self, source: TaskSource) -> Tasks:
        clean = round(self.settings.clean_share * source.tasks)
        domains = source.sampler.random_domains(source.tasks, source.generator)
        domains[:clean] = 0
        tasks = source.class_tasks(domains)
        odds = [1.0] * clean + [self.settings.corrupted_odds] * (source.tasks - clean)
        images = self._shift(_all_images(tasks), odds, source, "tasks").images
        support, queries = images.tensor_split([tasks.support.images.shape[1]], 1)
        return replace(tasks, support=replace(tasks.support, images=support), queries=queries)

    def _shifted_drawings(self, source: TaskSource) -> Shifted:
        """Images of the first domain, whose clean form is known, in many small made-up domains."""
        count = self._cleaner_tasks(source.tasks)
        first = torch.zeros(count, dtype=torch.long, device=source.sampler.device)
        drawings = _all_images(source.class_tasks(first)).flatten(0, 1)
        groups = max(1, len(drawings) // CLEANER_TASK)
        drawings = drawings[: groups * CLEANER_TASK].unflatten(0, (groups, -1))
        return self._shift(drawings, [1.0] * groups, source, "cleaner")

    def _shift(
        self, images: Tensor, odds: Sequence[float], source: TaskSource, use: str
    ) -> Shifted:
        settings = self.settings
        chances = {
            family: settings.shift_chance * settings.shift_odds.get(family, 1) * np.array(odds)
            for family in settings.shifts
        }
        return shifted(images, chances, source.generator, use)

    def _orientations(self) -> int:
        return 1 if self.training else self.settings.orientations

    def _prepare(self, images: Tensor, norms: EmbedderState | None) -> tuple[Tensor, EmbedderState]:
        """What the embedder sees, and the state of the cleaner's norms."""
        if self.cleaner is not None:
            # The cleaner learns from its own loss alone.
            with torch.set_grad_enabled(torch.is_grad_enabled() and not self.training):
                ink, norms = self.cleaner(images, norms)
            images = torch.cat([images, ink.sigmoid()], 2)
        views = [
            turned(images, images.new_full((len(images),), turn, dtype=torch.long))
            for turn in ORIENTATIONS[1 : self._orientations()]
        ]
        return torch.cat([images, *views]), norms or []

    def _read(self, state: Matched, queries: Tensor) -> list[Tensor]:
        """The queries' features, LEO's logits, and those of matching if it is on."""
        images, _ = self._prepare(queries - state.background, state.cleaner_norms)
        maps, _ = self.embedder.maps(images, state.norms)
        features = self.embedder.features(maps[-1])
        results = [features, self.classify(features, state.weights)]
        if self.settings.matching:
            cells, _ = self.matcher.describe(maps[MATCHED_BLOCK], state.cell_norm)
            found = torch.stack([self.matcher(cells, view, maps[0].dtype) for view in state.views])
            results.append(self.match_temperature(state.shares @ found.amax(0)).mT)
        return results

    def _tilted(
        self, images: Tensor, angle: float, norms: EmbedderState, cell_norm: NormState
    ) -> Cells:
        tilted = resample(images, turning(images.new_full(images.shape[:2], angle)))
        maps, _ = self.embedder.maps(tilted, norms)
        return self.matcher.describe(maps[MATCHED_BLOCK], cell_norm)[0]


def _all_images(tasks: Tasks) -> Tensor:
    return torch.cat([tasks.support.images, tasks.queries], 1)


def _task_losses(logits: Tensor, labels: Tensor) -> Tensor:
    each = F.cross_entropy(logits.flatten(0, 1), labels.flatten(), reduction="none")
    return each.view_as(labels).mean(1)
