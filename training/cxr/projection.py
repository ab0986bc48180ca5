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
from training.cxr.slabs import HU_PER_STEP, PIXEL_MM, RIB_SETS, SLAB_MM, Slabs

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
    def random(cls, random: np.random.Generator, spread: float = 1.0, lean_degrees: float = 0.0) -> Beam:
        standing = random.random() < 0.75
        return cls(
            random.uniform(1500, 2000) if standing else random.uniform(1000, 1500),
            bool(standing),
            random.normal(0, 4.5 * spread),
            random.normal(2 + lean_degrees if standing else -2, 7.5 * spread),
        )

    def map_at(self, depth_mm: NDArray) -> tuple[NDArray, NDArray]:
        """The magnification and the shift (x, y) in mm that take each coronal plane to the detector."""
        height = _CHEST_TO_DETECTOR_MM + (depth_mm if self.posteroanterior else -depth_mm)
        gain = self.source_mm / (self.source_mm - height)
        return gain, -(gain * depth_mm)[:, None] * np.tan(np.radians([self.turn_degrees, self.tilt_degrees]))

    def pixels_of(self, points_mm: NDArray, size: int) -> NDArray:
        """Where points (column, row, slab) fall in a projection of this size."""
        gain, shift = self.map_at(points_mm[:, 2])
        return (points_mm[:, :2] * gain[:, None] + shift) * (size / FIELD_MM) + (size - 1) / 2


def attenuation(slabs: Slabs) -> Tensor:
    """Soft tissue, each set of ribs and other bone as millimetres of water, indexed (layer, slab, row, column)."""
    layers = np.stack([slabs.layers[:, 0], *slabs.rib_sets, slabs.layers[:, 2]])
    steps = np.repeat(HU_PER_STEP, (1, RIB_SETS, 1))[:, None, None, None] * (SLAB_MM / 1000)
    return torch.from_numpy(layers).contiguous() * torch.from_numpy(steps).float()


def sharpened(water: Tensor) -> Tensor:
    """With the ribs' edges as steep as in a radiograph; a CT's slices blur them."""
    ribs = water[1:-1]
    usual = ribs[ribs > 0.4].median()
    crisp = ((ribs / usual - 0.4) / 0.5).clamp(0, 1) * usual + 0.3 * ribs
    return torch.cat([water[:1], crisp, water[-1:]])


def project(water: Tensor, beam: Beam, size: int, build: Build = AS_SCANNED) -> Tensor:
    """The layers of ``attenuation`` on the detector, (layer, size, size)."""
    _, count, rows, columns = water.shape
    depths = (np.arange(count)[:, None] - (count - 1) / 2) * SLAB_MM
    gain, shift = beam.map_at(depths[:, 0])
    detector = (np.arange(size) - (size - 1) / 2) * (FIELD_MM / size)
    x, y = ((detector - shift[:, axis, None]) / gain[:, None] for axis in (0, 1))
    x = x[:, None] / PIXEL_MM + (columns - 1) / 2
    builds = [build, *map(build.of_ribs, range(RIB_SETS))]
    body, ribs = np.split(np.stack([one.scanned_height(y, depths) for one in builds]) / PIXEL_MM + (rows - 1) / 2, [1])
    lungs = (body + build.lung_lift / PIXEL_MM) / build.lung_stretch
    density = np.stack([build.density(rib_set, y, depths) for rib_set in range(RIB_SETS)])
    ends = (1, rows - 2) if build.continued else (-1, rows)
    heights, weights = np.vstack([lungs.clip(*ends), ribs, body.clip(*ends)]), (1.0, *density, 1.0)
    layers = zip(water[:, None], heights[:, None], weights, strict=True)
    return torch.stack([_summed_rows(_summed_rows(*layer).mT[:, None], x)[0].T for layer in layers])


def tissues(layers: Tensor) -> Tensor:
    """Soft tissue, all ribs and other bone, of projected layers (..., layer, rows, columns)."""
    flesh, ribs, bone = layers.split([1, RIB_SETS, 1], dim=-3)
    return torch.cat([flesh, ribs.sum(dim=-3, keepdim=True), bone], dim=-3)


def _summed_rows(images: Tensor, positions: NDArray, weights: NDArray | float = 1.0) -> Tensor:
    """Images (term, group, row, column), interpolated at their own rows (term, group, n) and summed over the terms."""
    terms, groups, rows, columns = images.shape
    at = torch.from_numpy(positions).to(images)[..., None]
    near = at.floor().long() + torch.arange(2)
    shares = (1 - (at - near).abs()) * ((near >= 0) & (near < rows)) * torch.as_tensor(weights).to(at)[..., None]
    near = near.clamp(0, rows - 1) + rows * torch.arange(terms * groups).view(terms, -1, 1, 1)
    near, shares = (part.permute(1, 2, 0, 3).reshape(-1, 2 * terms) for part in (near, shares))
    summed = functional.embedding_bag(near, images.flatten(0, 2), mode="sum", per_sample_weights=shares)
    return summed.view(groups, -1, columns)


def project_ribs(slabs: Slabs, beam: Beam, size: int, build: Build = AS_SCANNED) -> RibSet:
    """The ribs whose posterior part the scan holds whole, in the pixels of ``project``."""
    paired = [number for number in range(1, 13) if {f"L{number}", f"R{number}"} <= slabs.lines.keys()]
    midline = [(slabs.lines[f"L{number}"][0, 0] + slabs.lines[f"R{number}"][0, 0]) / 2 for number in paired]
    ribs = []
    for label, line in slabs.lines.items() if paired else ():
        number, outwards = int(label[1:]), 1 if label[0] == "L" else -1
        lateral = (line[:, 0] - np.interp(number, paired, midline)) * outwards
        course = beam.pixels_of(build.centerline(label, line[np.argmax(lateral >= _SPINE_HALF_WIDTH_MM) :]), size)
        back = posterior_part(course, outwards)
        if 2 <= len(back) <= len(course) - _BEYOND_LATERAL_POINTS:
            keypoint = keypoint_of(back, number) if number in NUMBERS else None
            ribs.append(Rib(label, curves.resample(back), keypoint=keypoint))
    return RibSet("CXR", tuple(ribs))


def expose(layers: Tensor, gains: Tensor, scatter: Tensor | float) -> Tensor:
    """What a logarithmic detector shows, from 0 to 1, of a batch of ``tissues`` weighted by ``gains``."""
    primary = torch.exp(-0.018 * (layers * gains).sum(dim=1, keepdim=True))
    signal = -torch.log(primary + scatter)
    signal = signal - signal.amin(dim=(2, 3), keepdim=True)
    return signal / signal.amax(dim=(2, 3), keepdim=True).clamp(min=1e-3)
