"""One head on one set: the benchmark's conditions, their fixed episodes, and their scores."""

import hashlib
from collections.abc import Iterator
from itertools import permutations, product
from typing import Any

import torch

from shiftshot.studies.transfer.settings import Protocol
from shiftshot.transfer.base import Recogniser, draw_episodes, score_episodes
from shiftshot.transfer.episodes import Episode
from shiftshot.transfer.sets import EncodedSet, Members

FEWEST_QUERIES = 3  # Of a class. A domain that cannot spare these is left out at that many shots.


def score_set(
    recogniser: Recogniser,
    found: EncodedSet,
    protocol: Protocol,
    count: int,
    *,
    skewed: bool,
    across: bool,
    groups: list[int] | None = None,
) -> dict[str, dict[str, Any]]:
    """By condition, then by shots: each episode's right answers, and its number of queries."""
    results: dict[str, dict[str, Any]] = {}
    way = min(protocol.way, max(map(len, found.domains.values())))
    protocol = protocol.model_copy(update={"way": max(2, way)})
    for crossing, uneven, shot in product({False, across}, {False, skewed}, protocol.shots):
        if episodes := _episodes(found, protocol, shot, count, crossing, uneven, groups):
            scored = zip(score_episodes(recogniser, found.rows, episodes), episodes, strict=True)
            condition = ("across" if crossing else "within") + ("_skewed" if uneven else "")
            results.setdefault(condition, {})[f"shot{shot}"] = {
                "digest": _digest(episodes[:2], len(found.rows)),
                "correct": [int((s.argmax(1) == episode.answers).sum()) for s, episode in scored],
                "out_of": [len(episode.queries) for episode in episodes],
            }
    return results


def _episodes(
    found: EncodedSet,
    protocol: Protocol,
    shot: int,
    count: int,
    across: bool,
    skewed: bool,
    groups: list[int] | None,
) -> list[Episode]:
    """The domains, or their ordered pairs, take turns, so that any first few are balanced."""
    sources = list(_sources(found, protocol, shot, across, groups))
    drawn = []
    for name, members, asked, queries in sources:
        shape = protocol.way, shot, queries, -(-count // len(sources))
        seed = protocol.seed, name
        drawn.append(
            draw_episodes(members, *shape, seed, asked=asked, skewed=skewed, groups=groups)
        )
    return [episode for turn in zip(*drawn, strict=True) for episode in turn][:count]


def _sources(
    found: EncodedSet, protocol: Protocol, shot: int, across: bool, groups: list[int] | None
) -> Iterator[tuple[str, Members, Members | None, int]]:
    names = list(found.domains)
    for first, second in permutations(names, 2) if across else zip(names, names, strict=True):
        given, asked = found.domains[first], found.domains[second]
        spare = {c: len(asked.get(c, ())) - (0 if across else shot) for c in given}
        if groups:  # Each example takes its whole burst from the queries.
            given = {c: r for c, r in given.items() if len({groups[row] for row in r}) > shot}
        members = {c: r for c, r in given.items() if len(r) >= shot and spare[c] >= FEWEST_QUERIES}
        if len(members) >= protocol.way:
            queries = min(protocol.queries, *(spare[c] for c in members))
            yield f"{first} {second}", members, asked if across else None, queries


def _digest(episodes: list[Episode], rows: int) -> str:
    drawn = torch.cat([torch.cat([e.examples, e.queries]) for e in episodes])
    return hashlib.sha256(repr((rows, drawn.tolist())).encode()).hexdigest()[:8]
