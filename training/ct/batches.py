"""Batches of patches, drawn from the seed and the step alone."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from riblabel.ct.classes import CLASS_OF_NAME, FIRST, INTERMEDIATE, TWELFTH
from riblabel.ct.foveal_net import NetConfig
from riblabel.ct.pyramid import Pyramid, padded_crop
from training.ct.augment import Augmentation, augment
from training.ct.case import UNNAMED, Case

Source = Callable[[np.random.Generator], Case]
Batch = tuple[list[Tensor], Tensor, Tensor]
_BOXES = {"first_box": FIRST, "twelfth_box": TWELFTH, "intermediate_box": INTERMEDIATE}
PLACES = (*_BOXES, "anywhere", "first", "twelfth", "rib", "rib_end", "dense")


@dataclass(frozen=True)
class Sampling:
    """The ``[sampling]`` table of a recipe."""

    batch: int = 8
    output_cells: int = 24
    steps_per_variant: int = 8
    """Steps between one augmented scan and the next."""
    variants: int = 12
    """Augmented scans that a batch is drawn from."""
    phantoms: int = 0
    """Generated chests that join each pass through the cases."""
    workers: int = 0
    """Processes that make batches; with 0 the training process does. Each draws its own augmented scans."""
    places: dict[str, float] = field(default_factory=dict)
    """The share of patches centred in each kind of place."""

    def __post_init__(self) -> None:
        if unknown := self.places.keys() - set(PLACES):
            raise ValueError(f"unknown sampling place {', '.join(sorted(unknown))}")


class Variant:
    """An augmented scan, ready to be cut into patches."""

    def __init__(self, case: Case, config: NetConfig) -> None:
        self.pyramid = Pyramid(case.hu.array, config)
        self.targets = case.targets()
        self.courses = case.courses(2 * config.fold)
        self.shape = np.array(case.hu.array.shape)
        classes = np.append(CLASS_OF_NAME, INTERMEDIATE)
        lines = [(classes[min(line.name, UNNAMED)], case.hu.lps_to_index(line.points)) for line in case.lines]

        def inside(parts: list[NDArray]) -> NDArray:
            points = np.vstack([np.zeros((0, 3)), *parts])
            return points[((points >= 0) & (points < self.shape)).all(axis=1)]

        self.by_class = {c: inside([points for kind, points in lines if kind == c]) for c in _BOXES.values()}
        self.points = {
            "first": self.by_class[FIRST],
            "twelfth": self.by_class[TWELFTH],
            "rib": inside([points for _, points in lines]),
            "rib_end": inside([points[[0, -1]] for _, points in lines]),
            "dense": np.argwhere(case.hu.array[::4, ::4, ::4] > 200) * 4,
        }

    def centre(self, place: str, rng: np.random.Generator) -> NDArray:
        """A voxel index in that kind of place, or anywhere if the scan has no such place."""
        points = self.by_class[_BOXES[place]] if place in _BOXES else self.points.get(place, np.zeros(0))
        if not len(points):
            return rng.uniform(0, self.shape)
        if place in _BOXES:
            return rng.uniform(points.min(axis=0), points.max(axis=0))
        return points[rng.integers(len(points))] + rng.uniform(-16, 16, 3)


class Batches(Dataset):
    def __init__(
        self, sources: Sequence[Source], config: NetConfig, sampling: Sampling, augmentation: Augmentation, seed: int
    ) -> None:
        self._sources, self._config, self._sampling, self._seed = sources, config, sampling, seed
        self._augmentation = augmentation
        self._variants: dict[int, Variant] = {}

    def from_step(self, first: int, steps: int, pin_memory: bool) -> Iterator[Batch]:
        workers = self._sampling.workers
        return iter(DataLoader(self, None, sampler=range(first, steps), num_workers=workers, pin_memory=pin_memory))

    def _make_variant(self, index: int) -> Variant:
        epoch, position = divmod(index, len(self._sources))
        order = np.random.default_rng([self._seed, 0, epoch]).permutation(len(self._sources))
        source = self._sources[int(order[position])]
        rng = np.random.default_rng([self._seed, 1, index])
        return Variant(augment(source(rng), self._augmentation, rng), self._config)

    def __getitem__(self, step: int) -> Batch:
        """One batch of patches for each level, the rib name of each output voxel, and the coarse cells' courses."""
        config, sampling = self._config, self._sampling
        rng = np.random.default_rng([self._seed, 2, step])
        streams = max(sampling.workers, 1)
        oldest = step // streams // sampling.steps_per_variant
        wanted = [(oldest + offset) * streams + step % streams for offset in range(sampling.variants)]
        self._variants = {index: self._variants.get(index) or self._make_variant(index) for index in wanted}
        variants = list(self._variants.values())
        shares = np.array(list(sampling.places.values()))
        size = np.full(3, sampling.output_cells)
        patches, targets, courses = [], [], []
        for index in np.resize(rng.permutation(len(variants)), sampling.batch):
            variant = variants[index]
            centre = variant.centre(rng.choice(list(sampling.places), p=shares / shares.sum()), rng)
            start = np.rint((centre / config.fold - size / 2) / config.alignment).astype(int) * config.alignment
            patches.append([variant.pyramid.patch(level, start, size) for level in range(config.levels)])
            targets.append(padded_crop(variant.targets, start * config.fold, size * config.fold, 0))
            courses.append(padded_crop(variant.courses, start // 2, size // 2, 0))
        levels = [torch.stack([p.permute(1, 2, 3, 0).half() for p in level]) for level in zip(*patches, strict=True)]
        rest = torch.from_numpy(np.stack(targets)), torch.from_numpy(np.stack(courses))
        return [level.permute(0, 4, 1, 2, 3) for level in levels], *rest
