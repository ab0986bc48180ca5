"""Random numbers for a batch of images, drawn on the device from a seed and a step."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional


class Dice:
    """Unless said, each draw is one number an image, shaped (batch, 1, 1, 1) to broadcast over pixels."""

    def __init__(self, seed: int, batch: int, device: torch.device) -> None:
        self.generator = torch.Generator(device).manual_seed(seed)
        self.batch = batch
        self.device = device

    def uniform(self, low: float, high: float, shape: tuple[int, ...] = (1, 1, 1)) -> Tensor:
        return torch.empty((self.batch, *shape), device=self.device).uniform_(low, high, generator=self.generator)

    def normal(self, sigma: float, shape: tuple[int, ...] = (1, 1, 1)) -> Tensor:
        return torch.empty((self.batch, *shape), device=self.device).normal_(0, sigma, generator=self.generator)

    def chance(self, probability: float, shape: tuple[int, ...] = (1, 1, 1)) -> Tensor:
        return self.uniform(0, 1, shape) < probability

    def pick(self, count: int) -> Tensor:
        """An index for each image, shaped (batch,)."""
        return torch.randint(count, (self.batch,), generator=self.generator, device=self.device)

    def field(self, cells: int, size: int, channels: int = 1) -> Tensor:
        """Smooth noise of about unit strength, (batch, channels, size, size)."""
        coarse = self.normal(1.0, (channels, cells, cells))
        if 4 * cells < size:
            coarse = functional.interpolate(coarse, size=4 * cells, mode="bicubic")
        return functional.interpolate(coarse, size=size, mode="bilinear")

    def axes(self, size: int) -> tuple[Tensor, Tensor]:
        """The x and the y of pixel centres, from -1 to 1, shaped to broadcast."""
        steps = (torch.arange(size, device=self.device) + 0.5) * (2 / size) - 1
        return steps[None, None, None], steps[None, None, :, None]
