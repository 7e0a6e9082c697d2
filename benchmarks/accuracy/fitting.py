"""Fits a baseline's few constants to the very measure by which the page judges it."""

from collections.abc import Callable, Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

FIRST_LOG_STEP = 0.5
LAST_LOG_STEP = 1e-4
LEAST_GAIN = 1e-9


def fit_mean_error(predict_us: Callable[[Array], Array], start: Sequence[float], measured_us: Array) -> Array:
    """The positive constants of least mean relative error, by a pattern search, as that error has corners."""

    def mean_error(constants: Array) -> float:
        return float(np.mean(np.abs(predict_us(constants) / measured_us - 1)))

    # Short moves come first and win ties, so a constant that no row depends on keeps its start.
    directions = np.array(sorted(product((0, -1, 1), repeat=len(start)), key=np.count_nonzero))
    best = np.array(start, dtype=np.float64)
    step = FIRST_LOG_STEP
    while step > LAST_LOG_STEP:
        neighbour: Array = min(best * np.exp(step * directions), key=mean_error)
        if mean_error(neighbour) < mean_error(best) - LEAST_GAIN:
            best = neighbour
        else:
            step /= 2
    return best
