"""The model file: safetensors, with a format version and the recipe to rebuild the model."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from shiftshot.common.allocation import AllocationLimit
from shiftshot.common.errors import InputError
from shiftshot.common.files import atomic
from shiftshot.common.migration import up_to_date

FORMAT_VERSION = 1
# One metadata key: safetensors writes several in random order, which would change the file's hash.
METADATA_KEY = "shiftshot"
# The models that come with the package.
RELEASED = Path(__file__).parents[1] / "released"

Model = TypeVar("Model", bound=nn.Module)


@dataclass(frozen=True)
class ModelFile:
    kind: str
    spec: dict[str, Any]
    tensors: dict[str, Tensor]

    def write(self, path: Path | str) -> None:
        header = {"format": FORMAT_VERSION, "kind": self.kind, "spec": self.spec}
        tensors = {name: value.detach().cpu().contiguous() for name, value in self.tensors.items()}
        with atomic(path) as partial:
            partial.write_bytes(save(tensors, {METADATA_KEY: json.dumps(header, sort_keys=True)}))

    @classmethod
    def read(cls, path: Path | str, kind: str) -> "ModelFile":
        if not Path(path).is_file():
            raise InputError(f"{path}: no such model file")
        try:
            with safe_open(path, framework="pt") as file:
                metadata = file.metadata() or {}
                tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        except (SafetensorError, OSError) as error:
            raise InputError(f"{path}: truncated, or not a safetensors file ({error})") from error
        try:
            header = json.loads(metadata[METADATA_KEY])
            if header["format"] > FORMAT_VERSION:
                raise InputError(
                    f"{path}: model format {header['format']} is newer than this release reads "
                    f"({FORMAT_VERSION}); upgrade shiftshot"
                )
            found = cls(header["kind"], up_to_date(header["kind"], header["spec"]), tensors)
        except (KeyError, TypeError, AttributeError, json.JSONDecodeError) as error:
            raise InputError(f"{path}: a safetensors file, but not a shiftshot model") from error
        if found.kind != kind:
            raise InputError(f"{path}: holds a model of kind {found.kind!r}, not {kind!r}")
        for name, values in tensors.items():
            if values.is_floating_point() and not values.float().isfinite().all():
                raise InputError(f"{path}: {name} holds NaN or infinite values; train it again")
        return found


def restore(path: Path | str, kind: str, build: Callable[[dict[str, Any]], Model]) -> Model:
    """Open a model file of some `kind`: `build` a model from its spec, and load its weights.

    Any fault in the file is an `InputError`, and the caller's random state is left alone. Building
    stops once it asks for far more values than the file holds, so a small file cannot fill memory.
    """
    return rebuild(ModelFile.read(path, kind), path, build)


def rebuild(file: ModelFile, path: Path | str, build: Callable[[dict[str, Any]], Model]) -> Model:
    """As `restore`, for what has already been read from `path`."""
    held = sum(values.numel() for values in file.tensors.values())
    refusal = f"it declares a far larger model than the {held} weights that it holds"
    try:
        # Initialising makes a few temporaries, and traces a blank image.
        with torch.random.fork_rng([]), AllocationLimit(4 * held + (1 << 22), refusal):
            model = build(file.spec)
        model.load_state_dict(file.tensors)
    except (ValueError, TypeError, RuntimeError) as error:
        cause = " ".join(str(error).split())[:300]
        raise InputError(f"{path}: this release cannot rebuild the model: {cause}") from error
    return model
