"""The one training loop."""

import copy
import io
import math
import pickle
import sys
import time
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import torch
from torch import Generator, Tensor, nn
from tqdm import tqdm

from shiftshot.common.config import Config
from shiftshot.common.errors import InputError
from shiftshot.common.files import atomic
from shiftshot.common.hardware import Hardware
from shiftshot.common.limits import Count
from shiftshot.common.seeds import derive_seed
from shiftshot.common.shortening import spread, steps_to_take
from shiftshot.nn.precision import MixedPrecision, set_training_dtype
from shiftshot.training.optimiser import Optimiser

CHECKPOINT_SECONDS = 30.0
CURVE_POINTS = 40


class Validation(Config):
    times: Count = 4
    episodes: Count = 2  # In each training domain.
    keep: Literal["last", "best"] = "last"


@dataclass(frozen=True)
class Job:
    """How one training run is carried out."""

    name: str
    seed: int = 0
    hardware: Hardware = field(default_factory=Hardware)
    validation: Validation = field(default_factory=Validation)
    checkpoint: Path | None = None


@dataclass(frozen=True)
class Step:
    index: int
    progress: float  # The share of training done, in the middle of this step.
    generator: Generator  # Seeded for this step alone, so a checkpoint needs no random state.


Losses = Callable[[Step], dict[str, Tensor]]
Curve = list[dict[str, float]]


def train(
    model: nn.Module,
    losses: Losses,
    optimiser: Optimiser,
    steps: int,
    job: Job,
    validate: Callable[[], float] | None,
    extra_state: Mapping[str, Any] | None = None,
) -> Curve:
    """Minimise `losses(step)["loss"]`, resuming from the job's checkpoint if there is one.

    `extra_state` holds whatever else changes in training; each value needs a `state_dict`.
    """
    prepare(model, job.hardware)
    history = History()
    stateful = {"model": model, "optimiser": optimiser, "history": history, **(extra_state or {})}
    if saved := read_checkpoint(job):
        for name, part in stateful.items():
            part.load_state_dict(saved[name])
        print(f"{job.name}: resuming after step {history.done} of {steps}", file=sys.stderr)

    validations = spread(job.validation.times, steps)
    logs = spread(CURVE_POINTS, steps) | validations
    generator = Generator(job.hardware.torch_device())
    last_saved = time.monotonic()
    # In a log file, a line every few seconds is enough.
    pause = 0.2 if sys.stderr.isatty() else 10
    with tqdm(desc=job.name, total=steps, initial=history.done, mininterval=pause) as bar:
        for index in steps_to_take(range(history.done, steps)):
            generator.manual_seed(derive_seed(job.seed, "step", index))
            step = Step(index, (index + 0.5) / steps, generator)
            history.add(index, take_step(model, losses, optimiser, step))

            if history.done in logs:
                row = history.close_row(job.name)
                if validate and history.done in validations:
                    history.validated(model, validate, job.validation.keep)
                bar.set_postfix(loss=row["loss"], validation=history.validation, refresh=False)
            due = history.done == steps or time.monotonic() - last_saved > CHECKPOINT_SECONDS
            if job.checkpoint and due:
                history.check_finite(job.name)
                write_checkpoint(job.checkpoint, {n: p.state_dict() for n, p in stateful.items()})
                last_saved = time.monotonic()
            bar.update()

    if history.best_weights:
        model.load_state_dict(history.best_weights)
    model.eval()
    return history.curve


def read_checkpoint(job: Job) -> dict[str, Any] | None:
    """What the job last saved, or None if there is nothing whole to resume from."""
    if not (job.checkpoint and job.checkpoint.exists()):
        return None
    try:
        with zipfile.ZipFile(job.checkpoint) as archive:  # torch itself ignores the checksums.
            if archive.testzip() is None:
                return torch.load(job.checkpoint, job.hardware.torch_device(), weights_only=True)
    except (zipfile.BadZipFile, EOFError, pickle.UnpicklingError):
        pass
    print(f"{job.name}: {job.checkpoint} is truncated or damaged; starting anew", file=sys.stderr)
    return None


def write_checkpoint(path: Path, state: dict[str, Any]) -> None:
    # Through memory: torch's own writer turns a full disk into an error that does not name it.
    torch.save(state, content := io.BytesIO())
    with atomic(path) as partial:
        partial.write_bytes(content.getbuffer())


def prepare(model: nn.Module, hardware: Hardware) -> None:
    dtype = hardware.training_dtype()
    set_training_dtype(model, None if dtype == torch.float32 else dtype)
    if hardware.compile:
        for module in model.modules():
            if isinstance(module, MixedPrecision):
                module.compile()
    model.train()


def take_step(
    model: nn.Module, losses: Losses, optimiser: Optimiser, step: Step
) -> dict[str, Tensor]:
    scalars = losses(step)
    model.zero_grad()
    scalars["loss"].backward()
    optimiser.step(step.progress)
    return scalars


@contextmanager
def seeded(*parts: object) -> Iterator[None]:
    """Draw initial weights from their own seed, and leave torch's global one as it was."""
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(derive_seed(*parts))
        yield


class History:
    """The curve so far. Scalars are summed on their device, and read only when a row is due."""

    def __init__(self) -> None:
        self.done = 0
        self.curve: Curve = []
        self.sums: dict[str, Tensor] = {}
        self.validation: float | None = None
        self.best = -math.inf
        self.best_weights: dict[str, Tensor] = {}

    def add(self, index: int, scalars: dict[str, Tensor]) -> None:
        self.done = index + 1
        for name, value in scalars.items():
            self.sums[name] = value.detach() + self.sums.get(name, 0)

    def check_finite(self, run: str) -> None:
        if self.sums and not self.sums["loss"].isfinite():
            raise InputError(
                f"{run}: the loss stopped being finite between steps {self._logged() + 1} and "
                f"{self.done}. Lower the learning rates, or set precision to float32."
            )

    def close_row(self, run: str) -> dict[str, float]:
        self.check_finite(run)
        steps = self.done - self._logged()
        means = {name: total.item() / steps for name, total in self.sums.items()}
        self.curve.append({"step": self.done, **means})
        self.sums = {}
        return self.curve[-1]

    def validated(self, model: nn.Module, validate: Callable[[], float], keep: str) -> None:
        model.eval()
        with torch.no_grad():
            self.validation = self.curve[-1]["validation"] = validate()
        model.train()
        if keep == "best" and self.validation >= self.best:
            self.best, self.best_weights = self.validation, copy.deepcopy(model.state_dict())

    def state_dict(self) -> dict[str, Any]:
        return dict(vars(self))

    def load_state_dict(self, state: dict[str, Any]) -> None:
        vars(self).update(state)

    def _logged(self) -> int:
        return int(self.curve[-1]["step"]) if self.curve else 0
