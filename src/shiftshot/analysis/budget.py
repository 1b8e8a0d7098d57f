"""How much data the analyses look at."""

from pydantic import Field

from shiftshot.common.config import Config


class AnalysisBudget(Config):
    images: int = Field(ge=100)  # For correlations and linear probes.
    episodes: int = Field(ge=4)  # In each domain, for the probes and maps of tasks.
