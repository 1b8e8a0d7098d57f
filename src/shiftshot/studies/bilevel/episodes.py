"""Meta-Dataset's variable-way, variable-shot episodes (Triantafillou et al., 2020)."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from shiftshot.common.errors import InputError
from shiftshot.common.seeds import derive_seed
from shiftshot.studies.bilevel.domain import Domain, Key

FEWEST_WAYS, MOST_WAYS = 5, 50
MOST_QUERIES = 10
MOST_SUPPORT, MOST_SUPPORT_PER_CLASS = 500, 100


class Episode(NamedTuple):
    support: list[list[Key]]  # For each way.
    queries: list[list[Key]]


def shots_and_queries(sizes: np.ndarray, rng: Generator) -> tuple[np.ndarray, int]:
    queries = min(MOST_QUERIES, int(sizes.min()) // 2)
    spare = sizes - queries
    wanted = np.floor(rng.random() * np.minimum(MOST_SUPPORT_PER_CLASS, spare) + 1).sum()
    shares = sizes * np.exp(rng.uniform(np.log(0.5), np.log(2), len(sizes)))
    extra = np.floor(shares / shares.sum() * (min(MOST_SUPPORT, wanted) - len(sizes)))
    return np.minimum(extra.astype(int) + 1, spare), queries


def fixed_episodes(domain: Domain, split: str, count: int) -> list[Episode]:
    """The same episodes for every model. Groups of fewer than five classes are skipped."""
    groups = [g for g in domain.groups.get(split, [domain.splits[split]]) if len(g) >= FEWEST_WAYS]
    if not groups:
        raise InputError(
            f"{domain.name}: an episode needs {FEWEST_WAYS} {split} classes of one group, "
            f"and the domain has {len(domain.splits[split])} in all"
        )
    seeds = (derive_seed(domain.name, split, index) for index in range(count))
    return [_episode(domain, groups, np.random.default_rng(seed)) for seed in seeds]


def _episode(domain: Domain, groups: list[list[int]], rng: Generator) -> Episode:
    group = groups[rng.integers(len(groups))]
    most = min(MOST_WAYS, len(group))
    ways = most if domain.hierarchical else rng.integers(FEWEST_WAYS, most + 1)
    classes = rng.choice(group, ways, replace=False).tolist()
    sizes = np.array([domain.count(label) for label in classes])
    if sizes.min() < 2:
        label = classes[sizes.argmin()]
        raise InputError(
            f"{domain.name}: class {label} has {sizes.min()} images, and an episode needs 2"
        )
    shots, queries = shots_and_queries(sizes, rng)
    chosen = [
        [(label, index) for index in rng.choice(size, queries + shot, replace=False).tolist()]
        for label, size, shot in zip(classes, sizes, shots, strict=True)
    ]
    return Episode([keys[queries:] for keys in chosen], [keys[:queries] for keys in chosen])
