"""Train a run again with `extra_seeds`, by the very functions that trained it first.

A run on a pre-trained embedding gets that embedding's repeat of the same seed, so that its spread
includes pre-training's. The first seed is left as it is, with all that is built on it.
"""

import runpy
from pathlib import Path
from typing import Any

from pydantic import SerializeAsAny

from shiftshot.common.errors import InputError
from shiftshot.common.files import read_json, write_json
from shiftshot.pipeline.params import ParamReader
from shiftshot.pipeline.stage import Stage
from shiftshot.pipeline.stamps import MissingRunError, Plan
from shiftshot.studies.thesis.entries import scored_runs


class RepeatsPlan(Plan):
    seeds: tuple[int, ...]
    scoring: SerializeAsAny[Plan] | None = None


def _function(script: str, name: str) -> Any:
    return runpy.run_path(f"stages/{script}.py", run_name=f"stages.{script}")[name]


def _plan_of(params: ParamReader, script: str, function: str, run: str) -> Any:
    if run not in (*scored_runs(params), "diva_conv"):
        raise MissingRunError(f"runs: this stage needs a run named {run}")
    plan = _function(script, f"plan_{function}")(params, run)
    code = f"stages.{script}.{function}", f"{type(plan).__module__}.{type(plan).__name__}"
    return plan.model_copy(update={"imports": (*plan.imports, *code)})


def plan_fit(params: ParamReader, script: str, run: str, seed: str = "") -> Plan:
    """With every extra seed, or only with `seed` if one takes long enough for a stage."""
    seeds = [int(seed)] if seed else params.param("extra_seeds", list)
    return _plan_of(params, script, "fit", run).model_copy(update={"seeds": tuple(seeds)})


def fit(stage: Stage, plan: Any, script: str, run: str, *_: str) -> None:
    for seed in plan.seeds:
        one = plan.model_copy(update={"seeds": (seed,)})
        _function(script, "fit")(stage, one, f"repeats/{run}/{seed}")


def plan_fit_head(params: ParamReader, run: str, source: str) -> Plan:
    plan: Any = plan_fit(params, "few_shot", run)
    if not plan.embedding.startswith(source):
        raise InputError(f"dvc.yaml repeats {run} on {source}, but it is on {plan.embedding}")
    return plan


def fit_head(stage: Stage, plan: Any, run: str, source: str) -> None:
    for seed in plan.seeds:
        embedding = plan.embedding.replace(source, f"repeats/{source}/{seed}", 1)
        one = plan.model_copy(update={"seeds": (seed,), "embedding": embedding})
        fit(stage, one, "few_shot", run)


def plan_score(params: ParamReader, script: str, run: str) -> RepeatsPlan:
    scoring = _plan_of(params, script, "score", run)
    seeds = params.param("extra_seeds", list)
    return RepeatsPlan(imports=scoring.imports, seeds=tuple(seeds), scoring=scoring)


def score(stage: Stage, plan: RepeatsPlan, script: str, run: str) -> None:
    scored, results = Path("metrics", "runs", "repeats", run), []
    for seed in plan.seeds:
        _function(script, "score")(stage, plan.scoring, f"repeats/{run}/{seed}")
        results.append(read_json(scored / f"{seed}.json"))
        (scored / f"{seed}.json").unlink()
    scored.rmdir()
    _write(stage, run, results)


def plan_baseline(params: ParamReader) -> RepeatsPlan:
    return RepeatsPlan(seeds=tuple(params.param("extra_seeds", list)))


def baseline(stage: Stage, plan: RepeatsPlan) -> None:
    """Baseline LEO's repeats have stages of their own, and are only gathered here."""
    files = (f"metrics/seeds/baseline_leo_{seed}.json" for seed in plan.seeds)
    _write(stage, "baseline_leo", [read_json(stage.input(file)) for file in files])


def _write(stage: Stage, run: str, results: list[dict[str, Any]]) -> None:
    first = read_json(stage.input(f"metrics/runs/{run}.json"))
    named = {key: first[key] for key in first.keys() & {"embedding"}}
    # The first seed again would show no noise.
    others = (result | named for result in results if result["seed"] != first["seed"])
    write_json(f"metrics/repeats/{run}.json", [first, *others])
