"""Entropy maximisation in place of gradient reversal, as thesis section 6.2.2 proposes.

Reversal rewards misleading the discriminator; this rewards leaving it unsure.
"""

from torch import Tensor
from torch.func import functional_call

from shiftshot.methods.gr_leo import GrLeo
from shiftshot.nn import layers


class EntropyLeo(GrLeo):
    def adversary(
        self, embeddings: Tensor, domains: Tensor, strength: float
    ) -> tuple[Tensor, Tensor]:
        loss, accuracy = super().adversary(embeddings, domains, strength=0.0)
        fixed = {name: value.detach() for name, value in self.discriminator.named_parameters()}
        doubt = layers.entropy(functional_call(self.discriminator, fixed, embeddings)).mean()
        return loss - strength * doubt, accuracy
