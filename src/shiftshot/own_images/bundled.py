"""Opening saved models, and the one that ships with the package."""

from pathlib import Path
from typing import Any

from shiftshot.methods.base import FewShotModel, load_model

# Outside every stage's code dependencies, so that a release makes nothing stale.
BUNDLED_MODEL = Path(__file__).parents[1] / "released" / "robust.safetensors"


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
    return load_model(BUNDLED_MODEL if path is None else path)
