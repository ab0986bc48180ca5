"""A trained CT network, ready for inference."""

from __future__ import annotations

import os
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import torch
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from riblabel.ct.foveal_net import CBR, FovealNet, NetConfig
from riblabel.errors import InputError
from riblabel.models.files import model_id, pick_device, read_model, shipped_path


@dataclass(frozen=True)
class Model:
    net: FovealNet
    device: torch.device
    id: str


def load_model(path: str | os.PathLike[str] | None = None, device: str | None = None) -> Model:
    """The model in this file, by default the shipped one. It is read again only if the file has changed."""
    file = Path(path or shipped_path("CT")).resolve()
    return _load(file, file.stat().st_mtime_ns if file.exists() else 0, device)


@lru_cache(maxsize=2)
def _load(file: Path, changed_ns: int, device_name: str | None) -> Model:
    tensors, manifest = read_model(file, "CT")
    try:
        net = FovealNet(NetConfig.from_dict(manifest["network"]))
        net.load_state_dict(tensors)
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"The weights in {file.name} do not fit their manifest; export the model again.") from error
    device = pick_device(device_name)
    return Model(for_inference(net).to(device), device, model_id(manifest))


def for_inference(net: FovealNet) -> FovealNet:
    """Fold each batch normalisation into its convolution, in place."""
    for block in [module for module in net.eval().modules() if isinstance(module, CBR)]:
        block[0], block[1] = fuse_conv_bn_eval(block[0], block[1]), nn.Identity()  # type: ignore[type-var,arg-type]
    return net.requires_grad_(False).to(memory_format=torch.channels_last_3d)  # type: ignore[call-overload]
