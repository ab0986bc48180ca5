"""The markups nodes that show ribs."""

from __future__ import annotations

from typing import Any

import numpy as np
import slicer
from numpy.typing import NDArray

from riblabel.grid import index_to_lps, lps_to_index
from riblabel.ribs import Geometry
from riblabel.tables.colours import rib_colour
from RibLabelingLib import volumes

_LABEL = "RibLabeling.Label"
_SAME_PLACE_MM = 0.01
_GLYPH_SCALE = {False: 1.2, True: 2.2}


def add_markups(kind: str, name: str) -> Any:
    node = slicer.mrmlScene.AddNewNodeByClass(f"vtkMRMLMarkups{kind}Node", name)
    node.CreateDefaultDisplayNodes()
    return node


def add_curve(label: str) -> Any:
    curve = add_markups("Curve", label)
    curve.SetCurveTypeToCardinalSpline()
    display = curve.GetDisplayNode()
    display.SetLineThickness(0.75)
    # Slice views tint a curve red or blue beyond this distance, which would pass for another rib's colour.
    display.SetLineColorFadingStart(3.0)
    display.SetLineColorFadingEnd(3.5)
    display.SetTextScale(3.0)
    display.SetPropertiesLabelVisibility(True)
    display.SetPointLabelsVisibility(False)
    highlight(curve, False)
    return curve


def add_points(name: str, colour: tuple[float, float, float]) -> Any:
    points = add_markups("Fiducial", name)
    display = points.GetDisplayNode()
    display.SetSelectedColor(*colour)
    display.SetGlyphScale(2.4)
    display.SetTextScale(3.0)
    return points


def label_of(curve: Any) -> str:
    return str(curve.GetAttribute(_LABEL))


def set_label(curve: Any, label: str) -> None:
    curve.SetName(label)
    if label_of(curve) != label:
        curve.SetAttribute(_LABEL, label)
        colour = [channel / 255 for channel in rib_colour(label)]
        curve.GetDisplayNode().SetSelectedColor(*colour)
        curve.GetDisplayNode().SetColor(*colour)


def highlight(curve: Any, highlighted: bool) -> None:
    curve.GetDisplayNode().SetGlyphScale(_GLYPH_SCALE[highlighted])


def positions(node: Any, world: bool = False) -> NDArray:
    """The placed control points, in the node's own LPS space or in world RAS."""
    count = node.GetNumberOfControlPoints()
    placed = [i for i in range(count) if node.GetNthControlPointPositionStatus(i) == node.PositionDefined]
    points = slicer.util.arrayFromMarkupsControlPoints(node, world=world)[placed]
    return points if world else points * volumes.FLIP


def set_positions(node: Any, volume: Any, points_lps: NDArray) -> None:
    """Put the control points at these places of the volume's own space."""
    if node.GetTransformNodeID() != volume.GetTransformNodeID():
        node.SetAndObserveTransformNodeID(volume.GetTransformNodeID())
    if not same_places(positions(node), points_lps):
        slicer.util.updateMarkupsControlPointsFromArray(node, points_lps * volumes.FLIP)


def was_moved(node: Any, volume: Any, points_lps: NDArray, drawn_on: Geometry | None) -> bool:
    """Whether the control points have left these places. Hardening the volume's transform on them moves nothing."""
    if same_places(positions(node), points_lps):
        return False
    grid = volumes.geometry_of(volume)
    voxels = lps_to_index(grid, volumes.world_to_lps(volume, positions(node, world=True)))
    return not same_places(index_to_lps(drawn_on or grid, voxels), points_lps)


def same_places(first: NDArray, second: NDArray) -> bool:
    return first.shape == second.shape and bool(np.allclose(first, second, rtol=0, atol=_SAME_PLACE_MM))


def is_being_placed(node: Any) -> bool:
    count = node.GetNumberOfControlPoints()
    return any(node.GetNthControlPointPositionStatus(i) == node.PositionPreview for i in range(count))
