"""What a caller gives for images and labels, as lists that can be trusted."""

import os
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from shiftshot.common.errors import InputError
from shiftshot.images.decoding import ImageLike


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


def joined_labels(earlier: np.ndarray, more: np.ndarray) -> np.ndarray:
    if len({labels.dtype.kind in "OSUT" for labels in (earlier, more) if len(labels)}) > 1:
        raise InputError(
            f"labels: {more.tolist()[0]!r} is of another type than {earlier.tolist()[0]!r}"
        )
    return np.concatenate([earlier, more]) if len(more) else earlier
