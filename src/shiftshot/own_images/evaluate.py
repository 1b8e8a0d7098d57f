"""`shiftshot evaluate`: few-shot accuracy on a folder of images."""

from pathlib import Path
from typing import Any

import numpy as np

from shiftshot.common.errors import InputError
from shiftshot.data.benchmark import Benchmark, Index, Source
from shiftshot.data.corruptions import corrupt
from shiftshot.data.domains import DOMAIN_SPLITS
from shiftshot.data.episodes import ImageStore, TaskShape, check_counts, fixed_episodes
from shiftshot.data.folders import frame_domain
from shiftshot.data.listing import list_domains
from shiftshot.data.settings import Ink
from shiftshot.own_images.bundled import load
from shiftshot.own_images.predict import framing_for
from shiftshot.training.evaluation import score
from shiftshot.training.statistics import estimate

MOST_QUERIES = 15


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
) -> dict[str, Any]:
    domains, model = list_domains(folder), load(model_file)
    if corruptions and len(domains) > 1:
        raise InputError(
            f"--corruptions needs class folders, but {folder} holds domains; name one of them"
        )
    counts = {
        domain: [len(files) for files in classes.values()] for domain, classes in domains.items()
    }
    spare = min(map(min, counts.values())) - shot
    shape = TaskShape(way=way, shot=shot, queries=queries or max(1, min(MOST_QUERIES, spare)))
    for domain, classes in domains.items():
        check_counts(np.array([counts[domain]]), [domain], list(classes), shape)

    accuracies = {}
    for domain, classes in domains.items():
        clean = frame_domain(classes, framing_for(model, ink))
        # One domain in memory at a time. Episodes do not depend on what the folder is called.
        for name in DOMAIN_SPLITS if corruptions else [domain]:
            index = Index(
                source=Source(name=domain, split="all", digest=""),
                domains={name if corruptions or len(domains) > 1 else "identity": "test"},
                classes=dict.fromkeys(classes, "test"),
                counts=[counts[domain]],
            )
            benchmark = Benchmark(index, corrupt(clean, name, seed) if corruptions else clean)
            draws = fixed_episodes(benchmark, "test", 0, shape, episodes, seed)
            accuracies[name] = score(model, ImageStore(benchmark), draws).accuracies

    def rounded(strata: list[np.ndarray]) -> dict[str, float]:
        return {key: round(value, 4) for key, value in estimate(strata).items()}

    return {
        **rounded(list(accuracies.values())),
        **shape.model_dump(),
        "episodes": episodes,
        "per_domain": {name: rounded([values]) for name, values in accuracies.items()},
    }
