"""Plug-ins: methods, trunks and heads are each the one class that a file of their folder defines.

A file whose name starts with an underscore is a helper, and not a plug-in.
"""

import pkgutil
from dataclasses import dataclass
from importlib import import_module
from typing import Generic, TypeVar

from shiftshot.common.errors import InputError, unknown

Base = TypeVar("Base")


@dataclass(frozen=True)
class Plugins(Generic[Base]):
    kind: str  # What the user calls one, such as "method".
    package: str
    base: type[Base]

    def names(self) -> list[str]:
        files = (
            module.name for module in pkgutil.iter_modules(import_module(self.package).__path__)
        )
        return sorted(name for name in files if name != "base" and not name.startswith("_"))

    def find(self, name: str) -> type[Base]:
        """The class of that name's file. No other plug-in's file is imported."""
        if name not in self.names():
            raise unknown(self.kind, name, self.names())
        module = import_module(f"{self.package}.{name}")
        classes = (value for value in vars(module).values() if isinstance(value, type))
        own = [c for c in classes if issubclass(c, self.base) and c.__module__ == module.__name__]
        if not own:
            file = "/".join([*self.package.split(".")[1:], f"{name}.py"])
            raise InputError(f"{file} defines no subclass of {self.base.__name__}")
        return own[0]
