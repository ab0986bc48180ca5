"""Other chests made from one CT: each coronal slab is stretched and shifted along the body's axis."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from training.cxr.slabs import RIB_SETS, Slabs, set_of

_WAVES = 3
_APEX_MM = 90.0
_FIRST_SPACE_MM = 10.0

type Wave = tuple[float, ...]
"""An amplitude, radians a millimetre in height and in depth, and a phase."""


@dataclass(frozen=True)
class Build:
    """Heights grow downwards and depths backwards, in millimetres from the middle of the slabs."""

    top: tuple[float, float] = (0, 0)
    """The height and the depth of the highest rib head."""
    apex_tilt: float = 0.0
    """Positive lowers the front of the upper ribs, as a stooped back does."""
    apex_stretch: float = 0.0
    first_gap: float = 0.0
    """Millimetres added between the first rib and the second, which overlap in most people and not in all."""
    first_space: tuple[float, float, float] = (0, 0, 0)
    """A height and a depth between those two ribs, and how far they fall for each millimetre forwards."""
    waves: tuple[Wave, ...] = ()
    slips: tuple[tuple[Wave, ...], ...] = ((),) * RIB_SETS
    """More waves for each set of ribs alone. A rib's place then cannot be told from its neighbours' or the lung's."""
    fading: tuple[tuple[Wave, ...], ...] = ((),) * RIB_SETS
    """The logarithm of each set's density, so that one rib may be faint between two clear ones."""
    lung_stretch: float = 1.0
    """Lengthens the lungs against the ribs, so that the diaphragm's level says nothing of a rib's number."""
    lung_lift: float = 0.0
    """Millimetres by which the lungs' apices rise against the ribs."""
    continued: bool = True
    """Beyond the scan's ends its last slices go on; otherwise there is air."""

    @classmethod
    def random(cls, slabs: Slabs, random: np.random.Generator) -> Build:
        _, height, depth = min((line[0] for line in slabs.lines.values()), key=lambda head: head[1])
        unevenness = random.uniform(0, 1.5)

        def waves(amplitude: float, millimetres: float) -> tuple[Wave, ...]:
            limits = np.array([2 * amplitude, 1.65 / millimetres, np.inf, np.inf])
            drawn = random.normal(0, (amplitude, 1 / millimetres, 1 / millimetres, 10), (_WAVES, 4))
            return tuple(map(tuple, drawn.clip(-limits, limits)))

        return cls(
            (height, depth),
            random.uniform(-0.28, 0.32),
            random.uniform(-0.2, 0.25),
            random.uniform(-3, 11) * (random.random() < 0.6),
            first_space(slabs),
            waves(4.0, 55),
            tuple(waves(1.6 * unevenness, 50) for _ in range(RIB_SETS)),
            tuple(waves(0.2 * unevenness, 50) for _ in range(RIB_SETS)),
            random.uniform(0.85, 1.13),
            random.uniform(-6, 9),
            random.random() < 0.65,
        )

    def of_ribs(self, rib_set: int) -> Build:
        """How one set of ribs is moved."""
        return replace(self, waves=self.waves + self.slips[rib_set])

    def density(self, rib_set: int, height: NDArray, depth: NDArray) -> NDArray:
        return np.exp(_sum_of(self.fading[rib_set], height, depth))

    def scanned_height(self, height: NDArray, depth: NDArray) -> NDArray:
        """Where in the scan a point of the new chest comes from."""
        apex = (1 - np.tanh((height - self.top[0]) / _APEX_MM - 0.7)) / 2
        shift = apex * (self.apex_tilt * np.clip(depth - self.top[1], -130, 70) + self.apex_stretch * 1.6 * _APEX_MM)
        shift = shift + _sum_of(self.waves, height, depth)
        level, middle, fall = self.first_space
        above = level + fall * (middle - depth) - (height + shift) - self.first_gap / 2
        return height + shift + self.first_gap * (1 + np.tanh(above / _FIRST_SPACE_MM)) / 2

    def centerline(self, label: str, line: NDArray) -> NDArray:
        """Where a rib's centerline, as in ``Slabs``, lies in the new chest."""
        (across, scanned, depth), ribs = line.T, self.of_ribs(set_of(label))
        height = scanned
        for _ in range(16):
            height = height + scanned - ribs.scanned_height(height, depth)
        return np.column_stack([across, height, depth])


def _sum_of(waves: tuple[Wave, ...], height: NDArray, depth: NDArray) -> NDArray:
    total = np.zeros(np.broadcast_shapes(height.shape, depth.shape))
    for amplitude, down, back, phase in waves:
        total += amplitude * np.sin(down * height + back * depth + phase)
    return total


def first_space(slabs: Slabs) -> tuple[float, float, float]:
    lines = [line[10:90] for label, line in slabs.lines.items() if label[1:] in ("1", "2")]
    if len(lines) < 4:
        return -1e3, 0, 0
    _, height, depth = np.mean([line.mean(axis=0) for line in lines], axis=0)
    _, down, back = np.vstack([line - line.mean(axis=0) for line in lines]).T
    return height, depth, -(down @ back) / (back @ back)


AS_SCANNED = Build()
