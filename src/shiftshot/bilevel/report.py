"""Forwards to `shiftshot.report.bilevel`, for programs that import it from here."""

from shiftshot.report.bilevel import document, gather, metrics

__all__ = ["document", "gather", "metrics"]
