"""A limit on the tensors that a block of code may create."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from shiftshot.common.errors import InputError

FACTORIES = (torch.empty, torch.zeros, torch.ones, torch.full, torch.rand, torch.randn)


class AllocationLimit(TorchFunctionMode):
    """Raises `InputError(refusal)` before torch's factories make more than `values` in all.

    A trial on the `meta` device would tell the same, but takes over a second to import.
    """

    def __init__(self, values: int, refusal: str) -> None:
        super().__init__()
        self.left, self.refusal = values, refusal

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if func in FACTORIES and args:
            self.left -= math.prod(args[0] if isinstance(args[0], Sequence) else args)
            if self.left < 0:
                raise InputError(self.refusal)
        return func(*args, **(kwargs or {}))
