"""Episodes of a labelled set, and the one loop that scores them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from shiftshot.common.seeds import derive_seed
from shiftshot.transfer import calibration
from shiftshot.transfer.recogniser import Recogniser

SKEW = 0.7  # The concentration of the Dirichlet distribution that skewed class shares come from.
Members = Mapping[str, Sequence[int]]  # The rows of each class, in one domain.


class Episode(NamedTuple):
    classes: list[str]
    examples: Tensor  # Rows, class by class.
    labels: Tensor
    queries: Tensor
    answers: Tensor


def draw_episodes(
    members: Members,
    way: int,
    shot: int,
    queries: int,
    count: int,
    seed: object = 0,
    *,
    asked: Members | None = None,
    skewed: bool = False,
    groups: Sequence[int] | None = None,
) -> list[Episode]:
    """Draw episodes that depend on nothing but the arguments. More only adds to the end.

    Args:
        members: The rows of each class. Each class must be able to fill an episode.
        way: The classes in an episode.
        shot: The examples of each.
        queries: The queries of each.
        count: How many episodes.
        seed: Any number or name.
        asked: Another domain's rows of the same classes, to take the queries from.
        skewed: Give the classes unequal shares of the queries, as far as they have the images.
        groups: Each row's group of near copies. No query then shares a group with an example, so a
            class may give fewer queries. A class needs `shot` rows outside its largest group.

    Returns:
        The episodes, whose `examples` and `queries` are rows.

    Example:
        >>> (episode,) = draw_episodes({"a": [0, 1, 2], "b": [3, 4, 5]}, 2, 1, 2, count=1)
        >>> episode.labels.tolist(), episode.answers.tolist()
        ([0, 1], [0, 0, 1, 1])
    """

    def episode(index: int) -> Episode:
        rng = np.random.default_rng(derive_seed(seed, "episode", index))
        classes = [names[place] for place in rng.permutation(len(names))[:way]]
        shuffled = [rng.permutation(members[name]) for name in classes]
        if groups is not None:
            shuffled = [_apart(rows, np.asarray(groups)[rows], shot) for rows in shuffled]
        spare = (
            [rng.permutation(asked[c]) for c in classes] if asked else [r[shot:] for r in shuffled]
        )
        wanted = (
            rng.multinomial(way * queries, rng.dirichlet([SKEW] * way))
            if skewed
            else [queries] * way
        )
        chosen = [rows[:number] for rows, number in zip(spare, wanted, strict=True)]
        return Episode(classes, *_labelled([rows[:shot] for rows in shuffled]), *_labelled(chosen))

    names = sorted(members)
    return [episode(index) for index in range(count)]


def score_episodes(
    recogniser: Recogniser, rows: Tensor, episodes: Iterable[Episode], calibrated: bool = False
) -> Iterator[Tensor]:
    """Learn each episode's examples, and score its queries, as `FewShotClassifier` does.

    Args:
        recogniser: An encoder with a head.
        rows: What its `inputs` gave for the images.
        episodes: From `draw_episodes`.
        calibrated: Give probabilities, which takes several fits, rather than the head's scores.

    Returns:
        For each episode, a tensor [queries, ways].

    Example:
        >>> import torch
        >>> recogniser = Recogniser.of(open_model(), "nearest_mean")
        >>> size = recogniser.framing.size
        >>> rows = recogniser.inputs(torch.randint(256, (6, 1, size, size), dtype=torch.uint8))
        >>> episodes = draw_episodes({"a": [0, 1, 2], "b": [3, 4, 5]}, 2, 1, 2, count=3)
        >>> [scores.shape for scores in score_episodes(recogniser, rows, episodes)][0]
        torch.Size([4, 2])
    """
    for episode in episodes:
        examples, queries = rows[episode.examples], rows[episode.queries]
        if calibrated:
            task = calibration.calibrated(recogniser, examples, episode.labels)
            yield task.answers(queries).probabilities
        else:
            yield recogniser.learn(examples, episode.labels).scores(queries)


def accuracy(scores: Tensor, episode: Episode) -> float:
    return float((scores.argmax(1) == episode.answers).double().mean())


def _apart(rows: np.ndarray, groups: np.ndarray, shot: int) -> np.ndarray:
    """`shot` rows of as many groups as leave one spare, and then the rows of the other groups."""
    first = np.sort(np.unique(groups, return_index=True)[1])
    first = first[: min(shot, len(first) - 1)]
    is_used = np.isin(groups, groups[first])
    filling = np.setdiff1d(np.flatnonzero(is_used), first)[: shot - len(first)]
    return np.concatenate([rows[first], rows[filling], rows[~is_used]])


def _labelled(groups: Sequence[np.ndarray]) -> tuple[Tensor, Tensor]:
    labels = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    return torch.from_numpy(np.concatenate(groups)), torch.from_numpy(labels)
