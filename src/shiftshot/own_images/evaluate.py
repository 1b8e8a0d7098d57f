"""`shiftshot evaluate`: few-shot accuracy on a folder of images."""

import sys
from collections.abc import Iterable, Iterator
from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from shiftshot.common.config import parse
from shiftshot.common.errors import InputError
from shiftshot.common.limits import MOST_EPISODES
from shiftshot.common.statistics import estimate
from shiftshot.data.corruptions.mnist_c import corrupt
from shiftshot.data.domains import DOMAIN_SPLITS
from shiftshot.data.episodes import ScoredShape, TaskShape, check_counts
from shiftshot.images.faults import Faults, warnings_on_stderr
from shiftshot.images.layouts import list_set
from shiftshot.images.listing import Classes
from shiftshot.images.reading import Examples, read_classes
from shiftshot.own_images.choosing import Choice, bands_of, choose
from shiftshot.own_images.figures import check_picture_path
from shiftshot.own_images.options import Options
from shiftshot.own_images.readers import Readers
from shiftshot.own_images.tally import Tally
from shiftshot.transfer.copies import representatives
from shiftshot.transfer.embedding import batch_size, stacked, thumbnails
from shiftshot.transfer.episodes import Episode, accuracy, draw_episodes, score_episodes
from shiftshot.transfer.sets import Encoded, EncodedSet, Members

USUAL_WAYS, MOST_QUERIES = 5, 15
Pair = tuple[Members, Members | None]  # Where examples come from, and queries if that is elsewhere.


def evaluate_folder(
    folder: Path,
    options: Options,
    *,
    way: int | None,
    shot: int,
    queries: int | None,
    episodes: int,
    seed: int,
    corruptions: bool,
    together: bool,
    across: bool,
    confusions: Path | None,
) -> dict[str, Any]:
    """The result of `shiftshot evaluate`. Its `faults` counts what was named and left out."""
    check_picture_path("--confusions", confusions)
    if not 2 <= episodes <= MOST_EPISODES:
        raise InputError(f"episodes: should be from 2 to {MOST_EPISODES}, got {episodes}")
    faults = Faults(as_they_come=True)
    listed = list_set(folder, faults)
    way = way or max(2, min(USUAL_WAYS, *map(len, listed.values())))
    least = parse(ScoredShape, {"way": way, "shot": shot, "queries": queries or 1})
    if corruptions and len(listed) > 1:
        raise InputError(
            f"--corruptions needs class folders, but {folder} holds domains; name one of them"
        )
    if across and len(listed) < 2 and not corruptions:
        raise InputError(f"--across needs <domain>/<class>/ folders, but {folder} holds one domain")
    if across and corruptions:
        raise InputError("--across cannot go with --corruptions, whose domains share their images")
    for name, classes in {} if across else listed.items():  # Before the slow part.
        _check_fillable(name, {label: len(files) for label, files in classes.items()}, least)
    with warnings_on_stderr():
        choice = _choose(options, listed)
    if together:
        choice.recogniser.joined()  # It may refuse.
    if corruptions:
        found = EncodedSet.of(_corrupted(next(iter(listed.values())), choice, faults, seed))
    else:
        found = EncodedSet.read(listed, choice.recogniser.encoder, choice.framing, faults)
    if across:
        shape, pairs = _pairs_across(found.domains, least, queries, faults)
    else:
        shape, pairs = _pairs_within(found.domains, least, queries, faults, corruptions)

    readers = Readers(options, choice, found, is_fixed=corruptions)
    groups = None if across else _groups(found, choice, shape.shot, corruptions, faults)

    def scored(skewed: bool, tally: Tally | None = None) -> dict[str, np.ndarray]:
        accuracies = {}
        for name, (members, asked) in pairs.items():
            # Episodes do not depend on what a folder of classes is called.
            counts = (
                shape.way,
                shape.shot,
                shape.queries,
                episodes,
                (seed, name if len(pairs) > 1 else ""),
            )
            drawn = draw_episodes(members, *counts, asked=asked, skewed=skewed, groups=groups)
            accuracies[name] = np.array(list(_accuracies(readers, drawn, together, tally)))
        return accuracies

    accuracies = scored(False, tally := Tally())
    read_as = dict(readers.chosen.most_common())
    content, counts = next(iter(read_as)), (f"{c} in {n:,}" for c, n in read_as.items())
    print(
        f"Reading {choice}."
        if readers.is_fixed
        else f"Each episode's examples chose how they are read: {', and '.join(counts)}.",
        file=sys.stderr,
    )
    if confusions:
        tally.draw(confusions)
    return {
        **_rounded(accuracies.values()),
        **({"skewed": _rounded(scored(True).values())} if together else {}),
        **shape.model_dump(),
        **{"episodes": episodes, "seed": seed, "content": content, "read_as": read_as},
        **{
            "encoder": readers.read_as(content)[0].encoder.name,
            "head": options.head,
            "transductive": together,
        },
        **{"across": across, "faults": faults.failures},
        "per_domain": {name: _rounded([values]) for name, values in accuracies.items()},
        **tally.summary(),
    }


def _rounded(strata: Iterable[np.ndarray]) -> dict[str, float]:
    return {key: round(value, 4) for key, value in estimate(strata).items()}


def _choose(options: Options, listed: dict[str, Classes]) -> Choice:
    """By the look of the whole folder. Unless an option fixes it, each episode chooses again."""
    names = sorted({name for classes in listed.values() for name in classes})
    labelled = [
        (file, names.index(name))
        for classes in listed.values()
        for name, files in classes.items()
        for file in files
    ]
    files, labels = zip(*labelled, strict=True)
    return choose(options, files, [0] * len(files), Examples.of(files, labels, bands_of(options)))


def _corrupted(classes: Classes, choice: Choice, faults: Faults, seed: int) -> Iterator[Encoded]:
    read = list(read_classes(classes, choice.framing, faults))
    if not read:
        raise InputError("none of the images could be read")
    labels, clean = [label for label, _ in read], stacked(f.image for _, f in read).numpy()
    at_once = batch_size(choice.framing, choice.recogniser.device)
    for domain in tqdm(DOMAIN_SPLITS, "corruptions", leave=False, disable=None):
        images = stacked(corrupt(clean, domain, seed, choice.framing.content))
        rows = (row for part in images.split(at_once) for row in choice.recogniser.inputs(part))
        for label, row, picture in zip(labels, rows, thumbnails(images), strict=True):
            yield domain, label, row, picture


def _groups(found: EncodedSet, choice: Choice, shot: int, alike: bool, faults: Faults) -> list[int]:
    """Each row's group of near copies, which an episode keeps on one side."""
    groups = found.groups(choice.recogniser.encoder)
    if alike:  # The same images in each domain. Under a strong corruption, they would all be near.
        groups = groups[: len(groups) // len(found.domains)].repeat(len(found.domains))
    for place, (domain, members) in enumerate(found.domains.items()):
        for name, rows in members.items():
            if len(rows) > shot > len(rows) - groups[rows].bincount().max():
                groups[rows] = groups.max() + 1 + torch.arange(len(rows))
                if not (alike and place):
                    faults.warn(
                        f"class {name!r} in {domain!r} is nearly all copies of one picture, so its "
                        "accuracy says nothing of new ones"
                    )
    return groups.tolist()


def _pairs_within(
    domains: dict[str, Members], least: TaskShape, queries: int | None, faults: Faults, alike: bool
) -> tuple[TaskShape, dict[str, Pair]]:
    """If the domains are `alike` in their classes, one that is too small is named only once."""
    sizes = [{name: len(rows) for name, rows in members.items()} for members in domains.values()]
    shape = least.model_copy(update={"queries": queries or _most_queries(sizes, least)})
    return shape, {
        name: (_large_enough(name, members, shape, Faults() if alike and place else faults), None)
        for place, (name, members) in enumerate(domains.items())
    }


def _pairs_across(
    domains: dict[str, Members], least: TaskShape, queries: int | None, faults: Faults
) -> tuple[TaskShape, dict[str, Pair]]:
    shared = {}
    for (first, given), (second, asked) in permutations(domains.items(), 2):
        names = [c for c in given if len(given[c]) >= least.shot]
        sizes = {c: len(asked[c]) for c in names if len(asked.get(c, ())) >= least.queries}
        if len(sizes) >= least.way:
            shared[f"{first} -> {second}"] = given, asked, sizes
        else:
            faults.error(
                f"{first} -> {second} is left out: {len(sizes)} classes have {least.shot} examples "
                f"in the one and {least.queries} queries in the other, and --way is {least.way}"
            )
    if not shared:
        raise InputError("no two domains share enough classes")
    no_examples = least.model_copy(update={"shot": 0})
    most = queries or _most_queries((sizes for *_, sizes in shared.values()), no_examples)
    return least.model_copy(update={"queries": most}), {
        name: ({c: given[c] for c, size in sizes.items() if size >= most}, asked)
        for name, (given, asked, sizes) in shared.items()
    }


def _most_queries(domains: Iterable[dict[str, int]], least: TaskShape) -> int:
    """As many as every class can give, but for those with under half of what is typical."""
    most = MOST_QUERIES
    for sizes in domains:
        spare = sorted((size - least.shot for size in sizes.values()), reverse=True)
        typical = min(MOST_QUERIES, spare[len(spare) // 2])
        kept = [n for place, n in enumerate(spare) if place < least.way or 2 * n >= max(1, typical)]
        most = min(most, kept[-1])
    return max(1, most)


def _check_fillable(domain: str, sizes: dict[str, int], shape: TaskShape) -> None:
    if sum(size >= shape.shot + shape.queries for size in sizes.values()) < shape.way:
        check_counts(np.array([[*sizes.values()]], int), [domain], list(sizes), shape)


def _large_enough(
    domain: str, rows: dict[str, list[int]], shape: TaskShape, faults: Faults
) -> dict[str, list[int]]:
    _check_fillable(domain, {name: len(members) for name, members in rows.items()}, shape)
    needed = shape.shot + shape.queries
    for name in (name for name, members in rows.items() if len(members) < needed):
        faults.error(
            f"class {name!r} is left out: it has {len(rows[name])} images in {domain!r}, and "
            f"{shape.shot} shot + {shape.queries} queries need {needed}. See --queries"
        )
    return {name: members for name, members in rows.items() if len(members) >= needed}


def _accuracies(
    readers: Readers, episodes: list[Episode], together: bool, tally: Tally | None
) -> Iterator[float]:
    pictures = readers.found.thumbnails
    for episode in tqdm(episodes, "episodes", leave=False, disable=None):
        recogniser, rows = readers.for_examples(episode.examples, episode.labels)
        recogniser = recogniser.joined() if together else recogniser
        (probabilities,) = score_episodes(recogniser, rows, [episode], calibrated=bool(tally))
        if tally:
            first = episode.examples[representatives(episode.labels)]
            tally.add(
                episode.classes,
                episode.answers,
                probabilities,
                pictures[first],
                pictures[episode.queries],
            )
        yield accuracy(probabilities, episode)
