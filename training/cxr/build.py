"""Other chests made from one CT: each coronal slab is stretched and shifted along the body's axis."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from training.cxr.slabs import Slabs

_WAVES = 3
_APEX_MM = 90.0


@dataclass(frozen=True)
class Build:
    """Heights grow downwards and depths backwards, in millimetres from the middle of the slabs."""

    top: tuple[float, float] = (0, 0)
    """The height and the depth of the highest rib head."""
    apex_tilt: float = 0.0
    """Positive lowers the front of the upper ribs, as a stooped back does."""
    apex_stretch: float = 0.0
    waves: tuple[tuple[float, ...], ...] = ()
    """Each has an amplitude, radians a millimetre in height and in depth, and a phase."""
    lung_stretch: float = 1.0
    """Lengthens the lungs against the ribs, so that the diaphragm's level says nothing of a rib's number."""
    continued: bool = True
    """Beyond the scan's ends its last slices go on; otherwise there is air."""

    @classmethod
    def random(cls, slabs: Slabs, random: np.random.Generator) -> Build:
        _, height, depth = min((line[0] for line in slabs.lines.values()), key=lambda head: head[1])
        waves = random.normal(0, (4.0, 1 / 55, 1 / 55, 10), (_WAVES, 4)).clip((-8, -0.03, -1, -99), (8, 0.03, 1, 99))
        return cls(
            (height, depth),
            random.uniform(-0.28, 0.22),
            random.uniform(-0.2, 0.25),
            tuple(map(tuple, waves)),
            random.uniform(0.85, 1.13),
            random.random() < 0.65,
        )

    def scanned_height(self, height: NDArray, depth: NDArray) -> NDArray:
        """Where in the scan a point of the new chest comes from."""
        apex = (1 - np.tanh((height - self.top[0]) / _APEX_MM - 0.7)) / 2
        shift = apex * (self.apex_tilt * np.clip(depth - self.top[1], -130, 70) + self.apex_stretch * 1.6 * _APEX_MM)
        for amplitude, down, back, phase in self.waves:
            shift = shift + amplitude * np.sin(down * height + back * depth + phase)
        return height + shift

    def height(self, scanned: NDArray, depth: NDArray) -> NDArray:
        height = scanned
        for _ in range(8):
            height = height + scanned - self.scanned_height(height, depth)
        return height


AS_SCANNED = Build()
