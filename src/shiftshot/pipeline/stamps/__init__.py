"""Stamps: what a stage would be run with, in a small file that DVC can watch.

A stamp holds the stage's plan, which is its resolved settings, and a digest of the code that it can
reach. The `check` stage writes them all, and every other stage depends on its own.
"""

import json
import runpy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from shiftshot.common.config import Config
from shiftshot.common.errors import InputError
from shiftshot.pipeline.params import ParamReader
from shiftshot.pipeline.stamps.code import Source

STAMPS = Path(".stamps")
STAGES = Path("stages")
PACKAGE = Path(__file__).parents[2]


class MissingRunError(InputError):
    """A stage is about a run that params.yaml no longer has. The other stages can still run."""


class Plan(Config):
    """All the settings of a stage. It sees no other part of params.yaml."""

    imports: tuple[str, ...] = ()  # Modules that it loads by name: methods and trunks.


@dataclass(frozen=True)
class Call:
    """`stages/run SCRIPT[.FUNCTION] ARGUMENTS...`, where the function is `main` by default.

    If the script has a `plan_FUNCTION` (for `main`, a `plan`), that gets the params and the
    arguments, and the function gets the stage, that plan and the arguments.
    """

    target: str
    arguments: Sequence[str] = ()

    @property
    def name(self) -> str:
        return "-".join([self.target, *self.arguments]).replace("/", "-")

    @property
    def script(self) -> Path:
        return STAGES / f"{self.target.partition('.')[0]}.py"

    @property
    def function(self) -> str:
        return self.target.partition(".")[2] or "main"

    @cached_property
    def _names(self) -> dict[str, Any]:
        if not self.script.is_file():
            raise InputError(f"{self.script} does not exist")
        return runpy.run_path(str(self.script), run_name=module_of(self.script))

    def plan(self, params: ParamReader) -> Plan | None:
        planner = self._names.get("plan" if self.function == "main" else f"plan_{self.function}")
        return planner(params, *self.arguments) if planner else None

    def callable(self) -> Callable[..., None]:
        if self.function not in self._names:
            raise InputError(f"{self.script} has no function {self.function}")
        return self._names[self.function]

    def roots(self, plan: Plan | None) -> list[str]:
        """Where the stage's code starts. The planner is left out: its result stands for it."""
        function = f"{module_of(self.script)}.{self.function}"
        if plan is None:
            return [function]
        return [function, f"{type(plan).__module__}.{type(plan).__name__}", *plan.imports]

    def stamp(self, plan: Plan | None, source: Source) -> str:
        return stamp_text(source.digest(self.roots(plan)), as_json(plan) if plan else None)


def stamp_text(code: str, plan: Any) -> str:
    return json.dumps({"code": code, "plan": plan}, indent=1) + "\n"


def carried_list(pipeline: str) -> Path:
    """Where `check` names the stages whose results were carried over, for a pipeline's report."""
    return STAMPS / "carried" / f"{pipeline}.json"


def as_json(settings: BaseModel, without: set[str] | None = None) -> Any:
    """Settings as JSON values. Sets are sorted, since each process has its own order for them."""

    def ordered(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: ordered(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [ordered(item) for item in value]
        return (
            sorted(map(ordered, value), key=repr) if isinstance(value, set | frozenset) else value
        )

    return to_jsonable_python(ordered(settings.model_dump(exclude=without)))


def module_of(script: Path) -> str:
    return ".".join(script.with_suffix("").parts)


def study_source() -> Source:
    """The package and the stages, and whatever else of the study's they import."""
    return Source.of(PACKAGE, STAGES, folders=(Path(), Path("src")))
