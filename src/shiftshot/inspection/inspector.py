"""`Inspector`: a scikit-learn novelty detector for pictures."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted
from torch import Tensor
from tqdm import tqdm

from shiftshot.common.config import parse
from shiftshot.common.errors import InputError
from shiftshot.images.decoding import ImageLike, Picture
from shiftshot.images.faults import Faults
from shiftshot.images.reading import Examples
from shiftshot.inspection import storage
from shiftshot.inspection.bank import score_of
from shiftshot.inspection.normals import Normals, Threshold
from shiftshot.inspection.patches import PatchReader, size_for
from shiftshot.inspection.storage import InspectorState, Settings
from shiftshot.own_images.inputs import checked_groups, listed
from shiftshot.own_images.options import Device
from shiftshot.transfer.copies import joined, near_copies
from shiftshot.transfer.embedding import embed
from shiftshot.transfer.encoders.backbone import BackboneEncoder, open_backbone
from shiftshot.transfer.encoders.hub import DEFAULT_BACKBONE

MOST_NORMAL = 1000


class Finding(NamedTuple):
    position: int
    name: str
    picture: Picture
    distances: Tensor  # For each patch: [rows, columns].
    score: float  # Higher is more unusual.


class Inspector(OutlierMixin, BaseEstimator):
    """Learns what is normal from 1 to 1,000 pictures, and finds where another picture differs.

    It trains nothing. Each patch of a picture is matched with the nearest normal patch, and the
    picture's score is the distance of its worst few. Images are as for `FewShotClassifier`.

    Args:
        false_alarms: The share of new normal pictures that `predict` may call unusual.
        backbone: A model's name on the Hugging Face hub, or a folder that holds one. By default
            `facebook/dinov2-small`.
        size: The pixels across a picture's shorter side, as the backbone sees it. By default the
            normal pictures decide.
        device: `auto`, `cpu`, `cuda` or `mps`.
        channels: Up to three bands to read of each image, counted from 1.

    Attributes:
        offset_: The value of `score_samples` below which a picture is unusual. It is NaN if all the
            normal pictures are one group.
        false_alarms_: The rate that so many normal pictures can promise. With few, it is above
            `false_alarms`.

    Example:
        >>> inspector = Inspector().fit(normal_images)  # doctest: +SKIP
        >>> inspector.predict(images)  # doctest: +SKIP
        array([ 1, -1,  1])
    """

    def __init__(
        self,
        false_alarms: float = 0.05,
        backbone: str | os.PathLike[str] | None = None,
        size: int | None = None,
        device: Device = "auto",
        channels: Sequence[int] | None = None,
    ) -> None:
        self.false_alarms = false_alarms
        self.backbone = backbone
        self.size = size
        self.device = device
        self.channels = channels

    def fit(self, X: Iterable[ImageLike], y: None = None, groups: ArrayLike | None = None) -> Self:
        """Learn from the normal images `X`, and return the inspector itself. `y` is not used.

        The threshold comes from scoring each image without its group: its near copies, and those
        with the same value in `groups`. Images that cannot be read are all named in one error.
        """
        images, settings = listed(X), self._settings()
        if not 0 < len(images) <= MOST_NORMAL:
            raise InputError(f"takes 1 to {MOST_NORMAL:,} normal pictures, not {len(images):,}")
        own = checked_groups(groups, len(images))
        reader = reader_for(images, settings)
        found, digests = groups_of(images, reader, settings)
        found = found if own is None else joined(found, own)
        # By their content, so that neither names nor order matter, and the last are a fair sample.
        first = {digest: place for place, digest in reversed(list(enumerate(digests)))}
        order, faults = [first[digest] for digest in sorted(first)], Faults()
        shown = tqdm(order, "normal pictures", leave=False, disable=None, delay=2)
        patched = reader.read((images[place] for place in shown), faults)
        normals = Normals.of((each.layers for each in patched), found[order].tolist())
        faults.raise_all()
        self._held = InspectorState(reader, normals, settings)
        return self

    def score_samples(self, X: Iterable[ImageLike]) -> np.ndarray:
        """Minus each image's distance from the normal ones, so that lower is more unusual."""
        return -np.array([finding.score for finding in self._all(X)])

    def decision_function(self, X: Iterable[ImageLike]) -> np.ndarray:
        """`score_samples` less `offset_`: negative for an unusual image."""
        if np.isnan(self.offset_):
            raise InputError(
                "one normal picture, with any near copies of it, sets no threshold. Use "
                "score_samples, or give more"
            )
        return self.score_samples(X) - self.offset_

    def predict(self, X: Iterable[ImageLike]) -> np.ndarray:
        """1 for each normal image, and -1 for each unusual one."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    @available_if(lambda _: False)  # A novelty detector has none: its own pictures are all normal.
    def fit_predict(self, X: Any, y: None = None, **_: Any) -> None: ...

    def maps(self, X: Iterable[ImageLike]) -> list[np.ndarray]:
        """For each image, how far each part of it is from normal: an array [rows, columns].

        Higher is more unusual, on the scale of minus `score_samples`. A map has its image's shape,
        but an image of over 1,536 pixels a side is reduced as it is read, and its map with it.
        """
        return [enlarged(f.distances, f.picture.pixels.shape[:2]) for f in self._all(X)]

    def save(self, path: Path | str) -> None:
        """Write the fitted inspector as one safetensors file. It holds features, and no picture."""
        state = self._state
        settings = state.settings.model_copy(update={"false_alarms": self._settings().false_alarms})
        storage.write(path, state._replace(settings=settings))

    @classmethod
    def load(
        cls,
        path: Path | str,
        device: Device = "auto",
        backbone: str | os.PathLike[str] | None = None,
    ) -> Self:
        """Open an inspector that `save` wrote. If its backbone's folder has moved, say where to."""
        state = storage.read(path, device, os.fspath(backbone) if backbone else None)
        inspector = cls(**dict(state.settings))
        inspector._held = state
        return inspector

    @property
    def offset_(self) -> float:
        return -threshold.score if (threshold := self._threshold()) else np.nan

    @property
    def false_alarms_(self) -> float:
        return threshold.promised if (threshold := self._threshold()) else np.nan

    @property
    def _state(self) -> InspectorState:
        check_is_fitted(self)
        return self._held

    def _threshold(self) -> Threshold | None:
        return self._state.normals.threshold(self._settings().false_alarms)

    def _findings(self, X: Iterable[ImageLike], faults: Faults) -> Iterator[Finding]:
        reader, normals, _ = self._state
        for position, name, picture, layers in reader.read(X, faults):
            distances = normals.bank.distances(layers)
            yield Finding(position, name, picture, distances, score_of(distances))

    def _all(self, X: Iterable[ImageLike]) -> Iterator[Finding]:
        check_is_fitted(self)
        faults = Faults()
        yield from self._findings(listed(X), faults)
        faults.finish()

    def _settings(self) -> Settings:
        return parse(
            Settings, self.get_params() | {"backbone": self.backbone and os.fspath(self.backbone)}
        )

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_held")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.three_d_array = tags.no_validation = True
        return tags


def reader_for(images: Sequence[ImageLike], settings: Settings) -> PatchReader:
    examples = Examples.of(images, [0] * len(images), settings.channels or ())
    backbone = _backbone(settings, size_for(list(examples.sample.values())))
    return PatchReader(backbone, examples.settle(backbone.framing))


def groups_of(
    images: Sequence[ImageLike], reader: PatchReader, settings: Settings
) -> tuple[Tensor, list[str]]:
    """The groups of near copies, as the classifier finds them, and a digest of each image."""
    whole, faults = open_backbone(settings.backbone or DEFAULT_BACKBONE, settings.device), Faults()
    rows, digests = [], []
    for batch in embed(images, whole, replace(reader.framing, size=whole.size), faults):
        rows.append(batch.rows)
        digests += [framed.source or framed.digest for framed in batch.images]
    faults.finish()
    return near_copies(whole, torch.cat(rows), torch.zeros(len(images), dtype=torch.long)), digests


def enlarged(distances: Tensor, shape: Sequence[int]) -> np.ndarray:
    return torch.nn.functional.interpolate(distances[None, None], tuple(shape), mode="bilinear")[
        0, 0
    ].numpy()


def _backbone(settings: Settings, suited: int) -> BackboneEncoder:
    name = settings.backbone or DEFAULT_BACKBONE
    if settings.backbone and not settings.size:
        with suppress(InputError):  # Some networks take one size only.
            return open_backbone(name, settings.device, suited)
        return open_backbone(name, settings.device)
    return open_backbone(name, settings.device, settings.size or suited)
