"""Measuring a model: against labels, on projections of CTs, and against itself on altered copies."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import SimpleITK as sitk
import torch
from numpy.typing import NDArray

from riblabel.cxr.label import label_radiograph
from riblabel.cxr.landmarks import LABELS, moved
from riblabel.cxr.metrics import MAX_LINE_MM, keypoints, pixel_size_mm
from riblabel.errors import InputError
from riblabel.io.radiograph import read_radiograph
from riblabel.ribs import RibSet
from training.cxr.copies import Alteration
from training.cxr.example import Example
from training.cxr.projection import FIELD_MM, Beam, attenuation, expose, project, project_ribs, tissues
from training.cxr.slabs import Slabs

PROJECTIONS_PER_CT = 30
ALL_AT_ONCE = Alteration(mirror=True, crop=(0.04, 0.04, 0.04, 0.04), scale=(1.5, 1.5), gamma=1.3)
_MARGINS_MM = np.array([[45, 55], [45, 90]])
"""Of a projection's field about ribs 2 to 9: left and top, right and bottom."""


def result_of(pixels: NDArray, model: Path | None) -> RibSet:
    """With no spacing given. A refusal is a result without ribs, so that it counts as wrong."""
    try:
        return label_radiograph(sitk.GetImageFromArray(pixels), model=model)
    except InputError as refusal:
        return RibSet("CXR", (), (str(refusal),))


def paired_results(examples: Iterable[Example], model: Path | None) -> list[tuple[RibSet, RibSet]]:
    return [(result_of(example.pixels, model), example.ribs) for example in examples if len(example.ribs)]


def projections(scans: Sequence[Slabs]) -> Iterator[Example]:
    """Seeded PA and AP views of 1 mm pixels, with a bone gain of 1 to 3 and nothing drawn in."""
    random, size = np.random.default_rng(0), round(FIELD_MM)
    for index, slabs in enumerate(scans):
        water = attenuation(slabs)
        for view in range(PROJECTIONS_PER_CT):
            beam, bone = Beam.random(random, spread=0.6), random.uniform(1, 3)
            layers = tissues(project(water, beam, size))
            pixels = expose(layers[None], torch.tensor([1, bone, bone])[:, None, None], 0.005)
            ribs = project_ribs(slabs, beam, size)
            points = np.concatenate([rib.points for rib in ribs if rib.keypoint is not None])
            low = np.maximum(points.min(axis=0) - _MARGINS_MM[0], 0).astype(int)
            high = (points.max(axis=0) + _MARGINS_MM[1]).astype(int)
            shifted = replace(moved(ribs, (-low).__add__), details={"spacing_mm": 1.0})
            yield Example(f"{index}-{view}", pixels[0, 0, low[1] : high[1], low[0] : high[0]].numpy(), shifted)


def agrees_with_its_copy(pixels: NDArray, spacing_mm: float | None, model: Path | None) -> tuple[bool, bool]:
    """Whether the ``ALL_AT_ONCE`` copy has the image's key points within 7.5 mm: all, and all that its crop leaves."""
    plain = result_of(pixels, model)
    first, second = keypoints(plain), keypoints(ALL_AT_ONCE.undo(result_of(ALL_AT_ONCE.apply(pixels), model), pixels))
    if not second or not second.keys() <= first.keys():
        return False, False
    farthest = max(np.linalg.norm(first[label] - second[label]) for label in second)
    close = bool(farthest * (spacing_mm or pixel_size_mm(plain)) <= MAX_LINE_MM)
    lost = [first[label] for label in first.keys() - second.keys()]
    return close and len(second) == len(LABELS), close and not any(ALL_AT_ONCE.keeps(point, pixels) for point in lost)


def consistency_report(images: Iterable[tuple[Path, dict[str, str]]], model: Path | None) -> str:
    """How many images agree with their copy, for each view and collection."""
    groups = defaultdict(list)
    for path, row in images:
        spacing = float(row["spacing_mm"]) if row.get("spacing_mm") else None
        agrees = agrees_with_its_copy(read_radiograph(path).pixels, spacing, model)
        for collection in (row.get("collection", ""), "all"):
            groups[row.get("view", ""), collection].append(agrees)
    lines = [
        "Images whose key points agree within 7.5 mm after mirroring, cropping, scaling and a gamma",
        f"{'':<42}{'Images':>8}{'All 16':>16}{'All in the crop':>18}",
    ]
    for (view, name), agreed in sorted(groups.items()):
        every, shown = (f"{count} ({count / len(agreed):.1%})" for count in np.sum(agreed, axis=0))
        lines.append(f"{view:<4}{name:<38}{len(agreed):>8}{every:>16}{shown:>18}")
    return "\n".join(lines)
