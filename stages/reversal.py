"""Whether reversal fools its own discriminator, and whether it hides the domain (6.2.2)."""

import torch

from shiftshot.common.files import read_json, write_json
from shiftshot.data.benchmark import Benchmark
from shiftshot.data.episodes import TaskShape
from shiftshot.methods.base import load_model
from shiftshot.methods.gr_leo import GrLeo
from shiftshot.pipeline.params import ParamReader
from shiftshot.pipeline.stage import Stage
from shiftshot.pipeline.stamps import Plan
from shiftshot.studies.thesis.analysis.adversary import read_domains
from shiftshot.studies.thesis.few_shot import imports_of
from shiftshot.studies.training import model_file, records_file

RUNS = ("gr_leo_short_control", "gr_leo_short")


class ReversalPlan(Plan):
    shape: TaskShape
    episodes: int


def plan(params: ParamReader) -> ReversalPlan:
    shape = {key: params.profile(f"evaluation.{key}", int) for key in TaskShape.model_fields}
    return ReversalPlan(
        imports=imports_of(params, *RUNS),
        shape=TaskShape(**shape),
        episodes=params.profile("analysis.episodes", int),
    )


def main(stage: Stage, chosen: ReversalPlan) -> None:
    torch.set_num_threads(1)
    benchmark = Benchmark.open(stage.input("data/benchmark"))
    results: dict[str, list[object]] = {run: [] for run in RUNS}
    for run in RUNS:
        for repeat in range(len(read_json(stage.input(records_file(run))))):
            model = load_model(stage.input(model_file(run, repeat)))
            assert isinstance(model, GrLeo)
            found, _ = read_domains(model, benchmark, "test", chosen.shape, chosen.episodes)
            results[run].append({"accuracy": found["accuracy"]} if repeat else found)
    write_json("metrics/studies/reversal.json", results)
