"""A result as VTK polydata, in the legacy text format that every VTK-based program reads."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from riblabel.grid import PIXEL_GRID, index_to_lps
from riblabel.io.atomic import replacing
from riblabel.ribs import RibSet
from riblabel.tables.terminology import label_values


def write_polydata(ribs: RibSet, path: Path) -> None:
    """One line for each rib, with its label, label-map value and confidence as cell data."""
    points = np.vstack([rib.points for rib in ribs])
    if ribs.modality == "CXR":
        points = index_to_lps(ribs.geometry or PIXEL_GRID, points)
    ends = np.cumsum([0, *(len(rib.points) for rib in ribs)]).tolist()
    lines = [
        "# vtk DataFile Version 4.2",
        "RibLabeling centerlines SPACE=LPS",  # Slicer reads the coordinate system from this line
        "ASCII",
        "DATASET POLYDATA",
        f"POINTS {len(points)} float",
        *(f"{x:.3f} {y:.3f} {z:.3f}" for x, y, z in points.tolist()),
        f"LINES {len(ribs)} {len(ribs) + len(points)}",
        *(" ".join(map(str, [len(rib.points), *range(ends[i], ends[i + 1])])) for i, rib in enumerate(ribs)),
        f"CELL_DATA {len(ribs)}",
        "SCALARS label_value int",
        "LOOKUP_TABLE default",
        *map(str, label_values(ribs).values()),
        "FIELD FieldData 2",
        f"confidence 1 {len(ribs)} float",
        *(f"{rib.confidence:.3f}" for rib in ribs),
        f"label 1 {len(ribs)} string",
        *ribs.labels,
    ]
    with replacing(path) as draft:
        draft.write_text("\n".join(lines) + "\n", encoding="ascii", newline="\n")
