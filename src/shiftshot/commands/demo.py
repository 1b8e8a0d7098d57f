"""`shiftshot demo`: the study in small, on synthetic glyphs, in a folder of its own."""

import contextlib
import sys
from importlib.util import find_spec
from pathlib import Path

from tqdm import tqdm

from shiftshot.commands.scaffold import commit, create_study
from shiftshot.commands.show import show_tables
from shiftshot.common.errors import InputError
from shiftshot.common.files import read_json
from shiftshot.pipeline.params import PARAMS, read_params
from shiftshot.pipeline.runner import reproduce
from shiftshot.pipeline.stage import WORK

FIRST = "train@baseline_leo"
SHORT = ("table1", "table3", "experiment", "figure11", "latents@figure13", "reconstruct@figure14")
EVERYTHING = ("dvc.yaml", "stages/bilevel/dvc.yaml")
WITH_PHOTOS = ("stages/transfer/dvc.yaml",)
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
        whole = (*EVERYTHING, *WITH_PHOTOS) if find_spec("transformers") else EVERYTHING
        targets = whole if everything else SHORT
        if failed := reproduce(targets, jobs, on_done=_announce, first=[FIRST]):
            return failed
        print(f"\n{show_tables()}")
        commit(Path(), "Run the demo")
    look = "report.html" if everything else "figure11.png, figure13.png and figure14.png"
    print(
        f"\nLook at {folder / 'plots' / look}. Then change the normalisation, "
        "and see what that does:\n\n"
        f"  export PATH={Path(sys.executable).parent}:$PATH\n"
        f"  cd {folder}\n"
        f"  dvc exp run -S bn=task_specific{'' if everything else ' experiment'}\n"
        "  dvc metrics diff\n"
        "  shiftshot compare workspace HEAD"
    )
    if not everything:
        print(
            '\nDVC will warn that it "failed to load some metrics". Those are the tables that this '
            "short\ndemo leaves out; `shiftshot demo --all` computes them."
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
