"""The network's input: a scan at each level's resolution."""

from __future__ import annotations

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from riblabel.ct.foveal_net import NetConfig
from riblabel.ct.volume import AIR_HU

_SLAB_VOXELS = 8


class Pyramid:
    """Cuts aligned patches from a scan. Everything outside the scan is air."""

    def __init__(self, hu: NDArray, config: NetConfig) -> None:
        self.config = config
        self._hu = torch.from_numpy(hu)
        if not config.windows_hu:
            self._mean, self._std = float(hu.mean(dtype=np.float32)), max(float(hu.std(dtype=np.float32)), 1.0)
        self._air = self.channels(torch.tensor(AIR_HU))
        # In slabs, since the fine level as floats would be the largest thing in memory.
        slabs = self._hu.split(_SLAB_VOXELS)
        self._coarse = [torch.cat([self._halve(self.channels(slab)) for slab in slabs], dim=1)]
        while len(self._coarse) < config.levels - 1:
            self._coarse.append(self._halve(self._coarse[-1]))

    @property
    def cells(self) -> NDArray:
        """The scan's size in fine cells, rounded up to the network's alignment."""
        step = self.config.alignment
        return -(-np.array(self._hu.shape) // (self.config.fold * step)) * step

    def channels(self, hu: Tensor) -> Tensor:
        """HU as the network's input channels, on a new first axis."""
        values = hu.float()
        if not self.config.windows_hu:
            return ((values - self._mean) / self._std)[None]
        channels = torch.empty(len(self.config.windows_hu), *hu.shape)
        for channel, (low, high) in zip(channels, self.config.windows_hu, strict=True):
            torch.clamp(values, low, high, out=channel).sub_(low).div_(high - low)
        return channels

    def patch(self, level: int, start: ArrayLike, size: ArrayLike) -> Tensor:
        """A level's (channels, z, y, x) input for the output box that is given in fine cells."""
        fold, margin = self.config.fold, self.config.margin(level)
        low = (np.asarray(start) // 2**level - margin) * fold
        extent = (np.asarray(size) // 2**level + 2 * margin) * fold
        if level == 0:
            voxels = self.channels(padded_crop(self._hu, low, extent, torch.tensor(AIR_HU)))
        else:
            voxels = padded_crop(self._coarse[level - 1], low, extent, self._air[:, None, None, None])
        z, y, x = extent // fold
        cells = voxels.reshape(-1, z, fold, y, fold, x, fold).permute(1, 3, 5, 2, 4, 6, 0)
        return cells.reshape(z, y, x, -1).permute(3, 0, 1, 2)

    def _halve(self, voxels: Tensor) -> Tensor:
        shape = np.array(voxels.shape[1:])
        if (shape % 2).any():
            voxels = padded_crop(voxels, np.zeros(3, int), shape + shape % 2, self._air[:, None, None, None])
        voxels = voxels[:, 0::2] + voxels[:, 1::2]
        voxels = voxels[:, :, 0::2] + voxels[:, :, 1::2]
        return (voxels[..., 0::2] + voxels[..., 1::2]) / 8


def padded_crop(voxels: Tensor, low: NDArray, extent: NDArray, fill: Tensor) -> Tensor:
    """A box on the last three axes that may reach outside them."""
    crop = voxels.new_empty((*voxels.shape[:-3], *extent)).copy_(fill)
    first = np.clip(low, 0, voxels.shape[-3:])
    last = np.clip(low + extent, 0, voxels.shape[-3:])
    if (last > first).all():
        crop[(..., *map(slice, first - low, last - low))] = voxels[(..., *map(slice, first, last))]
    return crop
