"""`robust`: LEO plus local matching, trained under random shifts. See docs/robust.md."""

from dataclasses import dataclass
from typing import Any, get_args

import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from shiftshot.data.episodes import Support, TaskSource
from shiftshot.methods._matching import Cells, Matcher
from shiftshot.methods._shifts import Family, resample, shifted, turning
from shiftshot.methods.base import Spec, query_losses
from shiftshot.methods.leo import Adapted, Leo
from shiftshot.nn import layers
from shiftshot.nn.embedder import EmbedderState
from shiftshot.nn.norms import NormState

# Evaluation matches at most this many pairs of images at once.
PAIRS_AT_ONCE = 1000
MATCHED_BLOCK = 1  # Its output is 7x7 for 28x28 images.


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
        shift_chance: float = Field(default=0.15, ge=0, le=1)
        clean_share: float = Field(default=0.0, ge=0, le=1)
        shift_ramp: float = Field(default=0.0, ge=0, le=1)
        balance: NonNegativeFloat = 1.0
        discount: float = 0.0
        centre_input: bool = True
        matching: bool = True
        cell_width: PositiveInt = 28
        class_weight: NonNegativeFloat = 1.0
        both_directions: bool = False
        view_angles: tuple[float, ...] = ()
        match_temperature: PositiveFloat = 15.0
        stiffness: PositiveFloat = 0.15
        leo_weight: NonNegativeFloat = 0.5

    settings: Settings
    trains_embedder = True
    reads_features_only = False

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        settings = self.settings
        if settings.matching:
            channels = spec.trunk.widths[MATCHED_BLOCK]
            self.matcher = Matcher(
                channels, settings.cell_width, settings.stiffness, self.make_norm, settings.discount
            )
            self.match_temperature = layers.Temperature(settings.match_temperature)
        if settings.class_weight:
            self.class_head = nn.Linear(self.embedder.width, spec.classes, bias=False)

    def adapt_tasks(self, support: Support) -> Matched:
        # With the background at zero, the convolutions' zero padding draws no frame.
        background = support.images.mean((1, 3, 4), keepdim=True) * self.settings.centre_input
        images = support.images - background
        maps, norms = self.embedder.maps(images, None)
        features = self.embedder.features(maps[-1])
        head = self.adapt_head(features, norms, support)
        views: list[Cells] = []
        cell_norm: NormState = ()
        if self.settings.matching:
            cells, cell_norm = self.matcher.describe(maps[MATCHED_BLOCK], None)
            angles = () if self.training else self.settings.view_angles
            views = [cells, *(self._turned(images, angle, norms, cell_norm) for angle in angles)]
        return Matched(
            **vars(head),
            background=background,
            features=features,
            cell_norm=cell_norm,
            views=views,
            shares=layers.class_shares(support.labels, support.ways, images.dtype),
        )

    def predict_tasks(self, state: Any, queries: Tensor) -> Tensor:
        def logits(chunk: Tensor) -> Tensor:
            features, matches = self._read(state, chunk)
            leo = self.classify(features, state.weights)
            return leo if matches is None else matches + self.settings.leo_weight * leo

        support_images = len(queries) * state.shares.shape[-1]
        at_once = PAIRS_AT_ONCE * (1 if queries.device.type == "cpu" else 100)
        return torch.cat(
            [logits(c) for c in queries.split(max(1, at_once // support_images), 1)], 1
        )

    def losses(self, source: TaskSource) -> dict[str, Tensor]:
        settings, generator = self.settings, source.generator
        domains = source.sampler.random_domains(source.tasks, generator)
        draw = torch.rand(source.tasks, generator=generator, device=domains.device)
        tasks = source.class_tasks(domains * (draw >= settings.clean_share))
        chance = settings.shift_chance * min(1.0, source.progress / (settings.shift_ramp + 1e-9))
        tasks = shifted(tasks, settings.shifts, chance, generator)

        state = self.adapt_tasks(tasks.support)
        features, matches = self._read(state, tasks.queries)
        if settings.balance and matches is not None:
            each = (
                torch.nn.functional.cross_entropy(matches.mT, tasks.query_labels, reduction="none")
                .mean(1)
                .detach()
            )
            w = (each + 0.3) ** -settings.balance
            w = (w / w.mean())[:, None, None]
            for t in (features, matches, state.features):
                t.register_hook(lambda g: g * w)
        losses = self.head_losses(state, features, tasks)
        if settings.class_weight:
            labels = torch.cat([tasks.support.labels, tasks.query_labels], 1)
            logits = self.class_head(torch.cat([state.features, features], 1))
            naming = layers.cross_entropy(logits, tasks.classes.gather(1, labels))
            losses["loss"] = losses["loss"] + settings.class_weight * naming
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
        cells, dtype = self.matcher.describe(maps[MATCHED_BLOCK], state.cell_norm)[0], maps[0].dtype

        def similarity(view: Cells) -> Tensor:
            found = self.matcher(cells, view, dtype)
            if self.settings.both_directions:
                found = (found + self.matcher(view, cells, dtype).mT) / 2
            return found

        best_view = torch.stack([similarity(view) for view in state.views]).amax(0)
        return features, self.match_temperature(state.shares @ best_view).mT

    def _turned(
        self, images: Tensor, angle: float, norms: EmbedderState, cell_norm: NormState
    ) -> Cells:
        turned = resample(images, turning(images.new_full(images.shape[:2], angle)))
        return self.matcher.describe(
            self.embedder.maps(turned, norms)[0][MATCHED_BLOCK], cell_norm
        )[0]
