"""`any_pen`: for drawings whose examples and queries look different. See docs/drawings.md.

An image is described as a whole, and cell by cell. Two images of a class are trained to match in
both ways, though each has a domain of its own.
"""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from pydantic import Field, PositiveInt
from torch import Generator, Tensor, nn
from torch.nn import functional as F

from shiftshot.common.errors import InputError
from shiftshot.common.limits import Width
from shiftshot.data.augmentation.pens import in_own_domains
from shiftshot.data.episodes import Support, Tasks, TaskSource
from shiftshot.methods.base import FewShotModel, Spec
from shiftshot.nn import layers
from shiftshot.nn.convolution import Layer
from shiftshot.nn.embedder import Embedder, EmbedderState
from shiftshot.nn.norms import widened

MATCHED_BLOCK = 1
PAIRS_AT_ONCE = 2048


class Description(NamedTuple):
    whole: Tensor  # [..., width], a unit vector
    cells: Tensor  # [..., cells, cell width], unit vectors
    importance: Tensor  # [..., cells], summing to 1

    def at(self, index: Tensor) -> "Description":
        """Those of a flat batch."""
        parts = (part.index_select(0, index.flatten()).unflatten(0, index.shape) for part in self)
        return Description(*parts)


@dataclass(frozen=True)
class Examples:
    described: Description  # [tasks, images, ...]
    norms: EmbedderState
    shares: Tensor  # [tasks, ways, images]


class AnyPen(FewShotModel[Examples]):
    class Settings(FewShotModel.Settings):
        patch: int = Field(default=1, ge=1, le=8)  # The side of the squares that are read as one.
        width: Width = 256
        cell_width: Width = 32
        rivals: PositiveInt = 6  # The likeliest images, with which each is matched in training.
        shift_share: float = Field(default=0.15, ge=0, le=1)  # Of images, under robust's shifts.

    settings: Settings
    trains_embedder = True
    reads_features_only = False

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        settings = self.settings
        if spec.size % settings.patch:
            raise InputError(f"patch: {settings.patch} does not divide {spec.size} pixels")
        self.embedder = Embedder(
            spec.channels * settings.patch**2,
            spec.trunk,
            self.make_norm,
            latent=spec.latent,
            size=spec.size // settings.patch,
        )
        self.grid, _, channels = self.embedder.map_shapes[MATCHED_BLOCK]
        self.to_whole = nn.Linear(self.embedder.width, settings.width)
        self.to_cells = Layer(channels, 1 + settings.cell_width, self.make_norm)
        self.log_stiffness = nn.Parameter(torch.tensor(0.15).log())
        self.whole_temperature = layers.Temperature(15.0)
        self.match_temperature = layers.Temperature(20.0)

    def describe(
        self, images: Tensor, norms: EmbedderState | None = None
    ) -> tuple[Description, EmbedderState]:
        """Of images [tasks, images, channels, size, size]. Without `norms`, they set their own."""
        patches = F.pixel_unshuffle(images, self.settings.patch)
        maps, used = self.embedder.maps(patches, norms and norms[:-1])
        cells, cell_norm = self.to_cells(maps[MATCHED_BLOCK], norms[-1] if norms else None, None)
        cells, whole = widened(cells).flatten(2, 3), self.to_whole(self.embedder.features(maps[-1]))
        whole, directions = (F.normalize(part, dim=-1) for part in (whole, cells[..., 1:]))
        return Description(whole, directions, cells[..., 0].softmax(-1)), [*used, cell_norm]

    def match(self, seekers: Description, targets: Description) -> Tensor:
        """How well each of n seekers and each of its k targets are found in each other: [n, k].

        Each cell finds its best cosine among the other image's, less a learned penalty on how far
        it has to move. Both ways count: a 3 is found in an 8, but not an 8 in a 3.
        """
        axis = torch.linspace(-1, 1, self.grid).to(self.log_stiffness)
        places = torch.cartesian_prod(axis, axis)
        penalty = (places[:, None] - places).square().sum(-1) * self.log_stiffness.exp()
        pairs = (targets.cells.flatten(1, 2) @ seekers.cells.mT).unflatten(1, (-1, len(places)))
        pairs = pairs - penalty
        best = _largest(pairs, 2), _largest(pairs.mT, 2)
        sought = (best[0] * seekers.importance[:, None]).sum(-1)
        return (sought + (best[1] * targets.importance).sum(-1)) / 2

    def adapt_tasks(self, support: Support) -> Examples:
        shares = layers.class_shares(support.labels, support.ways, support.images.dtype)
        return Examples(*self.describe(support.images), shares)

    def predict_tasks(self, state: Examples, queries: Tensor) -> Tensor:
        def logits(chunk: Tensor) -> Tensor:
            asked, given = self.describe(chunk, state.norms)[0], state.described
            tasks = torch.arange(len(chunk), device=chunk.device).repeat_interleave(chunk.shape[1])
            found = self.match(_flat(asked), given.at(tasks)).unflatten(0, chunk.shape[:2])
            alike = self.whole_temperature(asked.whole @ given.whole.mT)
            return (alike + self.match_temperature(found)) @ state.shares.mT / 2

        at_once = max(1, PAIRS_AT_ONCE // state.shares[:, 0].numel())
        return torch.cat([logits(chunk) for chunk in queries.split(at_once, 1)], 1)

    def embed_images(self, state: Examples, support: Tensor, images: Tensor) -> Tensor:
        return self.describe(images, state.norms)[0].whole

    def losses(self, source: TaskSource) -> dict[str, Tensor]:
        return self.task_losses(source.class_tasks(), source.generator)

    def task_losses(self, tasks: Tasks, generator: Generator) -> dict[str, Tensor]:
        """Every image has to find its own class among all the other images of all the tasks."""
        share = self.settings.shift_share
        given, norms = self.describe(
            in_own_domains(tasks.support.images, share, generator, "examples")
        )
        asked, _ = self.describe(in_own_domains(tasks.queries, share, generator, "queries"), norms)
        images = _flat(Description(*(torch.cat(p, 1) for p in zip(given, asked, strict=True))))
        labels = torch.cat([tasks.support.labels, tasks.query_labels], 1)
        classes = tasks.classes.gather(1, labels).flatten()

        itself = torch.eye(len(classes), dtype=torch.bool, device=classes.device)
        same = (classes[:, None] == classes) & ~itself
        logits = self.whole_temperature(images.whole @ images.whole.T).masked_fill(itself, -1e4)
        kin = logits.detach().masked_fill(~same, -1e4).argmax(1, keepdim=True)
        others = logits.detach().masked_fill(same, -1e4)
        rivals = others.topk(min(self.settings.rivals, len(classes) - 1)).indices
        tried = torch.cat([kin, rivals], 1)
        matches = self.match_temperature(self.match(images, images.at(tried)))
        # Separate losses: with one on their sum, each score would lean on the other.
        whole = (logits.logsumexp(1) - logits.masked_fill(~same, -1e4).logsumexp(1)).mean()
        matching = -matches.log_softmax(1)[:, 0].mean()
        right = (matches.argmax(1) == 0).float().mean()
        return {"loss": whole + matching, "matching": matching, "accuracy": right}


def _flat(described: Description) -> Description:
    return Description(*(part.flatten(0, 1) for part in described))


def _largest(x: Tensor, axis: int) -> Tensor:
    """`amax` is the faster alone, and `max` the faster with its gradient."""
    return x.max(axis).values if x.requires_grad else x.amax(axis)
