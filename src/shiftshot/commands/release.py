"""`shiftshot release`: the one way that the bundled model changes."""

import hashlib
from pathlib import Path

from shiftshot.common.errors import InputError
from shiftshot.common.files import atomic, read_json, write_text
from shiftshot.methods.base import load_model
from shiftshot.pipeline.params import study_root
from shiftshot.pipeline.runner import stale_stages
from shiftshot.report.document import estimate_text

MOST_BYTES = 5_000_000
TRAINED = Path("models/robust.safetensors")
RELEASED = Path("src/shiftshot/released")
SCORED_BY = ("robust@robust", "held_out")

CARD = """\
# The bundled model: `robust`

Written by `shiftshot release`. It is what `shiftshot.load()` returns.

- **For** telling drawn symbols apart from one or a few examples each: characters, sketches, marks.
  It is not for photographs, and its logits are not calibrated; `FewShotClassifier` does that.
- **Input**: one channel, {size}x{size}, in [0, 1], bright ink on black.
- **Trained** on {images:,} images of {data}'s training classes ({split} split), in the training
  domains, under random shifts, at the `{profile}` profile with seed {seed}.
- **Data**: Omniglot is by Lake, Salakhutdinov and Tenenbaum (MIT licence).
- **File**: `robust.safetensors`, {bytes:,} bytes, SHA-256 `{digest}`.

| {way}-way, {shot}-shot, test classes | Accuracy, with its 95% interval |
| --- | --- |
| Training domains | {train} |
| Test domains | {test} |
| Held-out shifts | {held_out} |

Several of its training shifts resemble test domains, and its starting design was chosen with
test-domain scores in view. The held-out shifts are the fairer guide to a new kind of image.
"""


def release_model() -> Path:
    """Copy the trained `robust` of the study in this folder into its package, with a model card."""
    if study_root() != Path.cwd():
        raise InputError(f"run this at the top of the study, in {study_root()}")
    if stale := stale_stages(SCORED_BY, allow_missing=True):
        raise InputError(
            f"{', '.join(stale)} must be brought up to date first: "
            f"run `dvc repro {' '.join(SCORED_BY)}`"
        )
    result, content = read_json("metrics/runs/robust.json"), TRAINED.read_bytes()
    if result["data"]["name"] != "Omniglot":
        raise InputError(
            f"only a model trained on Omniglot is released, not on {result['data']['name']}"
        )
    if len(content) > MOST_BYTES:
        raise InputError(f"{TRAINED} has {len(content):,} bytes; the limit is {MOST_BYTES:,}")
    card = CARD.format(
        **result["protocol"],
        size=load_model(TRAINED).spec.size,
        images=result["training_images"],
        data=result["data"]["name"],
        split=result["data"]["split"],
        profile=result["profile"],
        seed=result["seed"],
        bytes=len(content),
        digest=hashlib.sha256(content).hexdigest(),
        train=estimate_text(result["train_domains"]),
        test=estimate_text(result["test_domains"]),
        held_out=estimate_text(
            read_json("metrics/studies/held_out.json")["robust"]["held_out_domains"]
        ),
    )
    with atomic(RELEASED / TRAINED.name) as partial:
        partial.write_bytes(content)
    write_text(RELEASED / "MODEL_CARD.md", card)
    return RELEASED / TRAINED.name
