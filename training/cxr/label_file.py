"""The compact file of model-made labels: for each image, each rib's control points as whole pixels."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from riblabel.cxr.landmarks import LABELS, control_points, keypoint_of
from riblabel.errors import InputError
from riblabel.io.atomic import replacing
from riblabel.ribs import Rib, RibSet

SHIPPED_LABELS = Path(__file__).parents[1] / "labels" / "cxr" / "radiographs.json"
_HEADER = {"format": "riblabel-cxr-labels", "version": 1, "labelled_by": "model"}


def write_labels(labels: Mapping[str, RibSet], path: Path) -> None:
    """One image a line, so that a change shows in a diff."""
    lines = []
    for name, ribs in sorted(labels.items()):
        entry = {rib.label: np.rint(control_points(rib.points)).astype(int).ravel().tolist() for rib in ribs}
        lines.append(f"{json.dumps(name)}:{json.dumps(entry, separators=(',', ':'))}")
    with replacing(path) as draft:
        draft.write_text(json.dumps(_HEADER)[:-1] + ', "images": {\n' + ",\n".join(lines) + "\n}}\n", encoding="utf-8")


def read_labels(path: Path) -> dict[str, RibSet]:
    try:
        data = json.loads(path.read_bytes())
        if data["format"] != _HEADER["format"] or data["version"] != _HEADER["version"]:
            raise ValueError("another format or version")
        return {
            name: RibSet("CXR", tuple(_rib(label, values) for label, values in entry.items()))
            for name, entry in data["images"].items()
        }
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"The labels {path} are not usable ({error}); make them with self-label.") from error


def _rib(label: str, values: list[int]) -> Rib:
    line = np.reshape(values, (-1, 2)).astype(float)
    return Rib(label, line, keypoint=keypoint_of(line, int(label[1:])) if label in LABELS else None)
