"""One volume's ribs as markups in a subject hierarchy folder, and the changes that a user made to them."""

from __future__ import annotations

import json
import uuid
from typing import Any

import numpy as np
import slicer
from numpy.typing import NDArray
from slicer.i18n import tr as _

from riblabel import edits
from riblabel.control_points import from_control_points, to_control_points
from riblabel.grid import PIXEL_GRID, index_to_lps, lps_to_index
from riblabel.ribs import Rib, RibSet
from RibLabelingLib import markups, volumes

_RADIOGRAPH_WIDTH_MM = 400


class Drawing:
    """``record`` is the result's node. It refers to the markups and holds their control points as last drawn,
    so that changes are found also after the scene was edited and saved without this module."""

    def __init__(self, record: Any, ribs: RibSet) -> None:
        self._record = record
        self._drawn = {label: np.array(points) for label, points in json.loads(record.GetParameter("drawn")).items()}
        # A line keeps its control points through renumbering, undo and redo.
        self._controls = {_line_key(ribs, rib): self._drawn[rib.label] for rib in ribs if rib.label in self._drawn}
        for label, curve in self.curves.items():
            if curve.GetNumberOfControlPoints() == 0:  # the scene was saved without this curve's file
                markups.set_positions(curve, self._volume, self._drawn[label])

    @property
    def curves(self) -> dict[str, Any]:
        count = self._record.GetNumberOfNodeReferences("curve")
        nodes = (self._record.GetNthNodeReference("curve", index) for index in range(count))
        return {markups.label_of(node): node for node in nodes if node is not None}

    @property
    def key_points(self) -> Any:
        """The radiograph's point list, or None."""
        return self._record.GetNodeReference("keyPoints")

    @property
    def nodes(self) -> list[Any]:
        return [node for node in (*self.curves.values(), self.key_points) if node is not None]

    @property
    def _volume(self) -> Any:
        return self._record.GetNodeReference("volume")

    def draw(self, ribs: RibSet) -> None:
        wanted = {rib.label: self._controls_for(ribs, rib) for rib in ribs}
        spare = self.curves
        by_line = {points.tobytes(): label for label, points in self._drawn.items() if label in spare}
        kept = {
            label: spare.pop(by_line.pop(line.tobytes())) for label, line in wanted.items() if line.tobytes() in by_line
        }
        curves = {label: kept.get(label) or spare.pop(label, None) or self._add_curve(label, ribs) for label in wanted}
        for label, curve in curves.items():
            markups.set_label(curve, label)
            markups.set_positions(curve, self._volume, wanted[label])
        for curve in spare.values():
            slicer.mrmlScene.RemoveNode(curve)
        if ribs.modality == "CXR":
            self._draw_key_points(ribs)
        self._drawn = wanted
        self._record.SetParameter("drawn", json.dumps({label: points.tolist() for label, points in wanted.items()}))

    def with_changes(self, ribs: RibSet) -> RibSet:
        """The ribs as the markups now show them; the same object if nothing was touched."""
        curves = self.curves
        for label in ribs.labels:
            curve = curves.get(label)
            if curve is None or len(controls := markups.positions(curve)) < 2:
                ribs = edits.delete(ribs, label)
            elif markups.was_moved(curve, self._volume, self._drawn[label], ribs.geometry):
                ribs = edits.set_points(ribs, label, _from_lps(ribs, from_control_points(controls)))
                self._controls[_line_key(ribs, ribs[label])] = self._drawn[label] = controls
        return ribs

    def moved_key_points(self, ribs: RibSet) -> dict[str, NDArray]:
        """[column, row] of each key point that is no longer where the result has it."""
        node, stored = self.key_points, _key_points(ribs)
        if node is None or not stored:
            return {}
        shown = slicer.util.arrayFromMarkupsControlPoints(node) * volumes.FLIP
        labels = (node.GetNthControlPointLabel(index) for index in range(len(shown)))
        return {
            label: _from_lps(ribs, point)
            for label, point in zip(labels, shown, strict=True)
            if label in stored and not markups.same_places(point, stored[label])
        }

    def _controls_for(self, ribs: RibSet, rib: Rib) -> NDArray:
        key = _line_key(ribs, rib)
        if key not in self._controls:
            grid = ribs.geometry or PIXEL_GRID
            # A picture's spacing is often made up, so the control points are spread by its width.
            mm_per_unit = 1.0 if ribs.modality == "CT" else _RADIOGRAPH_WIDTH_MM / (grid.size[0] * grid.spacing[0])
            self._controls[key] = to_control_points(to_lps(ribs, rib.points), mm_per_unit)
        return self._controls[key]

    def _add_curve(self, label: str, ribs: RibSet) -> Any:
        curve = markups.add_curve(label)
        if ribs.modality == "CXR":  # the key point is the handle, and carries the label
            curve.SetLocked(True)
            curve.GetDisplayNode().SetPropertiesLabelVisibility(False)
            curve.GetDisplayNode().SetGlyphType(curve.GetDisplayNode().Vertex2D)
            curve.GetDisplayNode().SetLineThickness(0.4)
        self._record.AddNodeReferenceID("curve", curve.GetID())
        self._file(curve)
        return curve

    def _draw_key_points(self, ribs: RibSet) -> None:
        if self.key_points is None:
            node = markups.add_points(_("Key points"), (0.3, 1, 0.5))
            node.GetDisplayNode().SetColor(1.0, 0.65, 0.0)
            self._record.SetNodeReferenceID("keyPoints", node.GetID())
            self._file(node)
        node, points = self.key_points, _key_points(ribs)
        node.SetFixedNumberOfControlPoints(False)
        markups.set_positions(node, self._volume, np.array(list(points.values())).reshape(-1, 3))
        for index, label in enumerate(points):
            node.SetNthControlPointLabel(index, label)
            node.SetNthControlPointSelected(index, not ribs[label].doubtful)  # unselected points take the other colour
        node.SetFixedNumberOfControlPoints(True)

    def _file(self, node: Any) -> None:
        tree = slicer.mrmlScene.GetSubjectHierarchyNode()
        uid = self._record.GetParameter("folder")
        folder = tree.GetItemByUID("RibLabeling", uid) if uid else 0
        if not folder:
            volume = tree.GetItemByDataNode(self._volume)
            parent = tree.GetItemParent(volume) if volume else tree.GetSceneItemID()
            folder = tree.CreateFolderItem(parent, _("Ribs of {volume}").format(volume=self._volume.GetName()))
            self._record.SetParameter("folder", uuid.uuid4().hex)
            tree.SetItemUID(folder, "RibLabeling", self._record.GetParameter("folder"))
        tree.SetItemParent(tree.GetItemByDataNode(node) or tree.CreateItem(folder, node), folder)


def to_lps(ribs: RibSet, points: NDArray) -> NDArray:
    """A result's points in the volume's own space."""
    return points if ribs.modality == "CT" else index_to_lps(ribs.geometry or PIXEL_GRID, points)


def _from_lps(ribs: RibSet, points: NDArray) -> NDArray:
    return points if ribs.modality == "CT" else lps_to_index(ribs.geometry or PIXEL_GRID, points)[..., :2]


def _key_points(ribs: RibSet) -> dict[str, NDArray]:
    return {rib.label: to_lps(ribs, rib.keypoint) for rib in ribs if rib.keypoint is not None}


def _line_key(ribs: RibSet, rib: Rib) -> bytes:
    return to_lps(ribs, rib.points).tobytes()
