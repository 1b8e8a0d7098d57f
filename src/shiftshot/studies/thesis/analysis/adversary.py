"""Whether an adversary hides a task's domain, or only fools its own discriminator (6.2.2)."""

from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from shiftshot.data.benchmark import Benchmark
from shiftshot.data.episodes import Tasks, TaskShape
from shiftshot.methods.gr_leo import GrLeo, task_embedding
from shiftshot.methods.leo import Leo
from shiftshot.studies.thesis.analysis.tasks import Described, describe_tasks, probe_domains

FITTING_TASKS = 3  # For each task that a probe is scored on.


def describe(model: Leo, tasks: Tasks) -> dict[str, Tensor]:
    state = model.adapt_tasks(tasks.support)
    return {
        # These two come from the same images and are pooled alike, so that they are comparable.
        "embedding": task_embedding(model.embed_queries(state, tasks.support.images)),
        "code": task_embedding(state.codes),
        # What the adversaries see (equation 87).
        "query_embedding": task_embedding(model.embed_queries(state, tasks.queries)),
    }


@torch.no_grad()
def read_domains(
    model: Leo, benchmark: Benchmark, classes: str, shape: TaskShape, episodes: int
) -> tuple[dict[str, Any], Described]:
    """How often fresh probes, and the model's own discriminator, name the domain of a task.

    The probes are fitted on training classes. All are scored on the split `classes`, in training
    domains, and those tasks are returned too.
    """
    fitting, scoring = (
        describe_tasks(partial(describe, model), benchmark, split, "train", shape, count)
        for split, count in (("train", FITTING_TASKS * episodes), (classes, episodes))
    )
    found = probe_domains(fitting, scoring)
    if isinstance(model, GrLeo):
        embeddings = torch.from_numpy(scoring[0]["query_embedding"])
        guesses = model.discriminator(model.standardised(embeddings)).argmax(-1).numpy()
        names = np.array(benchmark.domain_names)[benchmark.domains("train")]
        hits = names[guesses] == scoring[1]
        found["accuracy"]["discriminator"] = float(hits.mean())
        found["correct"]["discriminator"] = hits.astype(int).tolist()
    return found, scoring
