"""Which corruptions become a benchmark's domains, and which of them are held out."""

import inspect

from shiftshot.common.errors import InputError, unknown
from shiftshot.data import extra_corruptions
from shiftshot.data.corruptions.imaging import Corruption
from shiftshot.data.corruptions.mnist_c import CORRUPTIONS
from shiftshot.data.corruptions.photos import FOR_PHOTOS
from shiftshot.data.domains import DOMAIN_SPLITS, TEST_DOMAINS
from shiftshot.data.settings import DataSettings


def corrupted_domains(settings: DataSettings) -> tuple[dict[str, str], dict[str, Corruption]]:
    """Each domain's split and function, by name: the thesis's 16, then `settings.corruptions`.

    >>> splits, functions = corrupted_domains(DataSettings(test_domains=("fog",)))
    >>> splits["fog"], splits["zigzag"]
    ('test', 'train')
    """
    functions = CORRUPTIONS | {name: _extra(name) for name in settings.corruptions}
    if settings.content == "photos":
        functions |= FOR_PHOTOS
    for name in settings.test_domains:
        if name not in functions:
            raise unknown("data.test_domains", name, functions)
        if settings.corruptions.get(name) == "train":
            raise InputError(f"data.test_domains: data.corruptions has {name!r} as a training one")
    held_out = settings.test_domains or TEST_DOMAINS
    splits = {name: "test" if name in held_out else "train" for name in DOMAIN_SPLITS}
    splits.update(settings.corruptions)
    if "train" not in splits.values():
        raise InputError("data.test_domains: leaves no training domain")
    return splits, functions


def _extra(name: str) -> Corruption:
    if name in CORRUPTIONS:
        raise InputError(
            f"data.corruptions: {name!r} is one of the 16 already; to hold it out, "
            "list it in data.test_domains"
        )
    written = {
        key: value
        for key, value in vars(extra_corruptions).items()
        if inspect.isfunction(value) and not key.startswith("_")
    }
    if name not in written:
        raise InputError(
            f"data.corruptions: data/extra_corruptions.py has no function {name!r}; "
            f"it has {', '.join(written) or 'none'}"
        )
    try:
        inspect.signature(written[name]).bind("x", "rng")
    except TypeError:
        raise InputError(f"data.corruptions: {name} should take two arguments, (x, rng)") from None
    return written[name]
