"""Embedding files: the part of a pre-trained model that meta-learning reloads (section 5.3.1)."""

import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch
from torch import Tensor, nn

from shiftshot.common.config import Config
from shiftshot.common.errors import InputError
from shiftshot.common.modelfile import ModelFile
from shiftshot.nn.embedder import Embedder
from shiftshot.nn.norms import Norm
from shiftshot.nn.trunk import Trunk
from shiftshot.pretraining.base import PretrainingModel

SCRATCH = "scratch"
PARTS = ("embedder", "domain_embedder")
MOMENTS = (".running_mean", ".running_variance")
OF_EVERY_NORM = (".log_gain", ".norm.bias")


def pretrained_run(embedding: str) -> str:
    """The run that an embedding is cut out of."""
    return re.sub("_(features|latents|early)$", "", embedding)


class EmbeddingSpec(Config):
    trunk: Trunk | None = None  # None for `scratch`, which holds no weights.
    latent: int | None = None
    domain_latent: int | None = None
    domain_trunk: Trunk | None = None  # If it is not `trunk`.
    oracle: bool = False


@dataclass(frozen=True)
class Embedding:
    spec: EmbeddingSpec
    tensors: dict[str, Tensor]

    @staticmethod
    def path(name: str, repeat: int | None = None) -> Path:
        """Of a run's first seed, or of one of its repeats."""
        file = name if repeat is None else f"repeats/{pretrained_run(name)}/{name}_{repeat}"
        return Path("models", "embeddings", f"{file}.safetensors")

    @classmethod
    def scratch(cls) -> "Embedding":
        return cls(EmbeddingSpec(), {})

    @classmethod
    def of(
        cls,
        embedder: Embedder,
        trunk: Trunk,
        *,
        oracle: bool,
        latents: bool = False,
        domain_embedder: Embedder | None = None,
        domain_trunk: Trunk | None = None,
    ) -> "Embedding":
        """The convolutional features of `embedder`, or with `latents` all of it."""
        tensors = embedder.state_dict(prefix="embedder.")
        if not latents:
            tensors = {k: v for k, v in tensors.items() if not k.startswith("embedder.latent.")}
        if domain_embedder:
            tensors |= domain_embedder.state_dict(prefix="domain_embedder.")
        spec = EmbeddingSpec(
            trunk=trunk,
            latent=embedder.width if latents else None,
            domain_latent=domain_embedder.width if domain_embedder else None,
            domain_trunk=domain_trunk,
            oracle=oracle,
        )
        return cls(spec, tensors)

    @classmethod
    def read(cls, path: Path) -> "Embedding":
        file = ModelFile.read(path, "embedding")
        return cls(EmbeddingSpec(**file.spec), file.tensors)

    def write(self, path: Path) -> None:
        ModelFile("embedding", self.spec.model_dump(mode="json"), self.tensors).write(path)

    @torch.no_grad()
    def load_into(self, model: nn.Module, *, frozen: bool) -> None:
        """Copy the weights into `model`. Whatever its norms add to them stays trainable."""
        if self.spec.trunk:
            self._check_fit(model)
        for name, value in model.state_dict(keep_vars=True).items():
            if name in self.tensors:
                value.copy_(self.tensors[name])
                value.requires_grad_(value.requires_grad and not frozen)

    def _check_fit(self, model: nn.Module) -> None:
        """A weight that was passed over would stay random, in an embedder that is called frozen."""
        parts = tuple(f"{part}." for part in PARTS if hasattr(model, part))
        places = {k: v.shape for k, v in model.state_dict().items() if k.startswith(parts)}
        stored = {k: v.shape for k, v in self.tensors.items() if k.startswith(parts)}
        norms = tuple(f"{name}." for name, m in model.named_modules() if isinstance(m, Norm))
        for name in sorted(places | stored):
            if name not in places and name.endswith(MOMENTS):
                continue  # Task-specific norms keep none.
            if name not in stored and name.startswith(norms) and not name.endswith(OF_EVERY_NORM):
                continue
            if name in places and name in stored and stored[name][1:2] == (1,):
                # `robust` reads a grey image beside its cleaned copy, with the same filters.
                stored[name] = torch.Size([stored[name][0], *places[name][1:2], *stored[name][2:]])
            if places.get(name) != stored.get(name):
                ours, theirs = (list(s[name]) if name in s else "absent" for s in (places, stored))
                raise InputError(
                    f"the embedding does not fit the model: {name} is {theirs} in the embedding "
                    f"and {ours} in the model"
                )


def cut_out(model: PretrainingModel, run: str, oracle: bool) -> dict[str, Embedding]:
    """A pre-trained model's embeddings, by name. A variational one has features and latents."""
    embedder = model.class_embedder()
    embedding = partial(
        Embedding.of,
        embedder,
        model.spec.trunk,
        oracle=oracle,
        domain_embedder=model.domain_embedder(),
        domain_trunk=model.domain_trunk(),
    )
    if embedder.latent is None:
        return {run: embedding()}
    return {f"{run}_features": embedding(), f"{run}_latents": embedding(latents=True)}
