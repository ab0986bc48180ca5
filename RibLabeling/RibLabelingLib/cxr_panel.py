"""The panel of the RibLabelingCXR module."""

from __future__ import annotations

from typing import Any

from slicer.i18n import tr as _

from riblabel.ribs import RibSet
from RibLabelingLib.corrections import Corrections
from RibLabelingLib.exchange import Exchange
from RibLabelingLib.jobs import Job
from RibLabelingLib.panel import Panel
from RibLabelingLib.torch_setup import ensure_torch


class CxrPanel(Panel):
    def __init__(self, layout: Any, logic: Any) -> None:
        tip = _("Number posterior ribs 2 to 9 in a frontal chest radiograph.")
        super().__init__(layout, logic, _("Label ribs"), tip, True)
        hint = _(
            "Drag a point onto the rib that its label names. It stays there, and the others are solved again "
            "around it. Ribs that you have moved, renumbered or reviewed stay as they are."
        )
        self.corrections = Corrections(self, layout, hint)
        self.exchange = Exchange(self, layout)
        self.sections = [self.corrections, self.exchange]
        self.finish_setup(layout)

    def start(self) -> Job:
        return self.logic.label(self.volume, model=self.model, discard_corrections=True)

    def show(self, ribs: RibSet | None) -> None:
        super().show(ribs)
        result = self.result
        if result and ribs and not self.busy and (moved := result.drawing.moved_key_points(ribs)):
            # Until the solution comes, and if none does, the markups show what is stored.
            result.redraw()
            ensure_torch()
            self.follow(self.logic.fix_points(self.volume, moved, model=self.model))
