"""The two networks that the speed targets are stated against. Their weights are random; only their cost counts."""

import time
from itertools import pairwise

import numpy as np
import torch
from torch import nn

PATCH_VOXELS, PATCH_STEP, SPACING_MM, MARGIN_MM = 128, 0.8, 1.5, 20


class UNet(nn.Module):
    def __init__(self, stage, down, up, head, widths):
        super().__init__()
        self.downs = nn.ModuleList([stage(1, widths[0]), *(down(a, b) for a, b in pairwise(widths))])
        self.ups = nn.ModuleList(up(b, a, 2, 2) for a, b in pairwise(widths))
        self.merges = nn.ModuleList(stage(2 * width, width) for width in widths[:-1])
        self.head = head

    def forward(self, x):
        skips = [x := down(x) for down in self.downs][:-1]
        for up, merge, skip in reversed(list(zip(self.ups, self.merges, skips, strict=True))):
            x = merge(torch.cat([up(x), skip], dim=1))
        return self.head(x)


def ct_network():
    """TotalSegmentator's rib network."""

    def stage(inputs, outputs, stride=1):
        convs = nn.Conv3d(inputs, outputs, 3, stride, 1), nn.Conv3d(outputs, outputs, 3, 1, 1)
        return nn.Sequential(
            *(m for c in convs for m in (c, nn.InstanceNorm3d(outputs, affine=True), nn.LeakyReLU(inplace=True)))
        )

    return UNet(
        stage, lambda a, b: stage(a, b, 2), nn.ConvTranspose3d, nn.Conv3d(32, 27, 1), (32, 64, 128, 256, 320, 320)
    )


def radiograph_network():
    """The classic U-Net."""

    def stage(inputs, outputs):
        convs = nn.Conv2d(inputs, outputs, 3, padding=1), nn.Conv2d(outputs, outputs, 3, padding=1)
        return nn.Sequential(*(m for conv in convs for m in (conv, nn.ReLU(inplace=True))))

    def down(inputs, outputs):
        return nn.Sequential(nn.MaxPool2d(2), stage(inputs, outputs))

    return UNet(stage, down, nn.ConvTranspose2d, nn.Conv2d(64, 16, 1), (64, 128, 256, 512, 1024))


def patches_over(ribs):
    voxels = (np.ptp(np.vstack([rib.points for rib in ribs]), axis=0) + 2 * MARGIN_MM) / SPACING_MM
    return int(np.prod(np.ceil(np.maximum(voxels - PATCH_VOXELS, 0) / (PATCH_STEP * PATCH_VOXELS)) + 1))


@torch.inference_mode()
def seconds_a_pass(network, shape, passes):
    """The median, after one pass to warm up."""
    x, times = torch.randn(1, 1, *shape), []
    for _ in range(passes + 1):
        start = time.perf_counter()
        network.eval()(x)
        times.append(time.perf_counter() - start)
    return float(np.median(times[1:]))
