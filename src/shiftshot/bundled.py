"""The bundled model and `load`, under the names that programs import them by."""

from shiftshot.own_images.bundled import BUNDLED_MODEL, load

__all__ = ["BUNDLED_MODEL", "load"]
