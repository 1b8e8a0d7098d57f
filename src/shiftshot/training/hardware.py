"""Which device, precision and threads a stage computes with."""

import ctypes
import platform
from collections.abc import Callable
from typing import Literal

import torch
from pydantic import PositiveInt

from shiftshot.common.config import Config
from shiftshot.common.errors import InputError


class Hardware(Config):
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto"
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    threads: PositiveInt = 1
    compile: bool = False

    def torch_device(self) -> torch.device:
        present: dict[str, Callable[[], bool]] = {
            "cuda": torch.cuda.is_available,
            "mps": torch.backends.mps.is_available,
        }
        if self.device == "auto":
            return torch.device("cuda" if present["cuda"]() else "cpu")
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
        keep_freed_memory()


def keep_freed_memory() -> None:
    """Stop glibc from returning each step's buffers to the kernel, only to fault them in again."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3  # From malloc.h.
        libc = ctypes.CDLL(None)
        libc.mallopt(trim_threshold, 1 << 30)
        libc.mallopt(mmap_threshold, 1 << 28)
