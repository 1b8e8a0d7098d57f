"""Further seeds of a run, in a stage of their own so that nothing waits for them.

`repeats/NAME` is the run NAME with `extra_seeds` as its seeds. It is trained and scored by the same
functions, and by the same loop over seeds, as any run that has `seeds`.
"""

from collections.abc import Sequence
from itertools import count

from shiftshot.common.files import read_json, write_json
from shiftshot.pipeline.params import ParamReader
from shiftshot.pipeline.stage import Stage
from shiftshot.report.cells import Result
from shiftshot.report.seeds import combine
from shiftshot.studies.training import read_seeds

PREFIX = "repeats/"


def original(name: str) -> str:
    return name.removeprefix(PREFIX)


def seeds_of(params: ParamReader, name: str, seeds: int) -> tuple[int, ...]:
    """Those of a run whose entry has that many `seeds`, or of its repeats.

    An extra seed that the run has itself would show no noise, so an unused one takes its place.
    """
    own = read_seeds(params, seeds)
    if name == original(name):
        return own
    extra = params.param("extra_seeds", list)
    unused = (seed for seed in count() if seed not in (*own, *extra))
    return tuple(next(unused) if seed in own else seed for seed in extra)


def write_results(stage: Stage, name: str, by_seed: Sequence[Result]) -> None:
    """Repeats follow the result that they repeat, so that they never join another."""
    if name == original(name):
        write_json(f"metrics/runs/{name}.json", combine(by_seed))
    else:
        first = read_json(stage.input(f"metrics/runs/{original(name)}.json"))
        write_json(f"metrics/{name}.json", [first, *by_seed])
