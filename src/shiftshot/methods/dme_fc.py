"""The Disentangling Meta-Encoder with a fully connected filter (thesis section 6.1.3)."""

from torch import Tensor

from shiftshot.methods.dme_attention import DmeAttention


class DmeFc(DmeAttention):
    def filter_size(self, width: int) -> int:
        return width * width

    def apply_filter(self, features: Tensor, parameters: Tensor) -> Tensor:
        width = features.shape[-1]
        # The decoder gives the layer's difference from the identity.
        return features + features @ parameters.view(-1, width, width) / width
