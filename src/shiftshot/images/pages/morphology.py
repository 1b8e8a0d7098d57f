"""Grey morphology with a square window, continued outwards at the edges.

SciPy's takes five times as long, and a photographed page needs a dozen passes.
"""

import numpy as np


def dilated(plane: np.ndarray, reach: int) -> np.ndarray:
    """The maximum within `reach` pixels, by doubling the width that each pixel has seen."""
    result, seen = np.pad(plane, reach, "edge"), 1
    while (step := min(seen, 2 * reach + 1 - seen)) > 0:
        result = np.maximum(result[step:], result[:-step])
        result = np.maximum(result[:, step:], result[:, :-step])
        seen += step
    return result


def closed(plane: np.ndarray, reach: int) -> np.ndarray:
    """With every dip filled in that is narrower than the window."""
    return -dilated(-dilated(plane, reach), reach)


def opened(plane: np.ndarray, reach: int) -> np.ndarray:
    return -closed(-plane, reach)
