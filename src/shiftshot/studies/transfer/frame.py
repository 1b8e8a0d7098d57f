"""The benchmark's results as a tidy table."""

import io

import pandas as pd

from shiftshot.common.config import parse
from shiftshot.pipeline.params import parse_params
from shiftshot.pipeline.revisions import Revision
from shiftshot.studies.transfer.grid import Grid, accuracy, cells
from shiftshot.studies.transfer.results import read_grid
from shiftshot.studies.transfer.settings import FILE, Settings

COLUMNS = [
    *("run", "seed", "classes", "domain", "condition", "shots", "accuracy", "ci95"),
    *("encoder", "head", "role", "episodes", "synthetic"),
]


def frame_at(revision: Revision) -> pd.DataFrame:
    if (params := revision.read(FILE)) is None:
        return pd.DataFrame(columns=COLUMNS)
    settings = parse(Settings, parse_params(io.BytesIO(params), FILE), str(FILE))
    return tidy(read_grid(settings, revision.load), settings.protocol.seed)


def tidy(grid: Grid, seed: int) -> pd.DataFrame:
    """A set is a domain here. Nothing was trained on its classes, so they are all test classes."""
    rows = (
        {"run": f"{encoder}/{head}", "encoder": encoder, "head": head}
        | {"seed": seed, "classes": "test", "domain": name, "condition": condition}
        | {"role": "target" if name in grid.targets else "development"}
        | {"shots": int(shots.removeprefix("shot")), "synthetic": run["synthetic"]}
        | {"episodes": len(run["sets"][name][condition][shots]["correct"])}
        | (accuracy(run, [name], condition, shots) or {})
        for (encoder, head), run in grid.runs.items()
        for name, condition, shots in cells(run)
        if name in grid.sets
    )
    return pd.DataFrame(rows, columns=COLUMNS)
