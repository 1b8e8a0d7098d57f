"""Check the thesis's findings against this study."""

from shiftshot.common.files import write_json
from shiftshot.pipeline.results import reader
from shiftshot.pipeline.stage import Stage
from shiftshot.report.claims import Evidence, check_claims
from shiftshot.report.tables import cells


def main(stage: Stage) -> None:
    read = reader(stage)
    repeats = (f"seeds/baseline_leo_{seed}" for seed in stage.param("extra_seeds", list))
    seeds = [read(name) for name in ("runs/baseline_leo", *repeats)]
    write_json("metrics/studies/seeds.json", {f"seed_{run['seed']}": cells(run) for run in seeds})
    write_json("metrics/claims.json", check_claims(Evidence(read, seeds)))
