"""Cone-beam projections of a CT, with the exact posterior centerlines."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from riblabel import curves
from riblabel.cxr.landmarks import NUMBERS, keypoint_of, posterior_part
from riblabel.ribs import Rib, RibSet
from training.cxr.build import AS_SCANNED, Build
from training.cxr.slabs import HU_PER_STEP, PIXEL_MM, SLAB_MM, Slabs

FIELD_MM = 480.0
_SPINE_HALF_WIDTH_MM = 19.0
_CHEST_TO_DETECTOR_MM = 130.0
_BEYOND_LATERAL_POINTS = 8


@dataclass(frozen=True)
class Beam:
    """A source off the axis of a detector that lies along the patient's front or back."""

    source_mm: float = 1800.0
    posteroanterior: bool = True
    turn_degrees: float = 0.0
    tilt_degrees: float = 0.0
    """Positive lowers the front of the chest in the image, as leaning forward does."""

    @classmethod
    def random(cls, random: np.random.Generator, spread: float = 1.0) -> Beam:
        standing = random.random() < 0.75
        return cls(
            random.uniform(1500, 2000) if standing else random.uniform(1000, 1500),
            bool(standing),
            random.normal(0, 4.5 * spread),
            random.normal(2 if standing else -2, 7.5 * spread),
        )

    def map_at(self, depth_mm: NDArray) -> tuple[NDArray, NDArray]:
        """The magnification and the shift (x, y) in mm that take each coronal plane to the detector."""
        height = _CHEST_TO_DETECTOR_MM + (depth_mm if self.posteroanterior else -depth_mm)
        gain = self.source_mm / (self.source_mm - height)
        return gain, -(gain * depth_mm)[:, None] * np.tan(np.radians([self.turn_degrees, self.tilt_degrees]))


def attenuation(slabs: Slabs, device: torch.device) -> Tensor:
    """Each slab's layers as millimetres of water, for ``project``."""
    steps = torch.tensor(HU_PER_STEP, device=device)[:, None, None] * (SLAB_MM / 1000)
    return torch.from_numpy(slabs.layers).to(device) * steps


def sharpened(water: Tensor) -> Tensor:
    """With the ribs' edges as steep as in a radiograph; a CT's slices blur them."""
    ribs = water[:, 1]
    usual = ribs[ribs > 0.4].median()
    crisp = ((ribs / usual - 0.4) / 0.5).clamp(0, 1) * usual + 0.3 * ribs
    return torch.stack([water[:, 0], crisp, water[:, 2]], dim=1)


def project(water: Tensor, beam: Beam, size: int, build: Build = AS_SCANNED) -> Tensor:
    """Soft tissue, ribs and other bone, (3, size, size)."""
    count, _, rows, columns = water.shape
    depths = (np.arange(count) - (count - 1) / 2) * SLAB_MM
    gain, shift = beam.map_at(depths)
    detector = (np.arange(size) - (size - 1) / 2) * (FIELD_MM / size)
    x, y = ((detector - shift[:, axis, None]) / gain[:, None] for axis in (0, 1))
    y = build.scanned_height(y, depths[:, None]) / PIXEL_MM + (rows - 1) / 2
    x = x / PIXEL_MM + (columns - 1) / 2
    first, last = (1, rows - 2) if build.continued else (-1, rows)
    lungs, layers = (y + build.lung_lift / PIXEL_MM) / build.lung_stretch, []
    for layer, row in enumerate([lungs.clip(first, last), y, y.clip(first, last)]):
        upright = _rows_at(water[:, layer], row, summed=False).view(count, size, columns)
        layers.append(_rows_at(upright.mT, x, summed=True).T)
    return torch.stack(layers)


def _rows_at(slabs: Tensor, positions: NDArray, *, summed: bool) -> Tensor:
    """Each slab's rows, interpolated at its own positions (slab, n): one below another, or summed over the slabs."""
    count, rows, _ = slabs.shape
    at = torch.from_numpy(positions).to(slabs)[..., None]
    near = at.floor().long() + torch.arange(2, device=slabs.device)
    shares = (1 - (at - near).abs()) * ((near >= 0) & (near < rows))
    near = near.clamp(0, rows - 1) + rows * torch.arange(count, device=slabs.device)[:, None, None]
    near, shares = (part.transpose(0, 1).flatten(1) if summed else part.flatten(0, 1) for part in (near, shares))
    return functional.embedding_bag(near, slabs.flatten(0, 1), mode="sum", per_sample_weights=shares)


def project_ribs(slabs: Slabs, beam: Beam, size: int, build: Build = AS_SCANNED) -> RibSet:
    """The ribs whose posterior part the scan holds whole, in the pixels of ``project``."""
    paired = [number for number in range(1, 13) if {f"L{number}", f"R{number}"} <= slabs.lines.keys()]
    midline = [(slabs.lines[f"L{number}"][0, 0] + slabs.lines[f"R{number}"][0, 0]) / 2 for number in paired]
    ribs = []
    for label, line in slabs.lines.items() if paired else ():
        number, outwards = int(label[1:]), 1 if label[0] == "L" else -1
        lateral = (line[:, 0] - np.interp(number, paired, midline)) * outwards
        line = line[np.argmax(lateral >= _SPINE_HALF_WIDTH_MM) :]
        gain, shift = beam.map_at(line[:, 2])
        plane = np.column_stack([line[:, 0], build.height(line[:, 1], line[:, 2])])
        course = (plane * gain[:, None] + shift) * (size / FIELD_MM) + (size - 1) / 2
        back = posterior_part(course, outwards)
        if 2 <= len(back) <= len(course) - _BEYOND_LATERAL_POINTS:
            keypoint = keypoint_of(back, number) if number in NUMBERS else None
            ribs.append(Rib(label, curves.resample(back), keypoint=keypoint))
    return RibSet("CXR", tuple(ribs))


def expose(layers: Tensor, gains: Tensor, scatter: Tensor | float) -> Tensor:
    """What a logarithmic detector shows, from 0 to 1, of layers (batch, 3, rows, columns) weighted by ``gains``."""
    primary = torch.exp(-0.018 * (layers * gains).sum(dim=1, keepdim=True))
    signal = -torch.log(primary + scatter)
    signal = signal - signal.amin(dim=(2, 3), keepdim=True)
    return signal / signal.amax(dim=(2, 3), keepdim=True).clamp(min=1e-3)
