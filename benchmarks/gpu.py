"""All that a GPU should be asked first, in about ten minutes and without DVC.

It checks that the device agrees with the CPU, times a `thesis` step in each precision beside
easyfsl's, and runs chosen stages at the `thesis` profile in a scratch folder. Results go to
`--out` as each part ends.
"""

import argparse
import copy
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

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
from ruamel.yaml import YAML
from step import turn_about

from shiftshot.common.files import write_json
from shiftshot.data.episodes import Support
from shiftshot.methods.base import Spec, build, method_names
from shiftshot.nn.embedder import Trunk
from shiftshot.pipeline.stage import read_params
from shiftshot.training.hardware import Hardware

ROOT = Path(__file__).parents[1]
# What follows `stages/run` in dvc.yaml.
STAGES = ["train train baseline_leo", "train train meta_oracle", "robust robust"]
TOLERANCE = 1e-6


def disagreement(device: torch.device) -> dict[str, float]:
    """For each method, the largest difference in its logits and their gradients, in float64."""
    images, worst = torch.rand(2, 10, 1, 28, 28).double(), {}
    for name in method_names():
        model, outputs = build(Spec(method=name, trunk=Trunk(widths=(4, 6, 8)))).double(), []
        for place in ("cpu", device):
            moved, x = copy.deepcopy(model).to(place), images.to(place)
            state = moved.adapt_tasks(
                Support(x[:, :4], torch.arange(4, device=place).expand(2, 4), 4)
            )
            logits = moved.predict_tasks(state, x[:, 4:])
            gradients = torch.autograd.grad(
                logits.square().mean(), list(moved.parameters()), materialize_grads=True
            )
            outputs.append(
                torch.cat([part.detach().flatten().cpu() for part in (logits, *gradients)])
            )
        worst[name] = (outputs[0] - outputs[1]).abs().max().item()
    return worst


def speed(hardware: Hardware, tasks: int, compiled: bool) -> dict[str, int]:
    """Images a second, on Conv-4-64."""
    source = training_source(random_benchmark(), THESIS_TASK, tasks, hardware.torch_device())
    variants = {name: {"precision": name, "compile": False} for name in ("float32", "bfloat16")}
    if compiled:
        variants["bfloat16_compiled"] = {"precision": "bfloat16", "compile": True}
    steps = {
        name: shiftshot_step(leo(), source, hardware.model_copy(update=v))
        for name, v in variants.items()
    }
    times = turn_about(steps | {"easyfsl": Easyfsl(source).step}, seconds=5)
    return {name: round(tasks * THESIS_TASK.images / seconds) for name, seconds in times.items()}


def run_stages(stages: list[str], profile: str, device: str, out: Path) -> dict[str, int]:
    """Run `stages` side by side, once their data is built. Return when each had ended."""
    with tempfile.TemporaryDirectory() as scratch:
        study, seconds = Path(scratch), {}
        for folder in ("src", "stages", "images"):
            shutil.copytree(ROOT / folder, study / folder)
        YAML().dump(
            read_params(ROOT / "params.yaml") | {"profile": profile, "device": device},
            study / "params.yaml",
        )
        environment = os.environ | {"SHIFTSHOT_PYTHON": sys.executable}
        if "SHIFTSHOT_DATA" in environment:
            environment["SHIFTSHOT_DATA"] = os.path.abspath(environment["SHIFTSHOT_DATA"])
        for wave in (["data"], ["shift_data"], stages):
            started = time.monotonic()
            commands = {stage: ["sh", "stages/run", *stage.split()] for stage in wave}
            running = {
                s: subprocess.Popen(c, cwd=study, env=environment) for s, c in commands.items()
            }
            for stage, process in running.items():
                if process.wait():
                    sys.exit(f"{stage} failed")
                seconds[stage] = round(time.monotonic() - started)
                if (study / "metrics").exists():
                    shutil.copytree(study / "metrics", out, dirs_exist_ok=True)
    return seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=ROOT / "metrics" / "gpu")
    parser.add_argument("--stages", nargs="*", default=STAGES)
    parser.add_argument("--compile", action="store_true", help="also time torch.compile")
    parser.add_argument("--profile", default="thesis")
    parser.add_argument("--tasks", type=int, default=8, help="in the timed step")
    parser.add_argument("--device", default="cuda", help="cpu rehearses this script")
    arguments = parser.parse_args()
    if arguments.device == "cuda" and not torch.cuda.is_available():
        sys.exit("torch finds no GPU")

    chosen = Hardware(device=arguments.device)
    chosen.claim()
    gaps = disagreement(chosen.torch_device())
    report: dict[str, object] = {
        "device": torch.cuda.get_device_name() if arguments.device == "cuda" else arguments.device,
        "host": machine(),
        "largest_difference_from_cpu": gaps,
    }
    write_json(arguments.out / "hardware.json", report)
    if not all(gap <= TOLERANCE for gap in gaps.values()):
        sys.exit(f"the device disagrees with the CPU: {gaps}")
    report["images_per_second"] = speed(chosen, arguments.tasks, arguments.compile)
    write_json(arguments.out / "hardware.json", report)
    report["stage_seconds"] = run_stages(
        arguments.stages, arguments.profile, arguments.device, arguments.out
    )
    write_json(arguments.out / "hardware.json", report)
    print(json.dumps(report, indent=2))
