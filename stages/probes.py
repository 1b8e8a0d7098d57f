"""What a few-shot model's embeddings and codes tell of a task's domain (sections 6.1 and 6.2)."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from torch import Tensor

from shiftshot.common.files import write_json
from shiftshot.data.episodes import Tasks, TaskShape
from shiftshot.methods.base import load_model
from shiftshot.methods.dme_attention import DmeAttention
from shiftshot.methods.leo import Leo
from shiftshot.pipeline.params import ParamReader
from shiftshot.pipeline.stage import Stage
from shiftshot.pipeline.stamps import Plan
from shiftshot.report.names import display
from shiftshot.report.style import new_figure, save
from shiftshot.studies.scoring import trained
from shiftshot.studies.thesis.analysis.adversary import read_domains
from shiftshot.studies.thesis.analysis.maps import draw_map, tsne
from shiftshot.studies.thesis.analysis.tasks import Described, describe_tasks
from shiftshot.studies.thesis.few_shot import imports_of
from shiftshot.studies.training import open_benchmark

RUNS = ("baseline_leo", "gr_leo", "entropy_leo")
REVERSED = ("gr_leo_short_control", "gr_leo_short")
DME = ("dme_attention", "dme_fc")
CODES_PER_TASK = 3


class ProbesPlan(Plan):
    shape: TaskShape
    episodes: int


def plan(params: ParamReader, runs: tuple[str, ...] = RUNS) -> ProbesPlan:
    shape = {key: params.profile(f"evaluation.{key}", int) for key in TaskShape.model_fields}
    return ProbesPlan(
        imports=imports_of(params, *runs),
        shape=TaskShape(**shape),
        episodes=params.profile("analysis.episodes", int),
    )


def probed(
    stage: Stage, chosen: ProbesPlan, run: str
) -> Iterator[tuple[dict[str, Any], Described]]:
    """What `read_domains` finds under each of a run's seeds."""
    benchmark = open_benchmark(stage)
    for _, file in trained(stage, run):
        model = load_model(file)
        assert isinstance(model, Leo)
        yield read_domains(model, benchmark, "test", chosen.shape, chosen.episodes)


def main(stage: Stage, chosen: ProbesPlan) -> None:
    """Read a task's domain from LEO's embedding and codes, with and without an adversary."""
    data, results = open_benchmark(stage).index.source.name, {}
    figure = new_figure(12, 4.4, "t-SNE of tasks' mean query embeddings", data)
    for axes, run in zip(figure.subplots(1, len(RUNS)), RUNS, strict=True):
        results[run], (described, domains) = next(probed(stage, chosen, run))
        title = f"{display(run)}: probe accuracy {results[run]['accuracy']['query_embedding']:.2f}"
        draw_map(axes, tsne(described["query_embedding"]), domains.tolist(), title)
    repeats = probed(stage, chosen, "repeats/baseline_leo")
    results["baseline_leo"]["other_seeds"] = [{"accuracy": r["accuracy"]} for r, _ in repeats]
    write_json("metrics/studies/probes.json", results)
    save(figure, "plots/reversal.png")


def plan_reversal(params: ParamReader) -> ProbesPlan:
    return plan(params, REVERSED)


def reversal(stage: Stage, chosen: ProbesPlan) -> None:
    """Whether reversal fools its own discriminator, and whether it hides the domain."""
    results = {}
    for run in REVERSED:
        first, *others = (found for found, _ in probed(stage, chosen, run))
        results[run] = [first, *({"accuracy": other["accuracy"]} for other in others)]
    write_json("metrics/studies/reversal.json", results)


def describe(model: DmeAttention, tasks: Tasks) -> dict[str, Tensor]:
    state = model.adapt_tasks(tasks.support)
    return {"class": state.label_codes[:, :CODES_PER_TASK], "domain": state.task_code}


def plan_codes(params: ParamReader) -> ProbesPlan:
    return plan(params, DME)


def codes(stage: Stage, chosen: ProbesPlan) -> None:
    """Figure 22: DME's adapted codes, for test classes in test domains."""
    benchmark = open_benchmark(stage)
    shape = TaskShape(way=chosen.shape.way, shot=1, queries=1)
    figure = new_figure(
        9, 8.6, "t-SNE of adapted codes, by test domain", benchmark.index.source.name
    )
    for row, run in zip(figure.subplots(2, 2), DME, strict=True):
        model = load_model(stage.input(f"models/{run}.safetensors"))
        assert isinstance(model, DmeAttention)
        codes, domains = describe_tasks(
            partial(describe, model), benchmark, "test", "test", shape, chosen.episodes
        )
        for axes, (kind, values) in zip(row, codes.items(), strict=True):
            points = tsne(values.reshape(-1, values.shape[-1]))
            names = domains.repeat(values.shape[1])
            draw_map(axes, points, names.tolist(), f"{display(run)}: {kind} codes")
    save(figure, "plots/figure22.png")
