"""The CT module. Slicer imports this file at start-up, so everything else is imported when first needed."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import slicer
from slicer.i18n import tr as _
from slicer.i18n import translate
from slicer.ScriptedLoadableModule import (
    ScriptedLoadableModule,
    ScriptedLoadableModuleLogic,
    ScriptedLoadableModuleTest,
    ScriptedLoadableModuleWidget,
)

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from riblabel.ct.unfold import UnfoldedCage
    from riblabel.io.scan import Scan
    from riblabel.ribs import RibSet
    from RibLabelingLib.jobs import Job


class RibLabeling(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        ScriptedLoadableModule.__init__(self, parent)
        self.parent.title = _("Rib Labeling")
        self.parent.categories = [translate("qSlicerAbstractCoreModule", "Segmentation")]
        self.parent.dependencies = ["Markups", "Terminologies"]
        self.parent.contributors = ["The RibLabeling contributors"]
        self.parent.helpText = _(
            "<p>Traces and numbers the ribs in a chest CT, on this computer and without a GPU. Choose a volume and "
            "click <b>Extract ribs</b>. Left and right are the patient's. Check the ribs that the table marks.</p>"
            "<p>The sections below the table unfold the cage into one picture, name the rib at a point, correct "
            "the result and export it.</p><p>This is research software, not a medical device.</p>"
        )
        self.parent.acknowledgementText = _(
            "The method follows Lenga et al. 2018 (doi 10.1007/978-3-030-11166-3_9). The model card credits the "
            "public scans on which the model was trained."
        )


class RibLabelingWidget(ScriptedLoadableModuleWidget):
    def setup(self) -> None:
        from RibLabelingLib.ct_panel import CtPanel

        ScriptedLoadableModuleWidget.setup(self)
        self.logic = RibLabelingLogic()
        self.panel = CtPanel(self.layout, self.logic)

    def enter(self) -> None:
        self.panel.enter()

    def cleanup(self) -> None:
        self.panel.close()


class RibLabelingLogic(ScriptedLoadableModuleLogic):
    """``logic.extract(volume).wait()`` returns the ribs and draws them; ``logic.results.of(volume)`` edits them.

    Points are LPS millimetres in the volume's own space, whatever transform it is displayed under.
    """

    def __init__(self) -> None:
        from RibLabelingLib.jobs import Jobs
        from RibLabelingLib.result import Results

        ScriptedLoadableModuleLogic.__init__(self)
        self.results = Results("CT")
        self.jobs = Jobs(self.results, "riblabel.ct.extract")
        self._scan: tuple[object, Scan] | None = None

    def extract(self, volume: Any, *, model: str | None = None, discard_corrections: bool = False) -> Job:
        from RibLabelingLib import volumes

        volumes.check_usable(volume)
        volumes.check_oriented(volume)
        self.jobs.protect_corrections(volume, discard_corrections)
        return self.jobs.start(volume, "extract", model=model, orientation=volumes.stated_orientation(volume))

    def trace(self, volume: Any, point_lps: ArrayLike, *, model: str | None = None) -> Job:
        """Add the rib that lies at a point."""
        return self.jobs.start(volume, "trace", model=model, ribs=self.results.ribs_of(volume), point_lps=point_lps)

    def snap(self, volume: Any, label: str, *, model: str | None = None) -> Job:
        """Move a rib's curve back to the centre of the bone."""
        return self.jobs.start(volume, "snap", model=model, ribs=self.results.ribs_of(volume), label=label)

    def unfold(self, volume: Any) -> UnfoldedCage:
        from riblabel.ct.unfold import UnfoldedCage

        scan, ribs = self.scan_and_ribs(volume)
        return UnfoldedCage(scan.image, ribs)

    def scan_and_ribs(self, volume: Any) -> tuple[Scan, RibSet]:
        """The volume as the core library reads it, and its ribs."""
        from riblabel.grid import geometry_of
        from RibLabelingLib import volumes

        ribs, key = self.results.ribs_of(volume), volumes.content_key(volume)
        if self._scan is None or self._scan[0] != key:
            self._scan = key, volumes.voxels_of(volume).scan()
        scan = self._scan[1]
        return scan, replace(ribs, geometry=geometry_of(scan.image))

    def forget_image(self) -> None:
        """Cancel any run and drop every copy of its voxels."""
        self._scan = None
        self.jobs.forget_image()

    def close(self) -> None:
        self.jobs.close()
        self.results.close()


class RibLabelingTest(ScriptedLoadableModuleTest):
    """Runs offline on a generated chest. PyTorch must be installed."""

    def setUp(self) -> None:
        slicer.mrmlScene.Clear()

    def runTest(self) -> None:
        self.setUp()
        self.test_the_ribs_of_a_phantom_are_found_and_can_be_corrected()

    def test_the_ribs_of_a_phantom_are_found_and_can_be_corrected(self) -> None:
        import numpy as np

        from riblabel import edits
        from riblabel.control_points import distances_to_line
        from riblabel.ct.phantom import make_phantom
        from RibLabelingLib import volumes

        image, truth = make_phantom()
        volume = volumes.add_volume(image, "Phantom")
        logic = RibLabelingLogic()
        try:
            self.delayDisplay("Extracting ribs")
            self.assertEqual(logic.extract(volume).wait().labels, truth.labels)
            result = logic.results.all()[0]
            for rib in truth:
                drawn = slicer.util.arrayFromMarkupsCurvePoints(result.drawing.curves[rib.label]) * volumes.FLIP
                self.assertLess(np.median(distances_to_line(drawn, rib.points)), 2.0, rib.label)

            self.delayDisplay("Deleting a rib and tracing it from a point")
            self.assertNotIn("L6", result.edit(edits.delete, "L6"))
            self.assertIn("L6", logic.trace(volume, truth["L6"].points[100]).wait())
            self.assertNotIn("L6", result.undo())
        finally:
            logic.close()
        self.delayDisplay("Test passed")
