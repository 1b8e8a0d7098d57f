"""Few-shot accuracy on the fixed episodes that every method shares."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from pydantic import Field

from shiftshot.common.limits import MOST_EPISODES
from shiftshot.common.statistics import estimate
from shiftshot.data.benchmark import Benchmark
from shiftshot.data.episodes import Draw, ImageStore, ScoredShape, TaskShape, fixed_episodes
from shiftshot.methods.base import FewShotModel
from shiftshot.nn.precision import true_float32
from shiftshot.training.batching import images_at_once


class Protocol(ScoredShape):
    episodes: int = Field(ge=2, le=MOST_EPISODES)  # In each domain, of test classes.
    train_class_episodes: int = Field(ge=2, le=MOST_EPISODES)


@dataclass(frozen=True)
class Scores:
    correct: list[int]  # For each episode.
    queries: int  # In one episode.
    measures: dict[str, float]

    @property
    def accuracies(self) -> np.ndarray:
        return np.array(self.correct) / self.queries


def in_batches(episodes: Draw, store: ImageStore) -> list[Draw]:
    """As many whole episodes at a time as `images_at_once` allows, and at least one."""
    at_once = images_at_once(store.device, store.size)
    return episodes.split(max(1, at_once // episodes.rows[0].numel()))


@torch.no_grad()
@true_float32()
def score(model: FewShotModel[Any], store: ImageStore, episodes: Draw) -> Scores:
    correct: list[int] = []
    measures: dict[str, list[float]] = defaultdict(list)
    for draw in in_batches(episodes, store):
        tasks = draw.load(store)
        state = model.adapt_tasks(tasks.support)
        guesses = model.predict_tasks(state, tasks.queries).argmax(-1)
        correct += (guesses == tasks.query_labels).sum(1).tolist()
        for name, values in model.task_measures(state).items():
            measures[name] += values.tolist()
    means = {name: float(np.mean(values)) for name, values in measures.items()}
    return Scores(correct, tasks.query_labels.shape[1], means)


def evaluate(
    model: FewShotModel[Any], benchmark: Benchmark, store: ImageStore, protocol: Protocol
) -> dict[str, Any]:
    """All four combinations of classes and domains (section 5.1.1). Test classes are the result."""
    tested = evaluate_split(model, benchmark, store, protocol, "test", protocol.episodes)
    filled = benchmark.with_training_classes(protocol.way, protocol.shot + protocol.queries)
    seen = evaluate_split(model, filled, store, protocol, "train", protocol.train_class_episodes)
    combinations = {
        f"{classes}_classes": {
            key: value for key, value in result.items() if key.endswith("_domains")
        }
        for classes, result in (("train", seen), ("test", tested))
    }
    combinations["train_classes"]["per_domain"] = seen["per_domain"]
    return {"protocol": protocol.model_dump(), **tested, "combinations": combinations}


def evaluate_split(
    model: FewShotModel[Any],
    benchmark: Benchmark,
    store: ImageStore,
    shape: TaskShape,
    class_split: str,
    count: int,
    domain_splits: tuple[str, ...] = ("train", "test"),
) -> dict[str, Any]:
    """Accuracy on one split's classes: by split of domains, by domain, and by episode."""
    digest, scores, splits = hashlib.sha256(), {}, benchmark.index.domains
    for domain in benchmark.domains(*domain_splits):
        episodes = fixed_episodes(benchmark, class_split, domain, shape, count)
        digest.update(episodes.rows.numpy().tobytes())
        scores[benchmark.domain_names[domain]] = score(model, store, episodes)
    return {
        **{
            f"{split}_domains": estimate(
                s.accuracies for d, s in scores.items() if splits[d] == split
            )
            for split in domain_splits
            if benchmark.domains(split)
        },
        "per_domain": [
            {"domain": domain, "split": splits[domain], **estimate([s.accuracies]), **s.measures}
            for domain, s in scores.items()
        ],
        "episodes": {
            "digest": digest.hexdigest()[:16],
            "out_of": shape.way * shape.queries,
            "correct": {domain: s.correct for domain, s in scores.items()},
        },
    }
