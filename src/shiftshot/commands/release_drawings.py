"""`shiftshot release any_pen`: the one way that the model for users' drawings changes."""

import hashlib
from pathlib import Path

from shiftshot.commands.release import RELEASED
from shiftshot.common.errors import InputError
from shiftshot.common.files import atomic, read_json, write_text
from shiftshot.pipeline.params import study_root
from shiftshot.pipeline.runner import stale_stages
from shiftshot.report.document import estimate_text

MOST_BYTES = 10_000_000
TRAINED = Path("models/drawings/any_pen.safetensors")
STAGE = "stages/drawings/dvc.yaml:train@any_pen"
CARD = Path(__file__).with_name("any_pen_card.template")


def release_any_pen() -> Path:
    """Copy the trained `any_pen` of the study in this folder into its package, with a card."""
    if study_root() != Path.cwd():
        raise InputError(f"run this at the top of the study, in {study_root()}")
    if stale_stages([STAGE], allow_missing=True) or not TRAINED.exists():
        raise InputError(f"{TRAINED} must be brought up to date first: run `dvc repro {STAGE}`")
    if (corpus := read_json("metrics/drawings/corpus.json"))["synthetic"]:
        raise InputError("a model that was trained on synthetic glyphs is not released")
    if len(content := TRAINED.read_bytes()) > MOST_BYTES:
        raise InputError(f"{TRAINED} has {len(content):,} bytes; the limit is {MOST_BYTES:,}")
    result = read_json("metrics/drawings/runs/any_pen.json")
    card = CARD.read_text("utf-8").format(
        **result,
        **{name: estimate_text(scores) for name, scores in result["validation"].items()},
        **{name: "{classes:,} | {images:,}".format(**n) for name, n in corpus["train"].items()},
        font_files=corpus["font_files"],
        licences="\n\n".join(
            f"Debian's packages under the {licence}: {', '.join(packages)}."
            for licence, packages in corpus["fonts"].items()
        ),
        bytes=len(content),
        digest=hashlib.sha256(content).hexdigest(),
    )
    with atomic(RELEASED / TRAINED.name) as partial:
        partial.write_bytes(content)
    write_text(RELEASED / "ANY_PEN_CARD.md", card)
    return RELEASED / TRAINED.name
