"""What the CT network is asked to minimise."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, reduce

import torch
from torch import Tensor
from torch.nn import functional

from riblabel.ct.classes import BACKGROUND, CLASS_OF_NAME, IS_HEAD, IS_LEFT, NAME, OUTWARDS, RIB_NAMES
from riblabel.ct.foveal_net import FovealNet
from training.ct.case import IGNORE, UNNAMED

_SKIP = -100
_CORE_WEIGHT = 3.0
"""The core is about a third of a rib's voxels, so a missed rib then weighs as much as a false one."""
_RIB_CELL_WEIGHT = 4.0
"""A rib that the coarse head misses is lost for good, while a false alarm only costs time."""


@dataclass(frozen=True)
class Loss:
    """The ``[loss]`` table of a recipe."""

    cross_entropy: float = 1.0
    dice: float = 0.0
    """On rib against background."""
    detection: float = 0.0
    """Cross-entropy in a rib's core and well away from any rib. Dice dwells on the rim, and ignores a sure mistake."""
    rib_class: float = 0.0
    """Cross-entropy among the three rib classes, on rib voxels alone."""
    coarse: float = 1.0
    """Cross-entropy of the coarse head's rib names."""
    course: float = 1.0
    """The coarse head's direction, side and head."""
    coarse_trains_features: bool = True
    """If false, the coarse head only reads the features, and the classes alone shape them."""


def losses(net: FovealNet, patches: list[Tensor], names: Tensor, courses: Tensor, weights: Loss) -> dict[str, Tensor]:
    log_p, context = net(patches)
    lookup, cell_weights = _tables(names.device)
    classes = lookup[names.long()]
    known, rib = names != IGNORE, (names > 0) & (names != IGNORE)
    log_p_true = log_p.gather(1, classes.clamp(min=0)[:, None])[:, 0]
    terms = {"cross_entropy": -weights.cross_entropy * _mean(log_p_true, classes != _SKIP, 1)}
    if weights.dice:
        p_rib = (1 - log_p[:, BACKGROUND].exp()) * known
        terms["dice"] = weights.dice * (1 - (2 * (p_rib * rib).sum() + 100) / (p_rib.sum() + rib.sum() + 100))
    if weights.detection:
        terms["detection"] = weights.detection * detection_loss(log_p, rib, known)
    if weights.rib_class:
        terms["rib_class"] = weights.rib_class * _mean(log_p[:, 1:].logsumexp(dim=1) - log_p_true, classes > 0, 100)

    described = net.describe(context if weights.coarse_trains_features else context.detach())
    logits = described[:, NAME]
    cell = 2 * net.config.fold
    z, y, x = logits.shape[2:]
    cell_names = names.reshape(-1, z, cell, y, cell, x, cell).amax(dim=(2, 4, 6)).long()
    coarse = functional.cross_entropy(logits, cell_names.masked_fill(cell_names >= UNNAMED, _SKIP), cell_weights)
    return terms | {"coarse": weights.coarse * coarse, "course": weights.course * _course_loss(described, courses)}


def detection_loss(log_p: Tensor, rib: Tensor, known: Tensor) -> Tensor:
    core, away = ~_grown(~rib), known & ~_grown(_grown(rib))
    missed = -log_p[:, 1:].movedim(1, -1)[core].logsumexp(dim=1).sum()
    false = -(log_p[:, BACKGROUND] * away).sum()
    return (_CORE_WEIGHT * missed + false) / (rib.sum() + 1000 * len(rib))


def _grown(mask: Tensor) -> Tensor:
    """By one voxel along each axis."""
    return reduce(torch.logical_or, (mask.roll(step, axis) for step in (-1, 1) for axis in (1, 2, 3)), mask)


def _course_loss(described: Tensor, courses: Tensor) -> Tensor:
    said = described.movedim(1, -1)
    logits = torch.stack([said[..., IS_LEFT], said[..., IS_HEAD]], dim=-1)
    flags = functional.binary_cross_entropy_with_logits(logits, courses[..., 3:5], reduction="none").sum(dim=-1)
    return _mean(flags + (said[..., OUTWARDS] - courses[..., :3]).square().sum(dim=-1), courses[..., -1] > 0, 10)


def _mean(values: Tensor, counted: Tensor, damping: int) -> Tensor:
    """``damping`` keeps a batch with few counted values from outweighing the others."""
    return (values * counted).sum() / (counted.sum() + damping)


@cache
def _tables(device: torch.device) -> tuple[Tensor, Tensor]:
    """The class of each name, and the weight of a coarse cell with that name."""
    classes, weights = torch.full((IGNORE + 1,), _SKIP), torch.full((RIB_NAMES,), _RIB_CELL_WEIGHT)
    classes[:RIB_NAMES] = torch.from_numpy(CLASS_OF_NAME)
    weights[BACKGROUND] = 1
    return classes.to(device), weights.to(device)
