"""Placing the landmarks that got the refine label, over all pixels (the paper's equation 5)."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from riblabel.crf.field import Field


def refine(field: Field, positions: NDArray, xs: NDArray, ys: NDArray) -> NDArray:
    """``positions`` with each NaN row moved to the best pixel of the evenly spaced grid ``xs`` by ``ys``.

    The landmark with the most potentials towards placed ones goes first, and then counts as placed.
    One that no potential links to a placed landmark stays NaN.
    """
    positions = positions.copy()
    pairs = field.statistics.pairs
    potentials_of_pair = np.count_nonzero(field.binary_weights, axis=1)
    while True:
        unplaced = np.isnan(positions[:, 0])
        usable = (unplaced[pairs].sum(axis=1) == 1) & (potentials_of_pair > 0)
        if not usable.any():
            return positions
        open_end = np.where(unplaced[pairs[:, 0]], pairs[:, 0], pairs[:, 1])
        landmark = int(np.argmax(np.bincount(open_end[usable], potentials_of_pair[usable])))
        positions[landmark] = _best_pixel(field, positions, landmark, usable & (open_end == landmark), xs, ys)


def _best_pixel(field: Field, positions: NDArray, landmark: int, used: NDArray, xs: NDArray, ys: NDArray) -> NDArray:
    statistics, weights = field.statistics.select(used), field.binary_weights[used]
    is_second = statistics.pairs[:, 1] == landmark
    anchors = positions[np.where(is_second, *statistics.pairs.T)]
    signs = np.where(is_second, 1.0, -1.0)[:, None]

    def best_among(columns: NDArray, rows: NDArray) -> tuple[NDArray, float]:
        pixels = np.stack(np.meshgrid(columns, rows), axis=-1).reshape(-1, 2)
        energies = np.einsum("pk,pkn->n", weights, statistics.potentials((pixels - anchors[:, None]) * signs[:, None]))
        return pixels[energies.argmin()], float(energies.min())

    # No term is negative, so the best pixel lies where no one term exceeds the energy of a first guess.
    # Leaving out the rest changes nothing but the time.
    centres = anchors + signs * statistics.vector_mean
    guess = centres.mean(axis=0)
    _, bound = best_among(xs[[np.abs(xs - guess[0]).argmin()]], ys[[np.abs(ys - guess[1]).argmin()]])
    with np.errstate(divide="ignore"):
        sigmas = np.sqrt(2 * (bound + 1e-9) / weights)
    ring = (statistics.distance_mean + sigmas[:, 0] * statistics.distance_sigma)[:, None]
    ellipse = sigmas[:, 2:] * np.sqrt(np.linalg.inv(statistics.vector_precision).diagonal(axis1=1, axis2=2))
    low = np.maximum(anchors - ring, centres - ellipse).max(axis=0)
    high = np.minimum(anchors + ring, centres + ellipse).min(axis=0)
    return best_among(xs[(xs >= low[0]) & (xs <= high[0])], ys[(ys >= low[1]) & (ys <= high[1])])[0]
