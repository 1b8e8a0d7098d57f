"""`FewShotClassifier`: a scikit-learn estimator for a user's own images."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, column_or_1d
from torch import Tensor

from shiftshot.common.config import parse
from shiftshot.common.errors import InputError
from shiftshot.data.faults import Faults
from shiftshot.data.framing import Framing
from shiftshot.data.images import ImageLike
from shiftshot.data.reading import Framed, read_framed, voters
from shiftshot.data.settings import Ink
from shiftshot.own_images import storage
from shiftshot.own_images.calibration import calibrate
from shiftshot.own_images.choosing import ContentChoice, Device, Options, choose, stacked
from shiftshot.own_images.fitted import Fitted, in_batches, thumbnails
from shiftshot.own_images.recognisers import RIDGE, Recogniser

UNKNOWN = "unknown"


class FewShotClassifier(ClassifierMixin, TransformerMixin, BaseEstimator):
    """Learns classes of drawings or photographs from one or a few examples of each.

    Images are paths, PIL images or arrays, of any sizes. An answer depends on its own image and on
    the examples, and never on the other images that are asked about.

    Args:
        content: `drawings`, `photos`, or `auto` to decide from the examples.
        backbone: For photos, a model's name on the Hugging Face hub, or a folder that holds one.
            By default `facebook/dinov2-small`.
        model: A few-shot model's file from a study, to use in place of the bundled one.
        ink: Of drawings: `dark`, `light`, or `auto` to decide from the examples.
        ridge: For photos, the penalty of the ridge regression.
        unknown_below: `predict` answers "unknown" where its confidence is below this.
        device: `auto`, `cpu`, `cuda` or `mps`.
        size: For photos, the side in pixels at which the backbone sees them. By default its own.

    Attributes:
        classes_: The labels, sorted. They are the columns of `predict_proba`.
        content_: `drawings` or `photos`.
        reason_: Why it is that.

    Example:
        >>> from PIL import Image, ImageDraw
        >>> def drawn(shape, box):
        ...     page = Image.new("L", (100, 100), "white")
        ...     getattr(ImageDraw.Draw(page), shape)(box, outline="black", width=4)
        ...     return page
        >>> examples = [drawn("ellipse", (20, 20, 80, 80)), drawn("rectangle", (20, 20, 80, 80))]
        >>> classifier = FewShotClassifier().fit(examples, ["round", "square"])
        >>> classifier.predict([drawn("ellipse", (30, 25, 70, 75))]).tolist()
        ['round']
    """

    def __init__(
        self,
        content: ContentChoice = "auto",
        backbone: str | os.PathLike[str] | None = None,
        model: str | os.PathLike[str] | None = None,
        ink: Ink = "auto",
        ridge: float = RIDGE,
        unknown_below: float | None = None,
        device: Device = "auto",
        size: int | None = None,
    ) -> None:
        self.content = content
        self.backbone = backbone
        self.model = model
        self.ink = ink
        self.ridge = ridge
        self.unknown_below = unknown_below
        self.device = device
        self.size = size

    def fit(self, X: Iterable[ImageLike], y: ArrayLike) -> Self:
        """Learn from images `X` with labels `y`, and return the classifier itself.

        Images that cannot be read are all named in one `InputError`.
        """
        images, given = _listed(X), column_or_1d(y)
        if len(images) != len(given):
            raise InputError(f"there are {len(images)} images but {len(given)} labels")
        classes, labels = np.unique(given, return_inverse=True)
        if len(classes) < 2:
            raise InputError(f"needs examples of at least two classes, and has {len(classes)}")
        choice = choose(self._options(), images, labels.tolist())
        recogniser, framing = choice.recogniser, choice.framing.decided_by(voters(images))
        faults, inputs, pictures = Faults(), [], []
        for batch, part in _batches(images, recogniser, framing, faults):
            inputs.append(part)
            pictures.append(thumbnails(stacked([framed.image for framed in batch])))
        faults.finish()
        examples = torch.cat(inputs), torch.from_numpy(labels)
        sharpness = calibrate(recogniser, *examples)
        self._fitted = Fitted(recogniser, framing, *examples, torch.cat(pictures), sharpness)
        self.classes_, self.content_, self.reason_ = classes, framing.content, choice.reason
        return self

    def predict_proba(self, X: Iterable[ImageLike]) -> np.ndarray:
        """The calibrated probability of each of `classes_`: [images, classes]."""
        parts = [self.fitted.probabilities(inputs).numpy() for inputs in self._inputs(X)]
        return np.concatenate(parts) if parts else np.empty((0, len(self.classes_)))

    def predict(self, X: Iterable[ImageLike]) -> np.ndarray:
        """Each image's most probable label, or "unknown" if that is below `unknown_below`."""
        return self.labels_for(self.predict_proba(X))

    def transform(self, X: Iterable[ImageLike]) -> np.ndarray:
        """The embeddings in which the classes are compared: [images, width]."""
        fitted = self.fitted
        parts = [fitted.head.embed(inputs) for inputs in self._inputs(X)]
        return torch.cat(parts or [fitted.head.embed(fitted.inputs[:1])[:0]]).numpy()

    def labels_for(self, probabilities: np.ndarray) -> np.ndarray:
        """The answers of `predict`, from those of `predict_proba`."""
        labels = self.classes_[probabilities.argmax(1)]
        if self.unknown_below is None:
            return labels
        if not 0 <= self.unknown_below <= 1:
            raise InputError(f"unknown_below: should be from 0 to 1, got {self.unknown_below}")
        if UNKNOWN in self.classes_.tolist():
            raise InputError(f"unknown_below: a class is itself named {UNKNOWN!r}; rename it")
        return np.where(probabilities.max(1) < self.unknown_below, UNKNOWN, labels.astype(object))

    def stream(
        self, X: Iterable[ImageLike], faults: Faults
    ) -> Iterator[tuple[list[Framed], Tensor]]:
        """Batches of framed images with their inputs to `fitted`. Broken ones go to `faults`."""
        return _batches(X, self.fitted.recogniser, self.fitted.framing, faults)

    def save(self, path: Path | str) -> None:
        """Write the fitted classifier to `path` as one safetensors file, for `load`."""
        options = self._options().model_dump(mode="json", exclude={"device"})
        params = options | {"unknown_below": self.unknown_below}
        storage.write(path, storage.Stored(self.fitted, self.classes_, params))

    @classmethod
    def load(cls, path: Path | str, device: Device = "auto") -> Self:
        """Open a classifier that `save` wrote. It needs neither its examples nor its model file."""
        stored = storage.read(path, parse(Options, {"device": device}).device)
        classifier = cls(**stored.params, device=device)
        classifier._fitted, classifier.classes_ = stored.fitted, stored.classes
        classifier.content_, classifier.reason_ = stored.fitted.framing.content, "it was saved"
        return classifier

    @property
    def fitted(self) -> Fitted:
        check_is_fitted(self)
        return self._fitted

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.three_d_array = True
        tags.no_validation = True
        return tags

    def _options(self) -> Options:
        values = {name: getattr(self, name) for name in Options.model_fields}
        return parse(Options, values | {"backbone": self.backbone and os.fspath(self.backbone)})

    def _inputs(self, X: Iterable[ImageLike]) -> Iterator[Tensor]:
        faults = Faults()
        yield from (inputs for _, inputs in self.stream(_listed(X), faults))
        faults.finish()


def _batches(
    images: Iterable[ImageLike], recogniser: Recogniser, framing: Framing, faults: Faults
) -> Iterator[tuple[list[Framed], Tensor]]:
    for batch in in_batches(read_framed(images, framing, faults), recogniser):
        yield batch, recogniser.inputs(stacked([framed.image for framed in batch]))


def _listed(images: Any) -> Sequence[ImageLike]:
    if isinstance(images, str | os.PathLike) or not isinstance(images, Iterable):
        raise InputError("expected a list of images; put a single one in a list")
    if getattr(images, "shape", ())[1:] == (1,):  # One column of paths, from a table.
        images = np.asarray(images)[:, 0]
    return list(images)
