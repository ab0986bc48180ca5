"""torch's Muon, which takes matrices alone, for the kernels of a convolutional network."""

from __future__ import annotations

import torch
from torch import Tensor, nn


def hidden_kernels(net: nn.Module) -> list[Tensor]:
    """Those between the first convolution and the output layers, which are the ones with a bias."""
    convolutions = (layer for layer in net.modules() if isinstance(layer, nn.Conv2d | nn.Conv3d))
    return [layer.weight for layer in convolutions if layer.bias is None][1:]


def muon_for(kernels: list[Tensor], weight_decay: float) -> torch.optim.Optimizer:
    """Its steps are scaled to AdamW's, so that one learning rate serves both."""
    matrices = [_matrix_of(kernel) for kernel in kernels]

    def hand_over_gradients(*_: object) -> None:
        for matrix, kernel in zip(matrices, kernels, strict=True):
            matrix.grad = None if kernel.grad is None else _matrix_of(kernel.grad)

    muon = torch.optim.Muon(matrices, weight_decay=weight_decay, adjust_lr_fn="match_rms_adamw")
    muon.register_step_pre_hook(hand_over_gradients)
    return muon


def _matrix_of(kernel: Tensor) -> Tensor:
    """The same memory with a row for each output channel, whether the channels come first or last."""
    columns = kernel[0].numel()
    return kernel.detach().as_strided((len(kernel), columns), (columns, 1))
