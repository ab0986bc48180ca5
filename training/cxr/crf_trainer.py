"""Fitting the ribs' CRF to a trained U-Net."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray

from riblabel.crf.field import Field
from riblabel.crf.potentials import PairStatistics
from riblabel.cxr.hypotheses import find_hypotheses
from riblabel.cxr.landmarks import LABELS, NUMBERS, TYPICAL_WIDTH_MM
from riblabel.cxr.metrics import distances, meets_criterion
from riblabel.cxr.solve import millimetres_per_pixel
from riblabel.cxr.unet import UNet
from riblabel.errors import InputError
from training.cxr.batches import Batches
from training.cxr.max_margin import MaxMargin, Sample, learn_weights, mean_error, starting_field
from training.cxr.warp import Batch

_SIDE = len(NUMBERS)
GRID = [(node, node + 1) for node in range(len(LABELS) - 1) if node != _SIDE - 1] + [
    (n, n + _SIDE) for n in range(_SIDE)
]
"""Each rib with the next one down and with its opposite."""
_UNSEEN_STEPS = 5_000_000
"""Batches from this step on have not been drawn in training."""


def train_crf(net: UNet, parts: tuple[Batches, Batches, Batches], settings: MaxMargin) -> Field:
    """Statistics from the first part, weights from the second, and the L1 weight chosen on the third."""
    shapes = [
        points * scale
        for batch in _draws(parts[0], settings.images, 0)
        for points, _, scale in _truths(batch, net.config.size)
    ]
    try:
        statistics = PairStatistics.estimate(np.array(shapes).reshape(-1, len(LABELS), 2))
    except ValueError as error:
        raise InputError("The CRF needs cases with ribs 2 to 9 labelled on both sides; add some.") from error
    start = starting_field(statistics, GRID)
    samples, validation = (_samples(net, start.pruned(), parts[part], settings.images, part) for part in (1, 2))
    candidates = {"the starting grid": start.pruned()}
    candidates |= {f"L1 weight {l1:g}": learn_weights(start, samples, settings, l1) for l1 in settings.l1}
    errors = {name: mean_error(field, validation) for name, field in candidates.items()}
    for name, field in candidates.items():
        print(f"CRF, {name}: {np.count_nonzero(field.binary_weights)} binary potentials, error {errors[name]:.2f} mm")
    return candidates[min(errors, key=errors.__getitem__)]


def _draws(batches: Batches, images: int, part: int) -> Iterator[Batch]:
    size = batches.sampling.projections + batches.sampling.radiographs
    return (batches.at((part + 1) * _UNSEEN_STEPS + step)[0] for step in range(-(-images // size)))


def _truths(batch: Batch, size: int) -> Iterator[tuple[NDArray, NDArray, float]]:
    """For each image: key points (NaN if out of view) and centerlines in pixels, and millimetres a pixel."""
    seen = batch.shows(batch.keypoints)
    keypoints = torch.where(seen[..., None], batch.keypoints, torch.nan).flatten(1, 2)
    lines = batch.curves[:, :, NUMBERS.start - 1 : NUMBERS.stop - 1].flatten(1, 2)
    for points, courses in zip(*(((t + 1) * size / 2 - 0.5).cpu().numpy() for t in (keypoints, lines)), strict=True):
        known = np.isfinite(courses[..., 0])
        yield points, courses, TYPICAL_WIDTH_MM / np.ptp(courses[known, 0]) if known.mean() > 0.6 else np.nan


@torch.no_grad()
def _samples(net: UNet, field: Field, batches: Batches, images: int, part: int) -> list[Sample]:
    """From the images in which every rib is labelled."""
    samples = []
    for batch in _draws(batches, images, part):
        heat = net.eval().heat_maps(net(batch.images))[0].cpu().numpy()
        for maps, (points, courses, scale) in zip(heat, _truths(batch, net.config.size), strict=True):
            if np.isfinite(courses).all():
                found = find_hypotheses(maps, net.config.stride)
                misses = [distances(*rib) for rib in zip(found.positions, points, courses, strict=True)]
                to_point, to_line = np.nan_to_num(np.stack(misses, axis=1) * scale, nan=np.inf)
                scaled = replace(found, positions=found.positions * millimetres_per_pixel(field, found))
                samples.append(Sample(scaled, to_point, meets_criterion(to_point, to_line) & (found.heat >= 0)))
    if not samples:
        raise InputError("The CRF needs cases with ribs 2 to 9 labelled on both sides; add some.")
    return samples
