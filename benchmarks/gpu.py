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
from torch import Tensor

from shiftshot.common.files import write_json
from shiftshot.common.hardware import Hardware
from shiftshot.data.episodes import Support
from shiftshot.methods.base import FewShotModel, Spec, build, method_names
from shiftshot.nn.layers import cross_entropy
from shiftshot.nn.trunk import Trunk
from shiftshot.pipeline.params import read_params
from shiftshot.training.loop import prepare, seeded

ROOT = Path(__file__).parents[1]
# What follows `stages/run` in dvc.yaml. Each chain runs in order, beside the others.
STAGES = [
    "few_shot.fit baseline_leo, few_shot.score baseline_leo",
    "few_shot.fit meta_oracle, few_shot.score meta_oracle",
    "few_shot.fit robust, robust.score robust",
]
# The relative error that each precision may have, against float64 on the CPU. Rounding changes
# which pixel a pooling window picks, so gradients differ by far more than values do.
TOLERANCES = {
    "float32": {"logits": 1e-4, "gradients": 0.02},
    "bfloat16": {"logits": 0.1, "gradients": 0.5},
}


def disagreement(device: torch.device, precision: str) -> dict[str, dict[str, float]]:
    """Each method's relative error in training mode, at the `cpu` trunk's widths.

    Narrow or float64 networks would take other kernels than those that really train.
    """
    params = read_params(ROOT / "params.yaml")
    trunk, errors = Trunk(**params["profiles"]["cpu"]["trunk"]), {}
    for name in method_names():
        with seeded(0):
            settings = params["methods"][name]
            model = build(Spec(method=name, settings=settings, trunk=trunk, domain_latent=16))
            images = torch.rand(2, 20, 1, 28, 28)
        moved = copy.deepcopy(model).to(device)
        prepare(moved, Hardware.model_validate({"device": device.type, "precision": precision}))
        exact, found = _pass(model.double(), images.double()), _pass(moved, images.to(device))
        errors[name] = {k: float((found[k] - v).norm() / v.norm()) for k, v in exact.items()}
    return errors


def _pass(model: FewShotModel[object], x: Tensor) -> dict[str, Tensor]:
    labels = torch.arange(10, device=x.device).expand(2, 10)
    logits = model.predict_tasks(model.adapt_tasks(Support(x[:, :10], labels, 10)), x[:, 10:])
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    gradients = torch.autograd.grad(cross_entropy(logits, labels), weights, materialize_grads=True)
    flat = {"logits": logits.detach(), "gradients": torch.cat([g.flatten() for g in gradients])}
    return {key: values.cpu().double() for key, values in flat.items()}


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
        for wave in (["data"], ["data.shifts"], stages):
            started = time.monotonic()
            commands = {s: " && ".join(f"sh stages/run {c}" for c in s.split(",")) for s in wave}
            running = {
                s: subprocess.Popen(c, shell=True, cwd=study, env=environment)
                for s, c in commands.items()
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
    gaps = {precision: disagreement(chosen.torch_device(), precision) for precision in TOLERANCES}
    report: dict[str, object] = {
        "device": torch.cuda.get_device_name() if arguments.device == "cuda" else arguments.device,
        "host": machine(),
        "relative_error": gaps,
    }
    write_json(arguments.out / "hardware.json", report)
    if wrong := [
        f"{method}'s {part} in {precision}: {error:.2g}"
        for precision, methods in gaps.items()
        for method, errors in methods.items()
        for part, error in errors.items()
        if not error <= TOLERANCES[precision][part]
    ]:
        sys.exit(f"the device disagrees with the CPU on {'; '.join(wrong)}")
    report["images_per_second"] = speed(chosen, arguments.tasks, arguments.compile)
    write_json(arguments.out / "hardware.json", report)
    report["stage_seconds"] = run_stages(
        arguments.stages, arguments.profile, arguments.device, arguments.out
    )
    write_json(arguments.out / "hardware.json", report)
    print(json.dumps(report, indent=2))
