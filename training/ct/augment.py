"""A new random variant of a case."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from riblabel.ct.bone import runs
from riblabel.ct.volume import AIR_HU, Volume
from training.ct import clutter, lungs, pathology, scanner
from training.ct.case import Case
from training.ct.warp import random_warp, warped

# In this order: what changes a rib comes before what is laid over it.
CHANGES: dict[str, Callable[[Case, np.random.Generator], None]] = {
    "twelfth": pathology.reduce_twelfth,
    "slender": pathology.make_slender,
    "extra_ribs": pathology.add_extra_ribs,
    "resection": pathology.resect,
    "fractures": pathology.fracture,
    "gaps": pathology.cut_gaps,
    "swellings": pathology.thicken,
    "faint_ends": pathology.fade_ends,
    "fusions": pathology.fuse,
    "plaques": lungs.add_plaques,
    "airless_lung": lungs.fill_lung,
    "crescents": lungs.add_crescents,
    "emphysema": lungs.add_emphysema,
    "contrast": clutter.add_contrast,
    "wires": clutter.add_wires,
    "metal": clutter.add_metal,
    "plates": clutter.add_plates,
    "arms": clutter.add_arms,
    "table": clutter.add_table,
}
OTHER_CHANCES = (
    "mirror", "deform", "scoliosis", "child", "short_field", "narrow_field", "bone_gain", "thick_slices",
    "kernel", "noise", "whole_body", "cut_by_last_ribs",
)  # fmt: skip
CONTEXT_MM = np.array([50, 45, 110])


@dataclass(frozen=True)
class Augmentation:
    """The ``[augmentation]`` table of a recipe."""

    rotation_degrees: float = 15.0
    scale: tuple[float, float] = (0.85, 1.15)
    chances: dict[str, float] = field(default_factory=dict)
    """For each kind of change, the share of variants that get it."""

    def __post_init__(self) -> None:
        if unknown := self.chances.keys() - {*CHANGES, *OTHER_CHANCES}:
            raise ValueError(f"unknown augmentation {', '.join(sorted(unknown))}")


def augment(case: Case, settings: Augmentation, rng: np.random.Generator) -> Case:
    def drawn(change: str) -> bool:
        return rng.random() < settings.chances.get(change, 0)

    case = case.copy()
    for name, change in CHANGES.items():
        if drawn(name):
            change(case, rng)

    scale = rng.uniform(0.5, 0.8) if drawn("child") else rng.uniform(*settings.scale)
    warp = random_warp(
        case, rng, settings.rotation_degrees, scale, drawn("mirror"), drawn("deform"), drawn("scoliosis")
    )
    half = np.array(case.hu.array.shape[::-1]) * case.hu.spacing_mm * scale / 2
    low, high = -half, half
    if case.lines and not drawn("whole_body"):
        points = warp.to_new(np.vstack([line.points[::10] for line in case.lines]))
        low, high = np.maximum(low, points.min(0) - CONTEXT_MM), np.minimum(high, points.max(0) + CONTEXT_MM)
    if drawn("short_field"):
        low[2], high[2] = _shorter(low[2], high[2], rng)
    elif drawn("cut_by_last_ribs") and (heads := [line.points[0] for line in case.lines if line.name == 11]):
        # Chest scans end here, where an eleventh rib is hardest to tell from a twelfth.
        low[2] = np.clip(warp.to_new(heads[0])[2] + rng.uniform(-65, 15) * scale, low[2], high[2] - 60)
    case = warped(case, warp, high - low, (low + high) / 2)

    hu = case.hu.array.astype(np.float32)
    if drawn("bone_gain"):
        hu = scanner.scale_bone(hu, rng.uniform(0.3, 1.5))
    if drawn("kernel"):
        hu = scanner.sharpen(hu, rng.uniform(-0.5, 1.6))
    if drawn("noise"):
        hu = scanner.add_noise(hu, 4 + rng.exponential(26), rng) + np.float32(rng.normal(0, 10))
    if drawn("thick_slices"):
        hu = scanner.thick_slices(hu, scale * rng.uniform(2.5, 7.5) / case.hu.spacing_mm, rng.random())
    case.hu = Volume(hu.clip(AIR_HU - 24, 3071).astype(np.int16), case.hu.origin, case.hu.spacing_mm)
    if drawn("narrow_field"):
        radius = scale * rng.uniform(85, 165)
        centre = (low + high) / 2 + rng.normal(0, 15, 3)
        scanner.narrow_field(case.hu, centre, radius)
        _drop_unseen(case, centre, radius)
    return case


def _shorter(low: float, high: float, rng: np.random.Generator) -> tuple[float, float]:
    """The upper part, the lower part, or a slab."""
    height = rng.uniform(0.3, 0.85) * (high - low)
    start = low + (high - low - height) * rng.choice([0, 1, rng.random()])
    return start, start + height


def _drop_unseen(case: Case, centre: NDArray, radius_mm: float) -> None:
    """Split each line into its stretches within the reconstruction circle."""
    pieces = []
    for line in case.lines:
        inside = np.linalg.norm(line.points[:, :2] - centre[:2], axis=1) < radius_mm
        for start, end in runs(inside):
            if end - start > 2:
                pieces.append(replace(line, points=line.points[start:end], has_head=line.has_head and start == 0))
    case.lines = pieces
