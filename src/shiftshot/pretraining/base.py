"""What the pre-trained models have in common."""

from pathlib import Path
from typing import Any, Self

from torch import Generator, Tensor, nn

from shiftshot.common.config import Config
from shiftshot.common.modelfile import ModelFile
from shiftshot.data.batches import Batch
from shiftshot.nn.embedder import Embedder, Trunk


class PretrainingSpec(Config):
    settings: dict[str, Any] = {}
    trunk: Trunk
    channels: int
    size: int
    classes: int
    domains: int


class PretrainingModel(nn.Module):
    class Settings(Config):
        """The model's entry under `pretraining` in params.yaml."""

    def __init__(self, spec: PretrainingSpec) -> None:
        super().__init__()
        self.settings: Any = self.Settings(**spec.settings)
        self.spec = spec.model_copy(update={"settings": self.settings.model_dump(mode="json")})

    def losses(self, batch: Batch, generator: Generator, progress: float) -> dict[str, Tensor]:
        raise NotImplementedError

    def class_embedder(self) -> Embedder:
        """The part that meta-learning reloads (section 5.3.1)."""
        raise NotImplementedError

    def classify(self, images: Tensor) -> Tensor:
        """Logits over the training classes, from the models that learn with labels."""
        raise NotImplementedError(f"{type(self).__name__} has no classifier")

    def save(self, path: Path | str) -> None:
        spec = self.spec.model_dump(mode="json")
        ModelFile(type(self).__name__.lower(), spec, self.state_dict()).write(path)

    @classmethod
    def load(cls, path: Path | str) -> Self:
        file = ModelFile.read(path, cls.__name__.lower())
        model = cls(PretrainingSpec(**file.spec))
        model.load_state_dict(file.tensors)
        return model.eval()
