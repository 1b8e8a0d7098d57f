"""What a head is, and heads by name."""

from collections.abc import Sequence
from typing import Any, ClassVar, Literal

from torch import Tensor
from torch.nn import functional as F

from shiftshot.common.config import Config
from shiftshot.common.plugins import Plugins
from shiftshot.transfer.encoders.base import Encoder


class Head:
    """Learns one task from its examples' features. There is a new instance for each task.

    To write one, subclass this in a file of `transfer/heads/`, and define `fit` and `scores`. A
    head sees queries only in `scores`, and must score each on its own. It is `together`, and not
    the head, that lets queries inform each other.

    Args:
        settings: Its `Settings`.
        encoder: What made the features.
        prior: What its `pretrain` learned, if it has one.

    Example:
        >>> import torch
        >>> class Nearest(Head):
        ...     def fit(self, examples, labels):
        ...         self.examples, self.labels = self.embed(examples), labels
        ...     def scores(self, queries):
        ...         likeness = self.embed(queries) @ self.examples.T
        ...         return torch.eye(self.labels.max() + 1)[self.labels[likeness.argmax(1)]]
        >>> head = Nearest(Nearest.Settings(), open_model())
        >>> head.fit(torch.eye(3), torch.tensor([0, 1, 1]))
        >>> head.scores(torch.tensor([[0.0, 0.1, 0.9]])).argmax(1).tolist()
        [1]
    """

    class Settings(Config):
        """The head's entry in stages/transfer/params.yaml."""

    # `final`: the encoder's own output. `parts`: whole rows, as `encoder.parts` describes them.
    # `network`: it back-propagates, so it gets the rows of `encoder_for` and runs the rest itself.
    reads: ClassVar[Literal["final", "parts", "network"]] = "final"
    needs_backbone: ClassVar[bool] = False  # As one that reads the `network` always does.
    sharpness: ClassVar[float] = 11.0  # The factor that usually turns its scores into logits.

    in_bursts = 0.0  # The share of its examples that are each the mean of several frames.

    def __init__(self, settings: Any, encoder: Encoder, prior: Tensor | None = None) -> None:
        self.settings, self.encoder, self.prior = settings, encoder, prior

    def fit(self, examples: Tensor, labels: Tensor) -> None:
        """Learn from features [examples, width] with labels from 0 to ways - 1."""
        raise NotImplementedError

    def scores(self, queries: Tensor) -> Tensor:
        """Features [queries, width] -> scores [queries, ways]."""
        raise NotImplementedError

    def embed(self, features: Tensor) -> Tensor:
        """Unit vectors, in the space where it compares images."""
        return F.normalize(features, dim=1)

    def where(self, queries: Tensor) -> tuple[Tensor, float] | None:
        """If it picks out parts of a picture: maps [queries, rows, columns], and their share."""
        return None

    @classmethod
    def encoder_for(cls, encoder: Encoder, settings: Any) -> Encoder:
        """The part of an encoder that is the same in every task."""
        return encoder

    @classmethod
    def pretrain(cls, settings: Any, sets: Sequence[tuple[Tensor, Tensor]]) -> Tensor | None:
        """Learn a `prior` from other sets' final features and labels."""
        return None


HEADS = Plugins("head", "shiftshot.transfer.heads", Head)


def class_shares(labels: Tensor) -> Tensor:
    """Weigh examples so that every class counts the same, however many it has.

    Args:
        labels: From 0 to ways - 1.

    Returns:
        A weight for each example. They sum to 1.

    Example:
        >>> import torch
        >>> class_shares(torch.tensor([0, 1, 1])).tolist()
        [0.5, 0.25, 0.25]
    """
    counts = labels.bincount()
    return 1 / (len(counts) * counts[labels]).float()


def class_means(features: Tensor, labels: Tensor) -> Tensor:
    """Average each class's features.

    Args:
        features: [examples, width].
        labels: From 0 to ways - 1.

    Returns:
        The means, [ways, width].

    Example:
        >>> import torch
        >>> class_means(torch.tensor([[1.0], [2.0], [4.0]]), torch.tensor([0, 1, 1])).tolist()
        [[1.0], [3.0]]
    """
    counts = labels.bincount()
    sums = features.new_zeros(len(counts), features.shape[1]).index_add(0, labels, features)
    return sums / counts[:, None]


def head_names() -> list[str]:
    """List the heads.

    Returns:
        The names of their files, sorted.

    Example:
        >>> "ridge" in head_names()
        True
    """
    return HEADS.names()


def head_class(name: str) -> type[Head]:
    """Find a head's class. No other head's file is imported.

    Args:
        name: One of `head_names()`.

    Returns:
        The subclass of `Head` that `transfer/heads/<name>.py` defines.

    Example:
        >>> head_class("ridge").Settings().ridge
        0.1
    """
    return HEADS.find(name)
