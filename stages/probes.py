"""What a few-shot model's embeddings and codes tell of a task's domain (sections 6.1 and 6.2)."""

from collections.abc import Iterator
from typing import Any

import torch

from shiftshot.common.files import write_json
from shiftshot.data.benchmark import Benchmark
from shiftshot.data.episodes import TaskShape
from shiftshot.methods.base import load_model
from shiftshot.methods.leo import Leo
from shiftshot.pipeline.params import ParamReader
from shiftshot.pipeline.stage import Stage
from shiftshot.pipeline.stamps import Plan
from shiftshot.report.names import display
from shiftshot.report.style import new_figure, save
from shiftshot.studies.scoring import trained
from shiftshot.studies.thesis.analysis.adversary import read_domains
from shiftshot.studies.thesis.analysis.maps import draw_map, tsne
from shiftshot.studies.thesis.analysis.tasks import Described
from shiftshot.studies.thesis.few_shot import imports_of

RUNS = ("baseline_leo", "gr_leo", "entropy_leo")
REVERSED = ("gr_leo_short_control", "gr_leo_short")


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
    torch.set_num_threads(1)
    benchmark = Benchmark.open(stage.input("data/benchmark"))
    for _, file in trained(stage, run):
        model = load_model(file)
        assert isinstance(model, Leo)
        yield read_domains(model, benchmark, "test", chosen.shape, chosen.episodes)


def main(stage: Stage, chosen: ProbesPlan) -> None:
    """Read a task's domain from LEO's embedding and codes, with and without an adversary."""
    data, results = Benchmark.open(stage.input("data/benchmark")).index.source.name, {}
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
