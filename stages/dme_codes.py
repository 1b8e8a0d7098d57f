"""Figure 22: DME's adapted codes, for test classes in test domains."""

from functools import partial

import torch
from torch import Tensor

from shiftshot.data.benchmark import Benchmark
from shiftshot.data.episodes import Tasks, TaskShape
from shiftshot.methods.base import load_model
from shiftshot.methods.dme_attention import DmeAttention
from shiftshot.pipeline.params import ParamReader
from shiftshot.pipeline.stage import Stage
from shiftshot.pipeline.stamps import Plan
from shiftshot.report.names import display
from shiftshot.report.style import new_figure, save
from shiftshot.studies.thesis.analysis.maps import draw_map, tsne
from shiftshot.studies.thesis.analysis.tasks import describe_tasks
from shiftshot.studies.thesis.few_shot import imports_of

RUNS = ("dme_attention", "dme_fc")
CODES_PER_TASK = 3


class CodesPlan(Plan):
    way: int
    episodes: int


def plan(params: ParamReader) -> CodesPlan:
    return CodesPlan(
        imports=imports_of(params, *RUNS),
        way=params.profile("evaluation.way", int),
        episodes=params.profile("analysis.episodes", int),
    )


def describe(model: DmeAttention, tasks: Tasks) -> dict[str, Tensor]:
    state = model.adapt_tasks(tasks.support)
    return {"class": state.label_codes[:, :CODES_PER_TASK], "domain": state.task_code}


def main(stage: Stage, chosen: CodesPlan) -> None:
    torch.set_num_threads(1)
    benchmark = Benchmark.open(stage.input("data/benchmark"))
    shape = TaskShape(way=chosen.way, shot=1, queries=1)
    figure = new_figure(
        9, 8.6, "t-SNE of adapted codes, by test domain", benchmark.index.source.name
    )
    for row, run in zip(figure.subplots(2, 2), RUNS, strict=True):
        model = load_model(stage.input(f"models/{run}.safetensors"))
        assert isinstance(model, DmeAttention)
        codes, domains = describe_tasks(
            partial(describe, model), benchmark, "test", "test", shape, chosen.episodes
        )
        for axes, (kind, values) in zip(row, codes.items(), strict=True):
            points, names = (
                tsne(values.reshape(-1, values.shape[-1])),
                domains.repeat(values.shape[1]),
            )
            draw_map(axes, points, names.tolist(), f"{display(run)}: {kind} codes")
    save(figure, "plots/figure22.png")
