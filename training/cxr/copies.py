"""Altered copies of an image, and the way back from each."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from riblabel.cxr.landmarks import moved
from riblabel.ribs import RibSet, opposite_label


@dataclass(frozen=True)
class Alteration:
    mirror: bool = False
    crop: tuple[float, float, float, float] = (0, 0, 0, 0)
    """The shares taken off the left, top, right and bottom."""
    scale: tuple[float, float] = (1, 1)
    gamma: float = 1.0

    def apply(self, pixels: NDArray) -> NDArray:
        box, size = self._box_and_size(pixels)
        image = Image.fromarray((pixels / pixels.max()).astype(np.float32)).crop(box)
        altered = np.asarray(image.resize(size, Image.Resampling.BICUBIC)).clip(0, 1) ** self.gamma
        return altered[:, ::-1].copy() if self.mirror else altered

    def undo(self, ribs: RibSet, pixels: NDArray) -> RibSet:
        """Ribs found in the copy, on the original ``pixels`` and under the original's labels."""
        box, size = self._box_and_size(pixels)

        def back(points: NDArray) -> NDArray:
            unmirrored = points * (-1, 1) + (size[0] - 1, 0) if self.mirror else points
            return (unmirrored + 0.5) * np.subtract(box[2:], box[:2]) / size - 0.5 + box[:2]

        if self.mirror:
            swapped = tuple(replace(rib, label=opposite_label(rib.label)) for rib in ribs)
            ribs = replace(ribs, ribs=swapped, absent={opposite_label(k): v for k, v in ribs.absent.items()})
        return moved(ribs, back)

    def keeps(self, point: NDArray, pixels: NDArray) -> bool:
        """Whether a point of the original lies within the crop."""
        box, _ = self._box_and_size(pixels)
        return bool(((point + 0.5 >= box[:2]) & (point + 0.5 <= box[2:])).all())

    def _box_and_size(self, pixels: NDArray) -> tuple[tuple[int, int, int, int], tuple[int, int]]:
        rows, columns = pixels.shape
        left, top, right, bottom = (round(share * n) for share, n in zip(self.crop, (columns, rows) * 2, strict=True))
        size = round((columns - left - right) * self.scale[0]), round((rows - top - bottom) * self.scale[1])
        return (left, top, columns - right, rows - bottom), size
