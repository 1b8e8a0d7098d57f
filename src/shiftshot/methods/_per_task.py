"""Running an embedder with weights that each task has for itself."""

from collections.abc import Mapping

from torch import Tensor, nn
from torch.func import functional_call

from shiftshot.nn.embedder import Embedder, EmbedderState

Weights = Mapping[str, Tensor]  # Some of the embedder's parameters, with a leading axis of tasks.


class _Adapting(nn.Module):
    """`functional_call` can reach only `forward`, so this puts `Embedder.adapt` there."""

    def __init__(self, embedder: Embedder) -> None:
        super().__init__()
        self.embedder = embedder

    def forward(self, support: Tensor) -> tuple[Tensor, EmbedderState]:
        return self.embedder.adapt(support)


def adapt_with(embedder: Embedder, own: Weights, support: Tensor) -> tuple[Tensor, EmbedderState]:
    named = {f"embedder.{name}": value for name, value in own.items()}
    return functional_call(_Adapting(embedder), named, (support,))


def embed_with(embedder: Embedder, own: Weights, images: Tensor, norms: EmbedderState) -> Tensor:
    return functional_call(embedder, dict(own), (images, norms))
