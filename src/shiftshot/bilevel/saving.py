"""Model files of SDLs, MDL and 2L-Meta."""

from pathlib import Path
from typing import Any, NamedTuple

from shiftshot.bilevel.models import MultiDomain, TwoLevelMeta
from shiftshot.bilevel.settings import Subspace
from shiftshot.common.config import Config, parse
from shiftshot.common.limits import Side, Width
from shiftshot.common.modelfile import ModelFile, restore

KIND = "bilevel"


class Saved(NamedTuple):
    model: MultiDomain
    size: int  # The side of the images that it was trained on.


class _Spec(Config):
    """The classes and the rank are not here: the weights' shapes give them."""

    width: Width
    size: Side
    subspace: Subspace | None = None  # 2L-Meta's. A file without it gets the defaults.


def save_model(model: MultiDomain, size: int, path: Path | str) -> None:
    """Write a `model` that was trained on images of side `size`, for `load_model`."""
    spec = {"class": type(model).__name__, "width": model.backbone.width // 8, "size": size}
    if isinstance(model, TwoLevelMeta):
        spec["subspace"] = model.settings.model_dump()
    ModelFile(KIND, spec, model.state_dict()).write(path)


def load_model(path: Path | str) -> Saved:
    """Open a model of the second pipeline, on the CPU and in evaluation mode.

    The result is the model and the side of its images. Any fault in the file is an `InputError`.
    """
    file = ModelFile.read(path, KIND)
    heads = {name: head for name, head in file.tensors.items() if name.startswith("classifiers.")}

    def build(stored: dict[str, Any]) -> MultiDomain:
        fields = dict(stored)
        kind, spec = fields.pop("class", None), parse(_Spec, fields, "spec")
        in_order = sorted(heads, key=lambda name: int(name.removeprefix("classifiers.")))
        classes, ranks = zip(*(heads[name].shape for name in in_order), strict=True)
        rank = ranks[0] / (8 * spec.width)
        if kind == MultiDomain.__name__:
            return MultiDomain(spec.width, classes, rank)
        if kind == TwoLevelMeta.__name__:
            settings = spec.subspace or Subspace(rank=rank)
            return TwoLevelMeta(spec.width, classes, settings)
        raise ValueError(f"its class is {kind}, not MultiDomain or TwoLevelMeta")

    return Saved(restore(path, KIND, build).eval(), file.spec["size"])
