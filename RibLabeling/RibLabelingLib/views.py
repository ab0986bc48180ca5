"""Moving Slicer's views, and taking a click from them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import qt
import slicer
from numpy.typing import NDArray

from RibLabelingLib import markups, volumes


def show_volume(volume: Any) -> None:
    """Put the volume into the slice views, unless they show it already."""
    layers = slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode")
    if not any(volume.GetID() in (view.GetBackgroundVolumeID(), view.GetForegroundVolumeID()) for view in layers):
        slicer.util.setSliceViewerLayers(background=volume, fit=True)


def centre_3d_views() -> None:
    if slicer.app.layoutManager() is not None:
        slicer.util.resetThreeDViews()


def jump_to(volume: Any, point_lps: NDArray) -> None:
    show_volume(volume)
    centred = False
    slicer.modules.markups.logic().JumpSlicesToLocation(*volumes.lps_to_world(volume, [point_lps])[0].tolist(), centred)


class PointPicker:
    """One point that the user places with a click. It is not saved with the scene."""

    def __init__(self, name: str, colour: tuple[float, float, float], on_point: Callable[[], None]) -> None:
        self._name, self._colour = name, colour
        self.node: Any = None
        # The point's own event is no place to remove it or to open a dialog.
        self.timer = qt.QTimer()
        self.timer.setSingleShot(True)
        self.timer.connect("timeout()", on_point)

    def start(self) -> None:
        """Make the next click in any view the point."""
        self._ensure_node().RemoveAllControlPoints()
        logic = slicer.app.applicationLogic()
        logic.GetSelectionNode().SetReferenceActivePlaceNodeClassName(self.node.GetClassName())
        logic.GetSelectionNode().SetActivePlaceNodeID(self.node.GetID())
        logic.GetInteractionNode().SetPlaceModePersistence(0)
        logic.GetInteractionNode().SetCurrentInteractionMode(slicer.vtkMRMLInteractionNode.Place)

    def point_in(self, volume: Any) -> NDArray | None:
        """Where the point lies in the volume's own space, once it is placed."""
        placed = markups.positions(self.node, world=True) if volumes.is_present(self.node) else ()
        return volumes.world_to_lps(volume, placed)[-1] if len(placed) else None

    def place(self, volume: Any, point_lps: NDArray) -> None:
        self._stop_placing()
        world = volumes.lps_to_world(volume, [point_lps])
        slicer.util.updateMarkupsControlPointsFromArray(self._ensure_node(), world)

    def clear(self) -> None:
        if volumes.is_present(self.node):
            self._stop_placing()
            slicer.mrmlScene.RemoveNode(self.node)
        self.node = None
        self.timer.stop()

    def _stop_placing(self) -> None:
        logic = slicer.app.applicationLogic()
        if self.node is not None and logic.GetSelectionNode().GetActivePlaceNodeID() == self.node.GetID():
            logic.GetInteractionNode().SwitchToViewTransformMode()

    def _ensure_node(self) -> Any:
        if not volumes.is_present(self.node):
            self.node = markups.add_points(self._name, self._colour)
            self.node.GetDisplayNode().SetPointLabelsVisibility(False)
            self.node.GetDisplayNode().SetGlyphType(slicer.vtkMRMLMarkupsDisplayNode.StarBurst2D)
            self.node.GetDisplayNode().SetGlyphScale(5.0)
            for node in (self.node, self.node.GetDisplayNode(), self.node.GetStorageNode()):
                if node is not None:
                    node.SetSaveWithScene(False)
            node = self.node
            for event in (node.PointPositionDefinedEvent, node.PointModifiedEvent, node.PointRemovedEvent):
                node.AddObserver(event, lambda caller, event: self.timer.start(0))
        return self.node
