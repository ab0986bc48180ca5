"""What the U-Net is asked for: heat maps, and the number and course of the rib beneath a point."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from riblabel.cxr.landmarks import CONTROL_POINTS
from riblabel.cxr.unet import RIB_NUMBERS, UNet
from training.cxr.dice import Dice
from training.cxr.warp import Batch

_POINTS_PER_RIB = 12
_JITTER = 0.014
"""Of sampled points about the centerline, from -1 to 1 across the square: about 3 mm."""
_BELOW_THE_APEX = 0.55
"""Scales the rib sets' errors below the fifth rib's head. The count starts above it, where the ribs overlap most."""


@dataclass(frozen=True)
class Loss:
    """The ``[loss]`` table of a recipe: the weight of each term."""

    heat: float = 1.0
    number: float = 1.0
    course: float = 0.5
    rib_sets: float = 0.0
    """Telling each rib of a projection from its neighbours at every pixel, where they overlap too."""


def losses(net: UNet, batch: Batch, weights: Loss, dice: Dice) -> dict[str, Tensor]:
    levels = net(batch.images)
    maps, unseen = net.scores(levels)
    with torch.autocast(dice.device.type, enabled=False):
        number, course = _rib_losses(net, levels, batch, dice)
        heat = _heat_loss(net, maps, unseen, batch)
        terms = {"heat": weights.heat * heat, "number": weights.number * number, "course": weights.course * course}
        if weights.rib_sets:
            terms["rib_sets"] = weights.rib_sets * unexplained_bone(levels[0], batch, dice)
    return terms


def unexplained_bone(features: Tensor, batch: Batch, dice: Dice) -> Tensor:
    """The share of the rib sets' pictures that the best linear map of these features misses.

    The map is solved for each batch, so the model needs no weights for it.
    """
    cells = features.shape[-1]
    step = batch.field.shape[-1] // cells
    bone = functional.avg_pool2d(batch.rib_sets, step)
    total = bone.sum(dim=(1, 2, 3), keepdim=True)
    usual = bone.square().sum(dim=(1, 2, 3), keepdim=True) / total.clamp(min=1)
    fifth_head = batch.curves[:, :, 4, 0, 1].nanmean(dim=1)[:, None, None, None]
    weight = torch.where(dice.axes(cells)[1] > fifth_head, _BELOW_THE_APEX, 1.0)
    weight = weight * (total > 0) * batch.field[..., ::step, ::step]
    pictures = features.float(), (bone / usual.clamp(min=1e-3)).tanh()
    given, wanted = ((weight * picture).movedim(1, -1).flatten(0, 2) for picture in pictures)
    return (given @ _best_map(given, wanted) - wanted).square().sum() / wanted.square().sum().clamp(min=1)


@torch.no_grad()
def _best_map(given: Tensor, wanted: Tensor) -> Tensor:
    gram = given.T @ given
    ridge = torch.eye(len(gram), device=gram.device) * (1e-4 * gram.diagonal().mean() + 1e-6)
    # The ridge rules out a singular matrix, and ``solve`` would wait for the GPU to check for one.
    return torch.linalg.solve_ex(gram + ridge, given.T @ wanted).result


def _heat_loss(net: UNet, maps: Tensor, unseen: Tensor, batch: Batch) -> Tensor:
    """Against Gaussian targets: the sum of squared errors for linear maps, else the cross-entropy."""
    keypoints = batch.keypoints.flatten(1, 2)
    known, seen = keypoints[..., 0].isfinite(), batch.shows(keypoints)
    cells = maps.shape[-1]
    offsets = torch.arange(cells, device=maps.device) - ((keypoints.nan_to_num() + 1) * (cells / 2) - 0.5)[..., None]
    bells = torch.exp(-0.5 * (offsets / net.config.sigma) ** 2) * seen[..., None, None]
    if net.config.output == "linear":
        errors = (maps - bells[:, :, 1, :, None] * bells[:, :, 0, None, :]).square().sum(dim=(2, 3))
    else:
        bells = bells / bells.sum(dim=-1, keepdim=True).clamp(min=1e-9)
        hit = (bells[:, :, 1, None] @ maps @ bells[:, :, 0, :, None])[..., 0, 0]
        errors = torch.logaddexp(maps.flatten(2).logsumexp(dim=2), unseen) - torch.where(seen, hit, unseen)
    return _mean(errors, known)


def _rib_losses(net: UNet, levels: list[Tensor], batch: Batch, dice: Dice) -> tuple[Tensor, Tensor]:
    curves = batch.curves.flatten(1, 2)
    shape = (curves.shape[1], _POINTS_PER_RIB)
    # Ribs overlap at the side of the chest, so points there belong to no one rib.
    along = dice.uniform(0, 0.85 * (CONTROL_POINTS - 1), (*shape, 1))
    apart = (along - torch.arange(CONTROL_POINTS, device=curves.device)).abs()
    points = (1 - apart).clamp(min=0) @ curves + dice.normal(_JITTER, (*shape, 2))
    usable = batch.shows(points)

    def to_pixels(values: Tensor) -> Tensor:
        return (values.nan_to_num() + 1) * (net.config.size / 2) - 0.5

    logits, courses = net.ribs_at(levels, to_pixels(points).flatten(1, 2))
    numbers = (torch.arange(shape[0], device=curves.device) % RIB_NUMBERS)[:, None].expand(usable.shape)
    number = functional.cross_entropy(logits.flatten(0, 1), numbers.flatten(), reduction="none")
    miss = courses.unflatten(1, shape) - to_pixels(curves)[:, :, None]
    # A miss across the rib matters more than one along it, and one nearby more than one far off.
    tangent = functional.normalize(torch.gradient(to_pixels(curves), dim=2)[0], dim=-1)[:, :, None]
    across = (miss[..., 0] * tangent[..., 1] - miss[..., 1] * tangent[..., 0]).abs()
    error = (across + 0.3 * (miss * tangent).sum(dim=-1).abs()) * (0.4 + 2 * torch.exp(-0.5 * apart.square()))
    return _mean(number.view(usable.shape), usable), _mean(error.mean(dim=-1) * (256 / net.config.size), usable)


def _mean(values: Tensor, counted: Tensor) -> Tensor:
    return (values * counted).sum() / counted.sum().clamp(min=1)
