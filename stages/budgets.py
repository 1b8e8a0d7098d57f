"""Baseline LEO's accuracy against its training cost."""

from shiftshot.common.files import write_json
from shiftshot.pipeline.params import ParamReader
from shiftshot.pipeline.stage import Stage
from shiftshot.pipeline.stamps import Plan
from shiftshot.report.rule import REFERENCES
from shiftshot.report.style import save
from shiftshot.studies.results import reader
from shiftshot.studies.thesis.entries import scored_runs
from shiftshot.studies.thesis.report import gap


class BudgetsPlan(Plan):
    runs: tuple[str, ...]


def plan(params: ParamReader) -> BudgetsPlan:
    return BudgetsPlan(
        runs=tuple(r for r in scored_runs(params) if r in (*gap.BUDGETS, gap.UNTURNED))
    )


def main(stage: Stage, chosen: BudgetsPlan) -> None:
    read = reader(stage, lenders=REFERENCES)
    rows = gap.by_budget(read, chosen.runs)
    write_json("metrics/studies/budgets.json", rows)
    save(gap.budget_figure(rows, read("runs/baseline_leo")["data"]["name"]), "plots/budgets.png")
