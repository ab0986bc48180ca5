"""Non-maximum suppression: the likeliest places of each key point."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from riblabel.crf.field import Hypotheses

HYPOTHESES = 15
_RADIUS_CELLS = 2


def find_hypotheses(heat: NDArray, stride: int, count: int = HYPOTHESES) -> Hypotheses:
    """The highest local maxima of maps (landmark, row, column), in input pixels and finer than a cell."""
    maps, rows, columns = heat.shape
    peaks = heat >= _local_maximum(heat)
    # A peak midway between two cells makes both of them maxima.
    peaks[:, 1:] &= ~peaks[:, :-1]
    peaks[:, :, 1:] &= ~peaks[:, :, :-1]
    landmark, row, column = np.nonzero(peaks)
    order = np.lexsort((-heat[landmark, row, column], landmark))
    rank = np.arange(len(order)) - np.searchsorted(landmark, landmark)
    landmark, row, column = (index[order][rank < count] for index in (landmark, row, column))
    rank = rank[rank < count]
    around = np.array([[-1], [0], [1]])
    across = heat[landmark, row, np.clip(column + around, 0, columns - 1)]
    down = heat[landmark, np.clip(row + around, 0, rows - 1), column]
    cells = np.stack([column + _vertex(across), row + _vertex(down)], axis=-1)
    positions, values = np.zeros((maps, count, 2)), np.full((maps, count), -1.0)
    positions[landmark, rank], values[landmark, rank] = (cells + 0.5) * stride - 0.5, across[1]
    return Hypotheses(positions, values)


def _local_maximum(heat: NDArray) -> NDArray:
    for axis in (1, 2):
        source, heat = heat.swapaxes(0, axis), heat.copy()
        target = heat.swapaxes(0, axis)
        for step in range(1, _RADIUS_CELLS + 1):
            np.maximum(target[step:], source[:-step], out=target[step:])
            np.maximum(target[:-step], source[step:], out=target[:-step])
    return heat


def _vertex(values: NDArray) -> NDArray:
    """Where the Gaussian through three neighbouring values peaks, from the middle one."""
    before, middle, after = np.log(np.maximum(values, 1e-20))
    return np.clip((after - before) / np.maximum(2 * (2 * middle - before - after), 1e-6), -0.5, 0.5)
