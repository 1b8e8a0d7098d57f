"""The user's own runs: those of params.yaml that no table or study of the report names."""

from collections.abc import Iterable

from shiftshot.pipeline.params import ParamReader
from shiftshot.report.cells import COLUMNS, ReadRun, Result
from shiftshot.report.document import Table, estimate_text
from shiftshot.report.names import display
from shiftshot.report.seeds import repeats
from shiftshot.studies.thesis.entries import scored_runs
from shiftshot.studies.thesis.report.studies import STUDY_RUNS
from shiftshot.studies.thesis.report.tables import BEYOND, ROWS, RUNS


def own_runs(params: ParamReader) -> list[str]:
    in_tables = (RUNS.get(row, row) for rows in ROWS.values() for row in rows)
    choices = params.param("choices", dict, {}).values()
    stand_ins = (run for choice in choices for run in choice["runs"].values())
    proposals = params.param("runs.propose", dict, {})
    reported = {*in_tables, *STUDY_RUNS, *BEYOND, *stand_ins, *proposals}
    return [name for name in scored_runs(params) if name not in reported]


def own_table(names: Iterable[str], read: ReadRun) -> Table:
    """A row for each run. The interval of a run with several seeds covers their spread."""
    results = {name: read(name) for name in names}
    header = ["Run", "Model", "Seeds", *map(display, COLUMNS), "Profile, data"]
    rows = [_row(name, result) for name, result in results.items()]
    return Table("Your runs", header, rows)


def origin(result: Result) -> str:
    return f"{result['profile']}, {result['data']['name']}"


def _row(name: str, result: Result) -> list[str]:
    model = "pre-trained classifier"
    if "method" in result:
        model = f"{result['method']}, {result['embedding']}, {result['bn']}"
    seeds = str(len(repeats(result)))
    oracle = " (oracle)" if result["oracle"] else ""
    cells = (estimate_text(result[column]) if column in result else "" for column in COLUMNS)
    return [name, model + oracle, seeds, *cells, origin(result)]
