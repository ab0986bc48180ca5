"""The foveal network: the same place seen at several resolutions, with valid convolutions only."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from riblabel.ct.classes import CLASS_NAMES, COARSE_CHANNELS

MERGE_MARGIN = 2
"""Cells that a level holds beyond the output on each side, where it meets the next coarser level."""


@dataclass(frozen=True)
class NetConfig:
    """Levels run from fine to coarse, each at twice the spacing of the one before."""

    widths: tuple[int, ...] = (32, 32, 48)
    depths: tuple[int, ...] = (2, 3, 4)
    """CBR blocks in each level's feature pathway."""
    fold: int = 2
    """A cell holds ``fold``³ voxels as channels; with 1, cells are voxels, as in the paper."""
    windows_hu: tuple[tuple[float, float], ...] = ((-1000, 1500), (-150, 450))
    """One input channel for each window. With none, the scan is scaled to zero mean and unit variance."""

    def __post_init__(self) -> None:
        if len(self.widths) != len(self.depths) or len(self.widths) < 2:
            raise ValueError("A foveal network needs two or more levels, each with a width and a depth.")

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> NetConfig:
        windows = tuple((low, high) for low, high in data["windows_hu"])
        return cls(tuple(data["widths"]), tuple(data["depths"]), data["fold"], windows)

    @property
    def levels(self) -> int:
        return len(self.widths)

    @property
    def alignment(self) -> int:
        """Output boxes start and end at multiples of this many fine cells."""
        return 2 ** (self.levels - 1)

    def margin(self, level: int) -> int:
        """Cells of input that a level needs beyond the output, on each side."""
        return MERGE_MARGIN + self.depths[level]


class CBR(nn.Sequential):
    """A valid 3³ convolution, batch normalisation and a rectifier."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(nn.Conv3d(inputs, outputs, 3, bias=False), nn.BatchNorm3d(outputs), nn.ReLU(inplace=True))


class CBRU(nn.Module):
    """A CBR block and average unpooling, which repeats each cell."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.cbr = CBR(inputs, outputs)

    def forward(self, cells: Tensor) -> Tensor:
        return unpool(self.cbr(cells))


class CS(nn.Module):
    """A valid 3³ convolution and a soft-max, giving each voxel's log-probabilities."""

    def __init__(self, inputs: int, fold: int) -> None:
        super().__init__()
        self.fold = fold
        self.conv = nn.Conv3d(inputs, fold**3 * len(CLASS_NAMES), 3)

    def forward(self, cells: Tensor) -> Tensor:
        return unfold_cells(self.conv(cells), self.fold).float().log_softmax(dim=1)


class FovealNet(nn.Module):
    def __init__(self, config: NetConfig) -> None:
        super().__init__()
        self.config = config
        widths = config.widths
        inputs = max(len(config.windows_hu), 1) * config.fold**3
        self.pathways = nn.ModuleList(
            nn.Sequential(CBR(inputs, width), *(CBR(width, width) for _ in range(depth - 1)))
            for width, depth in zip(widths, config.depths, strict=True)
        )
        self.lifts = nn.ModuleList(CBRU(widths[level], widths[level - 1]) for level in range(2, config.levels))
        # The last lift stands apart from its unpooling, since the coarse head reads it in between.
        self.context_block = CBR(widths[1], widths[0])
        self.coarse_head = nn.Conv3d(widths[0], COARSE_CHANNELS, 1)
        self.merge_block = CBR(widths[0], widths[0])
        self.classifier = CS(widths[0], config.fold)

    def context(self, coarse_patches: list[Tensor]) -> Tensor:
        """What levels 1 and up hand to the fine one: cells of level 1, one beyond the output on each side."""
        merged = self.pathways[-1](coarse_patches[-1])
        for level in range(self.config.levels - 2, 0, -1):
            merged = self.pathways[level](coarse_patches[level - 1]) + self.lifts[level - 1](merged)
        return self.context_block(merged)

    def describe(self, context: Tensor) -> Tensor:
        """For each level-1 cell of the output: whether it holds a rib, which, and how it runs."""
        return self.coarse_head(context[..., 1:-1, 1:-1, 1:-1]).float()

    def forward(self, patches: list[Tensor]) -> tuple[Tensor, Tensor]:
        """Log-probabilities of the four classes, and the context, from one patch for each level."""
        context = self.context(patches[1:])
        merged = self.pathways[0](patches[0]) + unpool(context)
        return self.classifier(self.merge_block(merged)), context


def unpool(cells: Tensor) -> Tensor:
    return functional.interpolate(cells, scale_factor=2, mode="nearest")


def unfold_cells(cells: Tensor, fold: int) -> Tensor:
    """(batch, fold³ x channels, z, y, x) cells to voxels."""
    batch, _, z, y, x = cells.shape
    split = cells.reshape(batch, fold, fold, fold, -1, z, y, x)
    return torch.permute(split, (0, 4, 5, 1, 6, 2, 7, 3)).reshape(batch, -1, z * fold, y * fold, x * fold)
