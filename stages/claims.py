"""Check the thesis's findings against this study."""

from shiftshot.common.files import read_json, write_json
from shiftshot.pipeline.params import ParamReader
from shiftshot.pipeline.stage import Stage
from shiftshot.pipeline.stamps import Plan
from shiftshot.report.cells import cells
from shiftshot.studies.results import reader
from shiftshot.studies.thesis.entries import scored_runs
from shiftshot.studies.thesis.report.claims import check_claims
from shiftshot.studies.thesis.report.evidence import Evidence


class ClaimsPlan(Plan):
    extra_seeds: tuple[int, ...]
    runs: tuple[str, ...]


def plan(params: ParamReader) -> ClaimsPlan:
    return ClaimsPlan(
        extra_seeds=tuple(params.param("extra_seeds", list)),
        runs=(*scored_runs(params), "diva_conv", "aligned_leo"),
    )


def main(stage: Stage, chosen: ClaimsPlan) -> None:
    read = reader(stage)
    others = (read(f"seeds/baseline_leo_{seed}") for seed in chosen.extra_seeds)
    seeds = [read_json(stage.input("metrics/runs/baseline_leo.json")), *others]
    write_json("metrics/studies/seeds.json", {f"seed_{run['seed']}": cells(run) for run in seeds})
    write_json("metrics/claims.json", check_claims(Evidence(read, seeds, chosen.runs)))
