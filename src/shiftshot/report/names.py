"""How the keys of the metrics read in tables and figures."""

import re

PHRASES = {
    "train_classes": "training classes",
    "_train_domains": ", training domains",
    "_test_domains": ", test domains",
    "robust_unlike": "robust, without the resembling shifts",
    "leo_shifted": "Baseline LEO, with the shifts",
    "held_out": "held-out",
    "pseudo_unseen": "pseudo-unseen",
    "train_domains": "Training domains",
    "test_domains": "Test domains",
    "_task_specific": ", task-specific BN",
    "_pretraining": ", pre-training BN",
    "_naive": ", naive BN",
    "meta_trained": "Meta-Trained",
    "meta_oracle": "Meta-Oracle",
    "baseline_pp": "Baseline++",
    "protonet": "Prototypical Networks",
    "tasknorm": "with TaskNorm",
    "_short": ", short budget",
    "_large": ", wider and longer",
    "_weak": ", weak reversal",
    "unfrozen_full": "unfrozen late, whole budget",
    "_brief": ", brief budget",
    "_unturned": ", without turned classes",
}
WORDS = {
    **{word: word.upper() for word in ("diva", "vae", "leo", "dme", "fc", "gr", "wbn", "twbn")},
    **{word: word.upper() for word in ("afn", "mine", "maml", "anil", "jpeg")},
    **{word: word.title() for word in ("classifier", "features", "latents", "conv", "attention")},
    "film": "FiLM",
}


def display(key: str) -> str:
    for phrase, replacement in PHRASES.items():
        key = key.replace(phrase, replacement)
    text = " ".join(
        WORDS.get(word, word) for word in re.split(r"[ ]|(?<!\bz)_", key.replace(",", " ,"))
    )
    return (text[:1].upper() + text[1:]).replace(" ,", ",")
