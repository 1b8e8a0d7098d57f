"""What `check` writes: every other stage's stamp."""

import json
import shutil
from pathlib import Path

from dvc.repo import Repo

from shiftshot.common.files import write_json, write_text
from shiftshot.pipeline.graph import pipeline_of, stamped_stages
from shiftshot.pipeline.params import ParamReader
from shiftshot.pipeline.receipts import NOT_MADE_YET, RECEIPTS
from shiftshot.pipeline.stamps import STAMPS, MissingRunError, carried_list
from shiftshot.pipeline.stamps.carried import Carried
from shiftshot.pipeline.stamps.code import Source

# What stands in for a file that is not made yet, so that DVC's dry runs find every dependency.
BLANKS = {RECEIPTS: NOT_MADE_YET, Path("metrics/repeats"): "[]\n", Path("metrics/probes"): "[]\n"}


def write_stamps(repo: Repo, params: ParamReader, source: Source) -> None:
    carried, by_pipeline = Carried(), dict[str, list[str]]()
    stamps = {}
    for stage, call in stamped_stages(repo):
        try:
            stamp = call.stamp(call.plan(params), source)
        except MissingRunError as error:
            stamp = json.dumps({"error": str(error)}) + "\n"
        stamps[call.name] = carried.applied(call.name, stamp)
        names = by_pipeline.setdefault(pipeline_of(stage), [])
        if carried.covers(call.name, stamp):
            names.append(stage.name)
    shutil.rmtree(STAMPS, ignore_errors=True)
    for name, stamp in stamps.items():
        write_text(STAMPS / name, stamp)
    for pipeline, names in by_pipeline.items():
        write_json(carried_list(pipeline), names)
    _watch(source.found)
    for stage in repo.index.stages:
        for path in (Path(entry.def_path) for entry in (*stage.deps, *stage.outs)):
            for folder, blank in BLANKS.items():
                if path.is_relative_to(folder) and path.suffix and not path.exists():
                    write_text(path, blank)


def _watch(files: set[Path]) -> None:
    """Link to the files that the `deps` of `check` do not cover.

    An edit to one then changes its output, and DVC runs it again.
    """
    for file in files:
        if not (file.is_absolute() or file.parts[0] in ("src", "stages")):
            link = STAMPS / f"watched-{'-'.join(file.parts)}"
            link.unlink(missing_ok=True)
            link.symlink_to(".." / file)
