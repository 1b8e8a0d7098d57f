"""What `stages/run` starts: one function of a script in `stages/`."""

import os
import sys
from pathlib import Path

from shiftshot.common.errors import InputError, exiting_on_errors, unsupported_operations_named
from shiftshot.common.processor import collect_seldom
from shiftshot.pipeline.params import ParamReader, in_study
from shiftshot.pipeline.receipts import RECEIPTS
from shiftshot.pipeline.stage import Stage
from shiftshot.pipeline.stamps import STAMPS, Call
from shiftshot.pipeline.stamps.carried import Carried


def launch(name: str, *arguments: str) -> None:
    call, receipts = Call(name, arguments), set(RECEIPTS.rglob("*"))
    # The stage opens first, so that it has seen the code before any of it is imported.
    with Stage(call.name) as stage, unsupported_operations_named():
        plan = call.plan(ParamReader())
        stage.follow(plan, call.roots(plan))
        # DVC is about to record that this stage ran with its stamp.
        stamp = STAMPS / call.name
        under_dvc = "DVC_STAGE" in os.environ and stamp.exists()
        now = Carried().applied(call.name, call.stamp(plan, stage.source))
        if under_dvc and stamp.read_text() != now:
            raise InputError(
                f"the settings or code of {call.name} changed after `check` ran; "
                "run the command again, without --single-item"
            )
        if plan is None:
            call.callable()(stage, *arguments)
        else:
            call.callable()(stage, plan, *arguments)
    if under_dvc and "SHIFTSHOT_RUNNER" not in os.environ and set(RECEIPTS.rglob("*")) - receipts:
        enter_in_run_cache(os.environ["DVC_STAGE"])


def enter_in_run_cache(name: str) -> None:
    """Note a stage that has just run, so that the same settings later restore its outputs.

    DVC does not, for a stage with an output that git keeps, as it does a receipt. `shiftshot repro`
    does it for itself.
    """
    from dvc.repo import Repo  # Late, since most stages have no need of it.

    with Repo(".") as repo, repo.scm_context(quiet=True):
        repo.stage.get_target(name).save(run_cache=True)


if __name__ == "__main__":
    collect_seldom()
    if data := os.environ.get("SHIFTSHOT_DATA"):
        os.environ["SHIFTSHOT_DATA"] = str(in_study(Path(data)))
    with exiting_on_errors():
        launch(*sys.argv[1:])
