"""Bringing a saved file's spec up to date as it loads.

A file holds every setting that its release had. Each table here has the settings that were added
later, with the values that mean what the earlier releases did. So the code's own defaults are free
to change, and a new setting needs one more entry here.
"""

from typing import Any

Spec = dict[str, Any]

TRUNK = {"tail": "pooled"}
ROBUST = {"shift_odds": {}, "clean_share": 0.0, "corrupted_odds": 1.0, "orientations": 1}
# By a setting that only that method and its heirs have.
METHODS: dict[str, Spec] = {
    "alignment_rate": {"alignment_step": "plain", "aligned_part": "output"},
    "shift_chance": {**ROBUST, "cleaner": None, "cleaner_share": 0.5},
}
DIVA = {"free_nats_x": 0.0, "opening_x": None, "side_trunk": None, "class_head": "rectified"}
DECODER = {"decoder": "shallow", "likelihood": "bernoulli", "error_floor": 0.003}
PRETRAINED: dict[str, Spec] = {
    "classifier": {"stored_as": "float32"},
    "vae": {"stored_as": "float32", **DECODER},
    "diva": {"stored_as": "float32", **DECODER, **DIVA},
}
# The first classifiers crop photographs, and read drawings with the first ink finder.
FIRST_FRAMING = {"whole": False, "reading": 1, "windows": {}}
CLASSIFIER: Spec = dict.fromkeys(("label_type", "familiar_above", "usual_distance")) | FIRST_FRAMING
# The first priors name their backbone, and not its weights. Those of the default one are known.
WEIGHTS = {"facebook/dinov2-small": "5fd199989e35661c"}


def up_to_date(kind: str, spec: Spec) -> Spec:
    if kind in PRETRAINED:
        return _with_trunk(spec) | {"settings": PRETRAINED[kind] | spec.get("settings", {})}
    if kind == "few-shot":
        return _few_shot(spec)
    if kind == "few-shot classifier":
        return _classifier(spec)
    if kind == "prior":
        return {"weights": WEIGHTS.get(spec.get("encoder", ""))} | spec
    return spec


def _with_trunk(spec: Spec) -> Spec:
    is_spelled_out = isinstance(spec.get("trunk"), dict)
    return spec | {"trunk": TRUNK | spec["trunk"]} if is_spelled_out else spec


def _few_shot(spec: Spec) -> Spec:
    settings = spec.get("settings", {})
    for mark, added in METHODS.items():
        if mark in settings:
            settings = added | settings
    if spec.get("content") == "photos":  # A study cropped them, unless it was told not to.
        spec = {"framing": {"whole": False}} | spec
    return _with_trunk(spec) | {"settings": settings}


def _classifier(spec: Spec) -> Spec:
    if spec.get("model"):
        return CLASSIFIER | spec | {"model": _few_shot(spec["model"])}
    params = {"head": "ridge"} | spec.get("params", {})
    return CLASSIFIER | {"own_features": False} | spec | {"params": params}
