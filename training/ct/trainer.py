"""Training the CT network from a recipe."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import torch

from riblabel.ct.foveal_net import FovealNet, NetConfig
from riblabel.ct.model import load_model
from riblabel.errors import InputError
from riblabel.models.files import pick_device, read_model, save_model
from training.ct.augment import Augmentation
from training.ct.batches import Batch, Sampling, Source, Variants, batches
from training.ct.losses import Loss, losses
from training.ct.mistakes import MISTAKES
from training.loop import Optimisation, fit
from training.running import recipe_tables


@dataclass(frozen=True)
class Recipe:
    network: NetConfig
    optimisation: Optimisation
    sampling: Sampling
    augmentation: Augmentation
    loss: Loss

    @classmethod
    def read(cls, path: Path) -> Recipe:
        with recipe_tables(path) as tables:
            return cls(
                NetConfig.from_dict(tables["network"]),
                Optimisation(**tables["optimisation"]),
                Sampling(**tables["sampling"]),
                Augmentation(**tables["augmentation"]),
                Loss(**tables["loss"]),
            )


def train(sources: Sequence[Source], recipe: Recipe, run: Path, start_from: Path | None = None) -> Path:
    """Train, or go on training, and return the model file in the run's folder."""
    torch.manual_seed(recipe.optimisation.seed)
    net = FovealNet(recipe.network)
    if start_from:
        tensors, manifest = read_model(start_from, "CT")
        if NetConfig.from_dict(manifest["network"]) != recipe.network:
            raise InputError(f"{start_from} is another network than the recipe's; make their [network] tables agree.")
        net.load_state_dict(tensors)
    device = pick_device()
    torch.backends.cudnn.benchmark = True
    net.to(device).to(memory_format=torch.channels_last_3d)  # type: ignore[call-overload]
    sampling, seed = recipe.sampling, recipe.optimisation.seed
    earlier = load_model(start_from, "cpu") if start_from and sampling.places.keys() & MISTAKES else None
    variants = Variants(sources, recipe.network, sampling, recipe.augmentation, seed, earlier)
    stream: Iterator[Batch] | None = None

    def losses_at(step: int) -> dict[str, torch.Tensor]:
        nonlocal stream
        with torch.autocast(device.type, enabled=False):
            stream = stream or batches(variants, range(step, recipe.optimisation.steps), device)
            batch = next(stream)
        return losses(net, *batch, recipe.loss)

    def export(steps: int) -> None:
        tables = asdict(recipe)
        manifest = {"name": run.resolve().name, "network": tables.pop("network"), "steps": steps, "recipe": tables}
        save_model(run / "ct.pt", "CT", net.state_dict(), manifest)

    fit(net, losses_at, recipe.optimisation, run, export)
    return run / "ct.pt"
