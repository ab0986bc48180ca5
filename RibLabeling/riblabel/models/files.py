"""A model is ``NAME.pt``, which holds tensors only, with its manifest ``NAME.json`` beside it."""

from __future__ import annotations

import hashlib
import json
import os
from io import BytesIO
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch

from riblabel.errors import InputError
from riblabel.io.atomic import replacing
from riblabel.io.refusals import reading
from riblabel.io.stored_json import check_format, read_json
from riblabel.ribs import Modality

FORMAT, VERSION = "riblabel-model", 1


def shipped_path(modality: Modality) -> Path:
    return Path(__file__).with_name(f"{modality.lower()}.pt")


def save_model(path: Path, modality: Modality, tensors: dict[str, torch.Tensor], manifest: dict[str, Any]) -> None:
    """Both files are written before either takes its place, so that a full disk leaves the old pair."""
    with replacing(path.with_suffix(".json")) as manifest_draft, replacing(path) as draft:
        torch.save({name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}, draft)
        header = {"format": FORMAT, "version": VERSION, "modality": modality}
        checksum = {"sha256": hashlib.sha256(draft.read_bytes()).hexdigest()}
        manifest_draft.write_text(json.dumps(manifest | header | checksum, indent=1) + "\n", encoding="utf-8")


def read_model(
    path: str | os.PathLike[str] | None, modality: Modality
) -> tuple[dict[str, torch.Tensor], dict[str, Any]]:
    """The tensors and the manifest of a model, by default the shipped one."""
    weights = Path(path) if path else shipped_path(modality)
    if not weights.is_file():
        raise InputError(f"There is no model file {weights}; give the path of a model's .pt file.")
    beside = weights.with_suffix(".json")
    if weights == beside or not beside.is_file():
        raise InputError(f"A model is a .pt file with its manifest, {beside.name}, beside it; give such a .pt file.")
    manifest = read_json(beside)
    check_format(manifest, FORMAT, VERSION, beside)
    if manifest.get("modality") != modality:
        raise InputError(f"{weights} is not a {'CT' if modality == 'CT' else 'radiograph'} model; give one that is.")
    with reading(weights):
        content = weights.read_bytes()
        if hashlib.sha256(content).hexdigest() != manifest.get("sha256"):
            raise InputError(f"{weights} does not match the checksum in its manifest; copy both files again.")
        try:
            tensors = torch.load(BytesIO(content), map_location="cpu", weights_only=True)
        except UnpicklingError:
            tensors = None
    if not isinstance(tensors, dict) or not all(map(_is_sound, tensors.values())):
        raise InputError(f"{weights} holds something other than tensors of finite numbers; export the model again.")
    return tensors, {"name": weights.stem} | manifest


def _is_sound(value: object) -> bool:
    return isinstance(value, torch.Tensor) and bool(value.isfinite().all())


def model_id(manifest: dict[str, Any]) -> str:
    """What a result records of the model that made it."""
    return f"{manifest['name']} {manifest['sha256'][:12]}"


def pick_device(name: str | None = None) -> torch.device:
    """The named device, or else CUDA where there is one."""
    try:
        device = torch.device(name or ("cuda" if torch.cuda.is_available() else "cpu"))
        if device.type == "cpu" or (device.type == "cuda" and (device.index or 0) < torch.cuda.device_count()):
            return device
    except RuntimeError:
        pass
    raise InputError(f"This computer has no device {name!r}; use cpu, or cuda where there is an NVIDIA GPU.")
