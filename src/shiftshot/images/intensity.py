"""What is black and what is white, in images of more than 8 bits.

Neither files nor arrays say so reliably, and brightness may be what tells classes apart. So the
examples set one window for all images, and none is stretched to its own range.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

Kind = Literal["integer", "float"]
OUTLIERS = 0.001  # The share of pixels, at each end, that may be dead or hot.
OVERSHOOT = 0.15  # How far past its scale a resized image may reach, as a share of that scale.
FILLED = 0.75  # Examples that span this much of a usual scale are taken to be on it.


class Window(NamedTuple):
    black: float
    white: float

    def holds(self, other: "Window", slack: float) -> bool:
        spare = slack * (self.white - self.black)
        return self.black - spare <= other.black and other.white <= self.white + spare

    def share_of(self, other: "Window") -> float:
        return (self.white - self.black) / (other.white - other.black)


PLAIN = Window(0, 1), Window(0, 255)
USUAL: dict[Kind, list[Window]] = {
    "float": [PLAIN[0], Window(-1, 1), PLAIN[1], Window(0, 4095), Window(0, 65535)],
    "integer": [
        *(*PLAIN, Window(-128, 127), Window(0, 4095), Window(0, 65535), Window(-32768, 32767)),
        *(Window(0, 2**31), Window(0, 2**32), Window(-(2**31), 2**31)),
    ],
}


@dataclass(frozen=True)
class Levels:
    """An image's own numbers."""

    values: np.ndarray  # float32 [rows, columns, 1 or 3]. NaN is where nothing was measured.
    kind: Kind
    opacity: np.ndarray | None = None  # uint8 [rows, columns]
    profile: bytes | None = None  # Its ICC profile.

    @cached_property
    def span(self) -> Window:
        """From its darkest to its brightest, without any few pixels far beyond the rest."""
        if not (known := self.values[np.isfinite(self.values)]).size:
            return Window(0, 0)
        least, low, high, most = np.quantile(known, [0, OUTLIERS, 1 - OUTLIERS, 1]).tolist()
        reach = (high - low) / 2 or np.inf
        return Window(least if low - least < reach else low, most if most - high < reach else high)

    def has_eight_bits(self, scale: Window) -> bool:
        """Whether it is an ordinary picture, only held in another type."""
        steps = self.values[::3, ::3] * (255 / scale.white)
        return scale in PLAIN and bool(np.abs(steps - steps.round()).max() < 0.01)

    def through(self, window: Window) -> np.ndarray:
        shares = (self.values - window.black) / (window.white - window.black)
        return np.rint(np.nan_to_num(shares).clip(0, 1) * 255).astype(np.uint8)


def usual_window(span: Window, kind: Kind) -> Window | None:
    """The smallest of the scales in common use that holds `span`."""
    for window in USUAL[kind]:
        if window.holds(span, OVERSHOOT if kind == "float" else 0):
            # Floats that reach 3 are not a dark picture on a scale of 255.
            return None if kind == "float" and 1 < 16 * span.white < window.white else window
    return None


def windows_of(examples: Iterable[Levels]) -> dict[Kind, Window]:
    """One window for each kind of number: a usual scale if they are on one, and else their span."""
    spans: dict[Kind, Window] = {}
    plain: dict[Kind, bool] = {}
    for levels in examples:
        kind, own = levels.kind, levels.span
        so_far, scale = spans.get(kind, own), usual_window(own, kind)
        spans[kind] = Window(min(so_far.black, own.black), max(so_far.white, own.white))
        plain[kind] = plain.get(kind, True) and bool(scale and levels.has_eight_bits(scale))

    def window(kind: Kind, span: Window) -> Window:
        usual = usual_window(span, kind)
        if usual and (plain[kind] or not 0 < span.share_of(usual) < FILLED):
            return usual
        return span if span.white > span.black else Window(span.black - 1, span.white + 1)

    return {kind: window(kind, span) for kind, span in spans.items()}


def doubt(levels: Levels, window: Window | None) -> str | None:
    """Why an image may not look as it should, through the examples' window or for want of one."""
    span = levels.span
    values = f"its values run from {span.black:.4g} to {span.white:.4g}"
    if window:
        flat = 0 < span.share_of(window) < 0.01
        if window.holds(span, 0.25) and not flat:
            return None
        return f"{values}, and the examples' from {window.black:.4g} to {window.white:.4g}"
    usual = usual_window(span, levels.kind)
    if usual and (usual in PLAIN or span.share_of(usual) > 1 / 3):
        return None
    return (
        f"{values}, and no example is stored like it, so nothing says what is black and what is "
        "white. Store the examples alike, or scale it from 0 to 1, undoing any normalisation"
    )
