"""`shiftshot demo`: the study in small, on synthetic glyphs, in a folder of its own."""

import contextlib
import sys
from pathlib import Path

from tabulate import tabulate
from tqdm import tqdm

from shiftshot.common.errors import InputError
from shiftshot.common.files import read_json
from shiftshot.pipeline.commands.scaffold import commit, create_study
from shiftshot.pipeline.runner.reproduce import reproduce
from shiftshot.pipeline.stage import PARAMS, WORK, read_params
from shiftshot.report.names import display

FIRST = "train@baseline_leo"
SHORT = ("table1", "table3", "experiment", "figure11", "latents@figure13", "reconstruct@figure14")
EVERYTHING = ("dvc.yaml", "stages/bilevel/dvc.yaml")
MARKER = WORK / "demo"


def run_demo(folder: Path, everything: bool, jobs: int | None = None) -> list[str]:
    """Return the stages that failed. An earlier demo in `folder` is continued."""
    if not (folder / MARKER).exists():
        create_study(folder, "demo")
        (folder / MARKER).touch()
    elif (profile := read_params(folder / PARAMS).get("profile")) != "demo":
        raise InputError(f"{folder} is now at the {profile} profile; give the demo another folder")
    print(
        f"Running the demo in {folder}. Its data is synthetic: glyphs that shiftshot draws itself."
    )

    with contextlib.chdir(folder):
        failed = reproduce(
            EVERYTHING if everything else SHORT, jobs, on_done=_announce, first=[FIRST]
        )
        if failed:
            return failed
        for number in range(1, 9) if everything else (1, 3):
            print(f"\nTable {number} (synthetic glyphs)\n{_table(f'metrics/table{number}.json')}")
        commit(Path(), "Run the demo")
    look = (
        "plots/report.html" if everything else "plots/figure11.png, figure13.png and figure14.png"
    )
    print(
        f"\nLook at {folder / look}. Then change the normalisation, and see what that does:\n\n"
        f"  export PATH={Path(sys.executable).parent}:$PATH\n"
        f"  cd {folder}\n"
        f"  dvc exp run -S bn=task_specific{'' if everything else ' experiment'}\n"
        "  dvc metrics diff"
    )
    return []


def _announce(stage: str) -> None:
    if stage == FIRST:
        result = read_json("metrics/runs/baseline_leo.json")
        train, test = (result[f"{split}_domains"]["accuracy"] for split in ("train", "test"))
        tqdm.write(
            f"First result (synthetic): Baseline LEO, {result['protocol']['way']}-way 1-shot, "
            f"scores {train:.2f} on training domains and {test:.2f} on unseen ones."
        )


def _table(path: str) -> str:
    table = {
        display(row): {display(column): value for column, value in columns.items()}
        for row, columns in read_json(path).items()
    }
    columns = list(next(iter(table.values())))
    if len(columns) > len(table) + 2:  # Table 4 reads better with its domains down the side.
        return tabulate(
            [[c, *(row[c] for row in table.values())] for c in columns],
            ["", *table],
            floatfmt=".2f",
        )
    return tabulate(
        [[name, *row.values()] for name, row in table.items()], ["", *columns], floatfmt=".2f"
    )
