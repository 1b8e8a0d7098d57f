"""Reading results from the workspace, a DVC experiment or a git revision."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from dvc.scm import SCM, RevError, resolve_rev

from shiftshot.common.errors import InputError
from shiftshot.common.files import read_json

WORKSPACE = "workspace"


def files_at(root: Path, revision: str) -> Callable[[Path], Any]:
    """A function that reads a JSON file by its path in the study, or gives None."""

    def load(path: Path) -> Any:
        if revision == WORKSPACE:
            return read_json(root / path) if (root / path).is_file() else None
        with SCM(str(root)) as git:
            try:
                files = git.get_fs(resolve_rev(git, revision))
            except RevError:
                raise InputError(
                    f"{revision!r} is not a run with a result in metrics/runs/, a DVC experiment "
                    "or a git revision; `shiftshot show` and `dvc exp list` name them"
                ) from None
            inner = (root / path).relative_to(git.root_dir).as_posix()
            return json.loads(files.cat_file(inner)) if files.isfile(inner) else None

    return load
