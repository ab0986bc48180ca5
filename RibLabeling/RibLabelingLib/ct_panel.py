"""The panel of the RibLabeling module."""

from __future__ import annotations

from importlib import resources
from typing import Any

import slicer
from slicer.i18n import tr as _

from riblabel import InputError
from riblabel.ribs import RibSet
from RibLabelingLib import views
from RibLabelingLib.corrections import CtCorrections
from RibLabelingLib.exchange import Exchange
from RibLabelingLib.finding import Finding
from RibLabelingLib.jobs import Job
from RibLabelingLib.orientation import OrientationRows
from RibLabelingLib.panel import Panel
from RibLabelingLib.unfolded import Unfolded


class CtPanel(Panel):
    def __init__(self, layout: Any, logic: Any) -> None:
        super().__init__(layout, logic, _("Extract ribs"), _("Trace and number every rib in the CT."), False)
        self.sample_button = self.button(
            _("Load a sample chest CT"), _("Download Slicer's CTChest sample, about 40 MB."), self._load_sample
        )
        self.top.addRow(self.sample_button)
        self.unfolded = Unfolded(self, layout)
        self.finding = Finding(self, layout)
        self.corrections = CtCorrections(self, layout)
        self.exchange = Exchange(self, layout)
        self.sections = [self.unfolded, self.finding, self.corrections, self.exchange]
        self.orientation = OrientationRows(self, self.finish_setup(layout))
        # Slicer's own lists have no numbered ribs, which an exported segmentation names.
        terms = resources.files("riblabel") / "tables" / "ribs.term.json"
        slicer.modules.terminologies.logic().LoadTerminologyFromFile(str(terms))

    @property
    def pending(self) -> bool:
        return super().pending or any(part.picker.timer.isActive() for part in (self.finding, self.corrections))

    def start(self) -> Job:
        return self.logic.extract(self.volume, model=self.model, discard_corrections=True)

    def show(self, ribs: RibSet | None) -> None:
        super().show(ribs)
        self.sample_button.visible = self.volume is None
        self.orientation.button.enabled = self.run_button.enabled

    def on_rib_selected(self) -> None:
        super().on_rib_selected()
        if len(self.table.selected) == 1 and self.result:
            rib = self.result.history.current[self.table.selected[0]]
            views.jump_to(self.volume, rib.points[len(rib.points) // 2])

    def _load_sample(self) -> None:
        import SampleData

        try:
            with slicer.util.WaitCursor():
                self.selector.setCurrentNode(SampleData.downloadSample("CTChest"))
        except Exception as error:
            message = _("The sample could not be downloaded; check the network connection or load a CT of your own.")
            raise InputError(message) from error
