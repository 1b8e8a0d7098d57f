"""Reading metrics/transfer/."""

from pathlib import Path

from shiftshot.studies.results import Load
from shiftshot.studies.transfer.grid import Grid, Run
from shiftshot.studies.transfer.settings import Settings

RESULTS = Path("metrics/transfer")


def read_run(settings: Settings, encoder: str, head: str, load: Load) -> Run | None:
    if not (only := settings.only_encoder(head)):
        return load(RESULTS / "runs" / encoder / f"{head}.json")
    is_tuned = head in settings.tuned_heads
    folder, names = ("tuned", settings.tuned_sets) if is_tuned else ("patched", [*settings.sets])
    files = (RESULTS / folder / head / f"{name}.json" for name in names)
    parts = list(filter(None, map(load, files))) if encoder == only else []
    sets = {name: scores for part in parts for name, scores in part["sets"].items()}
    return parts[0] | {"sets": sets} if parts else None


def read_grid(settings: Settings, load: Load) -> Grid:
    runs = {
        (encoder, head): run
        for encoder in settings.encoders
        for head in settings.all_heads
        if (run := read_run(settings, encoder, head, load))
    }
    targets = [name for name, entry in settings.sets.items() if entry.role == "target"]
    tuned, patched = list(settings.tuned_heads), list(settings.patch_heads)
    return Grid(runs, list(settings.sets), targets, tuned, settings.protocol.way, patched)
