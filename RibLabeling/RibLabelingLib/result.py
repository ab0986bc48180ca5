"""One volume's ribs in the scene: stored with it, drawn, open to correction, with undo."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import slicer
import vtk
from slicer.i18n import tr as _

from riblabel import InputError, curves
from riblabel.grid import index_to_lps, lps_to_index, voxel_axes
from riblabel.history import History
from riblabel.io import ribs_json
from riblabel.ribs import Geometry, Modality, RibSet
from RibLabelingLib import markups, volumes
from RibLabelingLib.drawing import Drawing

_MODALITY = "RibLabeling.Modality"


class Result(slicer.util.VTKObservationMixin):
    """``record`` is a hidden node that holds the text of ``ribs.json``, which carries its own version."""

    def __init__(self, record: Any, on_change: Callable[[], None]) -> None:
        super().__init__()
        self.record = record
        self.volume = record.GetNodeReference("volume")
        self.history = History(ribs_json.from_dict(json.loads(record.GetParameter("ribs"))))
        self.drawing = Drawing(record, self.history.current)
        self._on_change = on_change
        self._drawing_now = self._dragging = False
        self._warped_voxels = None
        self._watch()

    @property
    def ribs(self) -> RibSet:
        """The corrected state, including whatever was just done to the markups with Slicer's own tools."""
        changed = self.drawing.with_changes(self.history.current)
        if changed is not self.history.current:
            self._show(self.history.push(changed))
        self._follow_volume()
        return self.history.current

    @property
    def in_hand(self) -> bool:
        """A point is being dragged or placed. Reading ``ribs`` only after that makes the whole gesture one step."""
        return self._dragging or any(markups.is_being_placed(node) for node in self.drawing.nodes)

    def edit(self, change: Callable[..., RibSet], *arguments: Any) -> RibSet:
        """Apply a function of ``riblabel.edits`` as one step."""
        return self._show(self.history.push(change(self.ribs, *arguments)))

    def undo(self) -> RibSet:
        return self._step(self.history.undo)

    def redo(self) -> RibSet:
        return self._step(self.history.redo)

    def redraw(self) -> RibSet:
        """Put the markups back where the result has them."""
        return self._show(self.ribs)

    def start_over(self, ribs: RibSet) -> RibSet:
        self.history = History(ribs)
        return self._show(ribs)

    def _step(self, step: Callable[[], RibSet]) -> RibSet:
        before = self.ribs
        return before if step() is before else self._show(self.history.current)

    def _show(self, ribs: RibSet) -> RibSet:
        self._drawing_now, self._dragging = True, False
        try:
            self.drawing.draw(ribs)
            self.record.SetParameter("ribs", json.dumps(ribs_json.to_dict(ribs)))
        finally:
            self._drawing_now = False
        self._watch()
        self._on_change()
        return ribs

    def _follow_volume(self) -> None:
        """Keep the ribs on their voxels when the volume gets a transform or a new position, and names true."""
        ribs, transform = self.history.current, self.volume.GetTransformNodeID()
        grid, voxels = volumes.geometry_of(self.volume), self.volume.GetImageData().GetMTime()
        unwarped = self._warped_voxels not in (None, voxels)
        self._warped_voxels = voxels if volumes.is_warped(self.volume) and not unwarped else None
        if unwarped or not _same_grid(ribs.geometry, grid):
            self.start_over(_moved(ribs, grid, resampled=unwarped))
        elif any(node.GetTransformNodeID() != transform for node in self.drawing.nodes) or any(
            curve.GetName() != label for label, curve in self.drawing.curves.items()
        ):
            self._show(ribs)

    def _watch(self) -> None:
        self.removeObservers()
        self.addObserver(self.volume, self.volume.TransformModifiedEvent, self._on_volume_moved)
        self.addObserver(self.volume, vtk.vtkCommand.ModifiedEvent, self._on_touched)
        self.addObserver(self.record, self.record.ReferenceRemovedEvent, self._on_touched)
        for node in self.drawing.nodes:
            for event in (vtk.vtkCommand.ModifiedEvent, node.PointModifiedEvent, node.PointRemovedEvent):
                self.addObserver(node, event, self._on_touched)
            self.addObserver(node, node.PointStartInteractionEvent, self._on_grabbed)
            self.addObserver(node, node.PointEndInteractionEvent, self._on_released)

    def _on_volume_moved(self, caller: Any, event: str) -> None:
        scene = slicer.mrmlScene
        settled = not (scene.IsClosing() or scene.IsImporting()) and volumes.is_present(self.volume)
        if settled and any(n.GetTransformNodeID() != self.volume.GetTransformNodeID() for n in self.drawing.nodes):
            self.redraw()
        self._on_touched(caller, event)

    def _on_touched(self, caller: Any, event: str) -> None:
        if not self._drawing_now and not self._dragging:
            self._on_change()

    def _on_grabbed(self, caller: Any, event: str) -> None:
        self._dragging = True

    def _on_released(self, caller: Any, event: str) -> None:
        self._dragging = False
        self._on_change()


class Results:
    """The scene's results of one modality, by volume."""

    def __init__(self, modality: Modality) -> None:
        self.modality = modality
        self.on_change: Callable[[], None] = lambda: None
        self._open: dict[Any, Result] = {}

    def all(self) -> list[Result]:
        records = [
            node
            for node in slicer.util.getNodesByClass("vtkMRMLScriptedModuleNode")
            if node.GetAttribute(_MODALITY) == self.modality and _has_voxels(node.GetNodeReference("volume"))
        ]
        for record in set(self._open) - set(records):
            self._open.pop(record).removeObservers()
        for record in set(records) - set(self._open):
            self._open[record] = Result(record, lambda: self.on_change())
        return list(self._open.values())

    def of(self, volume: Any) -> Result | None:
        return next((result for result in self.all() if result.volume is volume), None)

    def ribs_of(self, volume: Any) -> RibSet:
        if result := self.of(volume):
            return result.ribs
        raise InputError(_("This image has no ribs yet; find or import them first."))

    def put(self, volume: Any, ribs: RibSet) -> RibSet:
        """Make ``ribs`` the volume's result; undo brings back the one before."""
        ribs = replace(ribs, geometry=volumes.geometry_of(volume))
        if result := self.of(volume):
            return result.edit(lambda before: ribs)
        record = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLScriptedModuleNode", "RibLabeling result")
        record.SetHideFromEditors(True)
        record.SetNodeReferenceID("volume", volume.GetID())
        record.SetParameter("ribs", json.dumps(ribs_json.to_dict(replace(ribs, ribs=()))))
        record.SetParameter("drawn", "{}")
        record.SetAttribute(_MODALITY, self.modality)
        self._open[record] = Result(record, lambda: self.on_change())
        return self._open[record].start_over(ribs)

    def close(self) -> None:
        while self._open:
            self._open.popitem()[1].removeObservers()


def _has_voxels(volume: Any) -> bool:
    return volume is not None and volume.GetImageData() is not None


def _same_grid(old: Geometry | None, new: Geometry) -> bool:
    """To within what saving and reopening a volume changes."""
    if old is None or old.size != new.size:
        return False
    corners = np.vstack([np.zeros(3), np.diag(new.size)])
    return markups.same_places(index_to_lps(old, corners), index_to_lps(new, corners))


def _moved(ribs: RibSet, grid: Geometry, resampled: bool) -> RibSet:
    old = ribs.geometry or grid
    if resampled or old.size != grid.size:
        warning = _("The volume was cropped or resampled after these ribs were found; check them or run again.")
        return replace(ribs, geometry=grid, warnings=(*ribs.warnings, warning))
    if ribs.modality == "CXR":
        return replace(ribs, geometry=grid)
    warnings = ribs.warnings
    if np.linalg.det(voxel_axes(old)) * np.linalg.det(voxel_axes(grid)) < 0:
        warnings += (_("The volume was mirrored after these ribs were found, so their sides are wrong; run again."),)
    moved = tuple(replace(rib, points=index_to_lps(grid, lps_to_index(old, rib.points))) for rib in ribs)
    if not np.allclose(old.spacing, grid.spacing):
        moved = tuple(replace(rib, points=curves.resample(rib.points)) for rib in moved)
    return replace(ribs, ribs=moved, geometry=grid, warnings=warnings)
