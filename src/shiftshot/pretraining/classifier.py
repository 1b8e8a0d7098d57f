"""The Classifier (thesis section 5.2.3): a linear layer on the shared trunk."""

from pydantic import Field
from torch import Generator, Tensor

from shiftshot.data.batches import Batch
from shiftshot.nn.embedder import Embedder
from shiftshot.nn.layers import accuracy, cross_entropy
from shiftshot.nn.norms import NaiveNorm
from shiftshot.pretraining.base import PretrainingModel, PretrainingSpec
from shiftshot.pretraining.heads import ClassHead, damping


class Classifier(PretrainingModel):
    class Settings(PretrainingModel.Settings):
        # The share of training after which section 5.3.3's early checkpoint is taken.
        early_share: float = Field(default=0.1, ge=0, lt=1)

    settings: Settings

    def __init__(self, spec: PretrainingSpec) -> None:
        super().__init__(spec)
        self.embedder = Embedder(spec.channels, spec.trunk, NaiveNorm, size=spec.size)
        self.head = ClassHead(self.embedder.width, spec.classes, spec.orientations)
        self.damping = damping(spec.trunk, self.embedder.width)

    def class_embedder(self) -> Embedder:
        return self.embedder

    def classify(self, images: Tensor) -> Tensor:
        return self.head(self._features(images))

    def losses(self, batch: Batch, generator: Generator, progress: float) -> dict[str, Tensor]:
        logits = self.head(self._features(batch.images), batch.orientations)
        return {
            "loss": cross_entropy(logits, batch.classes),
            "accuracy": accuracy(logits, batch.classes),
        }

    def _features(self, images: Tensor) -> Tensor:
        return self.damping * self.embedder.embed_batch(images)
