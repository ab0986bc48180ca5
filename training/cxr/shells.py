"""Ribs drawn along a CT's centerlines as thin shells of cortex around marrow.

A CT blurs the cortex away. In a radiograph it gives each rib two bright edges, which tell overlapping ribs apart.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from riblabel import curves
from training.cxr.build import Build
from training.cxr.projection import FIELD_MM, Beam
from training.cxr.slabs import RIB_SETS, Slabs, set_of

_AROUND = np.linspace(0, 2 * np.pi, 32, endpoint=False)
_ALONG = (0, 0.06, 0.13, 0.3, 0.55, 0.93, 1)
"""Head, neck, tubercle, angle, side and the front end's last two places, in lengths of the rib."""
_HALF_WIDTH_MM = {
    1: (4.5, 4, 4.3, 6, 8, 9.5, 9.5),
    2: (4.5, 4, 4.6, 4.9, 5.9, 6.7, 6.7),
    3: (5.3, 4.6, 4.9, 5.2, 5.6, 6.8, 6.8),
}
_HALF_THICKNESS_MM = (4.5, 4, 4.5, 3.8, 3, 3, 1.5)
_CORTEX_MM = (0.2, 0.75, 1.05, 1.2, 1.0, 0.45, 0.15)
"""The water that attenuates as much as the cortex does beyond soft tissue."""
_DOME_MM = 55.0
"""The chest wall turns from level to upright within this height below the highest rib."""
_DOWN = np.array([[0, 1, 0]])
_PROCESS_POINTS = 28
_LAST_PROCESS = 10


@dataclass(frozen=True)
class _Bone:
    """What one person's ribs share: the first three are factors."""

    width: float
    thickness: float
    cortex: float
    marrow: float
    groove: float
    """How far the lower edge thins to a blade."""
    fading: float
    """Of the cortex at the lower edge."""


def project_shells(slabs: Slabs, beam: Beam, size: int, build: Build, random: np.random.Generator) -> NDArray:
    """Each set of ribs and then the transverse processes, in millimetres of water as ``project`` gives them."""
    lines = {label: curves.resample(build.centerline(label, line)) for label, line in slabs.lines.items()}
    top = min(line[:, 1].min() for line in lines.values())
    bone = _Bone(*np.exp(random.normal(0, (0.12, 0.12, 0.2))), *random.uniform((0.05, 0, 0), (0.25, 0.6, 0.6)))
    shells = [
        (set_of(label), line, _down_the_wall(line, top), _rib_profile(int(label[1:]), len(line), random))
        for label, line in lines.items()
    ] + [(RIB_SETS, line, _DOWN, profile) for line, profile in _transverse_processes(lines, random)]
    layers = np.zeros((RIB_SETS + 1, size, size))
    for layer, line, down, profile in shells:
        points, water_mm3 = _cloud(line, down, profile, bone, random)
        pixel_mm = FIELD_MM / size / beam.map_at(points[:, 2])[0]
        layers[layer] += _splat(beam.pixels_of(points, size), water_mm3 / pixel_mm**2, size)
    return layers


def _down_the_wall(line: NDArray, top: float) -> NDArray:
    """The direction of a rib's width at each point. A rib lies flat against the chest wall."""
    outwards = line - line.mean(axis=0)
    outwards[:, 1] = np.minimum(line[:, 1] - top - _DOME_MM, 0)
    down = curves.unit(np.cross(curves.tangents(line), outwards))
    return down * np.sign(down[:, 1].sum())


def _rib_profile(number: int, count: int, random: np.random.Generator) -> NDArray:
    """The half width, the half thickness and the cortex at each point, shaped (3, point)."""
    usual = np.array([_HALF_WIDTH_MM[min(number, 3)], _HALF_THICKNESS_MM, _CORTEX_MM])
    usual[0] *= np.interp(number, (3, 7, 10, 12), (1, 1.15, 1.1, 0.8))
    varied = usual * np.exp(random.normal(0, [[0.07], [0.07], [0.22]]) + random.normal(0, 0.08, usual.shape))
    return np.array([np.interp(np.linspace(0, 1, count), _ALONG, values) for values in varied])


def _transverse_processes(lines: dict[str, NDArray], random: np.random.Generator) -> Iterator[tuple[NDArray, NDArray]]:
    """A line and a profile behind each rib's neck, and for the last neck vertebra. They can pass for ribs."""
    along = np.linspace(0, 1, _PROCESS_POINTS)
    rise, length = random.uniform((-1, 20), (7, 30))
    profile = np.array([6, 4, 0.75])[:, None] * np.sqrt(np.maximum(1 - along**6, 0.02)) * np.exp(random.normal(0, 0.15))
    for label, line in lines.items():
        number, outwards = int(label[1:]), 1 if label[0] == "L" else -1
        if number <= _LAST_PROCESS and len(line) > _PROCESS_POINTS:
            direction = curves.unit(line[_PROCESS_POINTS] - line[0] + random.normal(0, 2, 3))
            yield line[0] + (0, -rise, 8) + length * along[:, None] * direction, profile
        if number == 1:
            direction = np.array([outwards, random.normal(0.1, 0.15), 0.2])
            yield line[0] + (0, -15 - rise, 0) + 0.8 * length * along[:, None] * direction, profile


def _cloud(
    line: NDArray, down: NDArray, profile: NDArray, bone: _Bone, random: np.random.Generator
) -> tuple[NDArray, NDArray]:
    """Points of the cortex and the marrow about a line with 1 mm steps, and the water that each stands for."""
    half_width, half_thickness, cortex = (profile.T * (bone.width, bone.thickness, bone.cortex)).T[..., None]
    across, through = np.cos(_AROUND), np.sin(_AROUND) * (1 - bone.groove * np.cos(_AROUND))
    outline = (half_width * across)[..., None] * down[:, None]
    outline += (half_thickness * through)[..., None] * np.cross(curves.tangents(line), down)[:, None]
    arc = np.linalg.norm(np.roll(outline, 1, 1) - np.roll(outline, -1, 1), axis=-1) / 2
    skin = arc * cortex * (1 - bone.fading * across.clip(0))
    core = np.broadcast_to(bone.marrow * np.pi * half_width * half_thickness / len(_AROUND), skin.shape)
    points = line[:, None] + np.hstack([outline, outline * np.sqrt(random.random((*skin.shape, 1)))])
    return points.reshape(-1, 3), np.hstack([skin, core]).ravel()


def _splat(pixels: NDArray, amounts: NDArray, size: int) -> NDArray:
    """Each amount shared among the four pixels about its point."""
    x, y = pixels.T.clip(-1, size - 1e-6) + 1
    side = size + 2
    first, right, below = y.astype(int) * side + x.astype(int), x % 1, y % 1
    corners = np.concatenate([first, first + 1, first + side, first + side + 1])
    shares = np.array([1 - below, below])[:, None] * np.array([1 - right, right]) * amounts
    return np.bincount(corners, shares.ravel(), side * side).reshape(side, side)[1:-1, 1:-1]
