"""Training the view classifier. Its labels cost nothing: chests are turned, inverted and mirrored here."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from riblabel.cxr.view_net import POSES, THUMBNAIL, ViewNet, posed
from training.cxr.appearance import vary
from training.cxr.batches import Batches, Sampling
from training.cxr.dice import Dice
from training.cxr.example import Example
from training.cxr.negatives import collimated, limbs, other_views, reframed, textures
from training.cxr.slabs import Slabs
from training.cxr.warp import Augmentation
from training.loop import Optimisation, fit

_CHESTS = Sampling(projections=6, radiographs=34, drawing_every=2, projections_per_ct=6)
_FRAMING = Augmentation(cage_width=(0.32, 0.98), shift=0.06, cut=0.2, appearance=False)
_EACH_KIND = 4
_PARTS = (((0.3, 0.3), (0.6, -0.65)), ((0.25, 0.75), (0.45, 0.0)), ((0.65, 0.2), (0.0, 0.8)))
"""A shoulder, one lung and the upper abdomen: they have the grain of real radiographs, which the others lack."""
_SIZE = 96
_HALVES = 16


def train_view(
    view: ViewNet, scans: Sequence[Slabs], examples: Sequence[Example], settings: Optimisation, run: Path
) -> None:
    device = next(view.parameters()).device
    chests = Batches(scans, examples, _SIZE, _CHESTS, _FRAMING, settings.seed, device)
    others = other_views(scans, _SIZE, device)

    def losses_at(step: int) -> dict[str, Tensor]:
        with torch.autocast(device.type, enabled=False):
            batch, _ = chests.at(step)
            negatives = _negatives(batch.images, others, step, device)
            count, every = len(batch.images), Dice(step + settings.steps, len(batch.images) + len(negatives), device)
            field = torch.cat([batch.field, batch.field[: len(negatives)]])
            sick = _whited_out(batch.images, Dice(step + 3 * settings.steps, count, device))
            images = torch.cat([sick, negatives])
            # An inverted file is inverted with its borders, and then padded in black like any other.
            images = torch.where(every.chance(0.7), vary(images, field, every), images * field)
            images = torch.where(field | every.chance(0.75), images, 1 - images)
            thumbnails = functional.interpolate(images, size=THUMBNAIL, mode="area")
            poses = every.pick(POSES) * every.chance(0.75, ())
            shown = torch.stack([posed(thumbnails, pose) for pose in range(POSES)], dim=1)
            halves = _one_side(thumbnails[count - _HALVES : count], Dice(step + 2 * settings.steps, _HALVES, device))
        classes, heart = view(torch.cat([shown[torch.arange(every.batch, device=device), poses], halves]))
        poses[count:] = POSES
        sides = functional.binary_cross_entropy_with_logits(heart[:count], batch.mirrored.float(), reduction="none")
        halved = functional.binary_cross_entropy_with_logits(heart[-_HALVES:], batch.mirrored[-_HALVES:].float())
        return {
            "view": functional.cross_entropy(classes[:-_HALVES], poses, label_smoothing=0.01),
            "heart": 2 * (sides * (poses[:count] == 0)).mean(),
            "heart_in_half": 0.5 * halved,
        }

    fit(view, losses_at, settings, run, lambda steps: None)


def _whited_out(chests: Tensor, dice: Dice) -> Tensor:
    """Now and then one lung as dense as the heart, as in a large effusion or a collapse."""
    x, _ = dice.axes(_SIZE)
    side = (x * dice.uniform(-1, 1).sign() - dice.normal(0.05)) * 20
    lung = side.sigmoid() * (dice.uniform(2, 4) - side / 5).sigmoid()
    return chests + (dice.uniform(0.5, 0.9) - chests).clamp(min=0) * lung * dice.uniform(0.6, 1) * dice.chance(0.1)


def _one_side(chests: Tensor, dice: Dice) -> Tensor:
    """Either half, as in a rib series. It teaches only the heart's side, since a lateral view looks much alike."""
    x, _ = dice.axes(THUMBNAIL)
    margin, shift = dice.uniform(0, 0.3), THUMBNAIL // 5
    left, right = ((chests * (x * side > -margin)).roll(-side * shift, -1) for side in (1, -1))
    return torch.where(dice.chance(0.5), left, right)


def _negatives(chests: Tensor, others: Tensor, step: int, device: torch.device) -> Tensor:
    dice = Dice(step, _EACH_KIND, device)
    kinds = [collimated(limbs(_SIZE, dice), dice), collimated(textures(_SIZE, dice), dice)]
    kinds += [reframed(chests[-_EACH_KIND:], *part, dice) for part in _PARTS]
    if len(others):
        kinds += [reframed(others[dice.pick(len(others))], (0.9, 0.95), (0, 0), dice) for _ in range(3)]
    return torch.cat(kinds)
