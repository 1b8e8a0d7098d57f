"""`shiftshot show`: results as text, with their intervals."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from shiftshot.common.errors import InputError, unknown
from shiftshot.common.files import read_json
from shiftshot.pipeline.groups import scored_runs
from shiftshot.pipeline.params import PARAMS, ParamReader, read_params, study_root
from shiftshot.report import sections
from shiftshot.report.document import Block, Table, Text, to_text
from shiftshot.report.own_runs import own_runs, own_table
from shiftshot.report.tables import cells

OWN = "own"


def show_tables(names: Sequence[str] = ()) -> str:
    """The named tables or runs. Without names, every table that has been computed."""
    root = study_root()

    def read(name: str) -> Any:
        return read_json(root / "metrics" / f"{name}.json")

    runs = scored_runs(ParamReader(read_params(root / PARAMS)))
    finished = [run for run in runs if (root / "metrics" / "runs" / f"{run}.json").exists()]
    tables: dict[str, Callable[[], Table]] = {
        **{name: partial(sections.thesis_table, read, name) for name in sections.TABLES},
        "baselines": partial(sections.baselines_table, read),
        "beyond": partial(sections.candidates_table, read),
        "claims": partial(sections.claims_table, read),
    }
    ready = [name for name in tables if (root / "metrics" / f"{name}.json").exists()]
    tables["ablations"] = partial(sections.ablations_table, read)
    ready += ["ablations"] * ("beyond" in ready)
    tables[OWN] = partial(own_table, own_runs(finished), lambda run: read(f"runs/{run}"))
    ready += [OWN] * bool(own_runs(finished))

    def block(name: str) -> Table:
        if name in ready:
            return tables[name]()
        if name in finished:
            return sections.grid(name, {name: cells(read(f"runs/{name}"), by_domain=True)})
        if name in tables or name in runs:
            raise InputError(f"{name} has no result yet; `shiftshot repro` computes it")
        raise unknown("show", name, [*tables, "or a run's name"])

    wanted = [f"table{name}" if name.isdigit() else Path(name).stem for name in names]
    blocks: list[Block] = [block(name) for name in wanted or ready]
    if not blocks:
        raise InputError("there are no results yet; `shiftshot repro` computes them")
    return to_text([*blocks, *(_scope(read(f"runs/{run}")) for run in finished[:1])])


def _scope(result: dict[str, Any]) -> Text:
    synthetic = " The data is synthetic." * result["data"]["synthetic"]
    return Text(f"Profile {result['profile']}, on {result['data']['name']}.{synthetic} ± is 95%.")
