"""A model is ``NAME.pt``, which holds tensors only, with its manifest ``NAME.json`` beside it."""

from __future__ import annotations

import hashlib
import json
import os
from pathlib import Path
from typing import Any

import torch

from riblabel.io.atomic import replacing
from riblabel.ribs import Modality

VERSION = 1


def shipped_path(modality: Modality) -> Path:
    return Path(__file__).with_name(f"{modality.lower()}.pt")


def save_model(path: Path, modality: Modality, tensors: dict[str, torch.Tensor], manifest: dict[str, Any]) -> None:
    with replacing(path) as draft:
        torch.save({name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}, draft)
    header = {"format": "riblabel-model", "version": VERSION, "modality": modality}
    checksum = {"sha256": hashlib.sha256(path.read_bytes()).hexdigest()}
    with replacing(path.with_suffix(".json")) as draft:
        draft.write_text(json.dumps(manifest | header | checksum, indent=1) + "\n", encoding="utf-8")


def read_model(
    path: str | os.PathLike[str] | None, modality: Modality
) -> tuple[dict[str, torch.Tensor], dict[str, Any]]:
    """The tensors and the manifest of a model, by default the shipped one."""
    weights = Path(path) if path else shipped_path(modality)
    manifest = json.loads(weights.with_suffix(".json").read_bytes())
    return torch.load(weights, map_location="cpu", weights_only=True), manifest


def model_id(manifest: dict[str, Any]) -> str:
    """What a result records of the model that made it."""
    return f"{manifest['name']} {manifest['sha256'][:12]}"


def pick_device(name: str | None = None) -> torch.device:
    """The named device, or else CUDA where there is one."""
    return torch.device(name or ("cuda" if torch.cuda.is_available() else "cpu"))
