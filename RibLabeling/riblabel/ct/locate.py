"""Which rib is this? A point's place in words, ready for a report."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from riblabel import curves
from riblabel.control_points import nearest_on_line
from riblabel.errors import InputError
from riblabel.revision import anchor_of
from riblabel.ribs import Rib, RibSet

type Region = Literal["posterior", "lateral", "anterior"]

REACH_MM = 15.0
_AS_NEAR_WITHIN_MM = 2.0
_IN_THE_BONE_MM = 4.0
_LATERAL = (0.17, 0.67)
"""The lateral part, as shares of the cage's depth from its back."""
_LEAST_DEPTH_MM = {1: 50.0, 2: 80.0, 3: 100.0}
_LEAST_CAGE_DEPTH_MM = 120.0
_ANCHOR_DOUBTS = {
    "bottom": "counted from below",
    "none": "counted from neither end",
    "model": "counted from neither end",
}


@dataclass(frozen=True)
class Location:
    """Where a point lies. Without a rib in reach, all but ``sentence`` is ``None``."""

    sentence: str
    label: str | None = None
    region: Region | None = None
    from_head_mm: float | None = None
    """Along the centerline; ``None`` when the rib's head is out of view."""
    off_centerline_mm: float | None = None
    certain: bool | None = None
    """Whether the sentence names the rib without any doubt."""


def locate(ribs: RibSet, point_lps: ArrayLike) -> Location:
    """The rib at a point, as in "Left 7th rib, lateral, 142 mm from the head"."""
    point = np.asarray(point_lps, dtype=float)
    if ribs.modality != "CT":
        raise InputError("Points can be located only in a CT result; this one is of a radiograph.")
    if point.shape != (3,) or not np.isfinite(point).all():
        raise InputError("A point needs three finite coordinates; give x, y and z in millimetres.")
    near = sorted(
        (_nearest(rib, point) for rib in ribs if np.abs(rib.points - point).max(axis=1).min() < 2 * REACH_MM),
        key=lambda found: found[0],
    )
    if not near or near[0][0] > REACH_MM:
        return Location(f"No rib within {REACH_MM:.0f} mm")
    distance, along, rib = near[0]
    doubts = _doubts(ribs, rib)
    if len(near) > 1 and distance > _IN_THE_BONE_MM and near[1][0] - distance < _AS_NEAR_WITHIN_MM:
        doubts.append(f"the {_name(near[1][2])} is about as near")
    region = _region(ribs, rib, along)
    parts = [_name(rib).capitalize() + (f" ({'; '.join(doubts)})" if doubts else ""), region]
    if rib.head_in_view:
        parts.append(f"{along:.0f} mm from the head")
    return Location(", ".join(parts), rib.label, region, along if rib.head_in_view else None, distance, not doubts)


def _nearest(rib: Rib, point: NDArray) -> tuple[float, float, Rib]:
    places, along = nearest_on_line(point[None], rib.points)
    return float(np.linalg.norm(places[0] - point)), float(along[0]), rib


def _name(rib: Rib) -> str:
    if rib.number:
        return f"{rib.side} {rib.number}{dict(enumerate(('st', 'nd', 'rd'), 1)).get(rib.number, 'th')} rib"
    return f"{rib.side} cervical rib" if rib.cervical else f"{rib.side} rib"


def _doubts(ribs: RibSet, rib: Rib) -> list[str]:
    if not rib.number and not rib.cervical:
        return ["number unknown"]
    # A review settles a low confidence, but it cannot bring the top of the cage into view.
    doubts = ["number uncertain"] if rib.doubtful else []
    anchor = anchor_of(ribs, rib.side)
    if anchor == "none" and not rib.reviewed:
        doubts = ["number uncertain"]
    return [*doubts, _ANCHOR_DOUBTS[anchor]] if anchor in _ANCHOR_DOUBTS else doubts


def _region(ribs: RibSet, rib: Rib, along: float) -> Region:
    """By how far forwards in the cage the place lies, so that a short rib or a piece is not split in three."""
    if rib.cervical or rib.number in _LEAST_DEPTH_MM:
        # The top ribs ring a much smaller space than the cage below them.
        ring, least = rib.points, _LEAST_DEPTH_MM[rib.number or 1]
    else:
        ring, least = np.vstack([other.points for other in ribs.on_side(rib.side)]), _LEAST_CAGE_DEPTH_MM
    front, back = ring[:, 1].min(), ring[:, 1].max()
    if rib.head_in_view and not rib.cut:
        back = rib.points[:, 1].max()
    depth = max(back - front, least)
    if not any(other.head_in_view for other in ribs):
        back = front + depth
    forwards = (back - curves.points_at(rib.points, np.array(along))[1]) / depth
    before_the_angle = rib.head_in_view and along < curves.arc_lengths(rib.points)[rib.points[:, 1].argmax()]
    if before_the_angle or forwards < _LATERAL[0]:
        return "posterior"
    return "lateral" if forwards < _LATERAL[1] else "anterior"
