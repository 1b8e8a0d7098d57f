"""What a caller gives for images and labels, as lists that can be trusted."""

import os
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d
from torch import Tensor

from shiftshot.common.errors import InputError
from shiftshot.images.decoding import ImageLike

UNKNOWN = "unknown"  # The answer for what is of no class. Examples of that name are of none.
MOST_EXAMPLES, MOST_CLASSES = 50_000, 5_000


def listed(images: Any) -> list[ImageLike]:
    if issparse(images):
        raise InputError("expected a list of images, and got a sparse matrix")
    shape = tuple(getattr(images, "shape", ()))
    if len(shape) == 2 and shape[1] == 1:  # One column of paths, from a table.
        return list(np.asarray(images)[:, 0])
    is_one_array = len(shape) == 2 or (len(shape) == 3 and shape[2] in (1, 3, 4))
    if is_one_array or isinstance(images, str | os.PathLike) or not isinstance(images, Iterable):
        raise InputError("expected a list of images; put a single one in a list")
    return list(images)


def checked_labels(labels: ArrayLike, images: int) -> np.ndarray:
    if labels is None:
        raise InputError("labels: fit requires y to be passed, but the target y is None")
    try:
        # Among strings, NumPy would make a class named "nan" of a missing label.
        if any(label is None or label != label for label in np.asarray(labels, object).flat):
            raise ValueError("one is missing, as None or NaN")
        given = column_or_1d(labels, warn=True)
        with warnings.catch_warnings():  # One example a class is no sign of a regression here.
            warnings.filterwarnings("ignore", "The number of unique classes")
            check_classification_targets(given)
    except (ValueError, TypeError) as error:
        raise InputError(f"labels: {error}") from error
    if len(given) != images:
        raise InputError(f"there are {images} images but {len(given)} labels")
    return given


def classes_of(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The classes, sorted, and each label's place among them."""
    if len(labels) > MOST_EXAMPLES:
        raise InputError(f"takes at most {MOST_EXAMPLES:,} examples, not {len(labels):,}")
    classes, places = np.unique(labels, return_inverse=True)
    if len(classes) > MOST_CLASSES:
        raise InputError(f"takes at most {MOST_CLASSES:,} classes, not {len(classes):,}")
    if len(classes) < 2:
        raise InputError(
            f"needs examples of at least two classes, and has {len(classes)} class. To learn "
            "from normal pictures alone, see `shiftshot inspect` and `Inspector`"
        )
    return classes, places


def checked_groups(groups: ArrayLike | None, images: int) -> Tensor | None:
    """Numbered from 0. An image whose group is missing, as None or NaN, is one by itself."""
    if groups is None:
        return None
    given = np.asarray(groups, object)
    if given.shape != (images,):
        raise InputError(f"groups: needs one value for each of {images} images, not {given.shape}")
    numbers: dict[object, int] = {}
    keys = (object() if value is None or value != value else value for value in given)
    return torch.tensor([numbers.setdefault(key, len(numbers)) for key in keys], dtype=torch.long)


def joined_labels(earlier: np.ndarray, more: np.ndarray) -> np.ndarray:
    if len({labels.dtype.kind in "OSUT" for labels in (earlier, more) if len(labels)}) > 1:
        raise InputError(
            f"labels: {more.tolist()[0]!r} is of another type than {earlier.tolist()[0]!r}"
        )
    return np.concatenate([earlier, more]) if len(more) else earlier
