"""Check params.yaml, and write every other stage's stamp. All of them wait for this one."""

import json
from pathlib import Path

from dvc.repo import Repo

from shiftshot.common.files import write_text
from shiftshot.pipeline.embeddings import SCRATCH, Embedding
from shiftshot.pipeline.graph import stamped_calls
from shiftshot.pipeline.params import PARAMS, ParamReader
from shiftshot.pipeline.recipes.entries import MissingRunError
from shiftshot.pipeline.schema import check_params
from shiftshot.pipeline.shipped import offer_to_cache
from shiftshot.pipeline.stage import Stage
from shiftshot.pipeline.stamps import STAMPS


def main(stage: Stage) -> None:
    stage.input(PARAMS)
    check_params(stage.values)
    with Repo(".") as repo:
        for call in stamped_calls(repo):
            try:
                stamp = call.stamp(call.plan(ParamReader(stage.values)), stage.source)
            except MissingRunError as error:
                stamp = json.dumps({"error": str(error)}) + "\n"
            write_text(STAMPS / call.name, stamp)
        offer_to_cache(repo)
    _watch(stage.source.found)
    # So that `experiment` has a file to depend on, whichever embedding is chosen.
    Embedding.scratch().write(SCRATCH)


def _watch(files: set[Path]) -> None:
    """Link to the files that this stage's `deps` do not cover.

    An edit to one then changes this stage's output, and DVC runs it again.
    """
    for file in files:
        if not (file.is_absolute() or file.parts[0] in ("src", "stages")):
            link = STAMPS / f"watched-{'-'.join(file.parts)}"
            link.unlink(missing_ok=True)
            link.symlink_to(".." / file)
