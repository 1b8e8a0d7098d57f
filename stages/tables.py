"""Gather the runs' results into tables, studies and verdicts. None of this needs a model."""

from shiftshot.common.files import write_json
from shiftshot.pipeline.params import ParamReader
from shiftshot.pipeline.stage import Stage
from shiftshot.pipeline.stamps import Plan
from shiftshot.report.cells import cells
from shiftshot.report.rule import REFERENCES
from shiftshot.report.seeds import repeats
from shiftshot.report.style import save
from shiftshot.studies.results import reader
from shiftshot.studies.thesis.entries import Choice, scored_runs
from shiftshot.studies.thesis.frame import tidy
from shiftshot.studies.thesis.report.beyond import gather, part, per_domain_figure
from shiftshot.studies.thesis.report.evidence import Evidence
from shiftshot.studies.thesis.report.studies import STUDIES, proposals
from shiftshot.studies.thesis.report.tables import BEYOND, ROWS, RUNS, accuracies, intervals
from shiftshot.studies.thesis.report.verdicts import check_claims


def table(stage: Stage, name: str) -> None:
    """One table, and its intervals."""
    runs = {row: RUNS.get(row, row) for row in ROWS[name]}
    read = reader(stage, "runs", runs.values())
    results = {row: read(run) for row, run in runs.items()}
    write_json(f"metrics/{name}.json", accuracies(name, tidy(results)))
    write_json(f"metrics/intervals/{name}.json", intervals(name, results))


class StudiesPlan(Plan):
    proposals: tuple[str, ...]


def plan_studies(params: ParamReader) -> StudiesPlan:
    return StudiesPlan(proposals=tuple(params.param("runs.propose", dict, {})))


def studies(stage: Stage, chosen: StudiesPlan) -> None:
    """The experiments that have no table in the thesis."""
    read = reader(stage, "runs", REFERENCES)
    for name, rows_of in STUDIES.items():
        write_json(f"metrics/studies/{name}.json", rows_of(read))
    write_json("metrics/studies/proposals.json", proposals(read, chosen.proposals))


class ClaimsPlan(Plan):
    runs: tuple[str, ...]
    choices: dict[str, Choice]


def plan_claims(params: ParamReader) -> ClaimsPlan:
    runs = (*scored_runs(params), "diva_conv", "colour_diva", "aligned_leo")
    return ClaimsPlan(runs=runs, choices=params.param("choices", dict, {}))


def claims(stage: Stage, chosen: ClaimsPlan) -> None:
    """Check the thesis's findings against this study."""
    read = reader(stage)
    seeds = repeats(read("runs/baseline_leo"))
    write_json("metrics/studies/seeds.json", {f"seed_{run['seed']}": cells(run) for run in seeds})
    write_json("metrics/claims.json", check_claims(Evidence(read, chosen.runs), chosen.choices))


class BeyondPlan(Plan):
    ablations: tuple[str, ...]


def plan_beyond(params: ParamReader) -> BeyondPlan:
    return BeyondPlan(ablations=tuple(params.param("runs.ablate", dict)))


def beyond(stage: Stage, chosen: BeyondPlan) -> None:
    """The results of `robust`, and their figure."""
    read = reader(stage, lenders=BEYOND)
    rows = gather(read, chosen.ablations)
    write_json("metrics/beyond.json", part(rows, "accuracy"))
    write_json("metrics/intervals/beyond.json", part(rows, "ci95"))
    save(per_domain_figure(read), "plots/beyond.png")
