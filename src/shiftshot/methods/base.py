"""All that a method's file, or a program that uses one, imports from this package."""

from shiftshot.methods._interface import FewShotModel, Spec, State, query_losses
from shiftshot.methods._loader import load_model
from shiftshot.methods._registry import build, lineage, method_class, method_names

__all__ = [
    "FewShotModel",
    "Spec",
    "State",
    "build",
    "lineage",
    "load_model",
    "method_class",
    "method_names",
    "query_losses",
]
