"""Meta-testing: cosine to the class means, in a subspace that may adapt to the support set."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from shiftshot.bilevel.models import MultiDomain, domain_loss
from shiftshot.common.ahead import read_ahead
from shiftshot.common.statistics import estimate
from shiftshot.nn.layers import accuracy, class_means, cosines, descend
from shiftshot.studies.bilevel.domain import Domain, Key
from shiftshot.studies.bilevel.episodes import fixed_episodes


@dataclass(frozen=True)
class Embedded:
    """A domain's episodes, with each image that they use embedded once."""

    features: Tensor
    episodes: list[tuple[Tensor, Tensor, Tensor, Tensor]]  # Support rows and labels; the queries'.


@torch.no_grad()
def embed(model: MultiDomain, domain: Domain, split: str, count: int) -> Embedded:
    episodes, device = fixed_episodes(domain, split, count), model.test_basis().device
    keys = sorted({key for episode in episodes for part in episode for way in part for key in way})
    batches = read_ahead(domain.read, (keys[i : i + 128] for i in range(0, len(keys), 128)))
    features = torch.cat([model.backbone(batch.to(device) / 255) for batch in batches])
    rows = {key: row for row, key in enumerate(keys)}

    def located(part: list[list[Key]]) -> tuple[Tensor, Tensor]:
        pairs = torch.tensor(
            [(rows[key], label) for label, way in enumerate(part) for key in way], device=device
        )
        return pairs[:, 0], pairs[:, 1]

    return Embedded(features, [(*located(e.support), *located(e.queries)) for e in episodes])


@torch.no_grad()
def accuracies(embedded: Embedded, basis: Tensor, steps: int = 0, rate: float = 0.0) -> list[float]:
    """Each episode's accuracy, after `steps` of descent on `basis` from its support set.

    The basis moves within its own span. After a ReLU all features share one large component, which
    2L-Meta's basis learns to drop; a free step would bring it back, and swamp the rest.
    """
    projected = embedded.features @ basis
    start = torch.eye(basis.shape[1], device=basis.device)

    def solve(support: Tensor, labels: Tensor, queries: Tensor, answers: Tensor) -> float:
        features = projected[support]
        means = class_means(features[None], labels[None], int(labels.max()) + 1)[0]
        (w,) = descend(
            lambda w: domain_loss(features @ w, means @ w, labels), [start], [rate], steps
        )
        return accuracy(cosines(projected[queries] @ w, means @ w), answers).item()

    return [solve(*episode) for episode in embedded.episodes]


def summarise(scores: Mapping[str, Sequence[float]], seen: Sequence[str]) -> dict[str, Any]:
    return {
        "in_domain": estimate(s for name, s in scores.items() if name in seen),
        "out_of_domain": estimate(s for name, s in scores.items() if name not in seen),
        "average": estimate(scores.values()),
        "per_domain": {name: estimate([s]) for name, s in scores.items()},
        "episodes": scores,
    }
