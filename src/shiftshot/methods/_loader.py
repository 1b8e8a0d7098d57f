"""Opening a saved few-shot model."""

from pathlib import Path
from typing import Any

from shiftshot.common.config import parse
from shiftshot.common.modelfile import restore
from shiftshot.methods._interface import FewShotModel, Spec
from shiftshot.methods._registry import build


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
