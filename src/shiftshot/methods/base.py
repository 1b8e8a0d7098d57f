"""What a few-shot method is, and how to find, build and open one."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

import torch
from pydantic import Field
from torch import Tensor, nn

from shiftshot.common.config import Config, parse
from shiftshot.common.errors import InputError
from shiftshot.common.limits import Labels, Side, Width
from shiftshot.common.modelfile import RELEASED, ModelFile, restore
from shiftshot.common.plugins import Plugins
from shiftshot.data.episodes import TURNS, Support, Tasks, TaskShape, TaskSource
from shiftshot.images.kinds import Content, MaybeFraming, TrainedFraming
from shiftshot.nn.embedder import Embedder
from shiftshot.nn.layers import accuracy, cross_entropy
from shiftshot.nn.norms import NORMS, Norm, NormName
from shiftshot.nn.precision import true_float32
from shiftshot.nn.trunk import Trunk

__all__ = [
    "FewShotModel",
    "Spec",
    "State",
    "build",
    "lineage",
    "load_model",
    "method_class",
    "method_names",
    "query_losses",
]

State = TypeVar("State")


class Spec(Config):
    """All that is needed to rebuild a model and to prepare its input.

    Args:
        method: One of `method_names()`.
        settings: The fields of that method's `Settings`.
        trunk: The network, by its name or as `{"widths": [...]}`.
        bn: `naive`, `task_specific`, `pretraining` or `tasknorm`.
        channels: Of an image.
        size: An image's side, in pixels.

    Example:
        >>> Spec(method="protonet", trunk="conv4").bn
        'task_specific'
    """

    method: str
    settings: dict[str, Any] = {}
    trunk: Trunk
    bn: NormName = "task_specific"
    latent: Width | None = None  # Embed with a variational encoder's mean, of this width.
    domain_latent: Width | None = None  # The width of the embedding's z_d, if it has one.
    # That of the z_d encoder, if it is not `trunk`.
    domain_trunk: Trunk | None = Field(default=None, exclude_if=lambda trunk: trunk is None)
    channels: Width = 1
    size: Side = 28
    content: Content = "drawings"  # Drawings are bright ink on black, framed like Omniglot.
    framing: MaybeFraming = None
    domains: Labels = 10  # In training.
    classes: Labels = 1028
    turned: bool = False  # Whether training turns and mirrors the classes.

    @property
    def named_classes(self) -> int:
        """How many classes a method that names them in training must tell apart."""
        return self.classes * (TURNS if self.turned else 1)


class FewShotModel(nn.Module, Generic[State]):
    """A method looks at support sets in `adapt_tasks`, and at queries only in `predict_tasks`.

    All that is specific to a task lives in the state between the two, so no query can affect
    another: every method is non-transductive by construction (thesis section 5.1.2).

    To use a model, call `adapt` and `predict`. To write one, subclass this and define
    `adapt_tasks` and `predict_tasks`, which take a batch of tasks.

    Args:
        spec: Its method's settings, its trunk and the shape of its input.

    Example:
        >>> model = shiftshot.load()
        >>> state = model.adapt(torch.rand(3, 1, 28, 28), torch.tensor([0, 1, 2]))
        >>> model.predict(state, torch.rand(10, 1, 28, 28)).shape
        torch.Size([10, 3])
    """

    class Settings(Config):
        """The method's entry under `methods` in params.yaml."""

    # Whether the method is pointless on a frozen embedder, so that it fine-tunes a pre-trained one.
    trains_embedder: ClassVar[bool] = False
    # Whether it reads nothing but the embedder's output for plain images, which can then be cached.
    reads_features_only: ClassVar[bool] = True
    # Set by a method that brings its own norm, and so ignores `bn`.
    own_norm: ClassVar[str | None] = None
    needs_domain_encoder: ClassVar[bool] = False
    # Whether its loss names the training classes, of which there are `spec.named_classes`.
    names_classes: bool = False

    def __init__(self, spec: Spec) -> None:
        super().__init__()
        self.settings: Any = self.Settings(**spec.settings)
        # With defaults written out, a saved model does not change when a default does.
        written: dict[str, Any] = {"settings": self.settings.model_dump(mode="json")}
        if spec.content == "photos":
            written["framing"] = spec.framing or TrainedFraming()
        self.spec = spec.model_copy(update=written)
        self.embedder = Embedder(
            spec.channels, spec.trunk, self.make_norm, latent=spec.latent, size=spec.size
        )

    def make_norm(self, channels: int) -> Norm:
        return NORMS[self.spec.bn](channels)

    def adapt_tasks(self, support: Support) -> State:
        """Learn a batch of tasks from their support sets, and return all that was learned."""
        raise NotImplementedError

    def predict_tasks(self, state: State, queries: Tensor) -> Tensor:
        """Queries [tasks, images, channels, size, size] -> logits [tasks, images, ways]."""
        raise NotImplementedError

    def losses(self, source: TaskSource) -> dict[str, Tensor]:
        """One training step's scalars. `loss` is minimised, and all are logged."""
        return mean_losses(
            query_losses(self.predict_tasks(self.adapt_tasks(tasks.support), tasks.queries), tasks)
            for tasks in source.class_tasks().directions()
        )

    def embed_images(self, state: State, support: Tensor, images: Tensor) -> Tensor:
        """The features [tasks, images, width] of any images of tasks with these support images."""
        return self.embedder(images, self.embedder.adapt(support)[1])

    def images_per_step(self, shape: TaskShape, tasks: int) -> int:
        """How many images `losses` draws, so that methods get equal budgets."""
        return tasks * shape.images

    def task_measures(self, state: State) -> dict[str, Tensor]:
        """Numbers [tasks] to average over each domain's evaluation episodes."""
        return {}

    def summary(self) -> dict[str, Any]:
        """Learned values worth reporting."""
        return {}

    @true_float32()
    def adapt(self, support: Tensor, labels: Tensor) -> State:
        """Learn one task.

        Args:
            support: Images [examples, channels, size, size] in [0, 1].
            labels: Their classes [examples], from 0 to ways - 1.

        Returns:
            What was learned, for `predict`. The model itself is unchanged.
        """
        self._check_images("support", support)
        if labels.shape != support.shape[:1] or labels.is_floating_point() or not len(labels):
            raise InputError(
                f"expected one integer label for each of the {len(support)} support images, and at "
                f"least one, got {labels.dtype} {list(labels.shape)}"
            )
        present = labels.unique().tolist()
        if present != list(range(len(present))):
            raise InputError(f"labels must count up from 0 without gaps, got {present}")
        # Inner loops need autograd, which inference mode and its tensors rule out.
        gradients = torch.is_grad_enabled() and any(p.requires_grad for p in self.parameters())
        with torch.inference_mode(False), torch.set_grad_enabled(gradients):
            images = self._as_task(support).clone()
            return self.adapt_tasks(
                Support(images, labels.to(images.device).long().clone()[None], len(present))
            )

    @true_float32()
    def predict(self, state: State, queries: Tensor) -> Tensor:
        """Score images against the classes of one task.

        Args:
            state: What `adapt` returned.
            queries: Images [queries, channels, size, size] in [0, 1].

        Returns:
            Logits [queries, ways].
        """
        self._check_images("queries", queries)
        # No queries still have a number of ways, which only a forward pass tells.
        batch = queries if len(queries) else queries.new_zeros(1, *queries.shape[1:])
        return self.predict_tasks(state, self._as_task(batch))[0, : len(queries)]

    def save(self, path: Path | str) -> None:
        """Write the weights and the spec to `path` as one safetensors file, for `load_model`."""
        ModelFile("few-shot", self.spec.model_dump(mode="json"), self.state_dict()).write(path)

    def _as_task(self, images: Tensor) -> Tensor:
        return images.to(next(self.parameters()))[None]

    def _check_images(self, name: str, images: Tensor) -> None:
        expected = [self.spec.channels, self.spec.size, self.spec.size]
        if list(images.shape[1:]) != expected or not images.is_floating_point():
            raise InputError(
                f"{name}: expected float images [N, {str(expected)[1:]} in [0, 1], "
                f"got {images.dtype} {list(images.shape)}"
            )


def query_losses(logits: Tensor, tasks: Tasks) -> dict[str, Tensor]:
    """The usual result of `FewShotModel.losses`.

    Args:
        logits: Of the queries: [tasks, queries, ways].
        tasks: The tasks that they are for.

    Returns:
        The mean cross-entropy as `loss`, and the `accuracy`.

    Example:
        >>> def losses(self, source):
        ...     tasks = source.class_tasks()
        ...     state = self.adapt_tasks(tasks.support)
        ...     return query_losses(self.predict_tasks(state, tasks.queries), tasks)
    """
    labels = tasks.query_labels
    return {"loss": cross_entropy(logits, labels), "accuracy": accuracy(logits, labels)}


def mean_losses(parts: Iterable[dict[str, Tensor]]) -> dict[str, Tensor]:
    """Average the losses of the directions in which some tasks are played."""
    first, *others = parts
    return {
        name: sum((other[name] for other in others), value) / (1 + len(others))
        for name, value in first.items()
    }


METHODS: Plugins[FewShotModel[Any]] = Plugins("method", "shiftshot.methods", FewShotModel)


def method_names() -> list[str]:
    """List the methods.

    Returns:
        The names of their files, sorted.

    Example:
        >>> "leo" in method_names()
        True
    """
    return METHODS.names()


def method_class(name: str) -> type[FewShotModel[Any]]:
    """Find a method's class. No other method's file is imported.

    Args:
        name: One of `method_names()`.

    Returns:
        The subclass of `FewShotModel` that `methods/<name>.py` defines.

    Example:
        >>> method_class("leo").Settings().inner_steps
        1
    """
    return METHODS.find(name)


def lineage(name: str) -> list[str]:
    """List the methods that one builds on, in the order in which it inherits their settings.

    Args:
        name: One of `method_names()`.

    Returns:
        Their names, with `name` last.

    Example:
        >>> lineage("aligned_leo")
        ['leo', 'gr_leo', 'aligned_leo']
    """
    files = (cls.__module__.rpartition(".")[2] for cls in reversed(method_class(name).__mro__))
    return [file for file in files if file in method_names()]


def build(spec: Spec) -> FewShotModel[Any]:
    """Make an untrained model.

    Args:
        spec: Its method, settings and trunk.

    Returns:
        The model, with weights drawn from torch's global generator.

    Example:
        >>> build(Spec(method="protonet", trunk="conv4")).training
        True
    """
    return method_class(spec.method)(spec)


def load_model(path: Path | str) -> FewShotModel[Any]:
    """Open a saved model. A file at fault raises `InputError`.

    Args:
        path: What `FewShotModel.save` wrote.

    Returns:
        The model, on the CPU and ready to evaluate.

    Example:
        >>> shiftshot.load().save("copy.safetensors")
        >>> load_model("copy.safetensors").spec.method
        'robust'
    """
    model = restore(path, "few-shot", lambda spec: build(parse(Spec, spec, "spec")))
    return model.eval().requires_grad_(False)


def load(path: Path | str | None = None) -> FewShotModel[Any]:
    """Open a few-shot model, on the CPU and ready to evaluate.

    Args:
        path: A model's file from a study's `models/`. By default, the bundled `robust` model.

    Returns:
        A `shiftshot.methods.base.FewShotModel`, whose `adapt` and `predict` work on tensors.

    Example:
        >>> model = load()
        >>> model.spec.method, model.spec.size
        ('robust', 28)
    """
    return load_model(RELEASED / "robust.safetensors" if path is None else path)
