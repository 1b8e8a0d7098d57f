"""Time and peak memory, each case in a process of its own, on one core."""

import json
import resource
import subprocess
import sys
import time
from collections.abc import Callable

import torch
from rivals import THESIS_TASK, leo, machine, random_benchmark, shiftshot_step, training_source

from shiftshot.common.hardware import Hardware
from shiftshot.data.episodes import ImageStore, TaskShape, fixed_episodes
from shiftshot.methods.base import Spec, build
from shiftshot.nn.trunk import Trunk
from shiftshot.pipeline.params import read_params
from shiftshot.training.evaluation import score

CPU = Hardware(device="cpu", precision="float32")
Work = Callable[[], object]


def trunk(profile: str) -> Trunk:
    return Trunk(**read_params()["profiles"][profile]["trunk"])


def training(classes: int) -> Work:
    source = training_source(
        random_benchmark(classes), TaskShape(way=40, shot=1, queries=1), 4, CPU.torch_device()
    )
    step = shiftshot_step(leo(trunk("cpu")), source, CPU)
    return lambda: [step() for _ in range(20)]


def evaluation(episodes: int) -> Work:
    benchmark, model = random_benchmark(), leo(trunk("cpu")).eval()
    return lambda: score(
        model, ImageStore(benchmark), fixed_episodes(benchmark, "train", 0, THESIS_TASK, episodes)
    )


def thesis_step(method: str) -> Work:
    source = training_source(random_benchmark(), THESIS_TASK, 8, CPU.torch_device())
    step = shiftshot_step(build(Spec(method=method, trunk=trunk("thesis"))), source, CPU)
    return lambda: [step() for _ in range(2)]


CASES: dict[str, Callable[[], Work]] = {
    "20 steps, 300 classes": lambda: training(300),
    "20 steps, 3000 classes": lambda: training(3000),
    "20 episodes": lambda: evaluation(20),
    "200 episodes": lambda: evaluation(200),
    "2 thesis steps, leo": lambda: thesis_step("leo"),
    "2 thesis steps, wbn_leo": lambda: thesis_step("wbn_leo"),
}


def peak_megabytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (
        20 if sys.platform == "darwin" else 10
    )


def measure(case: str) -> dict[str, float]:
    CPU.claim()
    torch.manual_seed(0)
    work = CASES[case]()
    before, started = peak_megabytes(), time.process_time()
    work()
    seconds = round(time.process_time() - started, 2)
    return {"core_seconds": seconds, "peak_mb": peak_megabytes(), "peak_before_mb": before}


if __name__ == "__main__":
    if sys.argv[1:]:
        print(json.dumps(measure(sys.argv[1])))
    else:
        print(machine())
        for case in CASES:
            print(
                f"{case:25}",
                subprocess.check_output([sys.executable, __file__, case], text=True),
                end="",
            )
