"""Methods by name: each is the one model that its file in this folder defines."""

import pkgutil
from importlib import import_module
from pathlib import Path
from typing import Any

from shiftshot.common.errors import InputError, unknown
from shiftshot.methods._interface import FewShotModel, Spec


def method_names() -> list[str]:
    """List the methods.

    Returns:
        The names of their files, sorted.

    Example:
        >>> "leo" in method_names()
        True
    """
    modules = (module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)]))
    return sorted(name for name in modules if name != "base" and not name.startswith("_"))


def method_class(name: str) -> type[FewShotModel[Any]]:
    """Find a method's class. No other method's file is imported.

    Args:
        name: One of `method_names()`.

    Returns:
        The subclass of `FewShotModel` that `methods/<name>.py` defines.

    Example:
        >>> method_class("leo").Settings().inner_steps
        1
    """
    if name not in method_names():
        raise unknown("method", name, method_names())
    module = import_module(f"{__package__}.{name}")
    for value in vars(module).values():
        is_method = isinstance(value, type) and issubclass(value, FewShotModel)
        if is_method and value.__module__ == module.__name__:
            return value
    raise InputError(f"methods/{name}.py defines no subclass of FewShotModel")


def lineage(name: str) -> list[str]:
    """List the methods that one builds on, in the order in which it inherits their settings.

    Args:
        name: One of `method_names()`.

    Returns:
        Their names, with `name` last.

    Example:
        >>> lineage("aligned_leo")
        ['leo', 'gr_leo', 'aligned_leo']
    """
    files = (cls.__module__.rpartition(".")[2] for cls in reversed(method_class(name).__mro__))
    return [file for file in files if file in method_names()]


def build(spec: Spec) -> FewShotModel[Any]:
    """Make an untrained model.

    Args:
        spec: Its method, settings and trunk.

    Returns:
        The model, with weights drawn from torch's global generator.

    Example:
        >>> build(Spec(method="protonet", trunk="conv4")).training
        True
    """
    return method_class(spec.method)(spec)
