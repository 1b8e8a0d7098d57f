"""A study has its own copy of the package, and its models may need the methods in there."""

import os
import sys
from collections.abc import Sequence

from shiftshot.common.errors import InputError
from shiftshot.pipeline.params import study_root
from shiftshot.pipeline.stamps import PACKAGE


def switch_to_study_code(arguments: Sequence[str]) -> None:
    """Start the command again on the source of the study that we are in, if that is another."""
    try:
        source = study_root() / "src"
    except InputError:
        return
    own = source / PACKAGE.name
    if (own / "__main__.py").is_file() and own.resolve() != PACKAGE.resolve():
        path = os.pathsep.join(filter(None, [str(source), os.environ.get("PYTHONPATH")]))
        # -P: the current folder must not come before that source.
        command = [sys.executable, "-P", "-m", PACKAGE.name, *arguments]
        os.execve(sys.executable, command, os.environ | {"PYTHONPATH": path})
