"""`shiftshot ship`: keep the default embedding's DIVA in git, current with the code and params."""

import contextlib
import shutil
import tempfile
from pathlib import Path

from dvc.repo import Repo

from shiftshot.common.errors import InputError
from shiftshot.pipeline.params import study_root
from shiftshot.pipeline.runner import reproduce
from shiftshot.pipeline.shipped import SHIPPED
from shiftshot.pipeline.stage import WORK

STAGE = "fit_diva@diva"
MOST_BYTES = 10_000_000


def ship_embedding() -> Path:
    """Train DIVA if it is stale, and copy that stage's outputs to shipped/."""
    with contextlib.chdir(root := study_root()):
        if reproduce([STAGE]):
            raise InputError(f"{STAGE} is not up to date, so nothing was shipped")
        with Repo(".") as repo:
            outputs = [Path(out.def_path) for out in repo.stage.get_target(STAGE).outs]
        files = [f for out in outputs for f in (out, *out.rglob("*")) if f.is_file()]
        if (size := sum(file.stat().st_size for file in files)) >= MOST_BYTES:
            raise InputError(f"{STAGE} wrote {size:,} bytes; git should keep under {MOST_BYTES:,}")
        with tempfile.TemporaryDirectory(dir=WORK) as scratch:
            for file in files:
                (copy := Path(scratch, "new", file)).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, copy)
            if SHIPPED.exists():
                SHIPPED.rename(Path(scratch, "old"))
            Path(scratch, "new").rename(SHIPPED)
    return root / SHIPPED
