"""`robust`: LEO plus local matching, trained under random shifts. See docs/robust.md."""

from dataclasses import dataclass
from typing import Any, get_args

import torch
from pydantic import Field, NonNegativeFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from shiftshot.data.episodes import Support, TaskSource
from shiftshot.methods._matching import Cells, Matcher
from shiftshot.methods._shifts import Family, resample, shifted, turning
from shiftshot.methods.base import Spec
from shiftshot.methods.leo import Adapted, Leo
from shiftshot.nn import layers
from shiftshot.nn.embedder import EmbedderState
from shiftshot.nn.norms import NormState

MATCHED_BLOCK = 1  # Its output is 7x7 for 28x28 images.
PAIRS_AT_ONCE = {"cpu": 400, "cuda": 100_000}  # Of images, matched in evaluation.


@dataclass(frozen=True)
class Matched(Adapted):
    background: Tensor  # [tasks, 1, channels, 1, 1]
    features: Tensor  # Of the support set.
    cell_norm: NormState
    views: list[Cells]  # The support set's cells, in each view of it.
    shares: Tensor  # [tasks, ways, support images]


class Robust(Leo):
    class Settings(Leo.Settings):
        shifts: tuple[Family, ...] = get_args(Family)
        shift_chance: float = Field(default=0.22, ge=0, le=1)
        balance: NonNegativeFloat = 2.0
        class_weight: NonNegativeFloat = 1.0
        centre_input: bool = True
        matching: bool = True
        cell_width: PositiveInt = 28
        view_angles: tuple[float, ...] = (-0.5, -0.25, 0.25, 0.5)
        leo_weight: NonNegativeFloat = 0.5

    settings: Settings
    trains_embedder = True
    reads_features_only = False

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        self.names_classes = bool(self.settings.class_weight)
        if self.settings.matching:
            channels = self.embedder.map_shapes[MATCHED_BLOCK][2]
            self.matcher = Matcher(channels, self.settings.cell_width, self.make_norm)
            self.match_temperature = layers.Temperature(15.0)
        if self.settings.class_weight:
            self.class_head = nn.Linear(self.embedder.width, spec.named_classes, bias=False)

    def adapt_tasks(self, support: Support) -> Matched:
        # With the background at zero, the convolutions' zero padding draws no frame.
        background = support.images.mean((1, 3, 4), keepdim=True) * self.settings.centre_input
        images = support.images - background
        maps, norms = self.embedder.maps(images, None)
        features = self.embedder.features(maps[-1])
        views: list[Cells] = []
        cell_norm: NormState = ()
        if self.settings.matching:
            cells, cell_norm = self.matcher.describe(maps[MATCHED_BLOCK], None)
            angles = () if self.training else self.settings.view_angles
            views = [cells, *(self._turned(images, angle, norms, cell_norm) for angle in angles)]
        return Matched(
            **vars(self.adapt_head(features, norms, support)),
            background=background,
            features=features,
            cell_norm=cell_norm,
            views=views,
            shares=layers.class_shares(support.labels, support.ways, images.dtype),
        )

    def predict_tasks(self, state: Any, queries: Tensor) -> Tensor:
        def logits(chunk: Tensor) -> Tensor:
            _, leo, *matches = self._read(state, chunk)
            return matches[0] + self.settings.leo_weight * leo if matches else leo

        pairs = PAIRS_AT_ONCE.get(queries.device.type, PAIRS_AT_ONCE["cpu"])
        at_once = max(1, pairs // state.shares[:, 0].numel())
        return torch.cat([logits(chunk) for chunk in queries.split(at_once, 1)], 1)

    def embed_queries(self, state: Any, queries: Tensor) -> Tensor:
        return self.embedder(queries - state.background, state.norms)

    def losses(self, source: TaskSource) -> dict[str, Tensor]:
        settings = self.settings
        tasks = shifted(
            source.class_tasks(), settings.shifts, settings.shift_chance, source.generator
        )
        state = self.adapt_tasks(tasks.support)
        features, *scores = self._read(state, tasks.queries)
        # Separate losses: with one on their sum, each score would lean on the other.
        losses = [_task_losses(logits, tasks.query_labels) for logits in scores]
        # Some shifts leave a task hopeless. Unweighted, its gradient would drown the others'.
        weights = (losses[-1].detach() + 0.3) ** -settings.balance
        if settings.class_weight:
            labels = torch.cat([tasks.support.labels, tasks.query_labels], 1)
            named = self.class_head(torch.cat([state.features, features], 1))
            losses.append(
                settings.class_weight * _task_losses(named, tasks.classes.gather(1, labels))
            )
        return {
            "loss": (torch.stack(losses) * weights).sum() / weights.sum() + state.penalty,
            "accuracy": layers.accuracy(scores[-1], tasks.query_labels),
        }

    def _read(self, state: Matched, queries: Tensor) -> list[Tensor]:
        """The queries' features, LEO's logits, and those of matching if it is on."""
        maps, _ = self.embedder.maps(queries - state.background, state.norms)
        features = self.embedder.features(maps[-1])
        results = [features, self.classify(features, state.weights)]
        if self.settings.matching:
            cells, _ = self.matcher.describe(maps[MATCHED_BLOCK], state.cell_norm)
            found = torch.stack([self.matcher(cells, view, maps[0].dtype) for view in state.views])
            results.append(self.match_temperature(state.shares @ found.amax(0)).mT)
        return results

    def _turned(
        self, images: Tensor, angle: float, norms: EmbedderState, cell_norm: NormState
    ) -> Cells:
        turned = resample(images, turning(images.new_full(images.shape[:2], angle)))
        maps, _ = self.embedder.maps(turned, norms)
        return self.matcher.describe(maps[MATCHED_BLOCK], cell_norm)[0]


def _task_losses(logits: Tensor, labels: Tensor) -> Tensor:
    each = F.cross_entropy(logits.flatten(0, 1), labels.flatten(), reduction="none")
    return each.view_as(labels).mean(1)
