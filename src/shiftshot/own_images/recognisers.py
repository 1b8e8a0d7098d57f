"""The two ways to learn from a few examples: a few-shot model, or ridge on a backbone."""

from dataclasses import dataclass
from typing import Any, Protocol

import torch
from torch import Tensor
from torch.nn import functional as F

from shiftshot.data.framing import Framing
from shiftshot.methods.base import FewShotModel
from shiftshot.own_images.backbone import Backbone

RIDGE = 0.1


class Head(Protocol):
    """What was learned from one support set."""

    def scores(self, queries: Tensor) -> Tensor:
        """[queries, classes]. Each query is scored on its own."""

    def embed(self, inputs: Tensor) -> Tensor:
        """[inputs, width], in the space where the classes are compared."""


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


class ModelHead:
    def __init__(self, model: FewShotModel[Any], support: Tensor, labels: Tensor) -> None:
        self.model, self.support = model, support
        self.state = model.adapt(support / 255, labels)

    def scores(self, queries: Tensor) -> Tensor:
        return self.model.predict(self.state, queries / 255).cpu()

    @torch.no_grad()
    def embed(self, inputs: Tensor) -> Tensor:
        device = next(self.model.parameters()).device
        support, images = ((x.to(device) / 255)[None] for x in (self.support, inputs))
        return self.model.embed_images(self.state, support, images)[0].cpu()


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


class RidgeHead:
    """Ridge regression to one-hot labels, on unit vectors about the support set's centre.

    Every class weighs the same, however many examples it has.
    """

    def __init__(self, support: Tensor, labels: Tensor, ridge: float) -> None:
        counts = labels.bincount()
        shares = 1 / (len(counts) * counts[labels]).float()
        self.centre = shares @ support
        weights = (len(labels) * shares).sqrt()[:, None].double()
        x, y = weights * self.embed(support), weights * (F.one_hot(labels) - 1 / len(counts))
        if len(x) <= x.shape[1]:  # Whichever of the two equal forms has the smaller system.
            solved = x.T @ torch.linalg.solve(x @ x.T + ridge * torch.eye(len(x)), y)
        else:
            solved = torch.linalg.solve(x.T @ x + ridge * torch.eye(x.shape[1]), x.T @ y)
        self.weights = solved.float()

    def scores(self, queries: Tensor) -> Tensor:
        return self.embed(queries) @ self.weights

    def embed(self, inputs: Tensor) -> Tensor:
        return F.normalize(inputs - self.centre, dim=1)
