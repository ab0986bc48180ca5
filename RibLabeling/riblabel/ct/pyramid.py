"""The network's input: a scan at each level's resolution."""

from __future__ import annotations

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from riblabel.ct.foveal_net import NetConfig
from riblabel.ct.volume import AIR_HU

_SLAB_VOXELS = 4


class Pyramid:
    """Cuts aligned patches from a scan of 16-bit HU. Everything outside the scan is air."""

    def __init__(self, hu: NDArray, config: NetConfig) -> None:
        self.config, self._hu = config, hu
        values = np.arange(2**16, dtype=np.uint16).view(np.int16).astype(np.float32)
        channels = [(values.clip(low, high) - low) / (high - low) for low, high in config.windows_hu]
        channels = channels or [(values - hu.mean(dtype=np.float64)) / max(float(hu.std(dtype=np.float32)), 1)]
        self._table = np.stack(channels, axis=1).astype(np.float32)
        self._air = self._table[AIR_HU]
        # In slabs, since the fine level as floats would be the largest thing in memory.
        slabs = (hu[z : z + _SLAB_VOXELS] for z in range(0, len(hu), _SLAB_VOXELS))
        self._coarse = [np.concatenate([self._halve(self._channels(slab)) for slab in slabs])]
        while len(self._coarse) < config.levels - 1:
            self._coarse.append(self._halve(self._coarse[-1]))

    @property
    def cells(self) -> NDArray:
        """The scan's size in fine cells, rounded up to the network's alignment."""
        step = self.config.alignment
        return -(-np.array(self._hu.shape) // (self.config.fold * step)) * step

    def patch(self, level: int, start: ArrayLike, size: ArrayLike) -> Tensor:
        """A level's (channels, z, y, x) input for the output box that is given in fine cells."""
        cells = self._folded_crop(level, start, size)
        return torch.from_numpy(self._channels(cells) if level == 0 else cells).flatten(3).permute(3, 0, 1, 2)

    def fine_cells(self, start: ArrayLike, size: ArrayLike, chosen: Tensor) -> Tensor:
        """The (cells, channels) of the fine level's patch that have these flat indices."""
        cells = self._folded_crop(0, start, size)
        chosen_hu = cells.reshape(-1, cells.shape[3]).take(chosen.cpu().numpy(), axis=0)
        return torch.from_numpy(self._channels(chosen_hu)).flatten(1).to(chosen.device)

    def _folded_crop(self, level: int, start: ArrayLike, size: ArrayLike) -> NDArray:
        fold, margin = self.config.fold, self.config.margin(level)
        low = (np.asarray(start) // 2**level - margin) * fold
        extent = (np.asarray(size) // 2**level + 2 * margin) * fold
        voxels, air = (self._coarse[level - 1], self._air) if level else (self._hu, AIR_HU)
        return _folded(padded_crop(voxels, low, extent, air), fold)

    def _channels(self, hu: NDArray) -> NDArray:
        """HU as the network's input channels, on a new last axis."""
        return self._table.take(hu.view(np.uint16), axis=0, mode="clip")

    def _halve(self, voxels: NDArray) -> NDArray:
        shape, channels = np.array(voxels.shape[:3]), voxels.shape[3]
        if (shape % 2).any():
            voxels = padded_crop(voxels, np.zeros(3, int), shape + shape % 2, self._air)
        voxels = voxels[0::2] + voxels[1::2]
        voxels = voxels[:, 0::2] + voxels[:, 1::2]
        mean_of_pairs = np.tile(np.eye(channels, dtype=np.float32), (2, 1)) / 8
        return (voxels.reshape(-1, 2 * channels) @ mean_of_pairs).reshape(*(shape + 1) // 2, channels)


def padded_crop(voxels: NDArray, low: NDArray, extent: NDArray, fill: ArrayLike) -> NDArray:
    """A box on the first three axes that may reach outside them."""
    crop = np.empty((*extent, *voxels.shape[3:]), voxels.dtype)
    first, last = np.clip(low, 0, voxels.shape[:3]), np.clip(low + extent, 0, voxels.shape[:3])
    if (last - first < extent).any():
        crop[0] = fill
        crop[1:] = crop[0]
    if (last > first).all():
        crop[tuple(map(slice, first - low, last - low))] = voxels[tuple(map(slice, first, last))]
    return crop


def _folded(voxels: NDArray, fold: int) -> NDArray:
    """Each cube of ``fold``³ voxels on a last axis. For speed, a cube's rows move as single items."""
    z, y, x = np.array(voxels.shape[:3]) // fold
    rows = voxels.reshape(z, fold, y, fold, x, -1)
    rows = rows.view(f"V{rows.strides[-2]}").transpose(0, 2, 4, 1, 3, 5)
    return np.ascontiguousarray(rows).view(voxels.dtype).reshape(z, y, x, -1)
