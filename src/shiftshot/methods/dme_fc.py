"""The Disentangling Meta-Encoder with a fully connected filter (thesis section 6.1.3)."""

from torch import Tensor

from shiftshot.methods.dme_attention import DmeAttention


class DmeFc(DmeAttention):
    """The filter mixes the channels, alike in each cell of a flattened map.

    One that mixed all of a flat tail's features would need a decoder with 10^8 weights.
    """

    def filter_size(self, width: int) -> int:
        return self.embedder.depth**2

    def apply_filter(self, features: Tensor, parameters: Tensor) -> Tensor:
        depth = self.embedder.depth
        cells = features.reshape(len(features), -1, depth)
        # The decoder gives the layer's difference from the identity.
        return features + (cells @ parameters.view(-1, depth, depth)).view_as(features) / depth
