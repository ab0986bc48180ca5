"""What the CT network is asked to minimise."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from riblabel.ct.classes import BACKGROUND, CLASS_OF_NAME, IS_HEAD, IS_LEFT, NAME, OUTWARDS
from riblabel.ct.foveal_net import FovealNet
from training.ct.case import IGNORE, UNNAMED

_SKIP = -100
_RIB_CELL_WEIGHT = 4.0


@dataclass(frozen=True)
class Loss:
    """The ``[loss]`` table of a recipe."""

    cross_entropy: float = 1.0
    dice: float = 0.0
    """On rib against background."""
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
    lookup = torch.full((256,), _SKIP, device=names.device)
    lookup[: len(CLASS_OF_NAME)] = torch.from_numpy(CLASS_OF_NAME)
    classes = lookup[names.long()]
    known, rib = names != IGNORE, (names > 0) & (names != IGNORE)
    terms = {"cross_entropy": weights.cross_entropy * functional.nll_loss(log_p, classes, ignore_index=_SKIP)}
    if weights.dice:
        p_rib = (1 - log_p[:, BACKGROUND].exp()) * known
        terms["dice"] = weights.dice * (1 - (2 * (p_rib * rib).sum() + 100) / (p_rib.sum() + rib.sum() + 100))
    if weights.rib_class:
        named = classes > 0
        among_ribs = functional.cross_entropy(log_p.movedim(1, -1)[named][:, 1:], classes[named] - 1, reduction="sum")
        terms["rib_class"] = weights.rib_class * among_ribs / (named.sum() + 100)

    described = net.describe(context if weights.coarse_trains_features else context.detach())
    logits = described[:, NAME]
    cell = 2 * net.config.fold
    z, y, x = logits.shape[2:]
    cell_names = names.reshape(-1, z, cell, y, cell, x, cell).amax(dim=(2, 4, 6)).long()
    # Missing a rib here loses it for good, while a false alarm only costs time.
    weight = torch.full((logits.shape[1],), _RIB_CELL_WEIGHT, device=names.device)
    weight[BACKGROUND] = 1
    coarse = functional.cross_entropy(logits, cell_names.masked_fill(cell_names >= UNNAMED, _SKIP), weight)
    return terms | {"coarse": weights.coarse * coarse, "course": weights.course * _course_loss(described, courses)}


def _course_loss(described: Tensor, courses: Tensor) -> Tensor:
    on_line = courses[..., -1] > 0
    said, true = described.movedim(1, -1)[on_line], courses[on_line]
    flags = functional.binary_cross_entropy_with_logits(said[:, [IS_LEFT, IS_HEAD]], true[:, 3:5], reduction="sum")
    return (flags + (said[:, OUTWARDS] - true[:, :3]).square().sum()) / (len(said) + 10)
