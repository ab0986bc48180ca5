"""A training case: a scan on the network's grid with its centerlines."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from riblabel import curves
from riblabel.ct.classes import CERVICAL, RIB_NAMES, TUBE_RADIUS_MM
from riblabel.ct.tubes import tube_voxels
from riblabel.ct.volume import Volume
from riblabel.ribs import RibSet, Side

UNNAMED = RIB_NAMES
"""A rib whose number is not known: it is taught as rib, and as no class in particular."""
IGNORE = 255
HEAD_MM = 12


@dataclass
class Line:
    side: Side
    name: int
    """The rib's number, ``CERVICAL`` or ``UNNAMED``."""
    points: NDArray
    has_head: bool = True

    def outwards(self, points: NDArray) -> NDArray:
        """At points on this rib, the horizontal direction away from the middle of its arc."""
        return curves.unit((points - self.points[[0, -1]].mean(axis=0)) * [1, 1, 0])


@dataclass
class Case:
    hu: Volume
    lines: list[Line]
    doubtful: NDArray = field(default_factory=lambda: np.zeros((0, 4)))
    """Balls (x, y, z, radius in mm) in which unlabelled voxels teach nothing."""

    @classmethod
    def of(cls, hu: Volume, ribs: RibSet) -> Case:
        lines = [
            Line(rib.side, rib.number or (CERVICAL if rib.cervical else UNNAMED), rib.points, rib.head_in_view)
            for rib in ribs
        ]
        return cls(hu, lines, np.array(ribs.details.get("ignore", ()), dtype=float).reshape(-1, 4))

    def copy(self) -> Case:
        hu = Volume(self.hu.array.copy(), self.hu.origin, self.hu.spacing_mm)
        return Case(hu, [replace(line, points=line.points.copy()) for line in self.lines], self.doubtful)

    def some_lines(self, rng: np.random.Generator, count: int | np.integer, longer_than_mm: int = 100) -> list[Line]:
        long = [line for line in self.lines if len(line.points) > longer_than_mm]
        return [long[index] for index in rng.permutation(len(long))[:count]]

    def targets(self) -> NDArray:
        """For each voxel, the name of the rib whose 3 mm tube holds it, 0, or ``IGNORE``."""
        names = np.zeros(self.hu.array.shape, np.uint8)
        for *centre, radius in self.doubtful:
            box = self.hu.box_around(np.array(centre), radius)
            names[box][np.linalg.norm(self.hu.positions(box) - centre, axis=-1) < radius] = IGNORE
        for line in self.lines:
            names[tube_voxels(self.hu, line.points, TUBE_RADIUS_MM)[0]] = line.name
        return names

    def courses(self, cell_voxels: int) -> NDArray:
        """For each coarse cell on a centerline: outward direction (3), is left, is head, and a 1."""
        shape = -(-np.array(self.hu.array.shape) // cell_voxels)
        courses = np.zeros((*shape, 6), np.float32)
        for line in self.lines:
            count = len(line.points)
            is_head = line.has_head & (np.arange(count) < HEAD_MM)
            values = np.c_[curves.tangents(line.points), np.full(count, line.side == "left"), is_head, np.ones(count)]
            cells = ((self.hu.lps_to_index(line.points) + 0.5) // cell_voxels).astype(int)
            inside = ((cells >= 0) & (cells < shape)).all(axis=1)
            courses[tuple(cells[inside].T)] = values[inside]
        return courses
