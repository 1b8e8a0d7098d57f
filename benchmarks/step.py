"""Time one training step of Baseline LEO beside easyfsl's Prototypical Networks.

Both get Conv-4-64 and one 20-way, 1-shot, 15-query task, in float32, turn about in one process.
"""

import argparse
import json
import time
from collections.abc import Callable
from statistics import median

import torch
from rivals import (
    THESIS_TASK,
    Easyfsl,
    leo,
    machine,
    random_benchmark,
    shiftshot_step,
    training_source,
)

from shiftshot.common.hardware import Hardware, keep_freed_memory

# A convolution costs 2 operations a weight and pixel, in each of three passes; the first has two.
OPERATIONS_PER_IMAGE = 2 * 9 * 64 * (2 * 28**2 + 3 * 64 * (14**2 + 7**2 + 3**2))


def turn_about(steps: dict[str, Callable[[], object]], seconds: float) -> dict[str, float]:
    """Each step's median time. Alternating spreads the machine's own drift over all of them."""
    times: dict[str, list[float]] = {name: [] for name in steps}
    for step in steps.values():
        step()
    deadline = time.perf_counter() + seconds
    while time.perf_counter() < deadline or min(map(len, times.values())) < 3:
        for name, step in steps.items():
            started = time.perf_counter()
            step()
            if torch.cuda.is_initialized():
                torch.cuda.synchronize()
            times[name].append(time.perf_counter() - started)
    return {name: median(values) for name, values in times.items()}


def measure(threads: int, seconds: float) -> dict[str, object]:
    torch.set_num_threads(threads)
    source = training_source(random_benchmark(), THESIS_TASK, 1, torch.device("cpu"))
    exact, automatic = Hardware(device="cpu", precision="float32"), Hardware(device="cpu")
    steps = {"easyfsl": Easyfsl(source).step, "shiftshot": shiftshot_step(leo(), source, exact)}
    stock = turn_about(steps, seconds)

    keep_freed_memory()
    square = torch.randn(2048, 2048)
    steps |= {"auto": shiftshot_step(leo(), source, automatic), "product": lambda: square @ square}
    tuned = turn_about(steps, seconds)
    product_rate = 2 * len(square) ** 3 / tuned["product"]
    images = THESIS_TASK.images
    return {
        "speedup_vs_easyfsl": round(stock["easyfsl"] / stock["shiftshot"], 2),
        "speedup_with_tuned_allocator": round(tuned["easyfsl"] / tuned["shiftshot"], 2),
        "share_of_matrix_product_rate": round(
            OPERATIONS_PER_IMAGE * images / tuned["shiftshot"] / product_rate, 2
        ),
        "matrix_product_gflops": round(product_rate / 1e9),
        "images_per_second": {
            **{name: round(images / value) for name, value in stock.items()},
            **{f"{name}_tuned": round(images / tuned[name]) for name in stock},
            "shiftshot_tuned_auto_precision": round(images / tuned["auto"]),
        },
        "auto_precision": str(automatic.training_dtype()),
        "threads": threads,
        "machine": machine(),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("--seconds", type=float, default=12, help="for each allocator setting")
    arguments = parser.parse_args()
    result = measure(arguments.threads, arguments.seconds)
    print(
        json.dumps(result) if arguments.json else "\n".join(f"{k}: {v}" for k, v in result.items())
    )
