"""`shiftshot release`: the one way that a bundled model changes."""

import hashlib
from pathlib import Path
from typing import Any

from shiftshot.common.errors import InputError
from shiftshot.common.files import atomic, read_json, write_text
from shiftshot.methods.base import load_model
from shiftshot.pipeline.params import study_root
from shiftshot.pipeline.runner import stale_stages
from shiftshot.report.document import estimate_text
from shiftshot.studies.training import model_file

RELEASED = Path("src/shiftshot/released")
# Each model's file, the stages that give the figures on its card, and that card.
MODELS = {
    "robust": ("robust", "robust@robust held_out@robust", "MODEL_CARD.md"),
    "any_pen": ("drawings/any_pen", "stages/drawings/dvc.yaml:train@any_pen", "ANY_PEN_CARD.md"),
}
MOST_BYTES = {"robust": 5_000_000, "any_pen": 10_000_000}


def release(name: str) -> Path:
    """Copy a trained model of the study in this folder into its package, with a model card."""
    run, stages, card = MODELS[name]
    if study_root() != Path.cwd():
        raise InputError(f"run this at the top of the study, in {study_root()}")
    trained, stale = model_file(run), stale_stages(stages.split(), allow_missing=True)
    if stale or not trained.exists():
        what = ", ".join(stale) or trained
        raise InputError(f"{what} must be brought up to date first: run `dvc repro {stages}`")
    if (size := len(content := trained.read_bytes())) > MOST_BYTES[name]:
        raise InputError(f"{trained} has {size:,} bytes; the limit is {MOST_BYTES[name]:,}")
    facts = _robust() if name == "robust" else _any_pen()
    template = Path(__file__).with_name(f"{name}_card.template").read_text("utf-8")
    text = template.format(**facts, bytes=size, digest=hashlib.sha256(content).hexdigest())
    with atomic(RELEASED / trained.name) as partial:
        partial.write_bytes(content)
    write_text(RELEASED / card, text)
    return RELEASED / trained.name


def _robust() -> dict[str, Any]:
    result, shifted = map(read_json, ("metrics/runs/robust.json", "metrics/held_out/robust.json"))
    if (data := result["data"]["name"]) != "Omniglot":
        raise InputError(f"only a model trained on Omniglot is released, not on {data}")
    scores = result | shifted
    cells = {s: estimate_text(scores[f"{s}_domains"]) for s in ("train", "test", "held_out")}
    size = load_model(model_file("robust")).spec.size
    return result | result["protocol"] | cells | {"size": size}


def _any_pen() -> dict[str, Any]:
    if (corpus := read_json("metrics/drawings/corpus.json"))["synthetic"]:
        raise InputError("a model that was trained on synthetic glyphs is not released")
    result, fonts = read_json("metrics/drawings/runs/any_pen.json"), corpus["fonts"].items()
    licences = (f"Debian's packages under the {name}: {', '.join(of)}." for name, of in fonts)
    return (
        result
        | {name: estimate_text(scores) for name, scores in result["validation"].items()}
        | {name: "{classes:,} | {images:,}".format(**n) for name, n in corpus["train"].items()}
        | {"font_files": corpus["font_files"], "licences": "\n\n".join(licences)}
    )
