"""A schematic frontal chest: lungs, heart, spine, clavicles and eleven pairs of ribs."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from scipy import ndimage, special

from riblabel import curves
from riblabel.cxr.landmarks import NUMBERS, keypoint_of, posterior_part
from riblabel.ribs import SIDES, Rib, numbered_label

SIZE_MM = 400
_HALF_WIDTHS_MM = (62, 92, 111, 123, 131, 137, 141, 144, 146, 145, 138)
_HEAD_DEPTHS_MM = (0, 17, 36, 57, 80, 104, 129, 155, 182, 210, 239)
_SPINE_HALF_WIDTH_MM = 20


def draw_chest(seed: int) -> tuple[NDArray, list[Rib]]:
    """Pixels of 1 mm from 0 to 1, and every posterior rib; ribs 2 to 9 have key points."""
    random = np.random.default_rng(seed)
    scale = random.uniform(0.93, 1.07, 2)
    origin = np.array([SIZE_MM / 2, 55]) + random.uniform(-8, 8, 2)
    droop = random.uniform(0.85, 1.15)
    x, y = (np.arange(SIZE_MM) - origin[:, None]) / scale[:, None]
    pixels = _soft_tissue(x[None], y[:, None])
    ribs = []
    for side, outwards in zip(SIDES, (1, -1), strict=True):
        to_image = scale * (outwards, 1)
        clavicle = np.array([[18, 58], [55, 46], [100, 30], [150, 20]])
        pixels += 0.09 * _band(clavicle * to_image + origin, 13)
        for number in range(1, len(_HALF_WIDTHS_MM) + 1):
            line = _rib_course(number, droop) * to_image + origin
            back = posterior_part(line, outwards)
            pixels += 0.11 * _band(back, min(7 + number, 12)) + 0.04 * _band(line[len(back) - 1 :], 11)
            keypoint = keypoint_of(back, number) if number in NUMBERS else None
            ribs.append(Rib(numbered_label(side, number), curves.resample(back), keypoint=keypoint))
    pixels = ndimage.gaussian_filter(pixels, 1.0) + random.normal(0, 0.004, pixels.shape)
    return np.clip(pixels, 0, 1).astype(np.float32), ribs


def _rib_course(number: int, droop: float) -> NDArray:
    """Millimetres outwards from the spine and down from the first rib's head."""
    half_width = _HALF_WIDTHS_MM[number - 1]
    angle = np.linspace(0, 2.5, 120)
    outwards = _SPINE_HALF_WIDTH_MM + (half_width - _SPINE_HALF_WIDTH_MM) * np.sin(angle)
    down = droop * (26 + 2.6 * number) * (1 - np.cos(angle)) * 1.3 - (17 - number) * np.sin(angle)
    return np.stack([outwards, _HEAD_DEPTHS_MM[number - 1] + down], axis=1)


def _band(line: NDArray, width: int) -> NDArray:
    canvas = Image.new("L", (SIZE_MM, SIZE_MM))
    ImageDraw.Draw(canvas).line(np.rint(line).ravel().tolist(), fill=1, width=width, joint="curve")
    return np.asarray(canvas)


def _soft_tissue(x: NDArray, y: NDArray) -> NDArray:
    def inside(depth_mm: NDArray, edge_mm: float = 2.0) -> NDArray:
        return special.expit(depth_mm / edge_mm)

    across = np.abs(x)
    body = inside(np.interp(y, [-25, 0, 25, 90, 140], [55, 90, 200, 200, 172]) - across, 5)
    wall = np.interp(y, [2, 8, 25, 50, 90, 150, 240], [0, 50, 74, 100, 122, 135, 142])
    dome = 228 + 10 * (x > 0) + ((across - 70) / 12) ** 2
    heart = inside(55 * (1 - np.hypot((x - 22) / 68, (y - 195) / 58)))
    lungs = inside(wall - across) * inside(across - 24) * inside(dome - y) * (1 - 0.8 * heart)
    spine = inside(_SPINE_HALF_WIDTH_MM - across) * (0.1 + 0.03 * inside(np.cos(y / 3.9) + 0.7, 0.1))
    return 0.04 + body * np.interp(y, [0, 260], [0.45, 0.68]) * (1 - 0.72 * lungs) + spine
