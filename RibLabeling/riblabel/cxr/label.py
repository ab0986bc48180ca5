"""The radiograph pipeline, from an image to its numbered posterior ribs."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import SimpleITK as sitk
import torch
from numpy.typing import ArrayLike, NDArray

from riblabel.cxr.assemble import UNSURE, assemble, top_is_missing
from riblabel.cxr.landmarks import LABELS
from riblabel.cxr.look import look_at
from riblabel.cxr.miscounts import miscount_warnings
from riblabel.cxr.model import load_model
from riblabel.cxr.solve import Placement, place
from riblabel.cxr.upright import put_right
from riblabel.cxr.view import NOT_A_CHEST, judge_view
from riblabel.errors import InputError
from riblabel.io.radiograph import Radiograph, read_radiograph
from riblabel.progress import Progress, silent
from riblabel.ribs import RibSet

_FEWEST_RIBS_SEEN = 3
_FAINTEST_HEAT = 0.15
"""Under a third of the third-highest peak of the faintest chest among the train images."""
_ONE_SIDE = "Only one side's ribs were found, so a mirrored image may go unnoticed; check the side marker."


def label_radiograph(
    image: str | os.PathLike[str] | sitk.Image | Radiograph,
    *,
    spacing: float | None = None,
    model: str | os.PathLike[str] | None = None,
    device: str | None = None,
    progress: Progress = silent,
    fixed: Mapping[str, ArrayLike] | None = None,
) -> RibSet:
    """Number posterior ribs 2 to 9 in a frontal chest radiograph.

    Points are [column, row] on the file's stored grid. ``fixed`` maps labels to key points that stay put while
    the others are solved around them. ``spacing`` is recorded, and has no bearing on where the ribs are found.
    Raises ``InputError`` for an image that is no frontal chest.
    """
    progress(0, "Reading the image")
    radiograph = read_radiograph(image, spacing=spacing)
    trained = load_model(model, device)
    with torch.inference_mode():
        progress(0.2, "Checking the view")
        view = judge_view(trained, radiograph)
        radiograph = put_right(radiograph, view.quarter_turns, view.inverted)
        progress(0.3, "Looking for ribs")
        look = look_at(trained.net, radiograph.pixels)
        if np.count_nonzero(look.heat.max(axis=(1, 2)) > _FAINTEST_HEAT) < _FEWEST_RIBS_SEEN and not fixed:
            raise InputError(NOT_A_CHEST)

        def to_stored(points: NDArray) -> NDArray:
            return radiograph.to_stored(look.frame.to_image(points))

        progress(0.8, "Numbering the ribs")
        pinned = {
            index: look.frame.from_image(point) for index, point in _fixed_points(fixed or {}, radiograph).items()
        }
        placement = place(trained.field, look.heat, trained.net.config.stride, look.courses_at, pinned)
        ribs, absent = assemble(look, placement, pinned, to_stored)
    if not ribs:
        raise InputError(NOT_A_CHEST)
    topless = top_is_missing(look, placement, absent)
    if not fixed and (topless or not placement.exact):
        ribs = [replace(rib, confidence=min(rib.confidence, UNSURE)) for rib in ribs]
    stored_pixel = np.sqrt(abs(np.linalg.det(radiograph.shown_to_stored)))
    details = {
        "spacing_mm": radiograph.spacing and float(radiograph.spacing / stored_pixel),
        "estimated_spacing_mm": round(float(placement.mm_per_pixel * look.frame.scale.mean() / stored_pixel), 4),
        "orientation_assumed": radiograph.orientation_assumed,
        "quarter_turns": view.quarter_turns,
        "inverted": view.inverted,
        "steps": _steps(placement, to_stored, absent),
    }
    warnings = (
        *radiograph.warnings,
        *view.warnings,
        *[_ONE_SIDE] * (len({rib.side for rib in ribs}) == 1),
        *miscount_warnings(ribs),
        *_doubts(absent, placement.exact, topless),
    )
    progress(1, "Done")
    return RibSet("CXR", tuple(ribs), warnings, "model", absent, radiograph.geometry, trained.name, details)


def _fixed_points(fixed: Mapping[str, ArrayLike], radiograph: Radiograph) -> dict[int, NDArray]:
    """By key point index, in the radiograph's shown pixels."""
    points = {}
    for label, position in fixed.items():
        if label not in LABELS:
            raise InputError(f"The point {label} cannot be fixed; use the labels L2 to L9 and R2 to R9.")
        point = np.asarray(position, dtype=float)
        if point.shape != (2,) or not ((point >= -0.5) & (point + 0.5 <= radiograph.geometry.size[:2])).all():
            raise InputError(f"The fixed point {label} is not on the image; give it as [column, row] of a pixel.")
        points[LABELS.index(label)] = radiograph.from_stored(point)
    return points


def _steps(placement: Placement, to_stored: Callable[[NDArray], NDArray], absent: Mapping[str, str]) -> dict[str, Any]:
    """Where each step left the points, from which ``metrics.report`` makes the paper's ablation."""
    steps = {
        "unet": placement.hypotheses.positions[:, 0],
        "crf": placement.selected,
        "bound": placement.hypotheses.positions,
        "refined": placement.refined,
    }
    return {
        step: {
            label: points.tolist()
            for label, points in zip(LABELS, np.round(to_stored(positions), 1), strict=True)
            if label not in absent and np.isfinite(points).all()
        }
        for step, positions in steps.items()
    }


def _doubts(absent: Mapping[str, str], exact: bool, topless: bool) -> list[str]:
    warnings = []
    if not exact:
        warnings.append("The image allows too many ways to number the ribs to try them all; check every rib.")
    if topless:
        warnings.append("The top of the chest was not seen, so the ribs could not be counted from the first one.")
    if missing := [label for label, reason in absent.items() if reason == "not found"]:
        warnings.append(f"Not found: {', '.join(missing)}.")
    return warnings
