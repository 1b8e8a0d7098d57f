"""SDL (the supplement's equation 5), MDL (equation 6) and 2L-Meta."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from shiftshot.bilevel.backbone import ResNet18
from shiftshot.bilevel.settings import Schedule, Subspace
from shiftshot.nn.layers import cosines, cross_entropy

LOGIT_SCALE = 10


def domain_loss(features: Tensor, classifier: Tensor, labels: Tensor) -> Tensor:
    return cross_entropy(LOGIT_SCALE * cosines(features, classifier), labels)


def subspace_penalty(basis: Tensor, common: Tensor) -> Tensor:
    """Half of ||g(W_k) - g(W_C)||^2, with g(W) = W W^T."""
    return (basis @ basis.T - common @ common.T).square().sum() / 2


def domain_objective(
    features: Tensor,
    labels: Tensor,
    basis: Tensor,
    classifier: Tensor,
    common: Tensor,
    penalty: float,
) -> Tensor:
    """What the lower level minimises over `basis` (W_k) and `classifier` (phi_k).

    At that minimum it is F_k, and by Lemma 1 its partial derivatives there are F_k's gradient.
    """
    return domain_loss(features @ basis, classifier, labels) + penalty * subspace_penalty(
        basis, common
    )


class AnnealedSgd:
    """SGD with cosine restarts. The `decayed` get weight decay and momentum; the rest, neither."""

    def __init__(
        self, decayed: Sequence[Tensor], undecayed: Sequence[Tensor], schedule: Schedule
    ) -> None:
        groups: list[dict[str, Any]] = [
            {"params": decayed, "weight_decay": schedule.weight_decay},
            # With momentum, W_C and the W_k overshoot each other until they diverge.
            {"params": undecayed, "momentum": 0.0},
        ]
        self.sgd, self.schedule = torch.optim.SGD(groups, schedule.rate, momentum=0.9), schedule

    def step(self, progress: float) -> None:
        phase = progress * self.schedule.steps % self.schedule.period / self.schedule.period
        for group in self.sgd.param_groups:
            group["lr"] = self.schedule.rate * (1 + math.cos(math.pi * phase)) / 2
        self.sgd.step()

    def state_dict(self) -> dict[str, Any]:
        return self.sgd.state_dict()

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.sgd.load_state_dict(state)


class MultiDomain(nn.Module):
    """One backbone and a classifier for each domain: MDL, or with a single domain an SDL."""

    def __init__(self, width: int, classes: Sequence[int], rank: float = 1.0) -> None:
        super().__init__()
        self.backbone = ResNet18(width)
        self.rank = max(1, round(rank * self.backbone.width))
        self.classifiers = nn.ParameterList(
            0.3 * torch.randn(n, self.rank) / self.rank**0.5 for n in classes
        )

    def optimisers(self, schedule: Schedule) -> dict[str, AnnealedSgd]:
        """The loop steps `upper`; any other is the model's own to step."""
        return {"upper": AnnealedSgd(list(self.parameters()), [], schedule)}

    def loss(self, features: Sequence[Tensor], labels: Sequence[Tensor], progress: float) -> Tensor:
        each = map(domain_loss, features, self.classifiers, labels)
        return torch.stack(list(each)).sum()

    def test_basis(self) -> Tensor:
        """Where adaptation to a test task starts: [features, rank]."""
        return torch.eye(self.rank, device=self.classifiers[0].device)


class TwoLevelMeta(MultiDomain):
    """Each domain classifies in its own subspace, which a penalty keeps near a common one."""

    def __init__(self, width: int, classes: Sequence[int], settings: Subspace) -> None:
        super().__init__(width, classes, settings.rank)
        self.settings = settings
        self.common = nn.Parameter(nn.init.orthogonal_(torch.empty(self.backbone.width, self.rank)))
        self.bases = nn.ParameterList(self.common.detach().clone() for _ in classes)

    def optimisers(self, schedule: Schedule) -> dict[str, AnnealedSgd]:
        self._lower = AnnealedSgd(list(self.classifiers), list(self.bases), schedule)
        upper = AnnealedSgd(list(self.backbone.parameters()), [self.common], schedule)
        return {"upper": upper, "lower": self._lower}

    def loss(self, features: Sequence[Tensor], labels: Sequence[Tensor], progress: float) -> Tensor:
        fixed = [f.detach() for f in features]
        for _ in range(self.settings.lower_steps):
            self._lower.sgd.zero_grad()
            self._objective(fixed, labels, self.common.detach()).backward()
            self._lower.step(progress)
        # No gradient passes through those steps: Lemma 1 says that none is needed.
        return self._objective(features, labels, self.common)

    def test_basis(self) -> Tensor:
        return self.common.detach()

    def _objective(
        self, features: Sequence[Tensor], labels: Sequence[Tensor], common: Tensor
    ) -> Tensor:
        domains = zip(features, labels, self.bases, self.classifiers, strict=True)
        return torch.stack(
            [
                domain_objective(f, y, w, phi, common, self.settings.penalty)
                for f, y, w, phi in domains
            ]
        ).sum()
