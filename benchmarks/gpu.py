"""Time a training step on a GPU beside easyfsl's, and check that the GPU agrees with the CPU."""

import argparse
import copy
import json
import sys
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
from step import turn_about
from torch import Tensor
from torch.autograd import DeviceType

from shiftshot.common.files import write_json
from shiftshot.common.hardware import Hardware
from shiftshot.data.episodes import Support
from shiftshot.methods.base import FewShotModel, Spec, build, method_names
from shiftshot.nn.layers import cross_entropy
from shiftshot.nn.trunk import Trunk
from shiftshot.pipeline.params import read_params
from shiftshot.training.loop import prepare, seeded

ROOT = Path(__file__).parents[1]
PARAMS = read_params(ROOT / "params.yaml")
TASKS = 8  # In a step, as in the thesis.
# The baseline, and the methods that take the most memory.
COSTED = ("leo", "dme_attention", "maml", "warped_leo", "rotation_leo", "robust")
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
    trunk, errors = Trunk(**PARAMS["profiles"]["cpu"]["trunk"]), {}
    for name in method_names():
        with seeded(0):
            settings = PARAMS["methods"][name]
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


def speed(hardware: Hardware, compiled: bool) -> dict[str, int]:
    """Images a second, on Conv-4-64."""
    source = training_source(random_benchmark(), THESIS_TASK, TASKS, hardware.torch_device())
    variants = {name: {"precision": name, "compile": False} for name in ("float32", "bfloat16")}
    if compiled:
        variants["bfloat16_compiled"] = {"precision": "bfloat16", "compile": True}
    steps = {
        name: shiftshot_step(leo(), source, hardware.model_copy(update=v))
        for name, v in variants.items()
    }
    times = turn_about(steps | {"easyfsl": Easyfsl(source).step}, seconds=3)
    return {name: round(TASKS * THESIS_TASK.images / seconds) for name, seconds in times.items()}


def cost(method: str, hardware: Hardware) -> dict[str, float]:
    """A step at the `thesis` profile: its time, that of its kernels alone, and its memory."""
    profile = PARAMS["profiles"]["thesis"]
    spec = Spec(method=method, settings=PARAMS["methods"][method], trunk=Trunk(**profile["trunk"]))
    source = training_source(random_benchmark(), THESIS_TASK, TASKS, hardware.torch_device())
    step = shiftshot_step(build(spec), source, hardware)
    step()  # cuDNN tries its algorithms here, with all the memory that is free.
    torch.cuda.reset_peak_memory_stats()
    seconds = turn_about({method: step}, seconds=0.5)[method]
    with torch.profiler.profile() as profiler:
        step()
        torch.cuda.synchronize()
    on_gpu = (e for e in profiler.events() if e.device_type == DeviceType.CUDA)
    kernels = [event.device_time for event in on_gpu if not event.is_user_annotation]
    return {
        "milliseconds": round(1000 * seconds, 1),
        "kernels": len(kernels),
        "kernel_milliseconds": round(sum(kernels) / 1000, 1),
        "peak_gigabytes": round(torch.cuda.max_memory_allocated() / 2**30, 1),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=ROOT / "metrics" / "gpu")
    parser.add_argument("--compile", action="store_true", help="also time torch.compile")
    arguments = parser.parse_args()
    if not torch.cuda.is_available():
        sys.exit("torch finds no GPU")

    gpu, file = Hardware(device="cuda"), arguments.out / "step.json"
    gpu.claim()
    report: dict[str, object] = {"device": torch.cuda.get_device_name(), "host": machine()}
    report["images_per_second"] = speed(gpu, arguments.compile)
    write_json(file, report)
    report["thesis_step"] = {method: cost(method, gpu) for method in COSTED}
    write_json(file, report)
    gaps = {precision: disagreement(gpu.torch_device(), precision) for precision in TOLERANCES}
    write_json(file, report | {"relative_error": gaps})
    print(json.dumps(report, indent=2))
    if wrong := [
        f"{method}'s {part} in {precision}: {error:.2g}"
        for precision, methods in gaps.items()
        for method, errors in methods.items()
        for part, error in errors.items()
        if not error <= TOLERANCES[precision][part]
    ]:
        sys.exit(f"the GPU disagrees with the CPU on {'; '.join(wrong)}")
