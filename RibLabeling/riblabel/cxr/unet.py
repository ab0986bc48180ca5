"""The U-Net: a heat map for each key point, and for any point on a rib that rib's number and course."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from riblabel.cxr.landmarks import CONTROL_POINTS, LABELS

RIB_NUMBERS = 12
_POINT_LEVELS = 3
_OFFSET_UNIT = 1 / 16
"""Of the square's side; it keeps the regressed offsets near 1."""


@dataclass(frozen=True)
class NetConfig:
    """The ``[network]`` table of a recipe."""

    size: int = 256
    """The side of the input square in pixels."""
    stride: int = 2
    """Input pixels to a heat-map cell."""
    widths: tuple[int, ...] = (32, 48, 64, 96, 128)
    down_depths: tuple[int, ...] = (0, 1, 2, 2, 2)
    up_depths: tuple[int, ...] = (1, 1, 1, 1)
    sigma: float = 1.0
    """Of the Gaussian targets, in cells."""
    output: Literal["softmax", "linear"] = "softmax"
    """``softmax`` shares one unit among a map's cells and "not in the image"; ``linear`` is the paper's."""

    @classmethod
    def from_dict(cls, table: dict[str, Any]) -> NetConfig:
        fields: dict[str, Any] = {key: tuple(v) if isinstance(v, list) else v for key, v in table.items()}
        return cls(**fields)


def conv_block(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - stride + 1) // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def local_mean(images: Tensor, cell: int) -> Tensor:
    """A cheap blur over about three cells of ``cell`` pixels."""
    coarse = functional.avg_pool2d(functional.avg_pool2d(images, cell), 3, 1, 1, count_include_pad=False)
    return functional.interpolate(coarse, size=images.shape[-2:], mode="bilinear")


def contrast_channels(images: Tensor) -> Tensor:
    """Brightness, and detail over its local strength, which shows ribs behind the heart as well as in the lung."""
    detail = images - local_mean(images, 4)
    channels = torch.cat([4 * (images - 0.5), detail / (local_mean(detail.abs(), 8) + 0.004)], dim=1)
    return channels.contiguous(memory_format=torch.channels_last)


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.block = conv_block(width, width)

    def forward(self, features: Tensor) -> Tensor:
        return features + self.block(features)


class UNet(nn.Module):
    def __init__(self, config: NetConfig) -> None:
        super().__init__()
        self.config = config
        widths = config.widths
        entries = [conv_block(2, widths[0], config.stride + 2, config.stride)]
        entries += [conv_block(fine, coarse, 3, 2) for fine, coarse in pairwise(widths)]
        self.down = nn.ModuleList(
            nn.Sequential(entry, *[_Residual(width) for _ in range(depth)])
            for entry, width, depth in zip(entries, widths, config.down_depths, strict=True)
        )
        self.narrow = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in pairwise(widths))
        self.up = nn.ModuleList(
            nn.Sequential(*[conv_block(width, width) for _ in range(depth)])
            for width, depth in zip(widths[:-1], config.up_depths, strict=True)
        )
        self.heat = nn.Conv2d(widths[0], len(LABELS), 1)
        self.unseen = nn.Linear(2 * widths[-1], len(LABELS))
        self.point = nn.Sequential(
            nn.Linear(sum(widths[:_POINT_LEVELS]), 128),
            nn.ReLU(inplace=True),
            nn.Linear(128, 128),
            nn.ReLU(inplace=True),
            nn.Linear(128, RIB_NUMBERS + 2 * CONTROL_POINTS),
        )

    def forward(self, images: Tensor) -> list[Tensor]:
        """The decoder's features, fine to coarse, of images shaped (batch, 1, size, size) from 0 to 1."""
        features, levels = contrast_channels(images), []
        for stage in self.down:
            features = stage(features)
            levels.append(features)
        for level in reversed(range(len(self.up))):
            coarse = functional.interpolate(self.narrow[level](levels[level + 1]), scale_factor=2.0)
            levels[level] = self.up[level](levels[level] + coarse)
        return levels

    def scores(self, levels: list[Tensor]) -> tuple[Tensor, Tensor]:
        """The raw maps (batch, 16, rows, columns), and the raw score of "not in the image" (batch, 16)."""
        summary = torch.cat([levels[-1].mean(dim=(2, 3)), levels[-1].amax(dim=(2, 3))], dim=1)
        return self.heat(levels[0]).contiguous().float(), self.unseen(summary).float()

    def heat_maps(self, levels: list[Tensor]) -> tuple[Tensor, Tensor]:
        """Maps that peak near 1 at a sure key point, and each point's probability of not being in the image."""
        maps, unseen = self.scores(levels)
        if self.config.output == "linear":
            return maps.clamp(min=0), torch.zeros_like(unseen)
        shares = torch.cat([maps.flatten(2), unseen[..., None]], dim=2).softmax(dim=2)
        return shares[..., :-1].reshape(maps.shape) * (2 * math.pi * self.config.sigma**2), shares[..., -1]

    def ribs_at(self, levels: list[Tensor], points: Tensor) -> tuple[Tensor, Tensor]:
        """For (batch, n, 2) input pixels: logits of the rib's number, and its control points (batch, n, 12, 2)."""
        grid = ((points + 0.5) * (2 / self.config.size) - 1)[:, None]
        sampled = [
            functional.grid_sample(level.float(), grid, padding_mode="border", align_corners=False)
            for level in levels[:_POINT_LEVELS]
        ]
        with torch.autocast(points.device.type, enabled=False):
            out = self.point(torch.cat(sampled, dim=1)[:, :, 0].transpose(1, 2))
        offsets = out[..., RIB_NUMBERS:].unflatten(-1, (CONTROL_POINTS, 2)) * (_OFFSET_UNIT * self.config.size)
        return out[..., :RIB_NUMBERS], points[:, :, None] + offsets
