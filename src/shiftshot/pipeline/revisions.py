"""Reading results from the workspace, a DVC experiment or a git revision."""

import json
from pathlib import Path
from typing import Any

from dvc.scm import SCM, RevError, resolve_rev
from fsspec.implementations.local import LocalFileSystem

from shiftshot.common.errors import InputError

WORKSPACE = "workspace"


class Revision:
    """The files of the study at `root`, by their paths in it."""

    def __init__(self, root: Path, name: str = WORKSPACE) -> None:
        self._files: Any = LocalFileSystem()
        self._root = root
        if name != WORKSPACE:
            with SCM(str(root)) as git:
                try:
                    self._files = git.get_fs(resolve_rev(git, name))
                except RevError:
                    raise InputError(
                        f"{name!r} is not a run with a result in metrics/runs/, a DVC experiment "
                        "or a git revision; `shiftshot show` and `dvc exp list` name them"
                    ) from None
                self._root = "/" / root.relative_to(git.root_dir)

    def read(self, path: Path) -> bytes | None:
        inner = (self._root / path).as_posix()
        return self._files.cat_file(inner) if self._files.isfile(inner) else None

    def load(self, path: Path) -> Any:
        """A JSON file's value, or None if there is no such file."""
        return json.loads(content) if (content := self.read(path)) else None

    def files(self, folder: Path) -> list[Path]:
        """The JSON files in a folder and below it."""
        inner = self._root / folder
        paths = (Path(file).relative_to(self._root) for file in self._files.find(inner.as_posix()))
        return sorted(path for path in paths if path.suffix == ".json" and path.name[0] != ".")
