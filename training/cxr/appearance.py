"""What differs between hospitals and patients: tone, sharpness, noise, opacities, devices and borders."""

from __future__ import annotations

import math

import torch
from torch import Tensor
from torch.nn import functional

from riblabel.cxr.unet import local_mean
from training.cxr.dice import Dice
from training.cxr.projection import expose, tissues
from training.cxr.warp import Batch

_UNVARIED = 0.12


def radiographs_of(batch: Batch, dice: Dice) -> Tensor:
    """Projected layers mixed at random, with the clavicles of a patient whose arms are down."""
    layers = tissues(batch.images)
    layers[:, 1:2] *= (0.25 * dice.field(10, layers.shape[-1])).exp()
    layers[:, 2:] = _shoulders_exchanged(batch, dice) * dice.uniform(0.3, 1.3) + _clavicles(batch, dice)
    layers[:, :1] += (
        dice.uniform(-15, 40).clamp(min=0) * (1 + 0.5 * dice.field(4, layers.shape[-1])) * (layers[:, :1] / 80).tanh()
    )
    vessels = layers[:, :1] - local_mean(layers[:, :1], 2)
    layers[:, :1] += dice.uniform(-1, 2).clamp(min=0) * vessels.clamp(-4, 4)
    ribs = dice.uniform(math.log(0.8), math.log(6.5)).exp()
    gains = torch.cat([dice.uniform(0.7, 1.15), ribs, dice.uniform(1.0, 3.0)], dim=1)
    # A CT is blurrier than a radiograph.
    layers += dice.uniform(-0.6, 1.6) * (layers - functional.avg_pool2d(layers, 3, 1, 1, False, False))
    images = expose(layers, gains, dice.uniform(math.log(0.0005), math.log(0.04)).exp())
    black = dice.uniform(-0.15, 0.45).clamp(min=0)
    return ((images - black) / (1 - black)).clamp(min=0)


def _shoulders_exchanged(batch: Batch, dice: Dice) -> Tensor:
    """The other bone, at times with the next image's beside the spine. A few CTs are soon known by their shoulders."""
    x, _ = dice.axes(batch.images.shape[-1])
    spine = batch.curves[:, :, :, 0, 0].nanmean(dim=(1, 2)).nan_to_num()[:, None, None, None]
    bone = batch.images[:, -1:]
    beside = bone * (20 * ((x - spine).abs() - 0.16)).clamp(0, 1)
    return bone + (beside.roll(1, 0) - beside) * dice.chance(0.35)


def _clavicles(batch: Batch, dice: Dice) -> Tensor:
    """In CT the arms are raised, which lifts the clavicles off the ribs that they cross in a radiograph."""
    x, y = dice.axes(batch.images.shape[-1])
    head = batch.curves[:, :, 3, 0].nanmean(dim=1).nan_to_num(9.0)[..., None, None, None]
    across = (x - head[:, 0]).abs()
    slope = dice.uniform(0.05, 0.5) + dice.normal(0.06) * (x - head[:, 0]).sign()
    middle = head[:, 1] + dice.uniform(-0.08, 0.1) - slope * (across - 0.08) + dice.normal(0.015) * (9 * across).sin()
    radius = dice.uniform(0.026, 0.04) * (1 + 0.5 * torch.exp(-12 * (across - 0.08).abs()))
    depth = ((y - middle) / radius).square_()
    tube = (1 - depth).clamp_(min=0).sqrt_() - 0.6 * (0.5 - depth).clamp_(min=0).sqrt_()
    return tube * (((across - 0.07) * 60).clamp(0, 1) * (across < 0.8) * dice.uniform(6, 16) * dice.chance(0.6))


def vary(images: Tensor, field: Tensor, dice: Dice) -> Tensor:
    """Images from 0 to 1 as another patient and another machine would give them."""
    varied = _devices(_opacities(_textured(_smudged(images, dice), dice), dice), dice)
    images = _stretch(torch.where(dice.chance(_UNVARIED), images, _processing(varied.clamp_(0, 1), dice)), field)
    border = torch.where(dice.chance(0.7), 0.0, dice.uniform(0, 1.6).clamp(max=1))
    return torch.where(field, images, border)


def _smudged(images: Tensor, dice: Dice) -> Tensor:
    """Patches without detail, so that the count never rests on one place alone."""
    size = images.shape[-1]
    patches = (3 * (dice.field(7, size) - dice.uniform(0.5, 1.3))).clamp_(0, 1) * dice.chance(0.3)
    return torch.lerp(images, local_mean(images, max(size // 32, 1)), patches)


def _textured(images: Tensor, dice: Dice) -> Tensor:
    """The fine detail of another image, on its side. It gives projections a radiograph's vessels and grain."""
    other = images.flip(0).mT
    return images + (other - local_mean(other, 2)).clamp(-0.04, 0.04) * dice.uniform(0.3, 1) * dice.chance(0.25)


def _opacities(images: Tensor, dice: Dice) -> Tensor:
    """Consolidation and effusion lift the lung towards soft tissue and take most of the ribs' contrast."""
    size = images.shape[-1]
    x, y = dice.axes(size)
    patches = (dice.field(6, size) - dice.uniform(0, 1.2)).clamp_(0, 1) * dice.chance(0.35)
    side = (x * dice.normal(30) + dice.uniform(0, 3)).sigmoid()
    fluid = ((y - (dice.uniform(-0.3, 0.5) - 0.4 * x * x)) * dice.uniform(3, 20)).sigmoid() * side * dice.chance(0.15)
    cover = torch.maximum(patches, fluid) * dice.uniform(0.3, 0.8)
    mottle = (dice.field(size // 6, size) + dice.field(size // 3, size)) * dice.uniform(0, 0.035)
    return torch.lerp(images, dice.uniform(0.6, 0.9), cover) + mottle * (patches + 0.4 * dice.chance(0.25))


def _devices(images: Tensor, dice: Dice) -> Tensor:
    """Leads and tubes, a pacemaker or an electrode, a straight edge such as a scapula's, and lettering."""
    size = images.shape[-1]
    x, y = dice.axes(size)
    for along, across in ((x, y), (y, x), (x, y)):
        phase = along * dice.uniform(1, 4) + dice.uniform(0, 6.3)
        course = dice.uniform(-0.8, 0.6) + dice.normal(0.5) * along + dice.normal(0.2) * phase.sin()
        lead = (1 - (across - course).abs_() / dice.uniform(0.006, 0.02)).clamp_(min=0)
        images = images.addcmul(lead, dice.uniform(0.05, 0.45) * dice.chance(0.2))
    radius = dice.uniform(0.03, 0.15)
    distance = ((x - dice.uniform(-0.7, 0.7)).square() + (y - dice.uniform(-0.7, 0.3)).square()).sqrt_()
    images = images.addcmul(((radius - distance) * 100).clamp_(0, 1), dice.uniform(0.1, 0.7) * dice.chance(0.25))
    edge = ((x.abs() - dice.uniform(0.3, 0.6) - dice.normal(0.25) * y) * 80).clamp_(0, 1)
    images = images.addcmul(
        edge, ((dice.uniform(-0.1, 0.3) - y) * 6).sigmoid() * dice.uniform(0, 0.09) * dice.chance(0.4)
    )
    strokes = functional.interpolate(dice.chance(0.45, (1, size // 2, size // 2)).float(), size=size)
    label = ((x - dice.uniform(-0.9, 0.9)).abs() < dice.uniform(0.03, 0.2)) & dice.chance(0.5)
    return images + strokes * (label & ((y - dice.uniform(-0.95, -0.5)).abs() < dice.uniform(0.015, 0.05)))


def _processing(images: Tensor, dice: Dice) -> Tensor:
    """Tone curves, range compression, local contrast enhancement, sharpening or blur, and noise."""
    size = images.shape[-1]
    # As blurred as thick CT slices, so that what is learned from radiographs also holds for projections.
    blurred = functional.avg_pool2d(images, (5, 3), 1, (2, 1), False, False)
    images = torch.lerp(images, blurred, dice.uniform(-2.5, 1.5).clamp(0, 1))
    images = (images + 1e-3) ** dice.normal(0.3).exp()
    images = images + dice.uniform(-0.08, 0.12) * (2 * math.pi * images + dice.normal(0.6) + math.pi).sin()
    images = images - dice.uniform(-0.3, 0.6).clamp(min=0) * (local_mean(images, size // 16) - 0.5)
    images = images + dice.uniform(-0.6, 1.4).clamp(min=0) * (images - local_mean(images, max(size // 64, 1)))
    images = images + dice.uniform(-0.9, 1.2) * (images - functional.avg_pool2d(images, 3, 1, 1, False, False))
    return images + dice.uniform(0, 1) ** 2 * dice.uniform(-0.04, 0.04, images.shape[1:])


def _stretch(images: Tensor, field: Tensor) -> Tensor:
    """To the full range within the field, as ``frame`` leaves an image."""
    sample, shown = images[..., ::8, ::8], field[..., ::8, ::8]
    low = torch.where(shown, sample, 0.4).amin(dim=(2, 3), keepdim=True)
    high = torch.where(shown, sample, 0.5).flatten(1).topk(3).values[:, -1, None, None, None]
    return ((images - low) / (high - low).clamp(min=0.05)).clamp_(0, 1)
