"""A result as CSV."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from riblabel import curves
from riblabel.io.csv_tables import Cell, write_table
from riblabel.revision import anchor_of
from riblabel.ribs import Rib, RibSet
from riblabel.tables.terminology import label_values


def write_points(ribs: RibSet, path: Path) -> None:
    """One row for each point of each centerline."""
    axes = ["along_mm", "l", "p", "s"] if ribs.modality == "CT" else ["along_px", "column", "row"]
    rows: Iterator[list[Cell]] = (
        [rib.label, index, *values]
        for rib in ribs
        for index, values in enumerate(np.c_[curves.arc_lengths(rib.points), rib.points].round(3).tolist())
    )
    write_table(path, ["label", "point", *axes], rows)


def write_measurements(ribs: RibSet, path: Path) -> None:
    """One row for each rib."""
    values = label_values(ribs)
    rows: list[dict[str, Cell]] = [
        {
            "label": rib.label,
            "side": rib.side,
            "number": rib.number,
            "confidence": round(float(rib.confidence), 3),
            "doubtful": bool(rib.doubtful),
            "counted_from": anchor_of(ribs, rib.side),
            **(_in_ct(rib, values[rib.label]) if ribs.modality == "CT" else _in_radiograph(rib)),
            "cut": bool(rib.cut),
            "edited": bool(rib.edited),
            "reviewed": bool(rib.reviewed),
            "notes": " ".join(rib.notes),
        }
        for rib in ribs
    ]
    write_table(path, list(rows[0]), (list(row.values()) for row in rows))


def _in_ct(rib: Rib, label_value: int) -> dict[str, Cell]:
    start, end = rib.points[[0, -1]].round(3).tolist()
    return {
        "length_mm": round(rib.length, 1),
        "chord_mm": round(float(np.linalg.norm(rib.points[-1] - rib.points[0])), 1),
        "bridged_mm": round(float(sum(to - since for since, to in rib.bridged)), 1),
        **dict(zip(("start_l", "start_p", "start_s", "end_l", "end_p", "end_s"), start + end, strict=True)),
        "label_value": label_value,
        "head_in_view": bool(rib.head_in_view),
    }


def _in_radiograph(rib: Rib) -> dict[str, Cell]:
    column, row = (None, None) if rib.keypoint is None else np.round(rib.keypoint, 3).tolist()
    return {
        "length_px": round(rib.length, 1),
        "keypoint_column": column,
        "keypoint_row": row,
        "inferred": bool(rib.inferred),
    }
