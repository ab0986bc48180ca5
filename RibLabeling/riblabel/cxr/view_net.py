"""A small classifier of thumbnails: is this a frontal chest, how is it shown, and on which side is the heart?"""

from __future__ import annotations

from torch import Tensor, nn

from riblabel.cxr.unet import conv_block

THUMBNAIL = 64
POSES = 8
"""Pose ``p`` is ``p % 4`` quarter turns anticlockwise, and inverted from 4 on. Class 8 is no frontal chest."""


def posed(images: Tensor, pose: int) -> Tensor:
    turned = images.rot90(pose % 4, dims=(-2, -1))
    return 1 - turned if pose >= 4 else turned


class ViewNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            conv_block(1, 16, 4, 2),
            conv_block(16, 32, 3, 2),
            conv_block(32, 32),
            conv_block(32, 48, 3, 2),
            conv_block(48, 48),
            conv_block(48, 64, 3, 2),
            conv_block(64, 64),
            nn.AdaptiveAvgPool2d(1),
            nn.Flatten(),
            nn.Linear(64, POSES + 2),
        )

    def forward(self, thumbnails: Tensor) -> tuple[Tensor, Tensor]:
        """Logits of the nine classes, and the logit of the heart lying on the left of an upright image."""
        centred = thumbnails - thumbnails.mean(dim=(2, 3), keepdim=True)
        out = self.layers(centred / (centred.std(dim=(2, 3), keepdim=True) + 0.01)).float()
        return out[:, :-1], out[:, -1]
