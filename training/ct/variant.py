"""An augmented scan, cut into training patches."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from riblabel.ct.classes import CLASS_OF_NAME, FIRST, INTERMEDIATE, TWELFTH
from riblabel.ct.foveal_net import NetConfig
from riblabel.ct.model import Model
from riblabel.ct.pyramid import Pyramid, padded_crop
from training.ct.case import UNNAMED, Case
from training.ct.mistakes import MISTAKES, mistakes

_BOXES = {"first_box": FIRST, "twelfth_box": TWELFTH, "intermediate_box": INTERMEDIATE}
PLACES = (*_BOXES, "anywhere", "first", "twelfth", "rib", "rib_end", "last_heads", "dense", *MISTAKES)
_LAST_NUMBERS = range(10, 14)


class Variant:
    def __init__(self, case: Case, config: NetConfig, earlier: Model | None = None) -> None:
        """Patches can be centred where the ``earlier`` model errs."""
        self._pyramid = Pyramid(case.hu.array, config)
        self._targets = case.targets()
        self._courses = case.courses(2 * config.fold)
        self._shape = np.array(case.hu.array.shape)
        classes = np.append(CLASS_OF_NAME, INTERMEDIATE)
        lines = [(min(line.name, UNNAMED), case.hu.lps_to_index(line.points)) for line in case.lines]

        def inside(parts: list[NDArray]) -> NDArray:
            points = np.vstack([np.zeros((0, 3)), *parts])
            return points[((points >= 0) & (points < self._shape)).all(axis=1)]

        self._by_class = {c: inside([points for name, points in lines if classes[name] == c]) for c in _BOXES.values()}
        self._points = {
            "first": self._by_class[FIRST],
            "twelfth": self._by_class[TWELFTH],
            "rib": inside([points for _, points in lines]),
            "rib_end": inside([points[[0, -1]] for _, points in lines]),
            "last_heads": inside([points[:20] for name, points in lines if name in _LAST_NUMBERS]),
            "dense": np.argwhere(case.hu.array[::4, ::4, ::4] > 200) * 4,
        }
        if earlier:
            self._points |= mistakes(earlier, case)

    def patches(self, count: int, cells: int, places: Mapping[str, float], rng: np.random.Generator) -> list[Tensor]:
        """Each level's input with its channels last, each output voxel's rib name, and the coarse cells' courses."""
        config, size, shares = self._pyramid.config, np.full(3, cells), np.array(list(places.values()))
        rows = []
        for place in rng.choice(list(places), count, p=shares / shares.sum()):
            corner = self._centre(place, rng) / config.fold - size / 2
            start = np.rint(corner / config.alignment).astype(int) * config.alignment
            levels = [self._pyramid.patch(level, start, size).permute(1, 2, 3, 0) for level in range(config.levels)]
            names = padded_crop(self._targets, start * config.fold, size * config.fold, 0)
            courses = padded_crop(self._courses, start // 2, size // 2, 0)
            rows.append([*(level.half() for level in levels), torch.from_numpy(names), torch.from_numpy(courses)])
        return [torch.stack(column) for column in zip(*rows, strict=True)]

    def _centre(self, place: str, rng: np.random.Generator) -> NDArray:
        """A voxel index in that kind of place, or anywhere if the scan has no such place."""
        points = self._by_class[_BOXES[place]] if place in _BOXES else self._points.get(place, np.zeros(0))
        if not len(points):
            return rng.uniform(0, self._shape)
        if place in _BOXES:
            return rng.uniform(points.min(axis=0), points.max(axis=0))
        return points[rng.integers(len(points))] + rng.uniform(-16, 16, 3)
