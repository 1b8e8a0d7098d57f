"""Kept for programs written against earlier releases. Recognisers now live in `transfer`."""

from dataclasses import dataclass
from typing import Any, Protocol

import torch
from torch import Tensor

from shiftshot.data.framing import Framing
from shiftshot.methods.base import FewShotModel
from shiftshot.own_images._recognising import RIDGE
from shiftshot.own_images.backbone import Backbone
from shiftshot.transfer._encoder import Encoder
from shiftshot.transfer._encoder import Task as Head
from shiftshot.transfer._model import ModelTask
from shiftshot.transfer.heads.ridge import Ridge

__all__ = [
    *("RIDGE", "BackboneRecogniser", "Head", "ModelHead"),
    *("ModelRecogniser", "Recogniser", "RidgeHead"),
]
ModelHead = ModelTask


class Recogniser(Protocol):
    @property
    def framing(self) -> Framing: ...

    @property
    def device(self) -> torch.device: ...

    @property
    def sharpness(self) -> float:
        """The factor that usually turns its scores into logits."""

    def inputs(self, framed: Tensor) -> Tensor:
        """All the work on uint8 images that does not depend on the support set."""

    def learn(self, inputs: Tensor, labels: Tensor) -> Head: ...


@dataclass(frozen=True)
class ModelRecogniser:
    model: FewShotModel[Any]
    sharpness: float = 0.4

    @property
    def framing(self) -> Framing:
        return Framing(self.model.spec.size, self.model.spec.channels, self.model.spec.content)

    @property
    def device(self) -> torch.device:
        return next(self.model.parameters()).device

    def inputs(self, framed: Tensor) -> Tensor:
        return framed

    def learn(self, inputs: Tensor, labels: Tensor) -> Head:
        return ModelHead(self.model, inputs, labels)


@dataclass(frozen=True)
class BackboneRecogniser:
    backbone: Backbone
    ridge: float = RIDGE
    sharpness: float = 11.0

    @property
    def framing(self) -> Framing:
        return Framing(self.backbone.size, 3, "photos")

    @property
    def device(self) -> torch.device:
        return self.backbone.device

    def inputs(self, framed: Tensor) -> Tensor:
        return self.backbone(framed)

    def learn(self, inputs: Tensor, labels: Tensor) -> Head:
        return RidgeHead(inputs, labels, self.ridge)


class RidgeHead(Ridge):
    def __init__(self, support: Tensor, labels: Tensor, ridge: float) -> None:
        super().__init__(Ridge.Settings(ridge=ridge), Encoder())
        self.fit(support, labels)

    def embed(self, inputs: Tensor) -> Tensor:
        return super().embed(inputs)
