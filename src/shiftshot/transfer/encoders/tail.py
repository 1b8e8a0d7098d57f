"""A backbone cut in two, for heads that back-propagate through its last blocks.

What enters those blocks is computed once for each image. The blocks' own weights are never changed:
a head passes its own in their place.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from shiftshot.common.errors import InputError
from shiftshot.transfer.encoders.backbone import BackboneEncoder
from shiftshot.transfer.encoders.base import FINAL, Encoder

IMAGES_AT_ONCE = 25
Hook = Callable[[nn.Module, tuple[Tensor, ...], Tensor], Tensor]


class _ReachedError(Exception):
    """Stops the network at the cut, with what had got there."""


class Tail(Encoder):
    def __init__(self, backbone: Encoder, count: int) -> None:
        if not isinstance(backbone, BackboneEncoder):
            raise InputError("this head back-propagates through a backbone, so it is for photos")
        self.backbone, self.name, self.parts = backbone, backbone.name, {FINAL: slice(None)}
        self.framing, self.device = backbone.framing, backbone.device
        self.blocks = _last_blocks(backbone.network, count)
        self._blank = torch.zeros(1, 3, backbone.size, backbone.size, dtype=torch.uint8)

    def __reduce__(self) -> tuple[Any, ...]:
        return Tail, (self.backbone, len(self.blocks))

    @torch.no_grad()
    def __call__(self, images: Tensor) -> Tensor:
        def stop(_: nn.Module, arguments: tuple[Tensor, ...]) -> None:
            raise _ReachedError(arguments[0])

        try:
            with self._first_block().register_forward_pre_hook(stop):
                self.backbone.output(images)
        except _ReachedError as reached:
            return reached.args[0].float().cpu().contiguous()
        raise InputError(f"backbone: {self.name} does not run its blocks in turn")

    def modules(self) -> Iterator[tuple[str, nn.Module]]:
        for name, block in self.blocks.items():
            yield from block.named_modules(prefix=name)

    def weights(self) -> dict[str, Tensor]:
        """Copies of the blocks' weights, ready to train."""
        named = (pair for name, b in self.blocks.items() for pair in b.named_parameters(name))
        return {name: weight.float().clone().requires_grad_() for name, weight in named}

    def features(
        self,
        rows: Tensor,
        weights: Mapping[str, Tensor] | None = None,
        hooks: Mapping[nn.Module, Hook] | None = None,
    ) -> Tensor:
        """The backbone's final features. The layers before the cut run on one blank image."""
        results = []
        for part in rows.to(self.device, self.backbone.dtype).split(IMAGES_AT_ONCE):
            with self._changed(part, hooks or {}):
                output = self.backbone.output(self._blank, weights)
            results.append(self.backbone.final(output))
        return torch.cat(results).cpu()

    @contextmanager
    def _changed(self, rows: Tensor, hooks: Mapping[nn.Module, Hook]) -> Iterator[None]:
        def swap(_: nn.Module, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
            return rows, *arguments[1:]

        with ExitStack() as stack:
            stack.enter_context(self._first_block().register_forward_pre_hook(swap))
            for module, hook in hooks.items():
                stack.enter_context(module.register_forward_hook(hook))
            yield

    def _first_block(self) -> nn.Module:
        return next(iter(self.blocks.values()))


def _last_blocks(network: nn.Module, count: int) -> dict[str, nn.Module]:
    """Of the list of modules that holds the most weights."""
    lists = [
        (name, module)
        for name, module in network.named_modules()
        if isinstance(module, nn.ModuleList | nn.Sequential)
    ]
    if not lists:
        raise InputError("backbone: it has no list of blocks to adapt")
    name, blocks = max(lists, key=lambda found: sum(p.numel() for p in found[1].parameters()))
    return {f"{name}.{key}": block for key, block in list(blocks.named_children())[-count:]}
