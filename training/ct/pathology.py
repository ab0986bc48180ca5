"""Changes to the ribs themselves: gaps, fractures, fusions, resections and variants in number."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from riblabel import curves
from riblabel.ct.classes import CERVICAL
from riblabel.ct.tubes import tube_voxels
from riblabel.ct.volume import AIR_HU, Volume
from riblabel.ribs import SIDES
from training.ct.case import Case, Line
from training.ct.scanner import scale_bone

RIB_REACH_MM = 10.0
NECK_REACH_MM = 6.5
NECK_MM = 35
_JOINT_MM = 8
"""So much of a rib touches the vertebra."""


def erase(hu: Volume, points: NDArray, start: int, end: int, tissue_hu: float = 40) -> None:
    """Turn the bone of a stretch of rib, given in mm from the head, to soft tissue."""
    lead = min(start, 3)
    voxels, distance, along = tube_voxels(hu, points[start - lead : end + 3], RIB_REACH_MM)
    along = along + start - lead
    inside = (along >= start) & (along <= end) & (distance <= _reach_mm(along))
    voxels = tuple(axis[inside] for axis in voxels)
    hu.array[voxels] = np.minimum(hu.array[voxels], tissue_hu)


def _reach_mm(along_mm: NDArray) -> NDArray:
    return np.where(along_mm > NECK_MM, RIB_REACH_MM, NECK_REACH_MM)


def cut_gaps(case: Case, rng: np.random.Generator) -> None:
    """Destroyed stretches of up to 25 mm. The label runs on through them."""
    for line in case.some_lines(rng, rng.integers(2, 9)):
        start = int(rng.integers(30, len(line.points) - 50))
        end = start + int(rng.integers(3, 26))
        if rng.random() < 0.7:
            erase(case.hu, line.points, start, end, rng.uniform(-30, 70))
        else:
            mass = tube_voxels(case.hu, line.points[(start + end) // 2 :][:2], rng.uniform(7, 13))[0]
            case.hu.array[mass] = rng.uniform(-20, 70)


def fracture(case: Case, rng: np.random.Generator) -> None:
    """Breaks whose outer fragment is displaced by up to 9 mm."""
    for line in case.some_lines(rng, rng.integers(2, 7)):
        start = int(rng.integers(35, len(line.points) - 45))
        across = curves.unit(np.cross(curves.tangents(line.points)[start], rng.normal(size=3) + np.array([0, 0, 2])))
        shift = across * rng.uniform(2, 9)
        voxels, distance, along = tube_voxels(case.hu, line.points[start : start + 45], 16)
        share = (along > 0) * np.clip(1 - along / 44, 0, 1) * np.clip((16 - distance) / 4, 0, 1)
        sources = case.hu.index_to_lps(np.stack(voxels, axis=1)) - share[:, None] * shift
        case.hu.array[voxels] = case.hu.linear(sources, AIR_HU)
        line.points[start : start + 45] += np.linspace(1, 0, 45)[:, None] * shift
        erase(case.hu, line.points, start - 1, start + int(rng.integers(1, 4)), 90)


def thicken(case: Case, rng: np.random.Generator) -> None:
    """Callus, or a lesion that swells the rib and makes it dense or hollow."""
    for line in case.some_lines(rng, rng.integers(1, 5)):
        start, radius = int(rng.integers(35, len(line.points) - 50)), rng.uniform(6, 11)
        voxels, distance, _ = tube_voxels(case.hu, line.points[start : start + rng.integers(3, 45)], radius)
        core, shell = rng.choice([50, 200, 450, 900]), rng.uniform(200, 700)
        case.hu.array[voxels] = np.where(distance > radius - 2, shell, core) + rng.normal(0, 50, len(distance))


def fade_ends(case: Case, rng: np.random.Generator) -> None:
    """A rib's front end has the thinnest cortex, and in the old it can be hardly denser than muscle."""
    faintest = rng.uniform(0.2, 0.7)
    for line in case.some_lines(rng, rng.integers(4, 20), longer_than_mm=50):
        end = line.points[-rng.integers(25, 110) :]
        voxels, _, along = tube_voxels(case.hu, end, RIB_REACH_MM)
        case.hu.array[voxels] = scale_bone(case.hu.array[voxels], np.interp(along, [0, len(end) / 2], [1, faintest]))


def fuse(case: Case, rng: np.random.Generator) -> None:
    """A bridge of bone between two neighbours, as after a thoracotomy or from birth. Each keeps its own line."""
    for upper in case.some_lines(rng, rng.integers(1, 3)):
        stretch = upper.points[rng.integers(25, len(upper.points) - 45) :][: rng.integers(6, 45) : 4]
        for lower in case.lines:
            if lower.side == upper.side and lower.name == upper.name + 1:
                across = lower.points[np.linalg.norm(lower.points - stretch[:, None], axis=2).argmin(axis=1)]
                radius, bone = rng.uniform(2.5, 4.5), rng.uniform(200, 550)
                for ends in np.stack([stretch, across], axis=1)[np.linalg.norm(across - stretch, axis=1) < 35]:
                    voxels = tube_voxels(case.hu, ends, radius)[0]
                    case.hu.array[voxels] = np.maximum(case.hu.array[voxels], bone)


def resect(case: Case, rng: np.random.Generator) -> None:
    """One rib is gone, whole or from some point outwards."""
    for line in case.some_lines(rng, 1):
        shorten(case, line, 0 if rng.random() < 0.6 else int(rng.integers(30, len(line.points) - 40)))


def reduce_twelfth(case: Case, rng: np.random.Generator) -> None:
    """Twelfth ribs become stumps or are absent, mostly on both sides alike."""
    keep = 0 if rng.random() < 0.25 else int(rng.uniform(4.1, 7.5) ** 2)
    tissue_hu, thin = rng.uniform(-50, 60), rng.random() < 0.8
    for line in [line for line in case.lines if line.name == 12]:
        if rng.random() < 0.9:
            shorten(case, line, int(keep * rng.uniform(0.9, 1.35)), tissue_hu)
            if thin:
                taper(case.hu, line, rng, tissue_hu)


def taper(hu: Volume, line: Line, rng: np.random.Generator, tissue_hu: float = 40) -> None:
    """A true stump is no sawn-off rib: it is thin, pointed, and often runs more level."""
    if len(line.points) > _JOINT_MM + 5:
        along, neck, tip = np.arange(len(line.points)), rng.uniform(0.55, 1), rng.uniform(0.4, 0.8)
        widths = np.interp(along, [0, _JOINT_MM, len(along) - 5, len(along) - 1], [1, neck, tip, 0.6 * tip])
        slant = np.outer(along, rng.normal((0, 0, 0.1), (0, 0.15, 0.15)))
        _narrow(hu, line, widths, line.points + slant, tissue_hu)


def make_slender(case: Case, rng: np.random.Generator) -> None:
    """Ribs that are thin all along, or thin out towards the front."""
    shaft, tip = rng.uniform(0.65, 1), rng.uniform(0.5, 0.9)
    for line in case.some_lines(rng, rng.integers(2, 10), longer_than_mm=60):
        widths = np.interp(np.linspace(0, 1, len(line.points)), [0, 0.2, 0.7, 1], [1, shaft, shaft, tip])
        _narrow(case.hu, line, widths, line.points, rng.uniform(0, 60))


def add_extra_ribs(case: Case, rng: np.random.Generator) -> None:
    """A cervical or a thirteenth rib, drawn one vertebra beyond the last rib and shaped like it."""
    last, inner, name = (1, 2, CERVICAL) if rng.random() < 0.55 else (12, 11, 13)
    for side in SIDES:
        lines = {line.name: line.points for line in case.lines if line.side == side}
        if last in lines and inner in lines and name not in lines and rng.random() < 0.8:
            step = lines[last][0] - lines[inner][0]
            points = lines[last][: rng.integers(30, 65)] + step
            if np.linalg.norm(step) < 40 and case.hu.nearest(points, AIR_HU).min() > -500:
                voxels, distance, _ = tube_voxels(case.hu, points, rng.uniform(3.2, 4.4))
                bone = np.where(distance > 2, rng.uniform(300, 600), rng.uniform(180, 350))
                case.hu.array[voxels] = np.maximum(case.hu.array[voxels], bone)
                case.lines.append(Line(side, name, points))


def _narrow(hu: Volume, line: Line, widths: NDArray, course: NDArray, tissue_hu: float) -> None:
    """Put the rib's own bone along a new course, at these shares of its width. Thin bone looks less dense too."""
    voxels, distance, along = tube_voxels(hu, course, RIB_REACH_MM)
    at = np.searchsorted(curves.arc_lengths(course), along).clip(max=len(course) - 1)
    sources = line.points[at] + (hu.index_to_lps(np.stack(voxels, axis=1)) - course[at]) / widths[at, None]
    bone = scale_bone(hu.linear(sources, AIR_HU), np.sqrt(widths[at]))
    inside = distance / widths[at] < _reach_mm(at)
    erase(hu, line.points, _JOINT_MM, len(line.points), tissue_hu)
    hu.array[voxels] = np.maximum(hu.array[voxels], np.where(inside & (bone > tissue_hu), bone, AIR_HU))
    line.points = curves.resample(course)


def shorten(case: Case, line: Line, keep: int, tissue_hu: float = 40) -> None:
    if keep < len(line.points) - 4:
        erase(case.hu, line.points, keep, len(line.points), tissue_hu)
        line.points = line.points[:keep]
        case.lines = [other for other in case.lines if len(other.points)]
