"""A study has its own copy of the package, and its models may need the methods in there.

That code runs only on the user's word. A folder that was downloaded can be laid out as a study, and
no file in it may decide that.
"""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from shiftshot.common.errors import InputError
from shiftshot.pipeline.params import study_root
from shiftshot.pipeline.stamps import PACKAGE

CONSENT = "--study-code"
MODELS_NEED = ("methods", "nn", "transfer/heads")


def switch_to_study_code(arguments: Sequence[str]) -> None:
    """With `--study-code`, start the command again on the source of the study that we are in."""
    try:
        own = study_root() / "src" / PACKAGE.name
    except InputError:
        if CONSENT in arguments:
            raise
        return
    if not (own / "__main__.py").is_file() or own.resolve() == PACKAGE.resolve():
        return
    if CONSENT in arguments:
        path = os.pathsep.join(filter(None, [str(own.parent), os.environ.get("PYTHONPATH")]))
        # -P: the current folder must not come before that source.
        command = [sys.executable, "-P", "-m", PACKAGE.name, *arguments]
        os.execve(sys.executable, command, os.environ | {"PYTHONPATH": path})
    elif any(_code(own / package) != _code(PACKAGE / package) for package in MODELS_NEED):
        print(
            "notice: this study has methods or heads of its own, and the installed ones are used. "
            f"If you trust its code, add {CONSENT}.",
            file=sys.stderr,
        )


def _code(package: Path) -> dict[Path, bytes]:
    files = (file for file in package.rglob("*.py") if file.is_file())
    return {file.relative_to(package): file.read_bytes() for file in files}
