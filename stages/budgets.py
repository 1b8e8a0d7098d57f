"""Baseline LEO's accuracy against its training cost."""

from shiftshot.common.files import write_json
from shiftshot.pipeline.groups import scored_runs
from shiftshot.pipeline.params import ParamReader
from shiftshot.pipeline.results import reader
from shiftshot.pipeline.stage import Stage
from shiftshot.pipeline.stamps import Plan
from shiftshot.report import gap
from shiftshot.report.rule import REFERENCES
from shiftshot.report.style import save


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
