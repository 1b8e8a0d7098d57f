"""Which device, precision and threads a stage computes with."""

import ctypes
import platform
import re
import warnings
from collections.abc import Callable
from typing import Literal

import torch

from shiftshot.common.config import Config
from shiftshot.common.errors import InputError
from shiftshot.common.limits import Threads


class Hardware(Config):
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto"
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    threads: Threads = 1
    compile: bool = False

    def torch_device(self) -> torch.device:
        present: dict[str, Callable[[], bool]] = {
            "cuda": torch.cuda.is_available,
            "mps": torch.backends.mps.is_available,
        }
        if self.device in ("auto", "cuda") and present["cuda"]():
            fault = gpu_fault()
            if fault and self.device == "cuda":
                raise InputError(f"device: {fault}")
            if fault:
                warnings.warn(f"computing on the CPU: {fault}", stacklevel=1)
            return torch.device("cpu" if fault else "cuda")
        if self.device == "auto":
            return torch.device("cpu")
        if self.device in present and not present[self.device]():
            raise InputError(f"device: torch finds no {self.device} here; use auto or cpu")
        return torch.device(self.device)

    def training_dtype(self) -> torch.dtype:
        """The type of convolutions in training. Evaluation is always in float32."""
        if self.precision != "auto":
            return torch.bfloat16 if self.precision == "bfloat16" else torch.float32
        # Emulated bfloat16 is far slower than float32.
        kind = self.torch_device().type
        native = (
            torch.cuda.is_bf16_supported(including_emulation=False)
            if kind == "cuda"
            else kind == "cpu" and torch.cpu._is_avx512_bf16_supported()
        )
        return torch.bfloat16 if native else torch.float32

    def claim(self) -> None:
        """Set this process up for a stage."""
        torch.set_num_threads(self.threads)
        torch.set_flush_denormal(True)
        torch.backends.cudnn.benchmark = True
        torch.backends.cudnn.allow_tf32 = False  # So that float32 means the same on every device.
        keep_freed_memory()


def gpu_fault() -> str | None:
    """Why this build of torch has no kernels for the GPU, and the remedy; None if it has."""
    built = (re.fullmatch(r"(?:sm|compute)_(\d+)\w?", arch) for arch in torch.cuda.get_arch_list())
    oldest = min((int(found[1]) for found in built if found), default=0)
    major, minor = torch.cuda.get_device_capability()
    if 10 * major + minor >= oldest:
        return None
    return (
        f"the {torch.cuda.get_device_name()} has compute capability {major}.{minor}, and torch "
        f"{torch.__version__} needs {oldest / 10:.1f} or more. Install a build of torch for an "
        "older CUDA (see pytorch.org/get-started), or set device to cpu."
    )


def keep_freed_memory() -> None:
    """Stop glibc from returning each step's buffers to the kernel, only to fault them in again."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3  # From malloc.h.
        libc = ctypes.CDLL(None)
        libc.mallopt(trim_threshold, 1 << 30)
        libc.mallopt(mmap_threshold, 1 << 28)
