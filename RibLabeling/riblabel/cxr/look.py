"""What the U-Net makes of an image, averaged with what it makes of the mirror image."""

from __future__ import annotations

import numpy as np
import torch
from numpy.typing import NDArray

from riblabel.cxr.landmarks import NUMBERS
from riblabel.cxr.preprocess import Box, Frame, content_box, frame
from riblabel.cxr.unet import UNet

_SMALL_CAGE = 0.30
"""Key points that span less than this share of the square get a second, closer look."""
_CLOSER_CAGE = 0.42
_SURE_HEAT = 0.05


class Look:
    """Positions are in the pixels of ``frame``'s square."""

    def __init__(self, net: UNet, square: Frame) -> None:
        self.frame = square
        self._net = net
        self._device = net.heat.weight.device
        image = torch.from_numpy(square.pixels)[None].to(self._device)
        self._levels = net(torch.stack([image, image.flip(-1)]))
        heat, unseen = net.heat_maps(self._levels)
        self.heat: NDArray = ((heat[0] + heat[1].flip(-1).roll(len(NUMBERS), 0)) / 2).cpu().numpy()
        self.unseen: NDArray = ((unseen[0] + unseen[1].roll(len(NUMBERS), 0)) / 2).cpu().numpy()

    def ribs_at(self, points: NDArray) -> tuple[NDArray, NDArray]:
        """For points (..., 2): the probability of each rib number, and the control points of the rib beneath."""
        flat = points.reshape(-1, 2)
        both = torch.from_numpy(np.stack([flat, self._mirrored(flat)])).float().to(self._device)
        logits, courses = self._net.ribs_at(self._levels, both)
        numbers, (course, mirrored) = logits.softmax(dim=-1).mean(dim=0).cpu().numpy(), courses.cpu().numpy()
        mean = (course + self._mirrored(mirrored)) / 2
        return numbers.reshape(*points.shape[:-1], -1), mean.reshape(*points.shape[:-1], -1, 2)

    def courses_at(self, points: NDArray) -> NDArray:
        return self.ribs_at(points)[1]

    def share_near(self, index: int, point: NDArray, reach: NDArray) -> float:
        """How much of a key point's heat lies within ``reach`` (x, y) of a point; a whole peak counts as 1."""
        config = self._net.config
        (left, top), (right, bottom) = np.maximum((point + np.outer([-1, 1], reach) + 0.5) // config.stride, 0).astype(
            int
        )
        return float(self.heat[index, top : bottom + 1, left : right + 1].sum() / (2 * np.pi * config.sigma**2))

    def _mirrored(self, points: NDArray) -> NDArray:
        return points * (-1, 1) + (len(self.frame.pixels) - 1, 0)


def look_at(net: UNet, pixels: NDArray) -> Look:
    """At the whole image, and again at the chest alone if that is small in it, as a child's is."""
    box = content_box(pixels)
    look = Look(net, frame(pixels, net.config.size, box))
    closer = _closer_box(look, box, net.config.stride)
    return Look(net, frame(pixels, net.config.size, closer)) if closer else look


def _closer_box(look: Look, box: Box, stride: int) -> Box | None:
    flat = look.heat.reshape(len(look.heat), -1)
    cells = np.stack(np.unravel_index(flat.argmax(axis=1), look.heat.shape[1:])[::-1], axis=1)
    points = (cells[flat.max(axis=1) > _SURE_HEAT] + 0.5) * stride - 0.5
    if 2 * len(points) < len(flat) or not 0 < np.ptp(points, axis=0).mean() < _SMALL_CAGE * len(look.frame.pixels):
        return None
    points = look.frame.to_image(points)
    middle, reach = (points.min(axis=0) + points.max(axis=0)) / 2, np.ptp(points, axis=0).mean() / _CLOSER_CAGE / 2
    middle[1] += 0.15 * reach
    left, top = np.maximum(np.floor(middle - reach), box[:2]).astype(int)
    right, bottom = np.minimum(np.ceil(middle + reach), box[2:]).astype(int)
    return (left, top, right, bottom) if left < right and top < bottom else None
