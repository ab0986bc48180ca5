"""Slicer's ``.mrk.json``: one named curve a rib."""

from __future__ import annotations

import json
import os
import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from riblabel.control_points import from_control_points, to_control_points
from riblabel.errors import InputError
from riblabel.grid import PIXEL_GRID, index_to_lps, lps_to_index
from riblabel.io import ribs_json
from riblabel.io.atomic import replacing
from riblabel.io.refusals import reading
from riblabel.io.stored_json import read_json
from riblabel.ribs import Geometry, Rib, RibSet
from riblabel.tables.colours import rib_colour

SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/Resources/Schema/"
    "markups-schema-v1.0.3.json#"
)
KEY_POINTS = "Key points"
_NAME = re.compile(r"([LR](?:1[0-3]|[1-9]|c|\?[a-z]+))(?:[-_ .].*)?", re.IGNORECASE)
_CLEARLY_MM = 20
_TO_LPS = {"LPS": (1, 1, 1), "RAS": (-1, -1, 1)}
_WITHOUT_RECORD = "Imported from plain markups, which hold no confidence and do not say what was in view."


def save(ribs: RibSet, path: str | os.PathLike[str]) -> None:
    """Write the ribs as editable curves, whole or not at all."""
    markups = []
    for rib in ribs:
        line = rib.points if ribs.modality == "CT" else index_to_lps(ribs.geometry or PIXEL_GRID, rib.points)
        controls = {f"{rib.label}-{i}": point for i, point in enumerate(to_control_points(line), 1)}
        markups.append(_markup("Curve", rib.label, controls, rib_colour(rib.label)))
    keypoints = {
        rib.label: index_to_lps(ribs.geometry or PIXEL_GRID, rib.keypoint) for rib in ribs if rib.keypoint is not None
    }
    if keypoints:
        markups.append(_markup("Fiducial", KEY_POINTS, keypoints, (255, 255, 255)))
    # Slicer skips this record. It lets an import keep what markups cannot say, the doubts above all.
    record = ribs_json.to_dict(ribs)
    record["ribs"] = [{key: value for key, value in rib.items() if key != "points"} for rib in record["ribs"]]
    with replacing(path) as draft:
        document = {"@schema": SCHEMA, "markups": markups, "riblabel": record}
        draft.write_text(json.dumps(document, separators=(",", ":")) + "\n", encoding="utf-8")


def load(*paths: str | os.PathLike[str], radiograph: Geometry | None = None) -> RibSet:
    """Read curves named after ribs from our file, or from the files in which Slicer saves one curve each.

    Slicer's files are taken as CT results unless ``radiograph`` gives the geometry of the image they lie on.
    """
    lines: list[tuple[str, NDArray]] = []
    keypoints: dict[str, NDArray] = {}
    record = None
    for path in map(Path, paths):
        with reading(path):
            document = read_json(path)
            record = record or document.get("riblabel")
            for markup in document["markups"]:
                if markup["type"] == "Curve":
                    lines.append((_rib_label(markup, path), _line(markup)))
                elif markup["type"] == "Fiducial":
                    labels = (point.get("label", "") for point in _placed(markup))
                    keypoints.update(zip(labels, _positions(markup), strict=True))
    if not lines:
        raise InputError("The markups hold no curve; give curves that are named after ribs, such as L7.")
    if record is None:
        lines = lines if radiograph else [(label, _from_the_spine(label, line)) for label, line in lines]
        ribs = tuple(Rib(label, line[:, :2] if radiograph else line, edited=True) for label, line in lines)
        record = ribs_json.to_dict(
            RibSet("CXR" if radiograph else "CT", ribs, (_WITHOUT_RECORD,), "user", geometry=radiograph)
        )
    with reading(paths[0]):
        return _with_lines(record, lines, keypoints)


def _markup(kind: str, name: str, points: dict[str, NDArray], colour: tuple[int, int, int]) -> dict[str, Any]:
    shade = [round(channel / 255, 4) for channel in colour]
    return {
        "type": kind,
        "name": name,
        "coordinateSystem": "LPS",
        "coordinateUnits": "mm",
        "controlPoints": [
            {"id": str(i), "label": label, "position": np.round(point, 3).tolist(), "positionStatus": "defined"}
            for i, (label, point) in enumerate(points.items(), 1)
        ],
        "display": {
            "color": shade,
            "selectedColor": shade,
            "glyphScale": 1.2 if kind == "Curve" else 2.0,
            "propertiesLabelVisibility": kind == "Curve",
            "pointLabelsVisibility": kind != "Curve",
        },
    }


def _rib_label(markup: dict[str, Any], path: Path) -> str:
    """Slicer does not write a curve's name, but names its file after it, and its points too."""
    for name in (markup.get("name", ""), path.name, *(point.get("label", "") for point in _placed(markup))):
        if match := _NAME.fullmatch(name):
            return match[1].capitalize()
    raise InputError(
        f"A curve in {path.name} is not named after a rib; name the curve or its file L7, R12 or the like."
    )


def _placed(markup: dict[str, Any]) -> list[dict[str, Any]]:
    return [point for point in markup.get("controlPoints", ()) if point.get("positionStatus", "defined") == "defined"]


def _positions(markup: dict[str, Any]) -> NDArray:
    units = markup.get("coordinateUnits", "mm")
    if (units if isinstance(units, str) else units[0]) != "mm":
        raise InputError("The markups are not in millimetres; set Slicer's unit of length to mm and save them again.")
    positions = np.array([point["position"] for point in _placed(markup)], dtype=float).reshape(-1, 3)
    return positions * _TO_LPS[markup.get("coordinateSystem", "LPS")]


def _line(markup: dict[str, Any]) -> NDArray:
    controls = _positions(markup)
    if len(controls) < 2 or not (np.abs(controls) < 1e4).all():
        raise InputError("A curve has fewer than two points, or points far outside any scan; mend or delete it.")
    return from_control_points(controls)


def _from_the_spine(label: str, line: NDArray) -> NDArray:
    """Turn a curve that was drawn towards the spine. A rib ends to the side or in front of where it starts."""
    x, y, _ = line[-1] - line[0]
    return line[::-1] if (x if label[0] == "L" else -x) - y < -_CLEARLY_MM else line


def _with_lines(record: Any, lines: list[tuple[str, NDArray]], keypoints: dict[str, NDArray]) -> RibSet:
    facts = {rib["label"]: rib for rib in record["ribs"]}
    empty = ribs_json.from_dict({**record, "ribs": []})

    def stored(points: NDArray) -> list[Any]:
        on_image = empty.modality == "CXR"
        return (lps_to_index(empty.geometry or PIXEL_GRID, points)[..., :2] if on_image else points).tolist()

    ribs = []
    for label, line in lines:
        rib = {**facts.get(label, {"label": label}), "points": stored(line)}
        if empty.modality == "CXR" and (label in keypoints or "keypoint" not in rib):
            rib["keypoint"] = stored(keypoints.get(label, line[len(line) // 2]))
        ribs.append(rib)
    return ribs_json.from_dict({**record, "ribs": ribs})
