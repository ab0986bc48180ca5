"""Running the network over a scan, tile by tile. The coarse levels decide where the fine one runs."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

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
NEAR_MM = 15.0
_NEGLIGIBLE = 1e-4
TILE_CELLS = 144
TISSUE_HU = -150


class Prediction:
    """The network's maps on a scan's grid, zero wherever its fine level has not run."""

    def __init__(self, model: Model, hu: Volume) -> None:
        self.model, self.hu = model, hu
        self._pyramid = Pyramid(hu.array, model.net.config)
        fold = model.net.config.fold
        cell_mm = 2 * fold * hu.spacing_mm
        coarse = np.zeros((*self._pyramid.cells // 2, COARSE_CHANNELS), np.float32)
        rib, first, twelfth = (replace(hu, array=np.zeros(self._pyramid.cells * fold, np.float16)) for _ in range(3))
        self.maps = Maps(rib, first, twelfth, Volume(coarse, hu.origin + (cell_mm - hu.spacing_mm) / 2, cell_mm))

    def everywhere(self, progress: Progress = silent, *, gate: float = GATE, tile_cells: int = TILE_CELLS) -> Maps:
        """Run over the whole patient. Valid convolutions make the maps the same for any tile size."""
        fold = self.model.net.config.fold
        tiles = list(_tiles(self.hu.array[::fold, ::fold, ::fold] > TISSUE_HU, self._alignment, tile_cells))
        for done, (start, size) in enumerate(tiles):
            progress(done / len(tiles), "Looking for ribs")
            context = self._run_coarse(start, size)
            progress((done + 0.5) / len(tiles), "Looking for ribs")
            names = torch.from_numpy(self.maps.coarse.array[_cells(start, size)][..., NAME]).permute(3, 0, 1, 2)
            self._run_fine(start, context, (1 - names.softmax(dim=0)[BACKGROUND] >= gate).numpy())
        return self.maps

    def near(self, points: NDArray) -> Maps:
        """Run the fine level round these LPS points, whatever the coarse levels say there."""
        wanted = np.zeros(self.maps.coarse.array.shape[:3], bool)
        for point in points:
            wanted[replace(self.maps.coarse, array=wanted).box_around(point, NEAR_MM)] = True
        for start, size in _tiles(wanted, self._alignment // 2, TILE_CELLS // 2):
            self._run_fine(2 * start, self._run_coarse(2 * start, 2 * size), wanted[_cells(2 * start, 2 * size)])
        return self.maps

    def with_mirror_image(self, points: NDArray) -> Maps:
        """Round these points, the mean of two opinions: on the scan and on its mirror image. They err apart."""
        hu, width = self.hu, self.hu.array.shape[2]
        across = points * (-1, 1, 1) + (2 * hu.origin[0] + (width - 1) * hu.spacing_mm, 0, 0)
        ours = self.near(points)
        other = Prediction(self.model, replace(hu, array=hu.array[..., ::-1].copy())).near(across)
        around = np.zeros(hu.array.shape, bool)
        for point in points:
            around[hu.box_around(point, NEAR_MM - self.maps.coarse.spacing_mm / 2)] = True
        z, y, x = np.nonzero(around)
        for first, second in ((ours.rib, other.rib), (ours.first, other.first), (ours.twelfth, other.twelfth)):
            first.array[z, y, x] = (first.array[z, y, x] + second.array[z, y, width - 1 - x]) / 2
        return ours

    @property
    def _alignment(self) -> int:
        return self.model.net.config.alignment

    @torch.inference_mode()
    def _run_coarse(self, start: NDArray, size: NDArray) -> Tensor:
        net = self.model.net
        patches = [self._pyramid.patch(level, start, size)[None] for level in range(1, net.config.levels)]
        context = net.context([patch.to(self.model.device) for patch in patches])
        self.maps.coarse.array[_cells(start, size)] = net.describe(context)[0].permute(1, 2, 3, 0).cpu().numpy()
        return context[0]

    @torch.inference_mode()
    def _run_fine(self, start: NDArray, context: Tensor, coarse_cells: NDArray) -> None:
        if not coarse_cells.any():
            return
        low, high = _aligned_bounds(coarse_cells, 1)
        wanted = coarse_cells[tuple(map(slice, low, high))].repeat(2, 0).repeat(2, 1).repeat(2, 2)
        read = partial(self._pyramid.fine_cells, start + 2 * low, 2 * (high - low))
        context = context[(slice(None), *map(slice, low, high + 2))]
        p = fine_probabilities(self.model.net, read, context, torch.from_numpy(wanted).to(self.model.device))
        p[..., BACKGROUND] = 1 - p[..., BACKGROUND]
        values = p.half().cpu().numpy()

        maps, fold = self.maps, self.model.net.config.fold
        shape = maps.rib.array.shape
        corners = np.ravel_multi_index(tuple(((np.argwhere(wanted) + start + 2 * low) * fold).T), shape)
        voxels = corners[:, None] + np.ravel_multi_index(tuple(np.indices((fold,) * 3).reshape(3, -1)), shape)
        for target, channel in ((maps.rib, BACKGROUND), (maps.first, FIRST), (maps.twelfth, TWELFTH)):
            # Leaving zeros unwritten spares most of the memory of the two rare classes.
            some = p[..., channel].cpu().numpy() > _NEGLIGIBLE
            target.array.ravel()[voxels[some]] = values[..., channel][some]


def predict(model: Model, hu: Volume) -> Maps:
    return Prediction(model, hu).everywhere()


def _cells(start: NDArray, size: NDArray) -> tuple[slice, ...]:
    """The coarse cells of a box of fine ones."""
    return tuple(map(slice, start // 2, (start + size) // 2))


def _tiles(mask: NDArray, step: int, tile_cells: int) -> Iterator[tuple[NDArray, NDArray]]:
    """The start and size, in multiples of ``step``, of equal boxes that cover the mask."""
    if not mask.any():
        return
    low, high = _aligned_bounds(mask, step)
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
