"""Each stage's rough cost, by which work is ordered and the time left is estimated."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from shiftshot.common.files import read_json
from shiftshot.pipeline.stamps import STAMPS

DEFAULT_MINUTES = 0.2


def planned_minutes(stages: Iterable[Any]) -> dict[str, float]:
    """A group's `meta.minutes` is for one seed of its longest run. Others cost by their images."""
    groups = defaultdict(list)
    for stage in stages:
        groups[stage.addressing.partition("@")[0]].append((stage, _training_images(stage)))
    minutes = {}
    for members in groups.values():
        most = max(images for _, (images, _) in members)
        for stage, (images, seeds) in members:
            share = seeds * images / most if images else 1
            minutes[stage.addressing] = share * (stage.meta or {}).get("minutes", DEFAULT_MINUTES)
    return minutes


def _training_images(stage: Any) -> tuple[int, int]:
    """Those of one seed, and the seeds. Both are 0 if it trains nothing, or has no stamp yet."""
    for path in (Path(dep.fs_path) for dep in stage.deps):
        if path.parent.name == STAMPS.name and path.is_file():
            match read_json(path):
                case {"plan": {"budget": {"total_images": int(images)}, "seeds": list(seeds)}}:
                    return images, len(seeds)
    return 0, 0
