"""Geometric augmentation: zoom, shift, rotation, mirroring, elastic bending and collimation."""

from __future__ import annotations

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from riblabel.cxr.landmarks import NUMBERS
from training.cxr.dice import Dice
from training.cxr.pool import Pool
from training.cxr.slabs import RIB_SETS, set_of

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
    slip: float = 0.0
    """Bending of each rib of a projection against its neighbours."""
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
    rib_sets: Tensor
    """(batch, set, size, size): the bone of each set of ribs in a projection, and 0 in a radiograph."""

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
    bends = (functional.interpolate(bend, size=32, mode="bicubic") + settings.build * _build(dice))[:, None]
    layers = pool.images.shape[1]
    if layers > 1:
        bends = bends + functional.pad(settings.slip * _slips(dice, shift[:, 0]), (0, 0, 0, 0, 0, 0, 1, 1))

    def to_square(points: Tensor, first_number: int) -> Tensor:
        """Of points shaped (batch, side, rib, ..., 2), each with the layer that holds its rib."""
        straight = ((points.flatten(1, -2) - centre[:, None]) * zoom[:, None]) @ turn + shift[:, None]
        moved = straight = straight.repeat_interleave(layers, dim=0)
        for _ in range(4):
            at = moved.nan_to_num()[:, None]
            moved = straight - functional.grid_sample(bends.flatten(0, 1), at, "bilinear", "border", False)[:, :, 0].mT
        moved = moved.view(dice.batch, layers, *points.shape[1:])
        own = [(1 + set_of(f"L{first_number + rib}")) % layers for rib in range(points.shape[2])]
        moved = torch.stack([moved[:, layer, :, rib] for rib, layer in enumerate(own)], dim=2)
        return torch.where(mirrored.view(-1, *[1] * (points.ndim - 1)), moved.flip(1), moved)

    x, y = dice.axes(size)
    dense = functional.interpolate(bends.flatten(0, 1), size=size, mode="bilinear").view(-1, layers, 2, size, size)
    across, down = x + dense[:, :, 0] - shift[:, :1, None, None], y + dense[:, :, 1] - shift[:, 1:, None, None]
    back = (turn.mT / zoom[:, None])[..., None, None, None]
    middle = centre[..., None, None, None]
    columns, rows = (middle[:, axis] + across * back[:, 0, axis] + down * back[:, 1, axis] for axis in (0, 1))
    # A projected CT ends just above the apex. So do some radiographs here, or the two would be counted differently.
    top = curves[:, :, 1, :, 1].nan_to_num(9.0).amin(dim=(1, 2), keepdim=True)
    top = top - half_width[..., None] * dice.uniform(0.08, 0.3, (1, 1))
    top = torch.where(dice.chance(settings.no_neck, (1, 1)) & (top < 1), top, -1.0)
    source = torch.stack([columns, rows.maximum(top[:, None])], dim=-1).flatten(0, 1)
    images = pool.images[chosen].float().flatten(0, 1)[:, None]
    images = functional.grid_sample(images, source, "bilinear", "border", False).view(-1, layers, size, size)
    extent = pool.extent[chosen, :, None, None]
    on_image = (columns[:, :1].abs() < extent[:, :1]) & (rows[:, :1].abs() < extent[:, 1:])
    field = on_image & _collimator(x, y, cut[..., None, None], dice)
    rib_sets = images[:, 1:-1] if layers > 1 else images.new_zeros(dice.batch, RIB_SETS, size, size)
    return Batch(images, field, to_square(keypoints, NUMBERS.start), to_square(curves, 1), mirrored, rib_sets)


def _slips(dice: Dice, spine: Tensor) -> Tensor:
    """A bend for each set of ribs alone, (batch, set, 2, 32, 32). It is least at the spine, which holds their heads."""
    x, _ = dice.axes(32)
    freedom = (4 * (x - spine[:, None, None, None]).abs()).clamp(0.3, 1) * dice.uniform(-1, 4).clamp(min=0)
    return (dice.field(8, 32, 2 * RIB_SETS) * freedom).unflatten(1, (RIB_SETS, 2))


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
