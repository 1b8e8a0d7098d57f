"""Opening a saved few-shot model."""

from pathlib import Path
from typing import Any

from shiftshot.common.config import parse
from shiftshot.common.modelfile import restore
from shiftshot.methods._interface import FewShotModel, Spec
from shiftshot.methods._registry import build


def load_model(path: Path | str) -> FewShotModel[Any]:
    """Open a saved model for evaluation, on the CPU. A file at fault raises `InputError`."""
    model = restore(path, "few-shot", lambda spec: build(parse(Spec, spec, "spec")))
    return model.eval().requires_grad_(False)
