"""Images that are no frontal chest, for the view classifier to refuse."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from training.cxr.dice import Dice
from training.cxr.projection import attenuation, expose
from training.cxr.slabs import PIXEL_MM, SLAB_MM, Slabs

_AXIAL_SLICES = 6


def other_views(scans: Sequence[Slabs], size: int, device: torch.device) -> Tensor:
    """Of each CT, (n, 1, size, size): lateral projections and axial slices."""
    views = []
    for index, slabs in enumerate(scans):
        water, dice = attenuation(slabs).to(device), Dice(index, 12, device)
        across = water.sum(dim=3).mT * (PIXEL_MM / SLAB_MM)
        lateral = _square(torch.stack([across[0], across[1:-1].sum(dim=0), across[-1]]), size)
        gains = torch.cat([dice.uniform(0.5, 1), dice.uniform(1, 4, (2, 1, 1))], dim=1)
        views.append(expose(lateral.expand(dice.batch, -1, -1, -1), gains, dice.uniform(0.001, 0.02)))
        rows = torch.linspace(0, water.shape[2] - 1, _AXIAL_SLICES).long()
        slices = water[:, :, rows].sum(dim=0).permute(1, 2, 0)
        views.append((_square(slices, size).mT[:, None] / (1.5 * SLAB_MM)).clamp(0, 1))
    return torch.cat(views) if views else torch.zeros((0, 1, size, size), device=device)


def _square(planes: Tensor, size: int) -> Tensor:
    """Planes whose columns are slabs, with square pixels and padded to a square."""
    planes = planes.repeat_interleave(round(SLAB_MM / PIXEL_MM), dim=-1)
    across, down = (max(planes.shape[1:]) - side for side in planes.shape[:0:-1])
    padded = functional.pad(planes, (across // 2, across - across // 2, down // 2, down - down // 2), mode="replicate")
    return functional.interpolate(padded[None], size=size, mode="area")[0]


def reframed(images: Tensor, half_size: tuple[float, float], middle: tuple[float, float], dice: Dice) -> Tensor:
    """Roughly this part of each image, from -1 to 1 across it, and mirrored or not."""
    size, centre = (torch.tensor(pair, device=dice.device) for pair in (half_size, middle))
    scale = size * (dice.uniform(-0.25, 0.25, (1,)) + dice.normal(0.08, (2,))).exp()
    theta = torch.cat([scale.diag_embed(), centre[:, None] + dice.uniform(-0.1, 0.1, (2, 1))], dim=2)
    theta[:, :, :2] += dice.normal(0.05 * min(half_size), (2, 2))
    theta[:, :1] *= 1 - 2 * dice.chance(0.5, (1, 1))
    grid = functional.affine_grid(theta, list(images.shape), align_corners=False)
    return functional.grid_sample(images, grid, padding_mode="border", align_corners=False)


def collimated(images: Tensor, dice: Dice) -> Tensor:
    """Half of the images in a narrow field, with any shade beside it."""
    x, y = dice.axes(images.shape[-1])
    outside = ((x + dice.normal(0.05) * y + dice.normal(0.1)).abs() > dice.uniform(0.2, 0.9)) & dice.chance(0.5)
    return torch.where(outside, dice.uniform(-0.7, 1.7).clamp(0, 1), images)


def limbs(size: int, dice: Dice) -> Tensor:
    """Bones in a sleeve of soft tissue."""
    x, y = dice.axes(size)
    across = x + dice.normal(0.25) * y + dice.normal(0.2) + 0.06 * dice.field(3, size)
    width = dice.uniform(0.2, 0.9) * (1 + dice.normal(0.2) * y)
    images = (1 - (across / width).square()).clamp(min=0).sqrt() * dice.uniform(0.15, 0.45)
    joint = y - dice.uniform(-1.2, 1.2)
    for _ in range(4):
        radius = dice.uniform(0.04, 0.2) * (1 + torch.exp(-12 * joint.square()))
        depth = ((across - dice.normal(0.4) * width) / radius).square()
        bone = (1 - depth).clamp(min=0).sqrt() - 0.6 * (0.5 - depth).clamp(min=0).sqrt()
        images = images + bone * (joint.abs() > 0.02) * dice.uniform(0.1, 0.45) * dice.chance(0.6)
    return images.clamp(0, 1)


def textures(size: int, dice: Dice) -> Tensor:
    """Noise of any grain, some of it symmetric or with hard edges."""
    noise = sum(dice.field(cells, size) * dice.uniform(0, 1) ** 3 for cells in (2, 4, 8, 20, size))
    assert isinstance(noise, Tensor)
    noise = torch.where(dice.chance(0.4), noise + noise.flip(-1), noise)
    return (noise / noise.std(dim=(2, 3), keepdim=True) * dice.uniform(-0.5, 2).exp()).sigmoid()
