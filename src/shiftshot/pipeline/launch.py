"""What `stages/run` starts: one function of a script in `stages/`."""

import os
import sys
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path

from shiftshot.common._collector import collect_seldom
from shiftshot.common._devices import naming_gaps
from shiftshot.common.errors import InputError
from shiftshot.pipeline.params import ParamReader, in_study
from shiftshot.pipeline.stage import Stage
from shiftshot.pipeline.stamps import STAMPS, TESTED_ONLY, Call


def launch(name: str, *arguments: str) -> None:
    call = Call(name, arguments)
    # The stage opens first, so that it has seen the code before any of it is imported.
    with Stage(call.name, call.script) as stage, ExitStack() as stack:
        plan = call.plan(ParamReader(stage.values))
        stage.follow(plan, call.roots(plan))
        # DVC is about to record that this stage ran with its stamp.
        stamp = STAMPS / call.name
        under_dvc = "DVC_STAGE" in os.environ and stamp.exists()
        if under_dvc and stamp.read_text() != call.stamp(plan, stage.source):
            raise InputError(
                f"the settings or code of {call.name} changed after `check` ran; "
                "run the command again, without --single-item"
            )
        if plan and TESTED_ONLY in plan.imports:
            stack.enter_context(import_module(TESTED_ONLY).scoring_what_there_is())
        stack.enter_context(naming_gaps())
        call.callable()(stage, *[plan] * (plan is not None), *arguments)


def explain(error: OSError) -> str:
    """One line for what the system refused, such as a write to a full disk."""
    where = f"{os.fsdecode(error.filename)}: " if error.filename else ""
    return f"{where}{error.strerror or error}"


if __name__ == "__main__":
    collect_seldom()
    if data := os.environ.get("SHIFTSHOT_DATA"):
        os.environ["SHIFTSHOT_DATA"] = str(in_study(Path(data)))
    try:
        launch(*sys.argv[1:])
    except InputError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        sys.exit(f"error: {explain(error)}")
    except KeyboardInterrupt:
        sys.exit(130)
