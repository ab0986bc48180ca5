"""Batches mixed from projections, real radiographs and drawings."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import torch

from riblabel.cxr.drawing import draw_chest
from riblabel.errors import InputError
from riblabel.ribs import RibSet
from training.cxr.appearance import radiographs_of, vary
from training.cxr.dice import Dice
from training.cxr.example import Example
from training.cxr.pool import Pool, pool_of_examples, pool_of_projections
from training.cxr.slabs import Slabs
from training.cxr.warp import Augmentation, Batch, warp

_DRAWINGS = 12
_POOL_OVERSAMPLING = 1.25


@dataclass(frozen=True)
class Sampling:
    """The ``[sampling]`` table of a recipe. If one kind of image is lacking, the other takes its share."""

    projections: int = 4
    radiographs: int = 4
    drawing_every: int = 0
    """One batch in so many also holds a drawn chest, like the self-test's."""
    projections_per_ct: int = 40
    chimeras: float = 0.0
    """The share of the projections that mix the ribs, other bones and soft tissue of several CTs on a new cage."""


class Batches:
    def __init__(
        self,
        scans: Sequence[Slabs],
        examples: Sequence[Example],
        size: int,
        sampling: Sampling,
        augmentation: Augmentation,
        seed: int,
        device: torch.device,
    ) -> None:
        self.size, self.sampling, self.augmentation = size, sampling, augmentation
        self.seed, self.device = seed, device
        side = round(size * _POOL_OVERSAMPLING)
        self.shares: list[tuple[Pool, int]] = []
        if scans and (sampling.projections or not examples):
            pool = pool_of_projections(scans, sampling.projections_per_ct, sampling.chimeras, side, seed, device)
            self.shares.append((pool, sampling.projections))
        if examples and (sampling.radiographs or not scans):
            self.shares.append((pool_of_examples(examples, side, device), sampling.radiographs))
        if not self.shares:
            raise InputError("There is nothing to train on; give labelled CTs or labelled radiographs.")
        if len(self.shares) == 1:
            self.shares = [(self.shares[0][0], sampling.projections + sampling.radiographs)]
        drawn = (draw_chest(1000 + index) for index in range(_DRAWINGS if sampling.drawing_every else 0))
        drawings = [Example("drawing", pixels, RibSet("CXR", tuple(ribs))) for pixels, ribs in drawn]
        self.drawings = pool_of_examples(drawings, side, device) if drawings else None

    def at(self, step: int) -> tuple[Batch, Dice]:
        """The step's batch, and dice for whatever else is drawn for it."""
        shares = list(self.shares)
        if self.drawings is not None and step % self.sampling.drawing_every == 0:
            shares = [*shares[:-1], (shares[-1][0], shares[-1][1] - 1), (self.drawings, 1)]
        seed = (self.seed * 10_000_019 + step) * 4
        parts = []
        for index, (pool, count) in enumerate(shares):
            dice = Dice(seed + index, count, self.device)
            part = warp(pool, self.size, self.augmentation, dice)
            parts.append(replace(part, images=radiographs_of(part, dice)) if part.images.shape[1] > 1 else part)
        batch = Batch(*(torch.cat([getattr(part, column.name) for part in parts]) for column in fields(Batch)))
        dice = Dice(seed + 3, len(batch.images), self.device)
        images = vary(batch.images, batch.field, dice) if self.augmentation.appearance else batch.images * batch.field
        return replace(batch, images=images), dice
