"""A training case: a scan on the network's grid with its centerlines."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from riblabel.ct.classes import CERVICAL, RIB_NAMES, TUBE_RADIUS_MM
from riblabel.ct.tubes import tube_voxels
from riblabel.ct.volume import Volume
from riblabel.ribs import RibSet, Side

UNNAMED = RIB_NAMES
"""A rib whose number is not known: it is taught as rib, and as no class in particular."""
IGNORE = 255


@dataclass
class Line:
    side: Side
    name: int
    """The rib's number, ``CERVICAL`` or ``UNNAMED``."""
    points: NDArray


@dataclass
class Case:
    hu: Volume
    lines: list[Line]
    doubtful: NDArray = field(default_factory=lambda: np.zeros((0, 4)))
    """Balls (x, y, z, radius in mm) in which unlabelled voxels teach nothing."""

    @classmethod
    def of(cls, hu: Volume, ribs: RibSet) -> Case:
        lines = [Line(rib.side, rib.number or (CERVICAL if rib.cervical else UNNAMED), rib.points) for rib in ribs]
        return cls(hu, lines, np.array(ribs.details.get("ignore", ()), dtype=float).reshape(-1, 4))

    def copy(self) -> Case:
        hu = Volume(self.hu.array.copy(), self.hu.origin, self.hu.spacing_mm)
        return Case(hu, [Line(line.side, line.name, line.points.copy()) for line in self.lines], self.doubtful)

    def targets(self) -> NDArray:
        """For each voxel, the name of the rib whose 3 mm tube holds it, 0, or ``IGNORE``."""
        names = np.zeros(self.hu.array.shape, np.uint8)
        for *centre, radius in self.doubtful:
            box = self.hu.box_around(np.array(centre), radius)
            names[box][np.linalg.norm(self.hu.positions(box) - centre, axis=-1) < radius] = IGNORE
        for line in self.lines:
            names[tube_voxels(self.hu, line.points, TUBE_RADIUS_MM)[0]] = line.name
        return names
