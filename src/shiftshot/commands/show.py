"""`shiftshot show`: results as text, with their intervals."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from shiftshot.commands import benchmark
from shiftshot.common.errors import InputError, unknown
from shiftshot.common.files import read_json
from shiftshot.pipeline.params import PARAMS, ParamReader, read_params, study_root
from shiftshot.pipeline.revisions import Revision
from shiftshot.report.cells import cells
from shiftshot.report.document import Block, Table, Text, to_text
from shiftshot.studies.results import results_in
from shiftshot.studies.thesis.entries import scored_runs
from shiftshot.studies.thesis.report import sections
from shiftshot.studies.thesis.report.own_runs import own_runs, own_table
from shiftshot.studies.thesis.report.tables import BEYOND, ROWS, RUNS

OWN = "own"


def show_tables(names: Sequence[str] = ()) -> str:
    """The named tables or runs. Without names, every table that has been computed."""
    root = study_root()
    of_benchmark = {name: benchmark.shown(root, name) for name in names}
    others = [name for name in names if not of_benchmark[name]]
    texts = [to_text(blocks) for blocks in of_benchmark.values() if blocks]
    return "\n\n".join([_of_study(root, others), *texts] if others or not names else texts)


def _of_study(root: Path, names: Sequence[str]) -> str:
    read = results_in(Revision(root).load)
    params = ParamReader(read_params(root / PARAMS))
    runs = scored_runs(params)
    finished = [run for run in runs if (root / "metrics" / "runs" / f"{run}.json").exists()]
    own = [run for run in own_runs(params) if run in finished]
    tables: dict[str, Callable[[], Table]] = {
        **{name: partial(sections.thesis_table, read, name) for name in sections.TABLES},
        "baselines": partial(sections.baselines_table, read),
        "beyond": partial(sections.candidates_table, read),
        "claims": partial(sections.claims_table, read),
    }
    ready = [name for name in tables if (root / "metrics" / f"{name}.json").exists()]
    tables["ablations"] = partial(sections.ablations_table, read)
    if "beyond" in ready:
        ready.append("ablations")
    tables[OWN] = partial(own_table, own, lambda run: read(f"runs/{run}"))
    if own:
        ready.append(OWN)

    def block(name: str) -> Table:
        if name in ready:
            return tables[name]()
        if name in finished:
            return sections.grid(name, {name: cells(read(f"runs/{name}"), by_domain=True)})
        if name in tables or name in runs:
            raise InputError(f"{name} has no result yet; `shiftshot repro` computes it")
        raise unknown("show", name, [*tables, benchmark.TABLES, "or a run's name"])

    wanted = [f"table{name}" if name.isdigit() else Path(name).stem for name in names]
    if not (wanted := wanted or ready):
        raise InputError("there are no results yet; `shiftshot repro` computes them")
    blocks: list[Block] = []
    for name in wanted:
        blocks.append(block(name))
        rows = own if name == OWN else _runs_of(name)
        files = (root / "metrics" / "runs" / f"{run}.json" for run in rows)
        blocks.append(_scope([read_json(file) for file in files if file.exists()]))
    # Where all is from one profile, that is said once.
    once = len({scope.text for scope in blocks[1::2] if isinstance(scope, Text)}) == 1
    return to_text([*blocks[::2], blocks[1]] if once else blocks)


def _runs_of(name: str) -> list[str]:
    """The runs whose profile and data are those of a table."""
    if name in ("beyond", "ablations", "claims"):
        return list(BEYOND)
    return [RUNS.get(row, row) for row in ROWS.get(name, [name])]


def _scope(results: list[dict[str, Any]]) -> Text:
    scopes = (
        f"Profile {r['profile']}, on {r['data']['name']}."
        + (" The data is synthetic." if r["data"]["synthetic"] else "")
        for r in results
    )
    return Text(" ".join([*dict.fromkeys(scopes), "± is 95%."]))
