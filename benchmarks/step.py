"""Time one training step of Baseline LEO beside easyfsl's Prototypical Networks.

Both get Conv-4-64 and one 20-way, 1-shot, 15-query task, in float32, turn about in one process.
"""

import argparse
import json
import time
from collections.abc import Callable
from functools import partial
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
SIDE = 2048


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


def matrix_products(narrow: torch.dtype) -> dict[str, Callable[[], object]]:
    """One large product, by each route that the processor has.

    On some processors oneDNN, which runs convolutions, is much faster than the BLAS behind `@`.
    """
    products: dict[str, Callable[[], object]] = {}
    for dtype in dict.fromkeys((torch.float32, narrow)):
        square, name = torch.randn(SIDE, SIDE).to(dtype), str(dtype).removeprefix("torch.")
        pixels = square.view(1, SIDE // 64, 64, SIDE).permute(0, 3, 1, 2)
        products[f"matmul_{name}"] = partial(torch.mm, square, square)
        products[f"convolution_{name}"] = partial(torch.conv2d, pixels, square[..., None, None])
    return products


def measure(threads: int, seconds: float) -> dict[str, object]:
    torch.set_num_threads(threads)
    source = training_source(random_benchmark(), THESIS_TASK, 1, torch.device("cpu"))
    exact, automatic = Hardware(device="cpu", precision="float32"), Hardware(device="cpu")
    steps = {"easyfsl": Easyfsl(source).step, "shiftshot": shiftshot_step(leo(), source, exact)}
    stock = turn_about(steps, seconds)

    keep_freed_memory()
    products = matrix_products(automatic.training_dtype())
    tuned = turn_about(
        steps | {"auto": shiftshot_step(leo(), source, automatic)} | products, seconds
    )
    fastest = min(products, key=tuned.__getitem__)
    product_rate = 2 * SIDE**3 / tuned[fastest]
    images = THESIS_TASK.images
    return {
        "speedup_vs_easyfsl": round(stock["easyfsl"] / stock["shiftshot"], 2),
        "speedup_with_tuned_allocator": round(tuned["easyfsl"] / tuned["shiftshot"], 2),
        "fastest_product": fastest,
        "product_gflops": {name: round(2 * SIDE**3 / tuned[name] / 1e9) for name in products},
        "share_of_fastest_product": {
            precision: round(OPERATIONS_PER_IMAGE * images / tuned[name] / product_rate, 2)
            for precision, name in (("float32", "shiftshot"), ("auto", "auto"))
        },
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
