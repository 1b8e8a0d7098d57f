"""What `stages/run NAME ARGUMENTS...` starts: `main(stage, *arguments)` of `stages/NAME.py`."""

import runpy
import sys
from pathlib import Path

from shiftshot.common.errors import InputError
from shiftshot.pipeline.stage import Stage


def launch(name: str, *arguments: str) -> None:
    script = Path("stages") / f"{name}.py"
    # The stage opens first, so that it has seen the code before any of it is imported.
    with Stage("-".join([name.replace("/", "-"), *arguments]), script) as stage:
        runpy.run_path(str(script))["main"](stage, *arguments)


if __name__ == "__main__":
    try:
        launch(*sys.argv[1:])
    except InputError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
