"""Labelled images of one size, held as tensors so that a batch costs no file reading."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, product
from typing import Any

import numpy as np
import torch
from joblib import Parallel, cpu_count, delayed
from numpy.typing import NDArray
from torch import Tensor
from tqdm import tqdm

from riblabel.cxr.landmarks import CONTROL_POINTS, LABELS, control_points
from riblabel.cxr.preprocess import frame
from riblabel.cxr.unet import RIB_NUMBERS
from riblabel.ribs import RibSet
from training.cxr.build import Build
from training.cxr.chimera import Plan, chimera, random_plan
from training.cxr.example import Example
from training.cxr.projection import Beam, attenuation, project, project_ribs, sharpened
from training.cxr.shells import project_shells
from training.cxr.slabs import Slabs

OUT_OF_VIEW = 9.0
"""The coordinate of a key point that is known not to be in the image. Unknown ones are NaN."""
_VIEWS_OF_A_CHEST = 10
_SHELL_VIEWS = (1, 4, 7)
_SHARPENED_VIEW = 3
_LEAN_DEGREES = 6.0
"""People lie flat for a CT, and lean against the detector for a radiograph."""
_CHESTS_WORTH_A_WORKER = 4
_MOST_WORKERS = 16
"""Each needs over a gigabyte."""
_TYPES = (torch.half, torch.float, torch.float, torch.float)

type _Row = tuple[NDArray, NDArray, NDArray, NDArray]
"""One image's part of each field of ``Pool``."""


@dataclass(frozen=True)
class Pool:
    """Coordinates are (x, y) from -1 to 1 across the square."""

    images: Tensor
    """(n, 1, side, side) from 0 to 1, or the layers of projections."""
    extent: Tensor
    """(n, 2): how far from the middle the image reaches."""
    keypoints: Tensor
    """(n, side of the body, 8, 2)"""
    curves: Tensor
    """(n, side of the body, 12, control points, 2)"""

    def __len__(self) -> int:
        return len(self.images)


def pool_of_examples(examples: Sequence[Example], side: int, device: torch.device) -> Pool:
    def row_of(example: Example) -> _Row:
        square = frame(example.pixels, side)
        extent = (np.array(square.filled[2:]) - square.filled[:2]) / side
        return square.pixels[None], extent, *_label_arrays(example.ribs, square.scale, square.offset, side)

    return _stack(map(row_of, examples), len(examples), device)


def pool_of_projections(
    scans: Sequence[Slabs], each: int, chimeras: float, side: int, seed: int, device: torch.device
) -> Pool:
    """So many views of each scan. In the share ``chimeras`` of them, it is mixed with the others."""
    chests = list(product(scans, range(0, each, _VIEWS_OF_A_CHEST)))

    def jobs() -> Iterator[Any]:
        """Each holds only the scans that it needs, and a seed that the number of workers does not change."""
        for (scan, done), random in zip(chests, np.random.default_rng(seed).spawn(len(chests)), strict=True):
            plan = random_plan(scan, scans, random) if random.random() < chimeras else None
            yield delayed(_views)(scan, plan, min(each - done, _VIEWS_OF_A_CHEST), side, random)

    workers = max(min(cpu_count(), _MOST_WORKERS, len(chests) // _CHESTS_WORTH_A_WORKER), 1)
    made = Parallel(workers, return_as="generator", batch_size=1, max_nbytes=None)(jobs())
    count = len(scans) * each
    rows = tqdm(chain.from_iterable(made), "Projecting", count, leave=False, unit="view", disable=None)
    return _stack(rows, count, device)


def _views(scan: Slabs, plan: Plan | None, count: int, side: int, random: np.random.Generator) -> list[_Row]:
    slabs, rows = chimera(*plan) if plan else scan, []
    water = attenuation(slabs)
    for view in range(count):
        beam, build = Beam.random(random, lean_degrees=_LEAN_DEGREES), Build.random(slabs, random)
        labels = _label_arrays(project_ribs(slabs, beam, side, build), np.ones(2), np.zeros(2), side)
        layers = project(sharpened(water) if view == _SHARPENED_VIEW else water, beam, side, build).numpy()
        if view in _SHELL_VIEWS:
            layers[1:-1] = 0
            layers[1:] += project_shells(slabs, beam, side, build, random)
        rows.append((layers.astype(np.float16), np.ones(2), *labels))
    return rows


def _label_arrays(ribs: RibSet, scale: NDArray, offset: NDArray, side: int) -> tuple[NDArray, NDArray]:
    def to_square(points: NDArray) -> NDArray:
        return (points * scale + offset + 0.5) * (2 / side) - 1

    keypoints = np.full((len(LABELS), 2), np.nan)
    for index, label in enumerate(LABELS):
        if ribs.absent.get(label) == "out of view":
            keypoints[index] = OUT_OF_VIEW
        elif label in ribs and (keypoint := ribs[label].keypoint) is not None:
            keypoints[index] = to_square(keypoint)
    lines = np.full((2, RIB_NUMBERS, CONTROL_POINTS, 2), np.nan)
    for rib in ribs:
        if rib.number and rib.number <= RIB_NUMBERS and not rib.cut:
            lines[int(rib.side == "right"), rib.number - 1] = to_square(control_points(rib.points))
    return keypoints.reshape(2, -1, 2), lines


def _stack(rows: Iterable[_Row], count: int, device: torch.device) -> Pool:
    """Filled as the rows arrive, since a large pool does not fit in memory twice."""
    columns: list[Tensor] = []
    for index, row in enumerate(rows):
        columns = columns or [
            torch.empty(count, *part.shape, dtype=dtype, device=device) for part, dtype in zip(row, _TYPES, strict=True)
        ]
        for column, part in zip(columns, row, strict=True):
            column[index] = torch.from_numpy(part)
    return Pool(*columns)
