"""`robust`: LEO plus local matching, trained under random shifts. See docs/robust.md."""

from dataclasses import dataclass
from typing import Any, get_args

import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

from shiftshot.data.episodes import Support, TaskSource
from shiftshot.methods._matching import Cells, Matcher
from shiftshot.methods._shifts import Family, resample, shifted, turning
from shiftshot.methods.base import Spec, query_losses
from shiftshot.methods.leo import Adapted, Leo
from shiftshot.nn import layers
from shiftshot.nn.embedder import EmbedderState

# Evaluation matches at most this many pairs of images at once.
PAIRS_AT_ONCE = 1000


@dataclass(frozen=True)
class Matched(Adapted):
    background: Tensor  # [tasks, 1, channels, 1, 1]
    views: list[Cells]  # The support set's cells, in each view of it.
    shares: Tensor  # [tasks, ways, support images]


class Robust(Leo):
    class Settings(Leo.Settings):
        shifts: tuple[Family, ...] = get_args(Family)
        shift_chance: float = Field(0.3, ge=0, le=1)
        clean_share: float = Field(0.0, ge=0, le=1)
        centre_input: bool = True
        matching: bool = True
        cell_width: PositiveInt = 28
        two_scales: bool = True
        both_directions: bool = False
        view_angles: tuple[float, ...] = ()
        match_temperature: PositiveFloat = 20.0
        stiffness: PositiveFloat = 0.3
        leo_weight: NonNegativeFloat = 0.5

    settings: Settings
    trains_embedder = True
    reads_features_only = False

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        if self.settings.matching:
            widths = spec.trunk.widths
            coarse = widths[self._coarse_block()] if self.settings.two_scales else None
            self.matcher = Matcher(widths[1], coarse, self.settings.cell_width, self.settings.stiffness)
            self.match_temperature = layers.Temperature(self.settings.match_temperature)

    def adapt_tasks(self, support: Support) -> Matched:
        # With the background at zero, the convolutions' zero padding draws no frame.
        background = support.images.mean((1, 3, 4), keepdim=True) * self.settings.centre_input
        images = support.images - background
        maps, norms = self.embedder.maps(images, None)
        head = self.adapt_head(self.embedder.features(maps[-1]), norms, support)
        views = []
        if self.settings.matching:
            angles = () if self.training else self.settings.view_angles
            views = [self._cells(maps), *(self._turned(images, angle, norms) for angle in angles)]
        shares = layers.class_shares(support.labels, support.ways, images.dtype)
        return Matched(**vars(head), background=background, views=views, shares=shares)

    def predict_tasks(self, state: Any, queries: Tensor) -> Tensor:
        def logits(chunk: Tensor) -> Tensor:
            features, matches = self._read(state, chunk)
            leo = self.classify(features, state.weights)
            return leo if matches is None else matches + self.settings.leo_weight * leo

        support_images = len(queries) * state.shares.shape[-1]
        at_once = PAIRS_AT_ONCE * (1 if queries.device.type == "cpu" else 100)
        return torch.cat([logits(c) for c in queries.split(max(1, at_once // support_images), 1)], 1)

    def losses(self, source: TaskSource) -> dict[str, Tensor]:
        settings, generator = self.settings, source.generator
        domains = source.sampler.random_domains(source.tasks, generator)
        draw = torch.rand(source.tasks, generator=generator, device=domains.device)
        tasks = source.class_tasks(domains * (draw >= settings.clean_share))
        tasks = shifted(tasks, settings.shifts, settings.shift_chance, generator)

        state = self.adapt_tasks(tasks.support)
        features, matches = self._read(state, tasks.queries)
        losses = self.head_losses(state, features, tasks)
        if matches is None:
            return losses
        # Separate losses: with one on their sum, each score would lean on the other.
        matching = query_losses(matches, tasks)
        return {
            "loss": losses["loss"] + matching["loss"],
            "accuracy": matching["accuracy"],
            "leo_accuracy": losses["accuracy"],
        }

    def _read(self, state: Matched, queries: Tensor) -> tuple[Tensor, Tensor | None]:
        """The queries' features, and their matching logits."""
        maps, _ = self.embedder.maps(queries - state.background, state.norms)
        features = self.embedder.features(maps[-1])
        if not self.settings.matching:
            return features, None
        cells, dtype = self._cells(maps), maps[0].dtype

        def similarity(view: Cells) -> Tensor:
            found = self.matcher(cells, view, dtype)
            if self.settings.both_directions:
                found = (found + self.matcher(view, cells, dtype).mT) / 2
            return found

        best_view = torch.stack([similarity(view) for view in state.views]).amax(0)
        return features, self.match_temperature(state.shares @ best_view).mT

    def _cells(self, maps: list[Tensor]) -> Cells:
        return self.matcher.describe(maps[1], maps[self._coarse_block()])

    def _turned(self, images: Tensor, angle: float, norms: EmbedderState) -> Cells:
        turned = resample(images, turning(images.new_full(images.shape[:2], angle)))
        return self._cells(self.embedder.maps(turned, norms)[0])

    def _coarse_block(self) -> int:
        return min(2, len(self.spec.trunk.widths) - 1)
