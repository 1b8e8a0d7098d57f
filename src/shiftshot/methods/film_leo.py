"""FiLM between the embedder's layers, driven by the support set's z_d (thesis section 5.4.3)."""

from torch import Tensor, nn

from shiftshot.data.episodes import Support
from shiftshot.methods.base import Spec
from shiftshot.methods.leo import Adapted, Leo
from shiftshot.nn import layers
from shiftshot.nn.embedder import Embedder
from shiftshot.nn.norms import Affine, Norm, NormState, PretrainingNorm


class FilmNorm(PretrainingNorm):
    """Pre-training normalisation, then a scale and a shift computed from the task's context."""

    def __init__(self, channels: int, context_width: int) -> None:
        super().__init__(channels)
        self.film = layers.mlp(context_width, 64, 2 * channels)
        for parameter in self.film[-1].parameters():
            nn.init.zeros_(parameter)

    def adapt(self, support: Tensor, context: Tensor | None = None) -> NormState:
        scale, shift = super().adapt(support)
        # Scaled down, so that the first steps do not undo the pre-training.
        log_gamma, beta = (0.1 * self.film(context)).chunk(2, -1)
        return Affine(scale * log_gamma.exp(), shift * log_gamma.exp() + beta)


class FilmLeo(Leo):
    reads_features_only = False
    needs_domain_encoder = True
    own_norm = "pretraining with FiLM"

    def __init__(self, spec: Spec) -> None:
        trunk = spec.domain_trunk or spec.trunk
        domain_embedder = Embedder(
            spec.channels, trunk, PretrainingNorm, latent=spec.domain_latent, size=spec.size
        )
        self.context_width = domain_embedder.width
        super().__init__(spec)
        self.domain_embedder = domain_embedder

    def make_norm(self, channels: int) -> Norm:
        return FilmNorm(channels, self.context_width)

    def adapt_tasks(self, support: Support) -> Adapted:
        z_d = self.domain_embedder.adapt(support.images)[0].mean(1)
        return self.adapt_head(*self.embedder.adapt(support.images, z_d), support)
