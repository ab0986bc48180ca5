"""Batches drawn from a moving pool of patches, by the seed and the step alone."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from riblabel.ct.foveal_net import NetConfig
from riblabel.ct.model import Model
from training.ct.augment import Augmentation, augment
from training.ct.case import Case
from training.ct.variant import PLACES, Variant

type Source = Callable[[np.random.Generator], Case]
type Batch = tuple[list[Tensor], Tensor, Tensor]
"""One batch of patches for each level, the rib name of each output voxel, and the coarse cells' courses."""
_FIRST_VARIANTS = 16


@dataclass(frozen=True)
class Sampling:
    """The ``[sampling]`` table of a recipe."""

    batch: int = 8
    output_cells: int = 24
    steps_per_variant: int = 8
    """Steps between one augmented scan and the next."""
    variants: int = 12
    """The newest augmented scans, whose patches the pool holds on the training device."""
    reuse: int = 1
    """How often a patch is drawn, on average."""
    phantoms: int = 0
    """Generated chests that join each pass through the cases."""
    workers: int = 0
    """Processes that make augmented scans; with 0 the training process does."""
    places: dict[str, float] = field(default_factory=dict)
    """The share of patches centred in each kind of place."""

    def __post_init__(self) -> None:
        if unknown := self.places.keys() - set(PLACES):
            raise ValueError(f"unknown sampling place {', '.join(sorted(unknown))}")

    @property
    def patches_per_variant(self) -> int:
        return -(-self.batch * self.steps_per_variant // self.reuse)


class Variants(Dataset):
    """The patches of each augmented scan of a run. Every pass through the cases has its own order."""

    def __init__(
        self,
        sources: Sequence[Source],
        config: NetConfig,
        sampling: Sampling,
        augmentation: Augmentation,
        seed: int,
        earlier: Model | None = None,
    ) -> None:
        self.sampling, self.seed, self._earlier = sampling, seed, earlier
        self._sources, self._config, self._augmentation = sources, config, augmentation

    def __getitem__(self, index: int) -> list[Tensor]:
        epoch, position = divmod(index, len(self._sources))
        order = np.random.default_rng([self.seed, 0, epoch]).permutation(len(self._sources))
        rng = np.random.default_rng([self.seed, 1, index])
        case = augment(self._sources[int(order[position])](rng), self._augmentation, rng)
        count, cells = self.sampling.patches_per_variant, self.sampling.output_cells
        return Variant(case, self._config, self._earlier).patches(count, cells, self.sampling.places, rng)


def batches(variants: Variants, steps: range, device: torch.device) -> Iterator[Batch]:
    sampling = variants.sampling

    def made_by(step: int) -> int:
        return min(_FIRST_VARIANTS, sampling.variants) + step // sampling.steps_per_variant

    made = max(made_by(steps[0]) - sampling.variants, 0)
    indices = range(made, made_by(steps[-1]))
    stream = iter(DataLoader(variants, None, sampler=indices, num_workers=sampling.workers))
    pool: list[Tensor] = []
    for step in steps:
        while made < made_by(step):
            parts = next(stream)
            pool = pool or [part.new_empty((sampling.variants, *part.shape), device=device) for part in parts]
            for held, part in zip(pool, parts, strict=True):
                held[made % sampling.variants] = part
            made += 1
        filled = min(made, sampling.variants) * sampling.patches_per_variant
        chosen = torch.from_numpy(np.random.default_rng([variants.seed, 2, step]).integers(filled, size=sampling.batch))
        *levels, names, courses = (held.flatten(0, 1)[chosen] for held in pool)
        yield [level.permute(0, 4, 1, 2, 3).float() for level in levels], names, courses
