"""LEO on DIVA's z_y joined to its z_d (thesis section 5.4.3)."""

import torch
from torch import Tensor

from shiftshot.data.episodes import Support
from shiftshot.methods.base import Spec
from shiftshot.methods.leo import Adapted, Leo
from shiftshot.nn.embedder import Embedder
from shiftshot.nn.norms import NORMS, Norm


class JoinedLeo(Leo):
    reads_features_only = False
    needs_domain_encoder = True

    def __init__(self, spec: Spec) -> None:
        trunk = spec.domain_trunk or spec.trunk
        domain_embedder = Embedder(
            spec.channels, trunk, NORMS[spec.bn], latent=spec.domain_latent, size=spec.size
        )
        self.domain_width = domain_embedder.width
        super().__init__(spec)
        self.domain_embedder = domain_embedder

    def feature_width(self) -> int:
        return self.embedder.width + self.domain_width

    def adapt_tasks(self, support: Support) -> Adapted:
        z_y, class_norms = self.embedder.adapt(support.images)
        z_d, domain_norms = self.domain_embedder.adapt(support.images)
        return self.adapt_head(torch.cat([z_y, z_d], -1), class_norms + domain_norms, support)

    def embed_queries(self, state: Adapted, queries: Tensor) -> Tensor:
        own = sum(isinstance(module, Norm) for module in self.embedder.modules())
        z_y = self.embedder(queries, state.norms[:own])
        return torch.cat([z_y, self.domain_embedder(queries, state.norms[own:])], -1)
