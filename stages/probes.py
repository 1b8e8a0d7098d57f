"""What a few-shot model's embeddings and codes tell of a task's domain (sections 6.1 and 6.2).

Each model is probed in a stage of its own, so that the figures need no model.
"""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from torch import Tensor

from shiftshot.common.files import write_json
from shiftshot.data.benchmark import Benchmark
from shiftshot.data.episodes import Tasks, TaskShape
from shiftshot.methods.base import load_model
from shiftshot.methods.dme_attention import DmeAttention
from shiftshot.methods.leo import Leo
from shiftshot.pipeline.params import ParamReader
from shiftshot.pipeline.stage import Stage
from shiftshot.pipeline.stamps import Plan
from shiftshot.report.names import display
from shiftshot.report.style import new_figure, save
from shiftshot.studies.results import reader
from shiftshot.studies.scoring import trained
from shiftshot.studies.thesis.analysis.adversary import FITTING_TASKS, read_domains
from shiftshot.studies.thesis.analysis.maps import draw_map, tsne
from shiftshot.studies.thesis.analysis.tasks import Described, describe_tasks, probe_domains
from shiftshot.studies.thesis.few_shot import imports_of
from shiftshot.studies.training import open_benchmark

MAPPED = ("baseline_leo", "gr_leo", "entropy_leo")
DME = ("dme_attention", "dme_fc")
CODES_PER_TASK = 3
Found = dict[str, Any]


class ProbesPlan(Plan):
    shape: TaskShape
    episodes: int


def plan(params: ParamReader, run: str) -> ProbesPlan:
    shape = {key: params.profile(f"evaluation.{key}", int) for key in TaskShape.model_fields}
    return ProbesPlan(
        imports=imports_of(params, run),
        shape=TaskShape(**shape),
        episodes=params.profile("analysis.episodes", int),
    )


def main(stage: Stage, chosen: ProbesPlan, run: str) -> None:
    """Probe each of a run's seeds. The first also keeps each answer, and the points of its maps."""
    benchmark = open_benchmark(stage)
    seeds: list[Found] = []
    for _, file in trained(stage, run):
        model = load_model(file)
        if isinstance(model, DmeAttention):
            found, mapped = _read_codes(model, benchmark, chosen)
        else:
            assert isinstance(model, Leo)
            found, tasks = read_domains(model, benchmark, "test", chosen.shape, chosen.episodes)
            mapped = {"query_embedding": (tasks[0]["query_embedding"], tasks[1])}
        if seeds:
            del found["correct"]
        elif run in (*MAPPED, *DME):
            found["maps"] = {
                kind: {"points": tsne(values).round(1).T.tolist(), "domains": domains.tolist()}
                for kind, (values, domains) in mapped.items()
            }
        seeds.append(found | {"data": benchmark.index.source.name})
    write_json(f"metrics/probes/{run}.json", seeds)


def _codes(model: DmeAttention, tasks: Tasks) -> dict[str, Tensor]:
    state = model.adapt_tasks(tasks.support)
    return {"class": state.label_codes[:, :CODES_PER_TASK], "domain": state.task_code}


def _read_codes(
    model: DmeAttention, benchmark: Benchmark, chosen: ProbesPlan
) -> tuple[Found, dict[str, tuple[np.ndarray, np.ndarray]]]:
    """Whether one adapted code names a test domain. The probes are fitted on other classes."""
    shape = TaskShape(way=chosen.shape.way, shot=1, queries=1)
    fitting, (codes, domains) = (
        describe_tasks(partial(_codes, model), benchmark, split, "test", shape, count)
        for split, count in (("val", FITTING_TASKS * chosen.episodes), ("test", chosen.episodes))
    )

    def first_codes(values: dict[str, np.ndarray], names: np.ndarray) -> Described:
        return {kind: of_tasks[:, 0] for kind, of_tasks in values.items()}, names

    return probe_domains(first_codes(*fitting), first_codes(codes, domains)), {
        kind: (values.reshape(-1, values.shape[-1]), domains.repeat(values.shape[1]))
        for kind, values in codes.items()
    }


def _draw(axes: Axes, points: Found, title: str) -> None:
    draw_map(axes, np.transpose(points["points"]), points["domains"], title)


def reversal(stage: Stage) -> None:
    """Tasks' embeddings, with and without an adversary."""
    runs = {run: reader(stage, "probes")(run)[0] for run in MAPPED}
    title, data = "t-SNE of tasks' mean query embeddings", runs[MAPPED[0]]["data"]
    figure = new_figure(12, 4.4, title, data)
    for axes, (run, found) in zip(figure.subplots(1, len(runs)), runs.items(), strict=True):
        title = f"{display(run)}: probe accuracy {found['accuracy']['query_embedding']:.2f}"
        _draw(axes, found["maps"]["query_embedding"], title)
    save(figure, "plots/reversal.png")


def codes(stage: Stage) -> None:
    """Figure 22: DME's adapted codes, for test classes in test domains."""
    runs = {run: reader(stage, "probes")(run)[0] for run in DME}
    figure = new_figure(9, 8.6, "t-SNE of adapted codes, by test domain", runs[DME[0]]["data"])
    for row, (run, found) in zip(figure.subplots(2, 2), runs.items(), strict=True):
        for axes, (kind, points) in zip(row, found["maps"].items(), strict=True):
            _draw(axes, points, f"{display(run)}: {kind} codes")
    save(figure, "plots/figure22.png")
