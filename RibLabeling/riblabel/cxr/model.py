"""A radiograph model: the U-Net, the view classifier and the CRF, kept in one file."""

from __future__ import annotations

import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from riblabel.crf.field import Field
from riblabel.cxr.unet import NetConfig, UNet
from riblabel.cxr.view_net import ViewNet
from riblabel.models.files import model_id, pick_device, read_model, save_model, shipped_path
from riblabel.models.loading import fitting, fold_batch_norm, load_once


@dataclass(frozen=True)
class Model:
    net: UNet
    view: ViewNet
    field: Field
    name: str = ""

    @property
    def device(self) -> torch.device:
        return self.net.heat.weight.device

    def save(self, path: Path, manifest: dict[str, Any]) -> None:
        tensors = {f"crf.{name}": torch.from_numpy(array) for name, array in self.field.to_arrays().items()}
        for part, net in (("net", self.net), ("view", self.view)):
            # Half precision halves the file; the networks compute in single precision.
            tensors |= {f"{part}.{name}": t.half() if t.ndim > 1 else t for name, t in net.state_dict().items()}
        save_model(path, "CXR", tensors, manifest | {"network": asdict(self.net.config)})

    @classmethod
    def read(cls, path: str | os.PathLike[str] | None) -> Model:
        """As it was trained, on the CPU."""
        tensors, manifest = read_model(path, "CXR")

        def part(prefix: str) -> dict[str, Tensor]:
            return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}

        with fitting(Path(path or shipped_path("CXR"))):
            net, view = UNet(NetConfig.from_dict(manifest["network"])), ViewNet()
            net.load_state_dict(part("net."))
            view.load_state_dict(part("view."))
            field = Field.from_arrays({name: tensor.numpy() for name, tensor in part("crf.").items()})
        return cls(net, view, field, model_id(manifest))


def load_model(path: str | os.PathLike[str] | None = None, device: str | None = None) -> Model:
    """Ready for inference, and kept in memory until its file changes."""
    return load_once(_load, path, "CXR", device)


def _load(path: Path, device: str | None) -> Model:
    model = Model.read(path)
    for net in (model.net, model.view):
        fold_batch_norm(net.eval())
        net.to(pick_device(device), memory_format=torch.channels_last)  # type: ignore[call-overload]
    return model
