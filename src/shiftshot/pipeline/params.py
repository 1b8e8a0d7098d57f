"""Reading params.yaml, key by key."""

import os
import re
from pathlib import Path
from typing import IO, Any, TypeVar

from ruamel.yaml import YAML, YAMLError

from shiftshot.common.config import parse
from shiftshot.common.errors import InputError, unknown

PARAMS = Path("params.yaml")
REQUIRED: Any = object()

T = TypeVar("T")


def read_params(path: Path = PARAMS) -> dict[str, Any]:
    return parse_params(path, path)


def parse_params(source: Path | IO[bytes], path: Path) -> dict[str, Any]:
    """Read with DVC's own parser, for which `1e-5` is a number."""
    try:
        params = YAML(typ="safe").load(source)
    except (OSError, YAMLError) as error:
        raise InputError(f"cannot read {path}: {' '.join(str(error).split())}") from error
    if not isinstance(params, dict):
        raise InputError(f"{path} should hold keys and values")
    return params


def lookup(params: dict[str, Any], key: str, default: Any = REQUIRED) -> Any:
    value: Any = params
    for part in key.split("."):
        if not isinstance(value, dict) or part not in value:
            if default is not REQUIRED:
                return default
            raise unknown(key, part, value if isinstance(value, dict) else ["(no keys)"])
        value = value[part]
    return value


def study_root() -> Path:
    """The top of the study that the current folder is in."""
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (folder / ".dvc").is_dir() and (folder / PARAMS).is_file():
            return folder
    raise InputError("this folder is not in a study; `shiftshot init FOLDER` makes one")


def in_study(path: Path) -> Path:
    """A path that the user gave. `dvc exp run --temp` works in a copy that lacks their files."""
    return Path(os.environ.get("DVC_ROOT", ".")) / path.expanduser()


class ParamReader:
    def __init__(self, values: dict[str, Any] | None = None) -> None:
        self.values = read_params() if values is None else values

    def param(self, key: str, kind: type[T], default: Any = REQUIRED) -> T:
        """The value at a dotted `key` of params.yaml."""
        return parse(kind, lookup(self.values, key, default), key)

    def profile(self, key: str, kind: type[T], default: Any = REQUIRED) -> T:
        """The value at `key` of the chosen profile."""
        return self.param(f"profiles.{self.param('profile', str)}.{key}", kind, default)


def check_run_name(group: str, name: str) -> None:
    """A name becomes a file name and a shell word."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", name):
        raise InputError(
            f"{group}: {name!r} cannot name a run; use 1 to 64 of the characters A-Z, a-z, 0-9, "
            "_ and -, starting with a letter or a digit"
        )
