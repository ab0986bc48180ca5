"""The optimisation loop that both networks use: seeded, resumable, logged to TensorBoard."""

from __future__ import annotations

import math
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import torch
from torch import Tensor, nn
from torch.utils.tensorboard import SummaryWriter

from riblabel.io.atomic import replacing
from training.muon import hidden_kernels, muon_for

CHECKPOINT = "checkpoint.pt"
_OPTIMISERS: dict[str, Callable[..., torch.optim.Optimizer]] = {
    "adamw": torch.optim.AdamW,
    "adam": torch.optim.Adam,
    "adadelta": torch.optim.Adadelta,
    "muon": torch.optim.AdamW,
}


@dataclass(frozen=True)
class Optimisation:
    """The ``[optimisation]`` table of a recipe."""

    steps: int
    optimiser: Literal["adamw", "adam", "adadelta", "muon"] = "adamw"
    """``muon`` steps the hidden convolutions, and leaves the other weights to AdamW."""
    learning_rate: float = 1e-3
    weight_decay: float = 0.0
    schedule: Literal["constant", "cosine"] = "cosine"
    warmup_steps: int = 0
    bfloat16: bool = False
    """Where the processor has it; it is then about twice as fast."""
    frozen_norms: bool = False
    """Keep the batch normalisations' statistics, which a few cases or hard patches would skew."""
    checkpoint_steps: int = 200
    seed: int = 0

    def rate_at(self, step: int) -> float:
        decay = (1 + math.cos(math.pi * step / self.steps)) / 2 if self.schedule == "cosine" else 1.0
        return self.learning_rate * decay * min((step + 1) / (self.warmup_steps + 1), 1.0)


def fit(
    net: nn.Module,
    losses_at: Callable[[int], dict[str, Tensor]],
    settings: Optimisation,
    run: Path,
    export: Callable[[int], None],
) -> None:
    """Minimise the sum of the losses, going on from the run's checkpoint if it has one.

    ``losses_at(step)`` must draw its batch from the seed and the step alone, so that a resumed run
    equals an unbroken one. ``export(steps_done)`` is called at each checkpoint.
    """
    device = next(net.parameters()).device
    optimisers = _optimisers(net, settings)
    checkpoint, first = run / CHECKPOINT, 0
    if checkpoint.exists():
        state = torch.load(checkpoint, map_location=device, weights_only=True)
        net.load_state_dict(state["net"])
        for name, optimiser in optimisers.items():
            optimiser.load_state_dict(state[name])
        first = state["step"]
    bfloat16 = settings.bfloat16 and (device.type == "cuda" or torch.ops.mkldnn._is_mkldnn_bf16_supported())
    history: dict[str, list[Tensor]] = defaultdict(list)
    started = time.monotonic()
    with SummaryWriter(str(run / "tensorboard"), purge_step=first + 1) as log:
        for step in range(first, settings.steps):
            net.train(not settings.frozen_norms)
            with torch.autocast(device.type, torch.bfloat16, enabled=bfloat16):
                losses = losses_at(step)
            net.zero_grad()
            torch.stack(list(losses.values())).sum().backward()
            nn.utils.clip_grad_norm_(net.parameters(), 5.0)
            for optimiser in optimisers.values():
                optimiser.param_groups[0]["lr"] = settings.rate_at(step)
                optimiser.step()
            for name, loss in losses.items():
                history[name].append(loss.detach())
            if (step + 1) % settings.checkpoint_steps == 0 or step + 1 == settings.steps:
                states = {name: optimiser.state_dict() for name, optimiser in optimisers.items()}
                with replacing(checkpoint) as draft:
                    torch.save({"net": net.state_dict(), "step": step + 1, **states}, draft)
                export(step + 1)
                means = "  ".join(f"{name} {_logged(log, name, history[name], step + 1):.4f}" for name in history)
                print(f"step {step + 1}/{settings.steps}  {means}  {time.monotonic() - started:.0f} s", flush=True)
                history.clear()


def _optimisers(net: nn.Module, settings: Optimisation) -> dict[str, torch.optim.Optimizer]:
    """By their names in a checkpoint."""
    kernels = hidden_kernels(net) if settings.optimiser == "muon" else []
    taken = set(kernels)
    others = [weights for weights in net.parameters() if weights not in taken]
    optimisers = {"optimiser": _OPTIMISERS[settings.optimiser](others, weight_decay=settings.weight_decay)}
    return optimisers | {"muon": muon_for(kernels, settings.weight_decay)} if kernels else optimisers


def _logged(log: SummaryWriter, name: str, losses: list[Tensor], last_step: int) -> float:
    """Their mean. Losses are read only at a checkpoint, since reading one waits for the GPU."""
    values = torch.stack(losses).tolist()
    for step, value in enumerate(values, last_step + 1 - len(values)):
        log.add_scalar(f"loss/{name}", value, step)
    return float(sum(values) / len(values))
