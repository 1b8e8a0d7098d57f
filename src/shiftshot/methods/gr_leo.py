"""GR LEO (thesis section 6.2.2): a domain discriminator whose gradient the embedder reverses."""

import torch
from pydantic import NonNegativeFloat
from torch import Tensor, nn

from shiftshot.common.limits import Width
from shiftshot.data.episodes import Tasks, TaskSource
from shiftshot.methods.base import Spec
from shiftshot.methods.leo import Adapted, Leo
from shiftshot.nn import layers

MOMENTUM = 0.01


def task_embedding(features: Tensor) -> Tensor:
    """Equation 87, on features [tasks, images, width].

    A pooled tail has no ReLU, and without one task-specific norms give every task the same mean.
    """
    return features.relu().mean(1)


class GrLeo(Leo):
    class Settings(Leo.Settings):
        adversary_weight: NonNegativeFloat = 0.1
        discriminator_width: Width = 64
        orthonormal_weight: NonNegativeFloat = 0.1

    settings: Settings
    trains_embedder = True
    typical_embedding: Tensor
    typical_spread: Tensor
    typical_prediction: Tensor
    typical_error: Tensor

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        inputs, outputs = self.discriminator_shape()
        self.discriminator = layers.mlp(inputs, self.settings.discriminator_width, outputs)
        for weight in self._discriminator_weights():
            nn.init.orthogonal_(weight)
        # Running averages over training. The last two are what `aligned_leo` aligns to.
        self.register_buffer("typical_embedding", torch.full((self.embedder.width,), 0.4))
        self.register_buffer("typical_spread", torch.tensor(0.1))
        self.register_buffer("typical_prediction", torch.full((outputs,), 1 / outputs))
        self.register_buffer("typical_error", torch.zeros(()))

    def discriminator_shape(self) -> tuple[int, int]:
        return self.embedder.width, self.spec.domains

    def losses(self, source: TaskSource) -> dict[str, Tensor]:
        losses, embeddings, domains = self.solve_and_embed(source)
        with torch.no_grad():
            self.typical_embedding.lerp_(embeddings.mean(0), MOMENTUM)
            self.typical_spread.lerp_((embeddings - self.typical_embedding).std(), MOMENTUM)
        # As in Ganin and Lempitsky, the adversary starts at zero, while it knows nothing.
        strength = self.settings.adversary_weight * min(1.0, 3 * source.progress)
        loss, accuracy = self.adversary(self.standardised(embeddings), domains, strength)
        penalty = self.settings.orthonormal_weight * self._distance_from_orthonormal()
        return losses | {
            "loss": losses["loss"] + loss + penalty,
            "discriminator_accuracy": accuracy,
        }

    def solve_and_embed(self, source: TaskSource) -> tuple[dict[str, Tensor], Tensor, Tensor]:
        """LEO's losses, and the task embeddings and domains for the discriminator."""
        tasks = self.draw_tasks(source)
        losses, features = self.solve(tasks)
        return losses, task_embedding(features), tasks.domains

    def draw_tasks(self, source: TaskSource) -> Tasks:
        """The labelled tasks of one step."""
        return source.class_tasks()

    def head_losses(self, state: Adapted, features: Tensor, tasks: Tasks) -> dict[str, Tensor]:
        self.note_typical_prediction(state.features)
        return super().head_losses(state, features, tasks)

    def standardised(self, embeddings: Tensor) -> Tensor:
        # Tasks differ by little, and orthonormal weights cannot magnify that.
        return (embeddings - self.typical_embedding) / self.typical_spread

    def adversary(
        self, embeddings: Tensor, domains: Tensor, strength: float
    ) -> tuple[Tensor, Tensor]:
        """A loss that trains the discriminator and makes the embedder oppose it; its accuracy."""
        logits = self.discriminator(layers.reverse_gradient(embeddings, strength))
        return layers.cross_entropy(logits, domains), layers.accuracy(logits, domains)

    def prediction_error(self, logits: Tensor) -> Tensor:
        """Each task's mean squared distance from the average prediction in training."""
        return (logits.softmax(-1) - self.typical_prediction).square().mean(-1)

    @torch.no_grad()
    def note_typical_prediction(self, support: Tensor) -> None:
        """Average over support sets, which alignment reads. Queries vary more."""
        logits = self.discriminator(self.standardised(task_embedding(support)))
        self.typical_prediction.lerp_(logits.softmax(-1).mean(0), MOMENTUM)
        self.typical_error.lerp_(self.prediction_error(logits).mean(), MOMENTUM)

    def _discriminator_weights(self) -> list[Tensor]:
        return [layer.weight for layer in self.discriminator if isinstance(layer, nn.Linear)]

    def _distance_from_orthonormal(self) -> Tensor:
        grams = (
            w @ w.T if len(w) <= w.shape[1] else w.T @ w for w in self._discriminator_weights()
        )
        return torch.stack([layers.distance_from_identity(gram).sum() for gram in grams]).sum()
