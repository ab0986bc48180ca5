"""Geometric augmentation: zoom, shift, rotation, mirroring, elastic bending and collimation."""

from __future__ import annotations

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from training.cxr.dice import Dice
from training.cxr.pool import Pool

_ELASTIC_CELLS = 5


@dataclass(frozen=True)
class Augmentation:
    """The ``[augmentation]`` table of a recipe. Lengths are shares of the square's side."""

    cage_width: tuple[float, float] = (0.54, 0.9)
    aspect: float = 0.08
    shift: float = 0.035
    rotation_degrees: float = 4.5
    elastic: float = 0.016
    build: float = 0.0
    """Bending that is alike on both sides, as the slope, spacing and width of ribs differ between people."""
    mirror: float = 0.5
    cut: float = 0.14
    """The chance of a field that cuts off part of the cage."""
    no_neck: float = 0.0
    """The chance that a row just above the apex is repeated upwards."""
    appearance: bool = True
    """Also vary tone, sharpness and noise, and add opacities and devices."""


@dataclass(frozen=True)
class Batch:
    """As in ``Pool``, from -1 to 1 across the square, with the side on the image's right first."""

    images: Tensor
    field: Tensor
    """(batch, 1, size, size): true where the image shows the patient."""
    keypoints: Tensor
    curves: Tensor
    mirrored: Tensor

    def shows(self, points: Tensor) -> Tensor:
        """Whether each point, (batch, ..., 2), lies in the field."""
        grid = points.nan_to_num(2.0).reshape(len(points), 1, -1, 2)
        seen = functional.grid_sample(self.field.float(), grid, mode="nearest", align_corners=False)
        return seen.reshape(points.shape[:-1]) > 0


def warp(pool: Pool, size: int, settings: Augmentation, dice: Dice) -> Batch:
    """A random draw from the pool, each image framed about its cage."""
    chosen = dice.pick(len(pool))
    keypoints, curves = pool.keypoints[chosen], pool.curves[chosen]
    centre, half_width = _cage(curves)
    mirrored = dice.chance(settings.mirror, ())
    cut = dice.chance(settings.cut, (1,))
    zoom = dice.uniform(*settings.cage_width, (1,)) / half_width
    zoom = zoom * torch.cat([1 - 2 * mirrored[:, None].float(), dice.normal(settings.aspect, (1,)).exp()], dim=1)
    angle = dice.normal(math.radians(settings.rotation_degrees), ()) * (1 + 2 * dice.chance(0.08, ()))
    turn = torch.stack([angle.cos(), -angle.sin(), angle.sin(), angle.cos()], dim=1).view(-1, 2, 2)
    shift = dice.normal(2 * settings.shift, (2,)) * (1 + 2 * cut)
    shift[:, 1] -= 0.12
    bend = dice.normal(2 * settings.elastic, (2, _ELASTIC_CELLS, _ELASTIC_CELLS))
    bend = functional.interpolate(bend, size=32, mode="bicubic") + settings.build * _build(dice)

    def to_square(points: Tensor) -> Tensor:
        straight = ((points.flatten(1, -2) - centre[:, None]) * zoom[:, None]) @ turn + shift[:, None]
        moved = straight
        for _ in range(4):
            at = moved.nan_to_num()[:, None]
            moved = straight - functional.grid_sample(bend, at, "bilinear", "border", False)[:, :, 0].mT
        moved = moved.view(points.shape)
        return torch.where(mirrored.view(-1, *[1] * (points.ndim - 1)), moved.flip(1), moved)

    x, y = dice.axes(size)
    dense = functional.interpolate(bend, size=size, mode="bilinear")
    bent = torch.stack([x + dense[:, :1], y + dense[:, 1:]], dim=-1).view(dice.batch, -1, 2)
    back = turn.mT / zoom[:, None]
    grid = torch.baddbmm(centre[:, None] - shift[:, None] @ back, bent, back).view(-1, size, size, 2)
    # A projected CT ends just above the apex. So do some radiographs here, or the two would be counted differently.
    top = curves[:, :, 1, :, 1].nan_to_num(9.0).amin(dim=(1, 2), keepdim=True)
    top = top - half_width[..., None] * dice.uniform(0.08, 0.3, (1, 1))
    top = torch.where(dice.chance(settings.no_neck, (1, 1)) & (top < 1), top, -1.0)
    source = torch.stack([grid[..., 0], grid[..., 1].maximum(top)], dim=-1)
    images = functional.grid_sample(pool.images[chosen].float(), source, "bilinear", "border", False)
    extent = pool.extent[chosen, None, None]
    on_image = (grid[..., 0].abs() < extent[..., 0]) & (grid[..., 1].abs() < extent[..., 1])
    field = on_image[:, None] & _collimator(x, y, cut[..., None, None], dice)
    return Batch(images, field, to_square(keypoints), to_square(curves), mirrored)


def _build(dice: Dice) -> Tensor:
    x, _ = dice.axes(32)
    width, slope, curve = dice.field(4, 32, 3)[..., :1].split(1, dim=1)
    spacing = dice.field(10, 32)[..., :1]
    return torch.cat([6 * width * x, 3 * slope * (x.abs() - 0.35) + 3 * curve * (x * x - 0.25) + 0.5 * spacing], dim=1)


def _cage(curves: Tensor) -> tuple[Tensor, Tensor]:
    """The middle and the half width of ribs 2 to 9, or those of a usual framing where too few are labelled."""
    points = curves[:, :, 1:9].flatten(1, -2)
    low, high = points.nan_to_num(9.0).amin(dim=1), points.nan_to_num(-9.0).amax(dim=1)
    known = points[..., 0].isfinite().float().mean(dim=1, keepdim=True) > 0.6
    usual = torch.zeros_like(low)
    usual[:, 1] = -0.12
    return torch.where(known, (low + high) / 2, usual), torch.where(known, (high - low)[:, :1] / 2, 0.72)


def _collimator(x: Tensor, y: Tensor, cut: Tensor, dice: Dice) -> Tensor:
    """An upright rectangle: the padding of an oblong image, and now and then an edge far into the chest."""

    def edge(nearest: float, deepest: float) -> Tensor:
        usual = torch.where(dice.chance(0.4), dice.uniform(nearest, 1), 1.0)
        return torch.where(cut & dice.chance(0.35), dice.uniform(deepest, 0.8), usual)

    return ((x > -edge(0.78, 0.3)) & (x < edge(0.78, 0.3))) & ((y > -edge(0.82, 0.3)) & (y < edge(0.7, -0.15)))
