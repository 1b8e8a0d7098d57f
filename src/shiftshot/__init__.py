"""Cross-domain few-shot learning on Corrupted-Omniglot and on your own images.

`FewShotClassifier` labels your images, and `Inspector` finds the unusual ones from normal ones
alone. `load` opens a few-shot model that works on tensors, and `CorruptedOmniglot` and `corrupt`
give the benchmark. `results` gives a study's results as a table. `TRAIN_DOMAINS` and `TEST_DOMAINS`
name the benchmark's domains:

>>> len(TRAIN_DOMAINS), TEST_DOMAINS[-1]
(10, 'zigzag')
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from shiftshot.common.errors import InputError
    from shiftshot.data.corruptions.mnist_c import corrupt
    from shiftshot.data.dataset import CorruptedOmniglot
    from shiftshot.data.domains import TEST_DOMAINS, TRAIN_DOMAINS
    from shiftshot.inspection.inspector import Inspector
    from shiftshot.methods.base import load
    from shiftshot.own_images.classifier import FewShotClassifier
    from shiftshot.studies.frames import results

# Resolved on first use: every stage imports this file, and most need none of these.
_EXPORTS = {
    "TRAIN_DOMAINS": "data.domains",
    "TEST_DOMAINS": "data.domains",
    "corrupt": "data.corruptions.mnist_c",
    "CorruptedOmniglot": "data.dataset",
    "InputError": "common.errors",
    "load": "methods.base",
    "results": "studies.frames",
    "FewShotClassifier": "own_images.classifier",
    "Inspector": "inspection.inspector",
}
__all__ = [
    "TEST_DOMAINS",
    "TRAIN_DOMAINS",
    "CorruptedOmniglot",
    "FewShotClassifier",
    "InputError",
    "Inspector",
    "corrupt",
    "load",
    "results",
]


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_EXPORTS[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_EXPORTS})
