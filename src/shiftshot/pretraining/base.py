"""What the pre-trained models have in common."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

import torch
from pydantic import Field
from torch import Generator, Tensor, nn

from shiftshot.common.config import Config, parse
from shiftshot.common.limits import Labels, Side, Width
from shiftshot.common.modelfile import ModelFile, restore
from shiftshot.data.batches import Batch
from shiftshot.data.episodes import TURNS
from shiftshot.nn.embedder import Embedder
from shiftshot.nn.trunk import Trunk

Weight = Annotated[float, Field(ge=0, le=1e6)]  # Of a term in a loss.


class PretrainingSpec(Config):
    settings: dict[str, Any] = {}
    trunk: Trunk
    channels: Width
    size: Side
    classes: Labels
    domains: Labels
    turned: bool = False  # Whether each class also has seven turned and mirrored copies.

    @property
    def orientations(self) -> int:
        return TURNS if self.turned else 1


class PretrainingModel(nn.Module):
    class Settings(Config):
        """The model's entry under `pretraining` in params.yaml."""

        stored_as: Literal["float32", "float16"] = "float32"  # The weights in the model file.

    def __init__(self, spec: PretrainingSpec) -> None:
        super().__init__()
        self.settings: Any = self.Settings(**spec.settings)
        self.spec = spec.model_copy(update={"settings": self.settings.model_dump(mode="json")})

    def losses(self, batch: Batch, generator: Generator, progress: float) -> dict[str, Tensor]:
        raise NotImplementedError

    def class_embedder(self) -> Embedder:
        """The part that meta-learning reloads (section 5.3.1)."""
        raise NotImplementedError

    def domain_embedder(self) -> Embedder | None:
        """The encoder of z_d, if the model has one."""
        return None

    def domain_trunk(self) -> Trunk | None:
        """That encoder's trunk, if it is not the spec's."""
        return None

    def classify(self, images: Tensor) -> Tensor:
        """Logits over the training classes, from the models that learn with labels."""
        raise NotImplementedError(f"{type(self).__name__} has no classifier")

    def round_as_stored(self) -> None:
        """Round the weights as `save` does, so that the model that is scored is the one stored."""
        self.load_state_dict(self._stored_tensors())

    def save(self, path: Path | str) -> None:
        spec = self.spec.model_dump(mode="json")
        ModelFile(type(self).__name__.lower(), spec, self._stored_tensors()).write(path)

    def _stored_tensors(self) -> dict[str, Tensor]:
        # Running moments stay as they are: a variance can be too small or too large for float16.
        dtype = getattr(torch, self.settings.stored_as)
        weights = {name: value.detach().to(dtype) for name, value in self.named_parameters()}
        return self.state_dict() | weights

    @classmethod
    def load(cls, path: Path | str) -> Self:
        kind = cls.__name__.lower()
        return restore(path, kind, lambda spec: cls(parse(PretrainingSpec, spec, "spec"))).eval()
