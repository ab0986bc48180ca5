"""Running the network over a scan, tile by tile. The coarse levels decide where the fine one runs."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from riblabel.ct.classes import BACKGROUND, COARSE_CHANNELS, FIRST, NAME, TWELFTH
from riblabel.ct.maps import Maps
from riblabel.ct.model import Model
from riblabel.ct.pyramid import Pyramid
from riblabel.ct.sparse_level import fine_probabilities
from riblabel.ct.volume import Volume
from riblabel.progress import Progress, silent

GATE = 0.1
"""The coarse rib probability from which the fine level runs."""
INSIST_MM = 15.0
TILE_CELLS = 144
TISSUE_HU = -150


@torch.inference_mode()
def predict(
    model: Model,
    hu: Volume,
    progress: Progress = silent,
    *,
    gate: float = GATE,
    tile_cells: int = TILE_CELLS,
    insist_near: NDArray | None = None,
) -> Maps:
    """The network's maps on the scan's grid. Valid convolutions make them the same for any tile size.

    Near the LPS points ``insist_near`` the fine level runs whatever the coarse ones say.
    """
    net, fold = model.net, model.net.config.fold
    pyramid = Pyramid(hu.array, net.config)
    # Pages of these that hold no rib are never touched, so they take no memory.
    rib, first, twelfth = (np.zeros(pyramid.cells * fold, np.float32) for _ in range(3))
    coarse = np.zeros((*pyramid.cells // 2, COARSE_CHANNELS), np.float32)
    cell_mm = 2 * fold * hu.spacing_mm
    insisted = Volume(np.zeros(coarse.shape[:3], bool), hu.origin + (cell_mm - hu.spacing_mm) / 2, cell_mm)
    for point in () if insist_near is None else insist_near:
        insisted.array[insisted.box_around(point, INSIST_MM)] = True
    tiles = list(_tiles(hu.array, pyramid, tile_cells))
    for done, (start, size) in enumerate(tiles):
        progress(done / len(tiles), "Looking for ribs")
        context = coarse_context(model, pyramid, start, size)
        described = net.describe(context)[0]
        cells = tuple(map(slice, start // 2, (start + size) // 2))
        coarse[cells] = described.permute(1, 2, 3, 0).cpu().numpy()
        likely = 1 - described[NAME].softmax(dim=0)[BACKGROUND] >= gate
        likely |= torch.from_numpy(insisted.array[cells]).to(model.device)
        if not likely.any():
            continue
        progress((done + 0.5) / len(tiles), "Looking for ribs")
        low, high = _aligned_bounds(likely.cpu().numpy(), 1)
        wanted = likely[tuple(map(slice, low, high))]
        for axis in range(3):
            wanted = wanted.repeat_interleave(2, axis)
        patch = pyramid.patch(0, start + 2 * low, 2 * (high - low)).to(model.device)
        p = fine_probabilities(net, patch, context[(0, slice(None), *map(slice, low, high + 2))], wanted).cpu().numpy()
        corners = np.ravel_multi_index(tuple(((wanted.nonzero().cpu().numpy() + start + 2 * low) * fold).T), rib.shape)
        voxels = corners[:, None] + np.ravel_multi_index(tuple(np.indices((fold,) * 3).reshape(3, -1)), rib.shape)
        for target, values in ((rib, 1 - p[..., BACKGROUND]), (first, p[..., FIRST]), (twelfth, p[..., TWELFTH])):
            target.ravel()[voxels] = values

    return Maps(
        replace(hu, array=rib), replace(hu, array=first), replace(hu, array=twelfth), replace(insisted, array=coarse)
    )


def coarse_context(model: Model, pyramid: Pyramid, start: NDArray, size: NDArray) -> Tensor:
    levels = range(1, model.net.config.levels)
    return model.net.context([pyramid.patch(level, start, size)[None].to(model.device) for level in levels])


def _tiles(hu: NDArray, pyramid: Pyramid, tile_cells: int) -> Iterator[tuple[NDArray, NDArray]]:
    """The start and size, in fine cells, of equal boxes that cover the patient."""
    fold, step = pyramid.config.fold, pyramid.config.alignment
    tissue = hu[::fold, ::fold, ::fold] > TISSUE_HU
    if not tissue.any():
        return
    low, high = _aligned_bounds(tissue, step)
    edges = [
        np.linspace(a // step, b // step, -(-(b - a) // tile_cells) + 1).astype(int) * step
        for a, b in zip(low, high, strict=True)
    ]
    for spans in itertools.product(*(itertools.pairwise(axis) for axis in edges)):
        start, end = np.array(spans).T
        yield start, end - start


def _aligned_bounds(mask: NDArray, step: int) -> tuple[NDArray, NDArray]:
    filled = [np.flatnonzero(mask.any(axis=others)) for others in ((1, 2), (0, 2), (0, 1))]
    return np.array([f[0] for f in filled]) // step * step, np.array([f[-1] for f in filled]) // step * step + step
