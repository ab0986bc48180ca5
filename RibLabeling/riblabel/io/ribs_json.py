"""The ``ribs.json`` format."""

from __future__ import annotations

import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from riblabel.errors import InputError
from riblabel.io.atomic import replacing
from riblabel.io.stored_json import check_format, read_json
from riblabel.ribs import Anchor, Geometry, Modality, Rib, RibSet

VERSION = 1
_FLAGS = ("inferred", "head_in_view", "cut", "edited", "reviewed")
_LARGEST = 1e6
"""No coordinate in millimetres or pixels comes near this."""
_REMEDY = "restore the file from a copy, or find the ribs again"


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


def from_dict(data: Any, name: object = "The result") -> RibSet:
    """The ribs in parsed JSON. Unknown keys are skipped, and only those of the public contract are needed."""
    check_format(data, "riblabel", VERSION, name)
    try:
        modality = _one_of(data, "modality", get_args(Modality))
        axes = 3 if modality == "CT" else 2
        absent, geometry = _typed(data, "absent", dict, {}), _typed(data, "geometry", dict, {})
        return RibSet(
            modality=modality,
            ribs=tuple(_rib_from_dict(rib, axes) for rib in _typed(data, "ribs", list)),
            warnings=_sentences(data, "warnings"),
            anchor=_one_of(data, "anchor", get_args(Anchor), "none"),
            absent={label: _typed(absent, label, str) for label in absent},
            geometry=_geometry(geometry) if geometry else None,
            model=_typed(data, "model", str, ""),
            details=_typed(data, "details", dict, {}),
        )
    except InputError as error:
        cause = str(error).split(";")[0].rstrip(".")
        raise InputError(f"{name} is damaged: {cause[0].lower()}{cause[1:]}; {_REMEDY}.") from None


def _rib_from_dict(data: Any, axes: int) -> Rib:
    if not isinstance(data, dict):
        raise InputError('an entry of "ribs" is not a rib')
    rib = Rib(
        label=_typed(data, "label", str),
        points=_numbers(data, "points", (-1, axes)),
        confidence=float(_numbers(data, "confidence", ())) if "confidence" in data else 1.0,
        keypoint=None if data.get("keypoint") is None else _numbers(data, "keypoint", (2,)),
        bridged=tuple(map(tuple, _numbers(data, "bridged", (-1, 2)).tolist())) if data.get("bridged") else (),
        notes=_sentences(data, "notes"),
        **{flag: _typed(data, flag, bool) for flag in _FLAGS if flag in data},
    )
    for key, value in (("side", rib.side), ("number", rib.number)):
        if data.get(key, value) != value or isinstance(data.get(key), bool):
            raise InputError(f'the "{key}" of rib {rib.label} disagrees with its label')
    return rib


def _geometry(data: dict[str, Any]) -> Geometry:
    size, spacing, origin = (_numbers(data, key, (3,)) for key in ("size", "spacing", "origin"))
    direction = _numbers(data, "direction", (9,))
    if (
        (size < 1).any()
        or (size % 1).any()
        or (spacing <= 0).any()
        or abs(np.linalg.det(direction.reshape(3, 3))) < 0.1
    ):
        raise InputError('"geometry" describes no voxel grid')
    return Geometry(*(tuple(array.tolist()) for array in (size.astype(int), spacing, origin, direction)))


def _wrong(key: str) -> InputError:
    return InputError(f"{json.dumps(key[:40])} is missing or has a value that it cannot have")


def _typed(data: dict[str, Any], key: str, kind: type, default: Any = None) -> Any:
    value = default if data.get(key) is None else data[key]
    if not isinstance(value, kind):
        raise _wrong(key)
    return value


def _one_of(data: dict[str, Any], key: str, choices: tuple[str, ...], default: str | None = None) -> Any:
    if (value := _typed(data, key, str, default)) not in choices:
        raise _wrong(key)
    return value


def _sentences(data: dict[str, Any], key: str) -> tuple[str, ...]:
    sentences = tuple(_typed(data, key, list, []))
    if not all(isinstance(sentence, str) for sentence in sentences):
        raise _wrong(key)
    return sentences


def _numbers(data: dict[str, Any], key: str, shape: tuple[int, ...]) -> NDArray:
    """An array of this shape, where -1 stands for any length."""
    try:
        array = np.array(data.get(key))
    except ValueError:
        raise _wrong(key) from None
    fits = array.ndim == len(shape) and all(wanted in (-1, n) for wanted, n in zip(shape, array.shape, strict=True))
    if not fits or array.dtype.kind not in "iuf" or not (np.abs(array.astype(float)) < _LARGEST).all():
        raise _wrong(key)
    return array.astype(float)


def save(ribs: RibSet, path: str | os.PathLike[str]) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(to_dict(ribs), separators=(",", ":")) + "\n", encoding="utf-8")


def load(path: str | os.PathLike[str]) -> RibSet:
    """Read a ``ribs.json``, or the one in a result folder. A damaged or newer file raises ``InputError``."""
    file = Path(path, "ribs.json") if Path(path).is_dir() else Path(path)
    return from_dict(read_json(file), file)
