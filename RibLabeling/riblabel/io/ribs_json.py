"""The ``ribs.json`` format."""

from __future__ import annotations

import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from riblabel.io.atomic import replacing
from riblabel.ribs import Geometry, Rib, RibSet

VERSION = 1
_FLAGS = ("inferred", "head_in_view", "cut", "edited", "reviewed")


def to_dict(ribs: RibSet) -> dict[str, Any]:
    return {
        "format": "riblabel",
        "version": VERSION,
        "modality": ribs.modality,
        "model": ribs.model,
        "anchor": ribs.anchor,
        "warnings": list(ribs.warnings),
        "absent": dict(ribs.absent),
        "geometry": asdict(ribs.geometry) if ribs.geometry else None,
        "details": dict(ribs.details),
        "ribs": [_rib_to_dict(rib) for rib in ribs],
    }


def _rib_to_dict(rib: Rib) -> dict[str, Any]:
    return {
        "label": rib.label,
        "side": rib.side,
        "number": rib.number,
        "confidence": round(float(rib.confidence), 3),
        **{flag: bool(getattr(rib, flag)) for flag in _FLAGS},
        "bridged": [list(stretch) for stretch in rib.bridged],
        "notes": list(rib.notes),
        **({} if rib.keypoint is None else {"keypoint": np.round(rib.keypoint, 3).tolist()}),
        "points": np.round(rib.points, 3).tolist(),
    }


def from_dict(data: dict[str, Any]) -> RibSet:
    geometry = data.get("geometry")
    return RibSet(
        modality=data["modality"],
        ribs=tuple(_rib_from_dict(rib) for rib in data["ribs"]),
        warnings=tuple(data.get("warnings", ())),
        anchor=data.get("anchor", "none"),
        absent=data.get("absent", {}),
        geometry=Geometry(**{key: tuple(value) for key, value in geometry.items()}) if geometry else None,
        model=data.get("model", ""),
        details=data.get("details", {}),
    )


def _rib_from_dict(data: dict[str, Any]) -> Rib:
    return Rib(
        label=data["label"],
        points=data["points"],
        confidence=data.get("confidence", 1.0),
        keypoint=np.array(data["keypoint"], dtype=float) if "keypoint" in data else None,
        bridged=tuple((start, end) for start, end in data.get("bridged", ())),
        notes=tuple(data.get("notes", ())),
        **{flag: data[flag] for flag in _FLAGS if flag in data},
    )


def save(ribs: RibSet, path: str | os.PathLike[str]) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(to_dict(ribs), separators=(",", ":")) + "\n", encoding="utf-8")


def load(path: str | os.PathLike[str]) -> RibSet:
    """Read a ``ribs.json``."""
    return from_dict(json.loads(Path(path).read_bytes()))
