"""`FewShotClassifier`: a scikit-learn estimator for a user's own images."""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)
from sklearn.utils.validation import check_is_fitted
from torch import Tensor
from tqdm import tqdm

from shiftshot.common.config import parse
from shiftshot.common.errors import InputError
from shiftshot.images.decoding import ImageLike
from shiftshot.images.faults import Faults
from shiftshot.images.framing import Framing
from shiftshot.images.kinds import Ink
from shiftshot.images.reading import Examples, Framed
from shiftshot.own_images import storage
from shiftshot.own_images.asking import most_worth_asking
from shiftshot.own_images.choosing import bands_of, choose
from shiftshot.own_images.inputs import (
    UNKNOWN,
    checked_groups,
    checked_labels,
    classes_of,
    joined_labels,
    listed,
)
from shiftshot.own_images.options import RIDGE, ContentChoice, Device, Options
from shiftshot.own_images.storage import Answering, ClassifierState
from shiftshot.transfer.calibration import STRANGER
from shiftshot.transfer.embedding import EncodedBatch, embed
from shiftshot.transfer.fitted import Answers
from shiftshot.transfer.recogniser import Recogniser
from shiftshot.transfer.together import check_count


class FewShotClassifier(
    ClassNamePrefixFeaturesOutMixin, ClassifierMixin, TransformerMixin, BaseEstimator
):
    """Learns classes of drawings or photographs from one or a few examples of each.

    Images are paths, PIL images or arrays, of any sizes. An answer depends on its own image and on
    the examples. Only with `together` does it depend on the other images that are asked about.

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
        head: How to learn from the features: `auto`, `ridge`, or another of `head_names()`.
        together: Let the images of one call inform each other. That helps most when they look
            unlike the examples.
        channels: Up to three bands to read of each image, counted from 1.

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
        head: str = "auto",
        together: bool = False,
        channels: Sequence[int] | None = None,
    ) -> None:
        self.content = content
        self.backbone = backbone
        self.model = model
        self.ink = ink
        self.ridge = ridge
        self.unknown_below = unknown_below
        self.device = device
        self.size = size
        self.head = head
        self.together = together
        self.channels = channels

    def fit(self, X: Iterable[ImageLike], y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Learn from images `X` with labels `y`, and return the classifier itself.

        Near copies, such as the frames of a burst, count as one example. So do the examples of a
        class that have the same value in `groups`, such as a patient's number. Images that cannot
        be read are all named in one `InputError`.
        """
        images = listed(X)
        classes, labels = classes_of(checked_labels(y, len(images)))
        own, options = checked_groups(groups, len(images)), self._options()
        examples = Examples.of(images, labels.tolist(), bands_of(options))
        choice = choose(options, images, labels.tolist(), examples, own)
        recogniser, framing = choice.recogniser, examples.settle(choice.framing)
        inputs, digests = _read_examples(examples.images, classes[labels], recogniser, framing)
        task = recogniser.learn(inputs, torch.tensor(labels), own)
        state = ClassifierState(task, framing, digests, classes, options)
        return self._adopt(state.calibrated(), choice.reason)

    def partial_fit(
        self,
        X: Iterable[ImageLike],
        y: ArrayLike,
        classes: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Add examples, of known classes or of new ones. The earlier ones are not read again.

        The first call is `fit`, and decides how images are read. A picture that was an example
        before takes its new label. `groups` join examples of one call. `classes` is accepted for
        scikit-learn's sake, and is not needed.
        """
        if not self.__sklearn_is_fitted__():
            return self.fit(X, y, groups)
        old, images = self._state, listed(X)
        given, own = checked_labels(y, len(images)), checked_groups(groups, len(images))
        every = joined_labels(self.classes_[old.task.labels.numpy()], given)
        classes_of(every)
        if not images:
            return self
        inputs, digests = _read_examples(images, given, old.task.recogniser, old.framing)
        kept = np.append(~np.isin(old.digests, digests), np.ones(len(images), bool))
        names, labels = classes_of(every[kept])
        new_groups = len(old.digests) + (torch.arange(len(images)) if own is None else own)
        task = old.task.recogniser.learn(
            torch.cat([old.task.inputs, inputs])[torch.from_numpy(kept)],
            torch.tensor(labels),
            torch.cat([old.task.groups, new_groups])[torch.from_numpy(kept)],
        )
        digests = list(compress([*old.digests, *digests], kept))
        state = old._replace(task=task, digests=digests, classes=names)
        return self._adopt(state.calibrated(), self.reason_)

    def fit_transform(
        self, X: Iterable[ImageLike], y: Any = None, groups: ArrayLike | None = None
    ) -> np.ndarray:
        """`fit`, and then the examples' embeddings. Each is read once."""
        return self.fit(X, y, groups)._embedded([self._state.task.inputs])

    def predict_proba(self, X: Iterable[ImageLike]) -> np.ndarray:
        """The calibrated probability of each of `classes_`: [images, classes].

        For an image that is far from every example, they are all about the same. An example itself
        has its own label for certain.
        """
        parts = [answers.probabilities.numpy() for answers in self._answers(X)]
        return np.concatenate(parts) if parts else np.empty((0, len(self.classes_)))

    def predict(self, X: Iterable[ImageLike]) -> np.ndarray:
        """Each image's most probable label, or "unknown" if that is below `unknown_below`.

        A drawing in which no ink is found is always "unknown".
        """
        parts = [self._labels_for(*map(np.asarray, answers)) for answers in self._answers(X)]
        return np.concatenate(parts) if parts else self.classes_[:0]

    def score(
        self, X: Iterable[ImageLike], y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> float:
        """The share of right answers. "unknown" counts as wrong."""
        answers = self.predict(X).astype(object)
        right = answers == checked_labels(y, len(answers)).astype(object)
        return float(np.average(right, weights=sample_weight))  # type: ignore[arg-type]

    def transform(self, X: Iterable[ImageLike]) -> np.ndarray:
        """The embeddings in which the classes are compared: [images, width]."""
        return self._embedded(self._inputs(X))

    def suggest(self, X: Iterable[ImageLike], count: int = 10) -> np.ndarray:
        """The positions in `X` of the `count` images most worth labelling next, the best first."""
        if count < 0:
            raise InputError(f"count: should be 0 or more, got {count}")
        task = self._state.task
        found = [(task.answers(x).probabilities, task.narrow_points(x)) for x in self._inputs(X)]
        if not found:
            return np.empty(0, int)
        probabilities, points = map(torch.cat, zip(*found, strict=True))
        return np.array(most_worth_asking(probabilities, points, count), int)

    def _labels_for(
        self, probabilities: np.ndarray, familiarity: np.ndarray | None = None
    ) -> np.ndarray:
        """The answers of `predict`, from those of `predict_proba`."""
        labels, below = self.classes_[probabilities.argmax(1)], self.unknown_below
        familiarity = np.ones(len(labels)) if familiarity is None else familiarity
        if below is None:
            blank = familiarity == 0
            return np.where(blank, UNKNOWN, labels.astype(object)) if blank.any() else labels
        if not 0 <= below <= 1:
            raise InputError(f"unknown_below: should be from 0 to 1, got {below}")
        unknown = (probabilities.max(1) < below) | (familiarity <= min(below, STRANGER))
        return np.where(unknown, UNKNOWN, labels.astype(object))

    def _answered(
        self, X: Iterable[ImageLike], faults: Faults
    ) -> Iterator[tuple[EncodedBatch, Answers]]:
        """Batches with their answers, as they come. With `together`, all are one batch."""
        task, known = self._state.task, self._state.labels_by_digest()
        if self.together:  # Either may refuse, and should before the images are read.
            task.recogniser.joined()
            check_count(len(X := list(X)))
        batches = self._read(X, faults)
        for batch in EncodedBatch.joined(batches) if self.together else batches:
            answers = task.answers(batch.rows, bool(self.together))
            for place, framed in enumerate(batch.images):
                if (label := known.get(framed.digest)) is not None:
                    answers.probabilities[place] = torch.arange(len(self.classes_)) == label
                    answers.familiarity[place] = 1
            yield batch, answers

    def save(self, path: Path | str, pictures: bool = False) -> None:
        """Write the fitted classifier to `path` as one safetensors file, for `load`.

        It replaces no file but a saved classifier. The file holds features, and no picture. A
        `model` from a study needs the examples' own pixels, and is saved only with `pictures`.
        """
        answering = {"unknown_below": self.unknown_below, "together": bool(self.together)}
        storage.write(path, self._state, parse(Answering, answering), pictures)

    @classmethod
    def load(
        cls,
        path: Path | str,
        device: Device = "auto",
        backbone: str | os.PathLike[str] | None = None,
    ) -> Self:
        """Open a classifier that `save` wrote. It needs neither its examples nor its model file.

        If its backbone's folder has moved, `backbone` says where to.
        """
        device = parse(Options, {"device": device}).device
        state, answering = storage.read(path, device, os.fspath(backbone) if backbone else None)
        params = state.options.model_dump(mode="json") | answering.model_dump()
        return cls(**params)._adopt(state, "it was saved")

    def _adopt(self, state: ClassifierState, reason: str) -> Self:
        self._held = state
        self.classes_, self.content_, self.reason_ = state.classes, state.framing.content, reason
        return self

    @property
    def _state(self) -> ClassifierState:
        check_is_fitted(self)
        return self._held

    def _read(self, X: Iterable[ImageLike], faults: Faults) -> Iterator[EncodedBatch]:
        """Other images, as the examples were read."""
        return embed(X, self._state.task.recogniser.encoder, self._state.framing, faults)

    @property
    def _n_features_out(self) -> int:
        return self._embedded([]).shape[1]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_held")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.three_d_array = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        tags.no_validation = True
        return tags

    def _options(self) -> Options:
        values = {name: getattr(self, name) for name in Options.model_fields}
        return parse(Options, values | {"backbone": self.backbone and os.fspath(self.backbone)})

    def _embedded(self, batches: Iterable[Tensor]) -> np.ndarray:
        task, first = self._state.task, self._state.task.inputs[:1]
        parts = [task.embed(part) for inputs in batches for part in inputs.split(256)]
        return torch.cat(parts or [task.embed(first)[:0]]).numpy()

    def _answers(self, X: Iterable[ImageLike]) -> Iterator[Answers]:
        check_is_fitted(self)
        faults = Faults()
        yield from (answers for _, answers in self._answered(listed(X), faults))
        faults.finish()

    def _inputs(self, X: Iterable[ImageLike]) -> Iterator[Tensor]:
        faults = Faults()
        yield from (batch.rows for batch in self._read(listed(X), faults))
        faults.finish()


def _read_examples(
    images: Sequence[ImageLike], labels: np.ndarray, recogniser: Recogniser, framing: Framing
) -> tuple[Tensor, list[str]]:
    """Their inputs, and their pixels' digests."""
    faults, inputs, digests, seen = Faults(), [], [], dict[str, Framed]()
    with tqdm(desc="examples", total=len(images), leave=False, disable=None, delay=2) as progress:
        for batch in embed(images, recogniser.encoder, framing, faults):
            inputs.append(batch.rows)
            digests += [framed.digest for framed in batch.images]
            progress.update(len(batch.images))
            for framed in batch.images:
                first = seen.setdefault(framed.digest, framed._replace(image=labels[:0]))
                if labels[first.position] != labels[framed.position]:
                    faults.note(
                        framed.name, f"it is also an example of another class: {first.name}"
                    )
    faults.finish()
    return torch.cat(inputs), digests
