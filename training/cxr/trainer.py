"""Training a radiograph model from a recipe: the U-Net, then the view classifier, then the CRF."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import torch

from riblabel.cxr.model import Model
from riblabel.cxr.unet import NetConfig, UNet
from riblabel.cxr.view_net import ViewNet
from riblabel.errors import InputError
from riblabel.models.files import pick_device
from training.cxr.batches import Batches, Sampling
from training.cxr.crf_trainer import train_crf
from training.cxr.example import Example
from training.cxr.losses import Loss, losses
from training.cxr.max_margin import MaxMargin
from training.cxr.slabs import Slabs
from training.cxr.view_trainer import train_view
from training.cxr.warp import Augmentation
from training.loop import Optimisation, fit
from training.run_folder import claim
from training.running import recipe_tables


@dataclass(frozen=True)
class Recipe:
    network: NetConfig
    """For a run from scratch. One that starts from a model keeps that model's network."""
    optimisation: Optimisation
    sampling: Sampling
    augmentation: Augmentation
    loss: Loss
    crf: MaxMargin
    view: Optimisation
    split: Sequence[float] = ()
    """The shares of the cases for the U-Net, the CRF's weights and validation. Without it all three see every case."""

    @classmethod
    def read(cls, path: Path) -> Recipe:
        with recipe_tables(path) as tables:
            return cls(
                NetConfig.from_dict(tables.get("network", {})),
                Optimisation(**tables["optimisation"]),
                Sampling(**tables["sampling"]),
                Augmentation(**tables["augmentation"]),
                Loss(**tables["loss"]),
                MaxMargin(**tables["crf"]),
                Optimisation(**tables["view"]),
                tables.get("split", ()),
            )


def split[Item](items: Sequence[Item], shares: Sequence[float], seed: int = 0) -> list[list[Item]]:
    """Random parts that do not overlap, in these proportions."""
    order = np.random.default_rng(seed).permutation(len(items))
    cuts = np.rint(np.cumsum(shares)[:-1] / np.sum(shares) * len(items)).astype(int)
    return [[items[index] for index in part.tolist()] for part in np.split(order, cuts)]


def train(
    scans: Sequence[Slabs], examples: Sequence[Example], recipe: Recipe, run: Path, start_from: Path | None = None
) -> Path:
    """Train, or go on training, and return the model file in the run's folder."""
    seed, device = recipe.optimisation.seed, pick_device()
    torch.manual_seed(seed)
    start = Model.read(start_from) if start_from else None
    net, view = (start.net, start.view) if start else (UNet(recipe.network), ViewNet())
    for module in (net, view):
        module.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    labelled = [example for example in examples if len(example.ribs)]
    lines = [line for scan in scans for line in scan.lines.items()]
    lines += [(rib.label, rib.points) for example in labelled for rib in example.ribs]
    claim(run, lines, start.name if start else "")

    def batches_of(cts: Sequence[Slabs], radiographs: Sequence[Example]) -> Batches:
        if recipe.split and not cts and not radiographs:
            raise InputError("The recipe's split leaves a part without cases; give more cases or remove the split.")
        return Batches(cts, radiographs, net.config.size, recipe.sampling, recipe.augmentation, seed, device)

    if recipe.split:
        batches, weights, validation = map(batches_of, split(scans, recipe.split), split(labelled, recipe.split))
    else:
        batches = weights = validation = batches_of(scans, labelled)

    def losses_at(step: int) -> dict[str, torch.Tensor]:
        with torch.autocast(device.type, enabled=False):
            batch, dice = batches.at(step)
        return losses(net, batch, recipe.loss, dice)

    fit(net, losses_at, recipe.optimisation, run / "unet", lambda steps: None)
    if recipe.view.steps:
        train_view(view, scans, examples, recipe.view, run / "view")
    parts = batches, weights, validation
    field = start.field if start and not recipe.crf.steps else train_crf(net, parts, recipe.crf)
    tables = asdict(recipe)
    del tables["network"]
    data = {"cts": len(scans), "labelled_radiographs": len(labelled)}
    Model(net, view, field).save(run / "cxr.pt", {"name": run.resolve().name, "data": data, "recipe": tables})
    return run / "cxr.pt"
