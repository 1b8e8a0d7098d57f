"""Read a task's domain from LEO's embedding and codes, with and without an adversary (6.2.2)."""

from functools import partial
from typing import Any

import torch
from torch import Tensor

from shiftshot.common.files import write_json
from shiftshot.data.benchmark import Benchmark
from shiftshot.data.episodes import Tasks, TaskShape
from shiftshot.methods.base import load_model
from shiftshot.methods.gr_leo import task_embedding
from shiftshot.methods.leo import Leo
from shiftshot.pipeline.params import ParamReader
from shiftshot.pipeline.stage import Stage
from shiftshot.pipeline.stamps import Plan
from shiftshot.report.names import display
from shiftshot.report.style import new_figure, save
from shiftshot.studies.thesis.analysis.maps import draw_map, tsne
from shiftshot.studies.thesis.analysis.tasks import Described, describe_tasks, probe_domains
from shiftshot.studies.thesis.few_shot import imports_of

RUNS = ("baseline_leo", "gr_leo", "entropy_leo")


class ProbesPlan(Plan):
    shape: TaskShape
    episodes: int
    extra_seeds: tuple[int, ...]


def plan(params: ParamReader) -> ProbesPlan:
    shape = {key: params.profile(f"evaluation.{key}", int) for key in TaskShape.model_fields}
    return ProbesPlan(
        imports=imports_of(params, *RUNS),
        shape=TaskShape(**shape),
        episodes=params.profile("analysis.episodes", int),
        extra_seeds=tuple(params.param("extra_seeds", list)),
    )


def describe(model: Leo, tasks: Tasks) -> dict[str, Tensor]:
    state = model.adapt_tasks(tasks.support)
    return {
        # These two come from the same images and are pooled alike, so that they are comparable.
        "embedding": task_embedding(model.embed_queries(state, tasks.support.images)),
        "code": task_embedding(state.codes),
        # What the adversaries see (equation 87).
        "query_embedding": task_embedding(model.embed_queries(state, tasks.queries)),
    }


def main(stage: Stage, chosen: ProbesPlan) -> None:
    torch.set_num_threads(1)
    benchmark = Benchmark.open(stage.input("data/benchmark"))
    shape, count, results = chosen.shape, 3 * chosen.episodes, {}
    figure = new_figure(
        12, 4.4, "t-SNE of tasks' mean query embeddings", benchmark.index.source.name
    )

    def measure(run: str) -> tuple[dict[str, Any], Described]:
        model = load_model(stage.input(f"models/{run}.safetensors"))
        assert isinstance(model, Leo)
        fitting, scoring = (
            describe_tasks(partial(describe, model), benchmark, classes, "train", shape, episodes)
            for classes, episodes in (("train", count), ("test", count // 3))
        )
        return probe_domains(fitting, scoring), scoring

    for axes, run in zip(figure.subplots(1, len(RUNS)), RUNS, strict=True):
        results[run], scoring = measure(run)
        title = f"{display(run)}: probe accuracy {results[run]['accuracy']['query_embedding']:.2f}"
        draw_map(axes, tsne(scoring[0]["query_embedding"]), scoring[1].tolist(), title)
    repeats = (measure(f"seeds/baseline_leo_{seed}")[0] for seed in chosen.extra_seeds)
    results["baseline_leo"]["other_seeds"] = [{"accuracy": r["accuracy"]} for r in repeats]
    write_json("metrics/studies/probes.json", results)
    save(figure, "plots/reversal.png")
