"""The radiograph module. The shared code lies in RibLabeling's folder, which can be imported only after start-up."""

from __future__ import annotations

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
    from collections.abc import Mapping

    from numpy.typing import ArrayLike

    from riblabel.ribs import RibSet
    from RibLabelingLib.jobs import Job


class RibLabelingCXR(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        ScriptedLoadableModule.__init__(self, parent)
        self.parent.title = _("Rib Labeling CXR")
        self.parent.categories = [translate("qSlicerAbstractCoreModule", "Segmentation")]
        self.parent.dependencies = ["RibLabeling"]
        self.parent.contributors = ["The RibLabeling contributors"]
        self.parent.helpText = _(
            "<p>Numbers posterior ribs 2 to 9 in a frontal chest radiograph. Choose the image and click "
            "<b>Label ribs</b>. Check the ribs that the table marks; their points are orange.</p><p>If a point lies "
            "on the wrong rib, drag it to the right one, and the others are solved again around it.</p>"
            "<p>This is research software, not a medical device.</p>"
        )
        self.parent.acknowledgementText = _(
            "The method follows Mader et al. 2018 (doi 10.1007/978-3-030-00934-2_63). The model card credits the "
            "public images on which the model was trained."
        )


class RibLabelingCXRWidget(ScriptedLoadableModuleWidget):
    def setup(self) -> None:
        from RibLabelingLib.cxr_panel import CxrPanel

        ScriptedLoadableModuleWidget.setup(self)
        self.logic = RibLabelingCXRLogic()
        self.panel = CxrPanel(self.layout, self.logic)

    def enter(self) -> None:
        self.panel.enter()

    def cleanup(self) -> None:
        self.panel.close()


class RibLabelingCXRLogic(ScriptedLoadableModuleLogic):
    """``logic.label(volume).wait()`` returns the ribs and draws them. Points are [column, row] of the volume."""

    def __init__(self) -> None:
        from RibLabelingLib import radiographs
        from RibLabelingLib.jobs import Jobs
        from RibLabelingLib.result import Results

        ScriptedLoadableModuleLogic.__init__(self)
        self.results = Results("CXR")
        self.jobs = Jobs(self.results, "riblabel.cxr.label", radiographs.voxels_of)

    def label(self, volume: Any, *, model: str | None = None, discard_corrections: bool = False) -> Job:
        from RibLabelingLib.radiographs import as_proposed

        self.jobs.protect_corrections(volume, discard_corrections)
        return self.jobs.start(volume, "label", as_proposed, model=model, fixed=None)

    def fix_points(self, volume: Any, points: Mapping[str, ArrayLike], *, model: str | None = None) -> Job:
        """Put these key points here, and solve again around them and around the ribs corrected before."""
        from RibLabelingLib.radiographs import released, settled_points, with_corrections

        before = released(self.results.ribs_of(volume), points)
        fixed = {**settled_points(before), **points}
        return self.jobs.start(
            volume, "label", lambda solved: with_corrections(solved, before, points), model=model, fixed=fixed
        )

    def scan_and_ribs(self, volume: Any) -> tuple[Any, RibSet]:
        """The volume as a SimpleITK image, and its ribs."""
        from RibLabelingLib.radiographs import voxels_of

        return voxels_of(volume).image(), self.results.ribs_of(volume)

    def forget_image(self) -> None:
        """Cancel any run and drop the worker's copy of its pixels."""
        self.jobs.forget_image()

    def close(self) -> None:
        self.jobs.close()
        self.results.close()


class RibLabelingCXRTest(ScriptedLoadableModuleTest):
    """Runs offline on a generated radiograph. PyTorch must be installed."""

    def setUp(self) -> None:
        slicer.mrmlScene.Clear()

    def runTest(self) -> None:
        self.setUp()
        self.test_the_ribs_of_a_phantom_are_numbered_and_a_point_can_be_fixed()

    def test_the_ribs_of_a_phantom_are_numbered_and_a_point_can_be_fixed(self) -> None:
        import SimpleITK as sitk

        from riblabel.control_points import distances_to_line
        from riblabel.cxr.phantom import make_phantom
        from RibLabelingLib import markups, volumes

        image, truth = make_phantom()
        volume = volumes.add_volume(sitk.JoinSeries([image]), "Phantom")
        logic = RibLabelingCXRLogic()
        try:
            self.delayDisplay("Labelling ribs")
            ribs = logic.label(volume).wait()
            self.assertEqual(ribs.labels, truth.labels)
            drawn = markups.positions(logic.results.all()[0].drawing.key_points)[:, :2]
            for rib, point in zip(truth, drawn, strict=True):
                self.assertLess(distances_to_line(point[None], rib.points)[0], 7.5, rib.label)

            self.delayDisplay("Fixing a point")
            place = truth["L6"].points[len(truth["L6"].points) // 3]
            fixed = logic.fix_points(volume, {"L6": place}).wait()["L6"]
            self.assertLess(abs(fixed.keypoint - place).max(), 0.01)
        finally:
            logic.close()
        self.delayDisplay("Test passed")
