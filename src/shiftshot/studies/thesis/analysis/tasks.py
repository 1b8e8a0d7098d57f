"""What a few-shot model's embeddings and codes tell about a task's domain (sections 6.1, 6.2)."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from shiftshot.data.benchmark import Benchmark
from shiftshot.data.episodes import ImageStore, Tasks, TaskShape, fixed_episodes
from shiftshot.studies.thesis.analysis.probes import probe

Describe = Callable[[Tasks], dict[str, Tensor]]
Described = tuple[dict[str, np.ndarray], np.ndarray]  # name -> [tasks, ...], and domain names


@torch.no_grad()
def describe_tasks(
    describe: Describe,
    benchmark: Benchmark,
    classes: str,
    domains: str,
    shape: TaskShape,
    count: int,
) -> Described:
    store, values, names = ImageStore(benchmark), defaultdict(list), []
    for domain in benchmark.domains(domains):
        names += [benchmark.domain_names[domain]] * count
        for draw in fixed_episodes(benchmark, classes, domain, shape, count).split(4):
            for name, value in describe(draw.load(store)).items():
                values[name].append(value)
    return {name: torch.cat(parts).numpy() for name, parts in values.items()}, np.array(names)


def probe_domains(fitting: Described, scoring: Described) -> dict[str, Any]:
    """For each description, how often a linear probe names the domain of a new task."""
    domains = np.concatenate([fitting[1], scoring[1]])
    train = np.arange(len(domains)) < len(fitting[1])
    correct = {
        name: probe(np.concatenate([values, scoring[0][name]]), domains, train)
        for name, values in fitting[0].items()
    }
    return {
        "accuracy": {name: float(hits.mean()) for name, hits in correct.items()},
        "chance": 1 / len(set(domains)),
        "correct": {name: hits.astype(int).tolist() for name, hits in correct.items()},
    }
