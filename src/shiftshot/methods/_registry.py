"""Methods by name: each is the one model that its file in this folder defines."""

import pkgutil
from importlib import import_module
from pathlib import Path
from typing import Any

from shiftshot.common.errors import InputError, unknown
from shiftshot.methods._interface import FewShotModel, Spec


def method_names() -> list[str]:
    modules = (module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)]))
    return sorted(name for name in modules if name != "base" and not name.startswith("_"))


def method_class(name: str) -> type[FewShotModel[Any]]:
    """The model that `methods/<name>.py` defines. No other method's file is imported."""
    if name not in method_names():
        raise unknown("method", name, method_names())
    module = import_module(f"{__package__}.{name}")
    for value in vars(module).values():
        is_method = isinstance(value, type) and issubclass(value, FewShotModel)
        if is_method and value.__module__ == module.__name__:
            return value
    raise InputError(f"methods/{name}.py defines no subclass of FewShotModel")


def lineage(name: str) -> list[str]:
    """The methods that `name` builds on, itself last. It inherits their settings in this order."""
    files = (cls.__module__.rpartition(".")[2] for cls in reversed(method_class(name).__mro__))
    return [file for file in files if file in method_names()]


def build(spec: Spec) -> FewShotModel[Any]:
    return method_class(spec.method)(spec)
