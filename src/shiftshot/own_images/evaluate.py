"""`shiftshot evaluate`: few-shot accuracy on a folder of images."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from shiftshot.common.config import parse
from shiftshot.common.errors import InputError
from shiftshot.common.limits import MOST_EPISODES
from shiftshot.data.benchmark import Benchmark, Index, Source
from shiftshot.data.corruptions import corrupt
from shiftshot.data.domains import DOMAIN_SPLITS
from shiftshot.data.episodes import Draw, ScoredShape, TaskShape, check_counts, fixed_episodes
from shiftshot.data.faults import Faults
from shiftshot.data.listing import Classes, list_domains
from shiftshot.data.reading import read_classes
from shiftshot.data.settings import Ink
from shiftshot.own_images.calibration import calibrate
from shiftshot.own_images.choosing import Choice, ContentChoice, Device, Options, choose, stacked
from shiftshot.own_images.figures import check_picture_path
from shiftshot.own_images.fitted import in_batches, thumbnails
from shiftshot.own_images.recognisers import Recogniser
from shiftshot.own_images.tally import Tally
from shiftshot.training.statistics import estimate

MOST_QUERIES = 15


@dataclass(frozen=True)
class Domain:
    """A folder's images in class order, each read and embedded once."""

    inputs: Tensor
    thumbnails: Tensor
    rows: dict[str, list[int]]  # By class.


def evaluate_folder(
    folder: Path,
    model_file: Path | None = None,
    *,
    way: int = 5,
    shot: int = 1,
    queries: int | None = None,
    episodes: int = 100,
    corruptions: bool = False,
    ink: Ink = "auto",
    seed: int = 0,
    content: ContentChoice = "auto",
    backbone: str | None = None,
    device: Device = "auto",
    size: int | None = None,
    confusions: Path | None = None,
) -> dict[str, Any]:
    """The result of `shiftshot evaluate`. Its `faults` counts what was named and left out."""
    check_picture_path("--confusions", confusions)
    if not 2 <= episodes <= MOST_EPISODES:
        raise InputError(f"episodes: should be from 2 to {MOST_EPISODES}, got {episodes}")
    least = parse(ScoredShape, {"way": way, "shot": shot, "queries": queries or 1})
    faults = Faults(as_they_come=True)
    listed = list_domains(folder, faults)
    if corruptions and len(listed) > 1:
        raise InputError(
            f"--corruptions needs class folders, but {folder} holds domains; name one of them"
        )
    for name, classes in listed.items():  # Before the slow part, what the listing already shows.
        _check_fillable(name, {label: len(files) for label, files in classes.items()}, least)
    options = {"content": content, "backbone": backbone, "model": model_file, "ink": ink}
    choice = _choose(parse(Options, options | {"device": device, "size": size}), listed)
    print(f"Reading {choice}.", file=sys.stderr)

    domains = dict(_read_domains(listed, choice, faults, seed if corruptions else None))
    sizes = {name: {c: len(rows) for c, rows in d.rows.items()} for name, d in domains.items()}
    shape = TaskShape(way=way, shot=shot, queries=queries or _most_queries(sizes.values(), least))
    tally, accuracies = Tally(), {}
    for place, (name, domain) in enumerate(domains.items()):
        named = Faults() if corruptions and place else faults  # Corruptions share their classes.
        rows = _large_enough(name, domain.rows, shape, named)
        # Episodes do not depend on what a folder of classes is called.
        draws = draw_episodes(name if len(domains) > 1 else "identity", rows, shape, episodes, seed)
        accuracies[name] = _score(choice.recogniser, domain, list(rows), draws, tally)
    if confusions:
        tally.draw(confusions)

    def rounded(strata: list[np.ndarray]) -> dict[str, float]:
        return {key: round(value, 4) for key, value in estimate(strata).items()}

    return {
        **rounded(list(accuracies.values())),
        **shape.model_dump(),
        "episodes": episodes,
        "content": choice.framing.content,
        "faults": faults.failures,
        "per_domain": {name: rounded([values]) for name, values in accuracies.items()},
        **tally.summary(),
    }


def draw_episodes(
    name: str, rows: dict[str, list[int]], shape: TaskShape, count: int, seed: int
) -> Draw:
    """The study's own fixed episodes, over the given rows of each class."""
    index = Index(
        source=Source(name=name, split="all", digest=""),
        domains={name: "test"},
        classes=dict.fromkeys(rows, "test"),
        counts=[[len(members) for members in rows.values()]],
    )
    drawn = fixed_episodes(Benchmark(index, np.empty(0)), "test", 0, shape, count, seed)
    flat = torch.tensor([row for members in rows.values() for row in members])
    return Draw(flat[drawn.rows], drawn.shot, drawn.domains, drawn.classes)


def _choose(options: Options, listed: dict[str, Classes]) -> Choice:
    """One choice for the whole folder, so that the episodes measure one recogniser."""
    names = sorted({name for classes in listed.values() for name in classes})
    labelled = [
        (file, names.index(name))
        for classes in listed.values()
        for name, files in classes.items()
        for file in files
    ]
    return choose(options, *zip(*labelled, strict=True))


def _read_domains(
    listed: dict[str, Classes], choice: Choice, faults: Faults, corruption_seed: int | None
) -> Iterator[tuple[str, Domain]]:
    for name, classes in listed.items():
        read = ((label, f.image) for label, f in read_classes(classes, choice.framing, faults))
        if corruption_seed is None:
            yield name, _embedded(name, read, sum(map(len, classes.values())), choice.recogniser)
            continue
        labels, clean = zip(*read, strict=True)
        for domain in DOMAIN_SPLITS:
            images = corrupt(np.stack(clean), domain, corruption_seed, choice.framing.content)
            corrupted = zip(labels, images, strict=True)
            yield domain, _embedded(domain, corrupted, len(images), choice.recogniser)


def _embedded(
    name: str, images: Iterable[tuple[str, np.ndarray]], count: int, recogniser: Recogniser
) -> Domain:
    inputs, pictures, labels = [], [], list[str]()
    for batch in in_batches(tqdm(images, name, count, leave=False, disable=None), recogniser):
        framed = stacked([image for _, image in batch])
        inputs.append(recogniser.inputs(framed))
        pictures.append(thumbnails(framed))
        labels += [label for label, _ in batch]
    if not labels:
        raise InputError(f"none of the images in {name!r} could be read")
    rows: dict[str, list[int]] = {}
    for row, label in enumerate(labels):
        rows.setdefault(label, []).append(row)
    return Domain(torch.cat(inputs), torch.cat(pictures), rows)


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


def _score(
    recogniser: Recogniser, domain: Domain, names: Sequence[str], draws: Draw, tally: Tally
) -> np.ndarray:
    """Each episode's accuracy, by the steps of the classifier's `fit` and `predict_proba`."""
    ways, accuracies = draws.rows.shape[1], []
    labels = torch.arange(ways).repeat_interleave(draws.shot)
    episodes = zip(draws.rows, draws.classes.tolist(), strict=True)
    for rows, classes in tqdm(episodes, "episodes", len(draws.rows), leave=False, disable=None):
        support, queries = rows[:, : draws.shot], rows[:, draws.shot :]
        examples = domain.inputs[support.flatten()]
        scores = recogniser.learn(examples, labels).scores(domain.inputs[queries.flatten()])
        logits = calibrate(recogniser, examples, labels) * scores.view(ways, -1, ways)
        pictures = domain.thumbnails[support], domain.thumbnails[queries]
        tally.add([names[c] for c in classes], logits.softmax(-1), *pictures)
        accuracies.append(float((logits.argmax(-1) == torch.arange(ways)[:, None]).double().mean()))
    return np.array(accuracies)
