"""Check the benchmark's sets and encoders before anything is computed, and describe them.

DVC cannot watch what lies outside the study. So this stage always runs, and writes digests of it.
"""

import hashlib
from pathlib import Path

from shiftshot.common.digests import content_digest
from shiftshot.common.errors import InputError
from shiftshot.common.files import write_json
from shiftshot.data.sources import data_root
from shiftshot.pipeline.params import ParamReader, in_study
from shiftshot.pipeline.stage import Stage
from shiftshot.pipeline.stamps import Plan
from shiftshot.studies.transfer.inputs import DESCRIBED, EncoderSource, SetSource
from shiftshot.studies.transfer.inspection import InspectionSource
from shiftshot.studies.transfer.results import RESULTS
from shiftshot.studies.transfer.settings import FILE, read_settings
from shiftshot.transfer.encoders.hub import REVISIONS, locate


class InputsPlan(Plan):
    sets: list[SetSource]
    inspection: list[InspectionSource]
    encoders: dict[str, EncoderSource]


def plan(params: ParamReader) -> InputsPlan:
    settings = read_settings()
    return InputsPlan(
        sets=[SetSource.named(params, name) for name in settings.sets],
        inspection=[InspectionSource.named(params, name) for name in settings.inspection],
        encoders={name: EncoderSource.named(params, name) for name in settings.encoders},
    )


def main(stage: Stage, chosen: InputsPlan) -> None:
    sources = *chosen.sets, *chosen.inspection
    if missing := {str(source.folder): None for source in sources if not source.locate()}:
        raise InputError(
            f"{data_root()} lacks {', '.join(missing)}. docs/benchmark.md says where to get each; "
            f"or set SHIFTSHOT_DATA, or take their lines out of {FILE}"
        )
    for folder in ("tuned", "patched", "inspection"):  # The report lists them, even if empty.
        (RESULTS / folder).mkdir(parents=True, exist_ok=True)
    for source in chosen.sets:
        listed, digest = source.files(), hashlib.sha256()
        for domain, classes in listed.items():
            for name, files in classes.items():
                digest.update(repr((domain, name, [*map(content_digest, files)])).encode())
        described = {
            "classes": len({name for classes in listed.values() for name in classes}),
            "images": sum(len(files) for classes in listed.values() for files in classes.values()),
            "digest": digest.hexdigest()[:16],
        }
        write_json(DESCRIBED / "sets" / f"{source.name}.json", described)
    for inspected in chosen.inspection:
        digest = hashlib.sha256(
            repr([[*map(content_digest, part)] for part in inspected.pictures()]).encode()
        )
        # The first encoder's revision too, since this is all that the set's stage depends on.
        revision = _revision(next(iter(chosen.encoders.values())))
        write_json(
            DESCRIBED / "inspection" / f"{inspected.name}.json",
            {"digest": digest.hexdigest()[:16], "revision": revision},
        )
    for name, encoder in chosen.encoders.items():
        origin = {"source": encoder.source, "revision": _revision(encoder)}
        write_json(DESCRIBED / "encoders" / f"{name}.json", origin)


def _revision(encoder: EncoderSource) -> str:
    if (local := in_study(Path(encoder.source))).exists():
        return content_digest(local)
    if encoder.is_model():
        raise InputError(f"{local} does not exist; train it first, with `dvc repro {local}`")
    if encoder.is_random():
        encoder.open("cpu")  # Once, before stages side by side would each write it.
        return "random"
    return REVISIONS.get(encoder.source) or locate(encoder.source).revision
