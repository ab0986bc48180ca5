"""Points to locate, from CSV."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from riblabel.errors import InputError
from riblabel.io.csv_tables import Table, parse_number, read_table

RAS_TO_LPS = np.array([-1, -1, 1])
_AXES = ("xyz", "lps", "ras")


@dataclass(frozen=True)
class PointList:
    """The file's own cells, with coordinates as numbers, and each row's point in LPS."""

    header: list[str]
    rows: list[list[str | float]]
    points: NDArray


def read_points(path: Path, *, ras: bool = False) -> PointList:
    """Columns ``x``, ``y`` and ``z`` are LPS unless ``ras``; ``l, p, s`` and ``r, a, s`` speak for themselves."""
    table = read_table(path, lambda names: any(set(axes) <= set(names) for axes in _AXES), bare_columns=3)
    if not table.header:
        if any(len(cells) != 3 or not any(map(str.isdigit, cells[0])) for cells in table.rows.values()):
            raise InputError(f"{path} has no columns named x, y and z; add a header line with those names.")
        table = Table(list("xyz"), table.rows)
    if not table.rows:
        raise InputError(f"{path} holds no points; give one point a line.")
    axes = next(axes for axes in _AXES if set(axes) <= set(table.names))
    if any(table.names.count(axis) > 1 for axis in axes):
        raise InputError(f"{path} names a coordinate's column twice; keep one column for each of {', '.join(axes)}.")
    if ras and axes == "lps":
        raise InputError(f"The columns of {path} say that it is LPS; leave out --ras.")
    columns = [table.names.index(axis) for axis in axes]
    marks = {mark for cells in table.rows.values() for column in columns for mark in ".," if mark in cells[column]}
    if len(marks) > 1:
        raise InputError(f"The numbers in {path} hold both points and commas; use one decimal mark and no other.")
    rows = [
        [parse_number(cell, f"Line {line} of {path}") if i in columns else cell for i, cell in enumerate(cells)]
        for line, cells in table.rows.items()
    ]
    points = np.array([[row[column] for column in columns] for row in rows], dtype=float)
    return PointList(table.header, rows, points * RAS_TO_LPS if ras or axes == "ras" else points)
