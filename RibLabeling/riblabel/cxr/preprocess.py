"""The square of pixels that the networks see. Its scale comes from the image, never from a stated spacing."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

_CLIPPED_PERCENT = 0.5
_FLAT = 0.004
"""Pixels show nothing if they vary by less than this share of the image's range."""
_SMOOTH = 0.001
"""No edge and no grain: the largest third difference stays below this. Noise-free projections of CTs exceed it."""

type Box = tuple[int, int, int, int]
"""Left, top, right and bottom pixel edges."""


@dataclass(frozen=True)
class Frame:
    """A part of an image, scaled to fit a square and centred on black. Points are (x, y) at pixel centres."""

    pixels: NDArray
    """From 0 to 1, indexed (row, column)."""
    scale: NDArray
    offset: NDArray
    filled: Box
    """Where in the square the image lies."""

    def from_image(self, points: NDArray) -> NDArray:
        return points * self.scale + self.offset

    def to_image(self, points: NDArray) -> NDArray:
        return (points - self.offset) / self.scale

    def shows(self, points: NDArray) -> NDArray:
        """Whether each point of the square lies on the image."""
        return ((points + 0.5 >= self.filled[:2]) & (points + 0.5 <= self.filled[2:])).all(axis=-1)

    def is_flat(self, point: NDArray, reach: float) -> bool:
        """Whether no detail shows about a point, as under a mask or a blur, or where the grey values are clipped."""
        corners = np.rint([point - reach, point + reach]).clip(0, len(self.pixels) - 1).astype(int)
        (left, top), (right, bottom) = corners
        part = self.pixels[top : bottom + 1, left : right + 1]
        return bool(np.ptp(part) < _FLAT or (np.abs(np.diff(part, 3, axis=0)) < _SMOOTH).all())


def frame(pixels: NDArray, size: int, box: Box | None = None) -> Frame:
    """``box`` of the image, by default all of it."""
    left, top, right, bottom = box or (0, 0, pixels.shape[1], pixels.shape[0])
    extent = np.array([right - left, bottom - top])
    width, height = (int(n) for n in np.maximum(np.rint(extent * size / extent.max()), 1))
    part = Image.fromarray(np.ascontiguousarray(pixels[top:bottom, left:right], dtype=np.float32))
    small = np.asarray(part.resize((width, height), Image.Resampling.BILINEAR, reducing_gap=3.0))
    low, high = np.percentile(small[::2, ::2], [_CLIPPED_PERCENT, 100 - _CLIPPED_PERCENT])
    x, y = (size - width) // 2, (size - height) // 2
    square = np.zeros((size, size), np.float32)
    square[y : y + height, x : x + width] = np.clip((small - low) / ((high - low) or 1.0), 0, 1)
    scale = np.array([width, height]) / extent
    return Frame(square, scale, (0.5 - np.array([left, top])) * scale - 0.5 + (x, y), (x, y, x + width, y + height))


def content_box(pixels: NDArray) -> Box:
    """The image without the flat borders that padding or a shutter leaves."""
    step = max(min(pixels.shape) // 128, 1)
    across, down = np.ptp(pixels[::step], axis=0), np.ptp(pixels[:, ::step], axis=1)
    columns, rows = (np.flatnonzero(spread >= _FLAT * spread.max()) for spread in (across, down))
    return int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1
