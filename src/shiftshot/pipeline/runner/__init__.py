"""`shiftshot repro`: DVC's own graph and lock, with independent stages side by side on Dask."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cache

from shiftshot.pipeline.params import PARAMS, ParamReader, read_params
from shiftshot.pipeline.runner.cluster import connect, share_machine
from shiftshot.pipeline.runner.ledger import open_ledger
from shiftshot.pipeline.runner.schedule import Schedule


def reproduce(
    targets: Sequence[str] = (),
    jobs: int | None = None,
    scheduler: str | None = None,
    *,
    force: bool = False,
    allow_missing: bool = False,
    on_done: Callable[[str], None] = lambda stage: None,
    first: Sequence[str] = (),
) -> list[str]:
    """Bring `targets` up to date, `first` before the rest, and return the stages that failed.

    With `allow_missing`, a stage whose outputs are missing runs only if it is stale too, or if a
    stale stage needs them.
    """
    with open_ledger(targets, allow_missing) as ledger, ExitStack() as stack:
        params = ParamReader(read_params(ledger.root / PARAMS))
        slots = share_machine(params, jobs or (len(ledger.nodes) if scheduler else None), scheduler)
        # Connected only when a stage is stale, so that an up-to-date study answers at once.
        client = cache(lambda: stack.enter_context(connect(scheduler, len(slots))))
        forced = ledger.targets if force else set()
        return Schedule(ledger, slots, client, scheduler, forced, first, on_done).run()


def stale_in_lock(targets: Sequence[str] = ()) -> list[str]:
    """The stages whose entry in the lock no longer matches their settings, code or files.

    Missing models and data do not count, so that it can judge a fresh clone.
    """
    with open_ledger(targets, allow_missing=True) as ledger:
        ledger.refresh_stamps()
        return ledger.stale_entries()


def stale_stages(
    targets: Sequence[str] = (), allow_missing: bool = False, force: bool = False
) -> dict[str, str]:
    """What `reproduce` would run, and why. It refreshes the stamps, and changes nothing else."""
    with open_ledger(targets, allow_missing) as ledger:
        ledger.refresh_stamps()
        return ledger.forecast(forced=ledger.targets if force else set())
