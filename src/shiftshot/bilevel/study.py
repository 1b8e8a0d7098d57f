"""Forwards to `shiftshot.pipeline.bilevel_study`, for stage scripts that import it from here."""

from shiftshot.bilevel.training import Trained
from shiftshot.pipeline.bilevel_study import Study

__all__ = ["Study", "Trained"]
