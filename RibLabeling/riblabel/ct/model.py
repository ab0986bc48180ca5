"""A trained CT network, ready for inference."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

import torch

from riblabel.ct.foveal_net import FovealNet, NetConfig
from riblabel.models.files import model_id, pick_device, read_model
from riblabel.models.loading import fitting, fold_batch_norm, load_once


@dataclass(frozen=True)
class Model:
    net: FovealNet
    device: torch.device
    id: str


def load_model(path: str | os.PathLike[str] | None = None, device: str | None = None) -> Model:
    """The model in this file, by default the shipped one. It is read again only if the file has changed."""
    return load_once(_load, path, "CT", device)


def _load(file: Path, device_name: str | None) -> Model:
    tensors, manifest = read_model(file, "CT")
    with fitting(file):
        net = FovealNet(NetConfig.from_dict(manifest["network"]))
        net.load_state_dict(tensors)
    device = pick_device(device_name)
    return Model(for_inference(net).to(device), device, model_id(manifest))


def for_inference(net: FovealNet) -> FovealNet:
    """Fold each batch normalisation into its convolution, in place."""
    fold_batch_norm(net.eval())
    return net.requires_grad_(False).to(memory_format=torch.channels_last_3d)  # type: ignore[call-overload]
