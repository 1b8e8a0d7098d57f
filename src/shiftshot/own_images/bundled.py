"""Opening saved models, and the one that ships with the package."""

from pathlib import Path
from typing import Any

from shiftshot.methods.base import FewShotModel, load_model

# Outside every stage's code dependencies, so that a release makes nothing stale.
BUNDLED_MODEL = Path(__file__).parents[1] / "released" / "robust.safetensors"


def load(path: Path | str | None = None) -> FewShotModel[Any]:
    """A model for `adapt` and `predict`. Without a path, the bundled `robust` model."""
    return load_model(BUNDLED_MODEL if path is None else path)
