"""One recogniser on real drawings, and on clean examples with corrupted queries.

All recognisers get the same episodes, as `FewShotClassifier` would read and answer them.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch

from shiftshot.common.errors import InputError
from shiftshot.common.files import write_json
from shiftshot.common.hardware import Hardware
from shiftshot.common.statistics import estimate
from shiftshot.data import sources
from shiftshot.data.augmentation.pens import resized
from shiftshot.data.corruptions.mnist_c import corrupt
from shiftshot.data.domains import TEST_DOMAINS, TRAIN_DOMAINS
from shiftshot.data.glyphs import load_glyphs
from shiftshot.data.omniglot import load_omniglot
from shiftshot.images.faults import Faults
from shiftshot.images.listing import list_classes
from shiftshot.pipeline.params import ParamReader, in_study
from shiftshot.pipeline.stage import Stage
from shiftshot.pipeline.stamps import Plan
from shiftshot.studies.drawings.settings import Comparison, read_settings
from shiftshot.studies.scoring import scoring_settings
from shiftshot.studies.transfer.inputs import EncoderSource
from shiftshot.transfer.base import Recogniser, draw_episodes, score_episodes
from shiftshot.transfer.episodes import Episode, accuracy
from shiftshot.transfer.sets import Encoded, EncodedSet

CLEAN, CLEAN_DRAWINGS = TRAIN_DOMAINS[0], 2
WAY, QUERIES = 20, 10


class ComparePlan(Plan):
    encoder: EncoderSource
    comparison: Comparison
    episodes: int
    hardware: Hardware


def plan(params: ParamReader, name: str) -> ComparePlan:
    settings = read_settings()
    profile = settings.profile(params)
    source = EncoderSource(source=settings.recognisers[name], synthetic=profile.synthetic)
    return ComparePlan(
        # A model answers in its own way, and a backbone through the default head.
        imports=source.imports() if source.is_model() else ("shiftshot.transfer.heads.auto",),
        encoder=source,
        comparison=settings.comparison,
        episodes=profile.episodes,
        hardware=scoring_settings(params)["hardware"],
    )


def main(stage: Stage, chosen: ComparePlan, name: str) -> None:
    chosen.hardware.claim()
    recogniser, results = Recogniser.of(chosen.encoder.open(chosen.hardware.device)), {}

    def scored(found: EncodedSet, *groups: list[Episode]) -> dict[str, float]:
        answers = ((score_episodes(recogniser, found.rows, g), g) for g in groups)
        return estimate(np.array([*map(accuracy, *pair)]) for pair in answers)

    for title, task in chosen.comparison.tasks.items():
        listed = {str(folder): list_classes(_located(folder)) for folder in task.folders}
        found = EncodedSet.read(listed, recogniser.encoder, recogniser.framing, Faults(), False)
        members, *asked = found.domains.values()
        for shot in task.shots:
            shape = task.way, shot, QUERIES, chosen.episodes
            drawn = draw_episodes(members, *shape, asked=asked[0] if asked else None)
            results[f"{title}, {task.way}-way {shot}-shot"] = scored(found, drawn)

    found = EncodedSet.of(_corrupted(recogniser, chosen))
    clean = found.domains[CLEAN]
    way, count = min(WAY, len(clean)), max(2, chosen.episodes // 5)
    for title, domains in (("training", TRAIN_DOMAINS[1:]), ("test", TEST_DOMAINS)):
        groups = (
            draw_episodes(clean, way, 1, 1, count, d, asked=found.domains[d]) for d in domains
        )
        results[f"Omniglot, clean to {title} corruptions, {way}-way 1-shot"] = scored(
            found, *groups
        )
    result: dict[str, Any] = {"synthetic": chosen.encoder.synthetic, "tasks": results}
    write_json(f"metrics/drawings/compared/{name}.json", result)


def _located(folder: Path) -> Path:
    if not (found := in_study(folder) if in_study(folder).is_dir() else sources.find(str(folder))):
        raise InputError(f"{sources.data_root()} lacks {folder}; docs/benchmark.md has its source")
    return found


def _corrupted(recogniser: Recogniser, chosen: ComparePlan) -> Iterator[Encoded]:
    """Of some test classes: two clean drawings, and another for each corruption. None is framed."""
    clean = load_glyphs() if chosen.encoder.synthetic else load_omniglot()
    names = np.array([*clean.classes])
    tested = np.flatnonzero([split == "test" for split in clean.classes.values()])
    classes = np.random.default_rng(0).permutation(tested)[: chosen.comparison.omniglot_classes]
    drawings = clean.images.reshape(len(names), -1, *clean.images.shape[1:])[classes]
    size, channels = recogniser.framing.size, recogniser.framing.channels
    for place, domain in enumerate(
        [CLEAN] * (CLEAN_DRAWINGS - 1) + [*TRAIN_DOMAINS, *TEST_DOMAINS]
    ):
        images = torch.from_numpy(corrupt(drawings[:, place % drawings.shape[1]], domain))
        images = (255 * resized(images / 255, size)).round().byte().expand(-1, channels, -1, -1)
        rows = (row for part in images.split(8) for row in recogniser.inputs(part))
        yield from ((domain, str(c), r, r[:0]) for c, r in zip(names[classes], rows, strict=True))
