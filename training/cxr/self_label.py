"""Labels for unlabelled radiographs: the ribs on which a model agrees with itself over altered copies."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from riblabel.cxr.assemble import assemble, top_is_missing
from riblabel.cxr.landmarks import LABELS, control_points, keypoint_of
from riblabel.cxr.look import look_at
from riblabel.cxr.metrics import pixel_size_mm
from riblabel.cxr.miscounts import miscount_warnings
from riblabel.cxr.model import Model
from riblabel.cxr.solve import place
from riblabel.ribs import Rib, RibSet
from training.cxr.copies import Alteration

COPIES = (
    Alteration(),
    Alteration(crop=(0.07, 0.01, 0.07, 0.12), gamma=1.5),
    Alteration(crop=(0.02, 0.0, 0.04, 0.06), scale=(0.87, 1), gamma=0.75),
    Alteration(crop=(0.06, 0.02, 0.03, 0.0), scale=(1, 0.87), gamma=1.2),
    Alteration(crop=(0.04, 0.0, 0.05, 0.16), scale=(0.94, 1), gamma=2.0),
)
_AGREEMENT_MM = 5.0
_FEWEST_AGREEING = 4
_LEAST_CONFIDENCE = 0.5
_FEWEST_RIBS = 10


def self_label(model: Model, pixels: NDArray) -> RibSet:
    """The ribs that pass; none if too few do."""
    return consensus([copy.undo(_find_ribs(model, copy.apply(pixels)), pixels) for copy in COPIES])


@torch.inference_mode()
def _find_ribs(model: Model, pixels: NDArray) -> RibSet:
    look = look_at(model.net, pixels)
    placement = place(model.field, look.heat, model.net.config.stride, look.courses_at, {})
    ribs, absent = assemble(look, placement, (), look.frame.to_image)
    return RibSet("CXR", () if top_is_missing(look, placement, absent) else tuple(ribs))


def consensus(results: Sequence[RibSet]) -> RibSet:
    """The mean course of each rib that nearly all results saw in one place, and were sure of."""
    kept = []
    for label in LABELS:
        found = [result[label] for result in results if label in result]
        found = [rib for rib in found if not (rib.inferred or rib.cut or miscount_warnings([rib]))]
        if len(found) < _FEWEST_AGREEING:
            continue
        points = np.array([rib.keypoint for rib in found])
        apart_mm = np.linalg.norm(points - np.median(points, axis=0), axis=1) * pixel_size_mm(max(results, key=len))
        agreeing = [rib for rib, apart in zip(found, apart_mm, strict=True) if apart <= _AGREEMENT_MM]
        confidence = float(np.mean([rib.confidence for rib in found]))
        if len(agreeing) >= _FEWEST_AGREEING and confidence >= _LEAST_CONFIDENCE:
            line = np.mean([control_points(rib.points) for rib in agreeing], axis=0)
            kept.append(Rib(label, line, confidence, keypoint_of(line, int(label[1:]))))
    return RibSet("CXR", tuple(kept) if len(kept) >= _FEWEST_RIBS else ())
