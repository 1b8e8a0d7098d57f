"""How many stages fit in the GPUs' memory at once."""

import torch

from shiftshot.data.settings import DataSettings
from shiftshot.nn.trunk import Trunk
from shiftshot.pipeline.params import ParamReader
from shiftshot.training.batching import gpu_bytes_per_job
from shiftshot.training.meta import MetaBudget

BUILT_IN_DATA_BYTES = 1 << 29  # Every job keeps the benchmark's pixels on its GPU.


def jobs_that_fit(params: ParamReader) -> int | None:
    """None if torch can use no GPU."""
    totals = [
        torch.cuda.get_device_properties(gpu).total_memory
        for gpu in range(torch.cuda.device_count())
    ]
    if not totals:
        return None
    data, meta = params.param("data", DataSettings), params.profile("meta", MetaBudget)
    images = max(meta.tasks * meta.images, 3 * params.profile("pretrain.batch", int))
    trunks = [params.profile(key, Trunk) for key in ("trunk", "robust.trunk")]
    trunks.append(params.profile("large.trunk", Trunk, trunks[0]))
    each = BUILT_IN_DATA_BYTES * data.size**2 // 28**2 + max(
        gpu_bytes_per_job(trunk, data.size, 3 if data.colour else 1, images) for trunk in trunks
    )
    # Jobs are dealt to the GPUs in turn, so the smallest sets the number for all.
    return len(totals) * max(1, min(totals) // each)
