"""Reading metrics/transfer/."""

from pathlib import Path

from shiftshot.studies.results import Load
from shiftshot.studies.transfer.grid import Grid, Run
from shiftshot.studies.transfer.settings import Settings

RESULTS = Path("metrics/transfer")


def read_run(settings: Settings, encoder: str, head: str, load: Load) -> Run | None:
    if head not in settings.tuned_heads:
        return load(RESULTS / "runs" / encoder / f"{head}.json")
    files = (RESULTS / "tuned" / head / f"{name}.json" for name in settings.tuned_sets)
    parts = list(filter(None, map(load, files))) if encoder == settings.tuned_on else []
    sets = {name: scores for part in parts for name, scores in part["sets"].items()}
    return parts[0] | {"sets": sets} if parts else None


def read_grid(settings: Settings, load: Load) -> Grid:
    runs = {
        (encoder, head): run
        for encoder in settings.encoders
        for head in (*settings.heads, *settings.tuned_heads)
        if (run := read_run(settings, encoder, head, load))
    }
    targets = [name for name, entry in settings.sets.items() if entry.role == "target"]
    return Grid(
        runs, list(settings.sets), targets, list(settings.tuned_heads), settings.protocol.way
    )
